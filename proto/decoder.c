#include "proto/decoder.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

pc_status pc_decoder_start(pc_decoder *d, pc_blob *request, pc_revision revision, uint32_t max_depth, pc_error *err) {
    static const pc_str empty = {"", 0};
    *d = (pc_decoder){.fault.err = err,
                      .batch = pc_batch_create(NULL),
                      .revision = revision,
                      .max_depth = max_depth,
                      .findings.revision = revision,
                      .strings = {&empty, 1},
                      .bytes_for_empties = PC_MIB / 4 + 2 * request->bytes.size,
                      .read_list = pc_best_list_reader(),
                      .takes_shortcuts = true};
    if (!d->batch) return pc_fail_nomem(err);
    d->batch->store->request = pc_blob_retain(request);
    return PC_OK;
}

void pc_decoder_free(pc_decoder *d) {
    pc_batch_release(&d->batch);
    pc_extras_free(&d->extras);
    pc_free(d->keys);
}

void pc_decoder_fail_in_all(pc_decoder *d) {
    d->fails_in_all |= d->fault.status == PC_OK;
}

/* An empty entry is two bytes on the wire, and up to a hundred times that as a row. Real requests have a few. */
bool pc_decoder_allow_empties(pc_decoder *d, size_t count, size_t row_bytes) {
    if (count * row_bytes > d->bytes_for_empties) {
        pc_fault_set(&d->fault, PC_TOO_LARGE, "too many empty entries for a request of this size");
        return false;
    }
    d->bytes_for_empties -= count * row_bytes;
    return true;
}

bool pc_decoder_allow_parts(pc_decoder *d, size_t count, uint64_t field) {
    if (count > PC_MOST_PARTS)
        pc_fault_set(&d->fault, PC_INVALID, "field %u is singular, but comes more than %d times", (unsigned)field,
                     PC_MOST_PARTS);
    return count <= PC_MOST_PARTS;
}

/* Later steps read or write out a name at each use, so without a bound a small request could stand for terabytes. */
void pc_decoder_note_reference(pc_decoder *d, pc_str name) {
    d->referenced_bytes += name.size;
    if (d->referenced_bytes > PC_MOST_REFERENCED_BYTES)
        pc_fault_set(&d->fault, PC_TOO_LARGE, "attributes and types refer to more than %zu bytes of text",
                     PC_MOST_REFERENCED_BYTES);
}

uint32_t pc_read_name(pc_decoder *d, pc_reader *in, const char *field) {
    uint32_t index = pc_read_index(in, d->strings.count, field);
    pc_decoder_note_reference(d, d->strings.at[index]);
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
    pc_reader nothing = {parent.end, parent.end, parent.fault};
    size_t parts = 0, bytes = 0;
    for (pc_reader rest = parent, part; parts <= PC_MOST_PARTS && pc_read_next_body(&rest, tag, &part); parts++)
        bytes += pc_reader_size(&part);
    if (parts > PC_MOST_PARTS) pc_decoder_fail_in_all(d);
    if (!pc_decoder_allow_parts(d, parts, tag >> 3)) return nothing;
    uint8_t *joined = PC_ARENA_NEW(&d->batch->store->arena, uint8_t, bytes);
    if (!pc_decoder_allocated(d, joined != NULL)) return nothing;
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
