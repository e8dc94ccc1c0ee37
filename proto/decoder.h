/* proto/decoder.h: what the decoders of all revisions share. Everyone else wants proto/otlp.h.
 * The batch is the decoder's own until it is done, so rows are written in place. */
#pragma once

#include "base/memory.h"
#include "proto/extras.h"
#include "proto/index_lists.h"
#include "proto/otlp.h"
#include "proto/reader.h"

/* How many rows to make room for when a pool of the batch next fills up. They are in proportion to the request, so
 * the number of allocations does not depend on its size. */
typedef struct {
    size_t attribute_indices, location_indices, lines, values, timestamps;
} pc_pool_guesses;

typedef struct {
    const pc_str *at;
    uint32_t count;
} pc_str_list;

/* Signs of a revision, noted on the way. */
typedef struct {
    bool packed_values, links, string_references; /* as 1.10 numbers them */
    bool fields_of_1_8, dropped_count, payload_without_format;
} pc_signs;

/* A short list of attribute indices as it was sent, with its length first, and where the batch has it. */
typedef struct {
    uint64_t bytes;
    pc_span span;
} pc_known_list;

enum { PC_KNOWN_LIST_BITS = 8 };

typedef struct {
    pc_fault fault;
    pc_batch *batch;
    pc_revision revision;
    bool is_guess; /* so that what is legal, but more likely another revision, is a fault */
    uint32_t max_depth;
    pc_findings findings;
    size_t samples_read;
    bool fails_in_all; /* the fault is in what all revisions share */

    pc_str_list strings;     /* the table that references point into; never empty */
    size_t referenced_bytes; /* of the names that attributes and types refer to, counting each use */
    size_t bytes_for_empties;
    size_t scope_bytes; /* of the scope being read, without its profiles */

    /* Of the tuned decoder alone. */
    size_t resource_bytes; /* of the request, without its dictionary */
    pc_list_reader *read_list;
    bool takes_shortcuts; /* always, but for tests that hold them against the general way */
    bool is_descending;   /* the order of fields that the next shortcut expects */
    pc_pool_guesses guesses;
    uint32_t *keys;      /* for each attribute, the number of its key: 0 for "", and counting up for each new text */
    uint32_t *key_users; /* for each such number, the last sample that had it as an attribute key */
    uint32_t samples_with_keys;
    pc_signs seen;
    pc_extras extras;
    pc_known_list known_lists[1 << PC_KNOWN_LIST_BITS]; /* by hash; the latest stays */
} pc_decoder;

/* Protobuf lets a singular message come in parts. No sender needs many, and other readers take quadratic time. */
enum { PC_MOST_PARTS = 100 };

#define PC_MOST_REFERENCED_BYTES (256 * PC_MIB)

/* Free the decoder if this succeeds. */
pc_status pc_decoder_start(pc_decoder *d, pc_blob *request, pc_revision revision, uint32_t max_depth, pc_error *err);
void pc_decoder_free(pc_decoder *d);

/* True, with the place added to the message, once there is a fault. */
#define PC_FAULT_AT(d, ...)                                                                                            \
    (!PC_LIKELY((d)->fault.status == PC_OK) && (pc_error_prepend((d)->fault.err, __VA_ARGS__), true))

/* Notes the result of an allocation, and returns it. */
PC_HOT bool pc_decoder_allocated(pc_decoder *d, bool success) {
    if (!PC_LIKELY(success) && d->fault.status == PC_OK) d->fault.status = pc_fail_nomem(d->fault.err);
    return success;
}

bool pc_decoder_grow(pc_decoder *d, pc_table *pool, size_t more, size_t guess, size_t row_bytes);

PC_HOT bool pc_decoder_reserve(pc_decoder *d, pc_table *pool, size_t more, size_t guess, size_t row_bytes) {
    return PC_LIKELY(pool->at && more <= pc_table_header_of(*pool)->capacity - pool->count) ||
           pc_decoder_grow(d, pool, more, guess, row_bytes);
}

