#include "base/buf.h"

#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"

bool pc_buf_resize(pc_buf *buf, size_t capacity) {
    char *moved = buf->failed ? NULL : pc_realloc(buf->at, capacity);
    buf->failed = !moved;
    if (!moved) return false;
    buf->at = moved;
    buf->capacity = capacity;
    return true;
}

bool pc_buf_grow(pc_buf *buf, size_t more) {
    size_t needed = more > SIZE_MAX - buf->size ? SIZE_MAX : buf->size + more;
    size_t roomy = buf->capacity + buf->capacity / 2 + 256;
    return pc_buf_resize(buf, PC_MAX(needed, roomy));
}

void pc_buf_add(pc_buf *buf, pc_str bytes) {
    if (bytes.size == 0 || !pc_buf_reserve(buf, bytes.size)) return;
    memcpy(buf->at + buf->size, bytes.at, bytes.size);
    buf->size += bytes.size;
}

void pc_buf_add_hex(pc_buf *buf, const void *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *byte = bytes;
    for (size_t i = 0; i < size; i++)
        pc_buf_add(buf, (pc_str){(char[]){digits[byte[i] >> 4], digits[byte[i] & 15]}, 2});
}

void pc_buf_vprintf(pc_buf *buf, const char *format, va_list args) {
    for (size_t room = 64; pc_buf_reserve(buf, room);) {
        va_list copy;
        va_copy(copy, args);
        int size = vsnprintf(buf->at + buf->size, buf->capacity - buf->size, format, copy);
        va_end(copy);
        buf->failed = size < 0;
        room = (size_t)size + 1;
        if (buf->failed || room > buf->capacity - buf->size) continue;
        buf->size += (size_t)size;
        return;
    }
}

void pc_buf_printf(pc_buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    pc_buf_vprintf(buf, format, args);
    va_end(args);
}

const char *pc_buf_c_str(pc_buf *buf) {
    if (!pc_buf_reserve(buf, 1)) return "";
    buf->at[buf->size] = '\0';
    return buf->at;
}

void pc_buf_free(pc_buf *buf) {
    pc_free(buf->at);
    *buf = (pc_buf){0};
}

pc_blob *pc_blob_take(pc_buf *buf) {
    /* A blob may wait in a queue for minutes, so it gives back the room that it does not use. */
    if (!buf->at || buf->capacity - buf->size > buf->size / 8) pc_buf_resize(buf, buf->size);
    pc_blob *blob = buf->failed ? NULL : PC_NEW(pc_blob);
    if (blob) {
        *blob = (pc_blob){.refs = 1, .bytes = pc_buf_str(buf)};
        buf->at = NULL;
    }
    pc_buf_free(buf);
    return blob;
}

pc_blob *pc_blob_copy(pc_str bytes) {
    pc_buf copy = {0};
    pc_buf_resize(&copy, bytes.size);
    pc_buf_add(&copy, bytes);
    return pc_blob_take(&copy);
}

pc_blob *pc_blob_retain(pc_blob *blob) {
    if (blob) pc_refs_add(&blob->refs);
    return blob;
}

void pc_blob_release(pc_blob **blob) {
    if (*blob && pc_refs_drop(&(*blob)->refs)) {
        pc_free((char *)(*blob)->bytes.at);
        pc_free(*blob);
    }
    *blob = NULL;
}
