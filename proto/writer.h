/* proto/writer.h: writes the protobuf wire format in one pass, for field numbers below 2048.
 * The pc_put functions write through a bare pointer, into room that the caller reserved for the worst case, and return
 * where they stopped. A message starts with one byte for its length, and moves up in the rare case that it needs more.
 */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buf.h"
#include "proto/fields.h"

/* The most that a field takes, its content aside if it has a length: a tag and a varint. */
#define PC_FIELD_BYTES ((size_t)12)

static inline uint8_t *pc_put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static inline uint8_t *pc_put_fixed64(uint8_t *at, uint64_t value) {
    value = htole64(value);
    return mempcpy(at, &value, sizeof value);
}

static inline uint8_t *pc_put_tag(uint8_t *at, unsigned tag) {
    return pc_put_varint(at, tag);
}

/* A varint field, unless it is 0. */
static inline uint8_t *pc_put_number(uint8_t *at, unsigned field, uint64_t value) {
    return value ? pc_put_varint(pc_put_tag(at, VARINT(field)), value) : at;
}

static inline uint8_t *pc_put_bytes(uint8_t *at, unsigned field, pc_str bytes) {
    at = pc_put_varint(pc_put_tag(at, BYTES(field)), bytes.size);
    return bytes.size ? mempcpy(at, bytes.at, bytes.size) : at;
}

/* Returns where the content goes, which pc_put_end wants back. */
static inline uint8_t *pc_put_start(uint8_t *at, unsigned field) {
    return pc_put_tag(at, BYTES(field)) + 1;
}

static inline uint8_t *pc_put_end(uint8_t *content, uint8_t *end) {
    size_t size = (size_t)(end - content), shift = 0;
    for (size_t rest = size; rest >= 0x80; rest >>= 7) shift++;
    if (shift) memmove(content + shift, content, size);
    pc_put_varint(content - 1, size);
    return end + shift;
}

/* Room for `bytes` at the end of `out`, or NULL; pc_put_done says how much of it was used. */
static inline uint8_t *pc_put_room(pc_buf *out, size_t bytes) {
    return pc_buf_reserve(out, bytes) ? (uint8_t *)out->at + out->size : NULL;
}

static inline void pc_put_done(pc_buf *out, const uint8_t *end) {
    out->size = (size_t)(end - (const uint8_t *)out->at);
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