#define PC_POOL_RESERVE(d, pool, more)                                                                                 \
    pc_decoder_reserve(d, &(d)->batch->pool.untyped, more, (d)->guesses.pool, sizeof *(d)->batch->pool.at)

PC_HOT bool pc_is_sample_shape(size_t values, size_t timestamps) {
    return values && timestamps ? values == timestamps : values || timestamps;
}

PC_HOT uint32_t pc_read_index(pc_reader *in, uint32_t table_rows, const char *name) {
    uint32_t index = (uint32_t)pc_read_varint(in); /* as protobuf reads an int32 */
    if (PC_LIKELY(index < table_rows)) return index;
    PC_READER_FAIL(in, "%s %d is outside a table of %u", name, (int32_t)index, table_rows);
    return 0;
}

/* The content of a repeated varint field, packed or not. */
PC_HOT pc_reader pc_read_varints(pc_reader *in, uint64_t tag) {
    return (tag & 7) == WIRE_BYTES ? pc_read_body(in) : pc_read_unpacked_varint(in);
}

/* `pool` has room for an index for each byte. A message is read to its end before another uses the same pool, so its
 * indices lie side by side, in however many fields they come. */
PC_HOT void pc_read_indices(pc_reader in, uint32_t table_rows, const char *name, pc_indices *pool, pc_span *span) {
    uint32_t *first = pool->writable + pool->count, *next = first;
    while (pc_reader_has_more(&in)) *next++ = pc_read_index(&in, table_rows, name);
    span->start = pool->count - span->count;
    span->count += (uint32_t)(next - first);
    pool->count += (uint32_t)(next - first);
}

PC_HOT void pc_decode_attribute_indices(pc_decoder *d, pc_reader in, pc_span *span) {
    if (PC_POOL_RESERVE(d, attribute_indices, pc_reader_size(&in)))
        pc_read_indices(in, d->batch->attributes.count, "attribute_indices", &d->batch->attribute_indices, span);
}

/* decoder.c */
void pc_decoder_fail_in_all(pc_decoder *d); /* call it just before the fault is set */
bool pc_decoder_allow_empties(pc_decoder *d, size_t count, size_t row_bytes);
bool pc_decoder_allow_parts(pc_decoder *d, size_t count, uint64_t field);
void pc_decoder_note_reference(pc_decoder *d, pc_str name);
uint32_t pc_read_name(pc_decoder *d, pc_reader *in, const char *field); /* the index of a key, a type or the like */
pc_str pc_decode_text(pc_decoder *d, pc_str text);
void pc_decode_id(pc_decoder *d, pc_str id, uint8_t *out, size_t size, const char *name);
pc_reader pc_decode_gather(pc_decoder *d, pc_reader parent, unsigned field); /* all parts of a singular message */

/* decode_common.c; `parent` is the message that has the field. */
pc_value pc_decode_value(pc_decoder *d, pc_reader parent, unsigned field, uint32_t depth);
pc_pair pc_decode_pair(pc_decoder *d, pc_reader in, uint32_t depth);
pc_resource pc_decode_resource(pc_decoder *d, pc_reader in);
pc_scope pc_decode_scope(pc_decoder *d, pc_reader in);
pc_link pc_decode_link(pc_decoder *d, pc_reader in);

/* decode_groups.c: adds the resources and scopes to the batch. A profile belongs to the last scope there. */
typedef void pc_decode_profile_fn(void *context, pc_decoder *d, pc_reader in);
void pc_decode_groups(pc_decoder *d, pc_reader request, pc_decode_profile_fn *decode, void *context);

/* The tuned decoder, for 1.8 and later: decode.c, decode_dictionary.c, decode_samples.c and rival.c. */
pc_status pc_decode_tuned(pc_decoder *d, pc_reader request);
void pc_decode_dictionary(pc_decoder *d, pc_reader in);
void pc_decoder_identify_keys(pc_decoder *d);
void pc_decode_samples(pc_decoder *d, pc_reader in, size_t count, pc_samples *samples);
pc_status pc_decoder_weigh_guess(pc_decoder *d); /* names any rival; while indices are still as they were sent */
