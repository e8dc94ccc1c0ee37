/* pipeline/envelope.h: what travels from a receiver to the exporters, and how its fate travels back.
 * Ownership: an envelope holds a reference to each thing in it. A zeroed one is empty.
 * Threads: its contents never change and may be shared between threads. A completion is called on the loop. */
#pragma once

#include <sys/queue.h>

#include "base/compress.h"
#include "base/memory.h"
#include "pprofile/batch.h"
#include "proto/reply.h"
#include "proto/revision.h"
#include "proto/signal.h"

typedef enum { PC_BY_OTHER_MEANS, PC_BY_GRPC, PC_BY_HTTP, PC_BY_KAFKA } pc_transport;

/* How a request is to be written as bytes. */
typedef struct {
    pc_dialect dialect;
    pc_compression compression;
    int level;
    bool carries_json; /* as other signals keep their encoding, whatever `dialect` says */
} pc_form;

typedef struct {
    pc_blob *bytes;
    pc_dialect dialect; /* a receiver may leave the revision open */
    pc_compression compression;
    size_t plain_bytes; /* its size without compression, once that is known */
} pc_payload;

/* What a payload that nobody has checked yet must stay within. */
typedef struct {
    size_t max_bytes; /* after decompression */
    uint32_t max_depth;
} pc_limits;

#define PC_DEEPEST_NESTING 256               /* that any receiver can be set to take */
#define PC_USUAL_REQUEST_BYTES (64 * PC_MIB) /* as the OTLP specification advises */

/* The size limit for a receiver whose setting `key` asks for `bytes`, or for the usual with 0. It is held to a quarter
 * of the memory budget, with a warning if more was asked for. */
size_t pc_request_limit(const char *receiver, const char *key, uint64_t bytes);

typedef struct {
    pc_status status;
    pc_error error;          /* on success empty, or a backend's warning */
    uint64_t rejected;       /* in a partial success: so many profiles, or items of another signal */
    pc_code backend_code;    /* if a backend refused */
    uint64_t retry_after_ms; /* if it said when to come back */
    bool is_only_queued;     /* a success in spite of `awaits_delivery`, as a reload could wait no longer */
} pc_outcome;

static inline bool pc_outcome_is_retryable(const pc_outcome *outcome) {
    return outcome->status == PC_RETRY || outcome->status == PC_NOMEM || outcome->status == PC_IO;
}

/* Of several failures a sender hears of one that a retry can mend, if there is one. Without any, of a warning. */
void pc_outcome_join(pc_outcome *so_far, const pc_outcome *another);

/* Called exactly once, perhaps at once and perhaps much later: after a disk write, an export or a flush. */
typedef struct {
    void (*call)(void *context, const pc_outcome *outcome);
    void *context;
    bool (*has_given_up)(void *context); /* whether nobody waits for the outcome any more; NULL if that cannot be */
} pc_completion;

void pc_complete(pc_completion completion, const pc_outcome *outcome);
void pc_complete_ok(pc_completion completion);
void pc_complete_nomem(pc_completion completion);
bool pc_has_given_up(pc_completion completion);

/* Embed one in what a stage prepares for itself, if that is neither bytes nor a batch. It is never shared. */
typedef struct pc_cargo {
    size_t bytes;
    void (*destroy)(struct pc_cargo *cargo);
} pc_cargo;

/* Reads profiles that are not OTLP, on a worker, and once any compression is undone. It may leave `*out` alone if there
 * are none. `max_bytes` bounds what it may unpack by itself. */
typedef struct {
    pc_status (*read)(const void *context, pc_blob *plain, size_t max_bytes, pc_batch **out, pc_error *err);
    const void *context; /* lies in the envelope's cargo, or lasts until its completion */
} pc_translator;

/* Embed one in what a processor has noted of a request, if that holds only when the request gets through. It is settled
 * once, on the loop: `was_taken` is false if no stage has the request, or if its sender will send it again. */
typedef struct pc_receipt {
    void (*settle)(struct pc_receipt *receipt, bool was_taken);
    SLIST_ENTRY(pc_receipt) link;
} pc_receipt;

typedef struct {
    pc_signal signal;
    pc_transport transport; /* that it came by */
    pc_blob *metadata;      /* of the request, or NULL; see pipeline/metadata.h */
    pc_blob *label;         /* of a piece that was sorted for its stage, or NULL; see pipeline/sorting.h */
    pc_payload payload;     /* the data as bytes, */
    pc_batch *batch;        /* or decoded, perhaps beside checked bytes that say the same, */
    pc_cargo *cargo;        /* or in a form of its consumer's own, or none for one that only counts */
    uint64_t samples;       /* or the items of another signal; known once a parcel has been opened */
    pc_limits limits;
    pc_translator translator; /* if the payload needs one */
    bool awaits_delivery;     /* success is to mean exported or stored; otherwise it means taken by every queue */
    bool is_promised;         /* its sender was already told of success, so it may use the memory reserve */
    pc_completion completion;
    /* If set, it is called once a worker is done with the data and the queues have been asked to take it: long before
     * the completion, or just after it. By this a source can pace itself, and keep its data in order. */
    pc_completion handover;
    pc_receipt *receipt; /* only in what `apply` gives back */
} pc_envelope;

/* An envelope about the same request, without data or a completion. */
pc_envelope pc_envelope_like(const pc_envelope *envelope);

void pc_envelope_share(pc_envelope *to, const pc_envelope *from); /* its payload and its batch */
void pc_envelope_clear(pc_envelope *envelope);                    /* releases its contents, and leaves the rest */
size_t pc_envelope_bytes(const pc_envelope *envelope);
