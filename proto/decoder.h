/* proto/decoder.h: what the files of the tuned decoder share. Everyone else wants proto/otlp.h.
 * The batch is the decoder's own until it is done, so rows are written in place. */
#pragma once

#include "pprofile/batch.h"
#include "proto/reader.h"

/* How many rows to make room for when a pool of the batch next fills up. They are in proportion to the request, so
 * the number of allocations does not depend on its size. */
typedef struct {
    size_t attribute_indices, location_indices, lines, values, timestamps;
} pc_pool_guesses;

typedef struct {
    pc_fault fault;
    pc_batch *batch;
    uint32_t max_depth;
    size_t resource_bytes;   /* of the request, without its dictionary */
    size_t referenced_bytes; /* of the names that attributes and types refer to, counting each use */
    pc_pool_guesses guesses;
    uint32_t *keys; /* for each attribute, its key as an index that is the same wherever the text is */
    uint32_t *key_users, samples_seen; /* for each string, the last sample that had it as an attribute key */
} pc_decoder;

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
uint32_t pc_read_name(pc_decoder *d, pc_reader *in, const char *field); /* the index of a key, a type or the like */
pc_str pc_decode_text(pc_decoder *d, pc_str text);
void pc_decode_id(pc_decoder *d, pc_str id, uint8_t *out, size_t size, const char *name);
pc_reader pc_decode_gather(pc_decoder *d, pc_reader parent, unsigned field); /* all parts of a singular message */

/* decode_attributes.c; `parent` is the message that has the field. The string table must be in place. */
pc_value pc_decode_value(pc_decoder *d, pc_reader parent, unsigned field, uint32_t depth);
pc_resource pc_decode_resource(pc_decoder *d, pc_reader in);
pc_scope pc_decode_scope(pc_decoder *d, pc_reader in);

/* decode_dictionary.c */
void pc_decode_dictionary(pc_decoder *d, pc_reader in);
