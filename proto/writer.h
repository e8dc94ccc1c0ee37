/* proto/writer.h: writes the protobuf wire format in one pass, for field numbers below 2048.
 * The pc_put functions write through a bare pointer, into room that the caller reserved for the worst case, and return
 * where they stopped. A message starts with one byte for its length, and moves up in the rare case that it needs more.
 */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/hints.h"
#include "proto/fields.h"

/* The most that a field takes, its content aside if it has a length: a tag and a varint. */
#define PC_FIELD_BYTES ((size_t)12)

static inline uint8_t *pc_put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* The same for numbers of varying size, on which a loop would often be mispredicted. One and two bytes go the same way,
 * and so do three and four. It may spoil the byte after the number. */
PC_HOT uint8_t *pc_put_varying(uint8_t *at, uint64_t value) {
    if (__builtin_expect(value < 1 << 14, 1)) { /* not as sure as PC_LIKELY */
        uint64_t has_second = (value + (1 << 14) - (1 << 7)) >> 14;
        uint16_t bytes = htole16((uint16_t)(value + (value & ~0x7fU) + (has_second << 7)));
        memcpy(at, &bytes, sizeof bytes);
        return at + 1 + has_second;
    }
    if (!PC_LIKELY(value < 1 << 28)) return pc_put_varint(at, value);
    uint64_t has_fourth = value >= 1 << 21, pairs = (value & 0x3fff) | (value >> 14) << 16;
    uint32_t bytes = htole32((uint32_t)(pairs + (pairs & 0x3f803f80) + (has_fourth << 23) + 0x8080));
    memcpy(at, &bytes, sizeof bytes);
    return at + 3 + has_fourth;
}

static inline uint8_t *pc_put_fixed64(uint8_t *at, uint64_t value) {
    value = htole64(value);
    return mempcpy(at, &value, sizeof value);
}

static inline uint8_t *pc_put_tag(uint8_t *at, unsigned tag) {
    return pc_put_varint(at, tag);
}

/* A varint field, unless it is 0. */
PC_HOT uint8_t *pc_put_number(uint8_t *at, unsigned field, uint64_t value) {
    return value ? pc_put_varying(pc_put_tag(at, VARINT(field)), value) : at;
}

static inline uint8_t *pc_put_bytes(uint8_t *at, unsigned field, pc_str bytes) {
    at = pc_put_varint(pc_put_tag(at, BYTES(field)), bytes.size);
    return bytes.size ? mempcpy(at, bytes.at, bytes.size) : at;
}

/* Returns where the content goes, which pc_put_end wants back. */
static inline uint8_t *pc_put_start(uint8_t *at, unsigned field) {
    return pc_put_tag(at, BYTES(field)) + 1;
}

/* Writes the length before the content, which moves unless the `left` bytes for that are just right. */
uint8_t *pc_put_length(uint8_t *content, uint8_t *end, size_t left);

PC_HOT uint8_t *pc_put_end(uint8_t *content, uint8_t *end) {
    if (!PC_LIKELY(end - content < 0x80)) return pc_put_length(content, end, 1);
    content[-1] = (uint8_t)(end - content);
    return end;
}

/* Room for `bytes` at the end of `out`, or NULL; pc_put_done says how much of it was used. */
static inline uint8_t *pc_put_room(pc_buf *out, size_t bytes) {
    return pc_buf_reserve(out, bytes) ? (uint8_t *)out->at + out->size : NULL;
}

static inline void pc_put_done(pc_buf *out, const uint8_t *end) {
    out->size = (size_t)(end - (const uint8_t *)out->at);
}

/* For many rows in turn. The buffer's own fields would have to be loaded again after each byte that is written. */
typedef struct {
    pc_buf *out;
    uint8_t *at, *end; /* of the room */
} pc_pen;

/* The buffer must have had room before, so that it has an address. Call pc_put_done when the rows are written. */
PC_HOT pc_pen pc_pen_of(pc_buf *out) {
    return (pc_pen){out, (uint8_t *)out->at + out->size, (uint8_t *)out->at + out->capacity};
}

PC_HOT bool pc_pen_reserve(pc_pen *pen, size_t bytes) {
    if (PC_LIKELY(bytes <= (size_t)(pen->end - pen->at))) return true;
    pc_put_done(pen->out, pen->at);
    bool has_room = pc_buf_reserve(pen->out, bytes);
    *pen = pc_pen_of(pen->out);
    return has_room;
}

/* The pc_write functions find their own room, for messages whose size has no handy bound. Defaults are left out. */

static inline void pc_write_number(pc_buf *out, unsigned field, uint64_t value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at) pc_put_done(out, pc_put_number(at, field, value));
}

static inline void pc_write_number_always(pc_buf *out, unsigned field, uint64_t value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at) pc_put_done(out, pc_put_varint(pc_put_tag(at, VARINT(field)), value));
}

static inline void pc_write_fixed64(pc_buf *out, unsigned field, uint64_t value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at && value) pc_put_done(out, pc_put_fixed64(pc_put_tag(at, FIXED64(field)), value));
}

/* One number of a packed list. */
static inline void pc_write_item(pc_buf *out, uint64_t value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at) pc_put_done(out, pc_put_varint(at, value));
}

static inline void pc_write_bytes_always(pc_buf *out, unsigned field, pc_str bytes) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES + bytes.size);
    if (at) pc_put_done(out, pc_put_bytes(at, field, bytes));
}

static inline void pc_write_bytes(pc_buf *out, unsigned field, pc_str bytes) {
    if (bytes.size) pc_write_bytes_always(out, field, bytes);
}

static inline size_t pc_write_start(pc_buf *out, unsigned field) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (at) pc_put_done(out, pc_put_start(at, field));
    return out->size;
}

static inline void pc_write_end(pc_buf *out, size_t start) {
    uint8_t *end = pc_put_room(out, PC_FIELD_BYTES);
    if (end) pc_put_done(out, pc_put_end((uint8_t *)out->at + start, end));
}

/* For a message that is likely to be long, and so costly to move. A wrong guess costs only that move. */
typedef struct {
    size_t start, length_bytes;
} pc_long_message;

pc_long_message pc_write_long_start(pc_buf *out, unsigned field, size_t guessed_bytes);
void pc_write_long_end(pc_buf *out, pc_long_message message);
