#include "proto/decoder.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#define MOST_REFERENCED_BYTES (256 * PC_MIB)

/* Later steps read or write out a name at each use, so without a bound a small request could stand for terabytes. */
uint32_t pc_read_name(pc_decoder *d, pc_reader *in, const char *field) {
    uint32_t index = pc_read_index(in, d->batch->strings.count, field);
    d->referenced_bytes += d->batch->strings.at[index].size;
    if (d->referenced_bytes > MOST_REFERENCED_BYTES)
        pc_fault_set(&d->fault, PC_TOO_LARGE, "attributes and types refer to more than %zu bytes of text",
                     MOST_REFERENCED_BYTES);
    return index;
}

bool pc_decoder_grow(pc_decoder *d, pc_table *pool, size_t more, size_t guess, size_t row_bytes) {
    return pc_decoder_allocated(d, pc_table_reallocate(pool, PC_MAX(more, guess), row_bytes));
}

pc_str pc_decode_text(pc_decoder *d, pc_str text) {
    if (PC_LIKELY(pc_utf8_is_valid(text))) return text;
    pc_buf repaired = {0};
    pc_buf_add_utf8(&repaired, text);
    text = pc_buf_str(&repaired);
    if (!pc_decoder_allocated(d, !repaired.failed && pc_str_move(&text, &d->batch->store->arena))) text = (pc_str){0};
    pc_buf_free(&repaired);
    d->batch->edited = true;
    return text;
}

void pc_decode_id(pc_decoder *d, pc_str id, uint8_t *out, size_t size, const char *name) {
    if (id.size == size)
        memcpy(out, id.at, size);
    else if (id.size == 0)
        memset(out, 0, size);
    else
        pc_fault_set(&d->fault, PC_INVALID, "%s has %zu bytes instead of %zu", name, id.size, size);
}

/* Protobuf merges the parts of a message as if they had been sent as one. Joining them is that, in linear time. */
static pc_reader join_parts(pc_decoder *d, pc_reader parent, uint64_t tag) {
    uint8_t *joined = PC_ARENA_NEW(&d->batch->store->arena, uint8_t, pc_reader_tally(parent, tag).bytes);
    if (!pc_decoder_allocated(d, joined != NULL)) return (pc_reader){parent.end, parent.end, parent.fault};
    uint8_t *end = joined;
    for (pc_reader part; pc_read_next_body(&parent, tag, &part);) end = mempcpy(end, part.at, pc_reader_size(&part));
    d->batch->edited = true;
    return (pc_reader){joined, end, parent.fault};
}

pc_reader pc_decode_gather(pc_decoder *d, pc_reader parent, unsigned field) {
    pc_reader rest = parent, first = {parent.end, parent.end, parent.fault}, second;
    bool several = pc_read_next_body(&rest, BYTES(field), &first) && pc_read_next_body(&rest, BYTES(field), &second);
    return several ? join_parts(d, parent, BYTES(field)) : first;
}
