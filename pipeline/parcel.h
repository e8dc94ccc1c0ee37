/* pipeline/parcel.h: one version of a request's data on a worker, with each form that it has been put in.
 * The bytes that it arrived in are among those, so data that nothing changed leaves as it came; and whatever has to
 * be compacted, encoded or compressed is done once for all who ask.
 * Ownership: a zeroed parcel is empty. Threads: one at a time. */
#pragma once

#include "pipeline/envelope.h"
#include "proto/otlp.h"

typedef struct {
    pc_envelope envelope;    /* profiles as a batch alone; another signal as a plain payload */
    pc_batch *compact;       /* that batch compacted, if it needed to be and someone asked */
    pc_findings findings;    /* if it was opened from bytes */
    bool is_empty;           /* it has no samples or, of another signal, no resources */
    uint64_t reckoned_bytes; /* its size as pipeline/books.h has it; 0 until then */
    struct pc_rendition {
        pc_payload payload;
        uint64_t samples;
        int level;
        bool as_received; /* good for any level */
    } renditions[8];
    size_t rendition_count;
} pc_parcel;

/* Takes the contents of `envelope`, and decodes them if they are bytes. Free the parcel whether or not this succeeds.
 */
pc_status pc_parcel_open(pc_parcel *parcel, pc_envelope *envelope, pc_error *err);
void pc_parcel_free(pc_parcel *parcel);

/* The batch with all that processors removed really gone. It is the parcel's; retain it to keep it. */
pc_status pc_parcel_batch(pc_parcel *parcel, const pc_batch **out, pc_error *err);

/* Gives `out` that batch, and its bytes if they are at hand, so that opening it again is no work. */
pc_status pc_parcel_hold(pc_parcel *parcel, pc_envelope *out, pc_error *err);

/* Its size as an OTLP request without compression. This encodes it, unless that has been done. */
pc_status pc_parcel_size(pc_parcel *parcel, pc_dialect dialect, size_t *out, pc_error *err);

/* Gives `out` the data as an OTLP request, and the number of samples in that. */
pc_status pc_parcel_encode(pc_parcel *parcel, pc_form form, pc_envelope *out, pc_error *err);
