#include "proto/writer.h"

static size_t varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7) size++;
    return size;
}

uint8_t *pc_put_length(uint8_t *content, uint8_t *end, size_t left) {
    size_t size = (size_t)(end - content), needed = varint_size(size);
    uint8_t *length = content - left;
    if (needed != left) memmove(length + needed, content, size);
    return pc_put_varint(length, size) + size;
}

pc_long_message pc_write_long_start(pc_buf *out, unsigned field, size_t guessed_bytes) {
    size_t length_bytes = varint_size(guessed_bytes);
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at) pc_put_done(out, pc_put_tag(at, BYTES(field)) + length_bytes);
    return (pc_long_message){out->size, length_bytes};
}

void pc_write_long_end(pc_buf *out, pc_long_message message) {
    uint8_t *end = pc_put_room(out, PC_FIELD_BYTES);
    if (end) pc_put_done(out, pc_put_length((uint8_t *)out->at + message.start, end, message.length_bytes));
}
