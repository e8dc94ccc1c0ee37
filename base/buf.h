/* base/buf.h: bytes being written, and bytes being shared.
 * Ownership: a zeroed pc_buf is empty and safe to free. A pc_blob is counted and never changes.
 * Threads: a buffer belongs to one thread at a time. Any thread may read, retain and release a blob. */
#pragma once

#include <stdarg.h>

#include "base/refs.h"
#include "base/status.h"
#include "base/str.h"

/* Once memory runs out, `failed` stays set and writes do nothing, so a writer checks once, at the end. */
typedef struct {
    char *at;
    size_t size, capacity;
    bool failed;
} pc_buf;

bool pc_buf_resize(pc_buf *buf, size_t capacity);
bool pc_buf_grow(pc_buf *buf, size_t more);

/* Makes room for `more` bytes after `size`. */
static inline bool pc_buf_reserve(pc_buf *buf, size_t more) {
    return (more <= buf->capacity - buf->size && !buf->failed) || pc_buf_grow(buf, more);
}

static inline pc_str pc_buf_str(const pc_buf *buf) {
    return (pc_str){buf->at, buf->size};
}

static inline pc_status pc_buf_status(const pc_buf *buf, pc_error *err) {
    return buf->failed ? pc_fail_nomem(err) : PC_OK;
}

static inline void pc_buf_add_char(pc_buf *buf, char byte) {
    if (pc_buf_reserve(buf, 1)) buf->at[buf->size++] = byte;
}

void pc_buf_add(pc_buf *buf, pc_str bytes);
void pc_buf_add_hex(pc_buf *buf, const void *bytes, size_t size);
void pc_buf_printf(pc_buf *buf, const char *format, ...) PC_PRINTF(2, 3);
void pc_buf_vprintf(pc_buf *buf, const char *format, va_list args) PC_PRINTF(2, 0);
const char *pc_buf_c_str(pc_buf *buf); /* the bytes with a NUL after them; "" if the buffer failed */
void pc_buf_free(pc_buf *buf);

typedef struct {
    pc_refs refs;
    pc_str bytes;
} pc_blob;

/* Moves the bytes out of `buf`, which is left empty. NULL if the buffer failed or memory runs out. */
pc_blob *pc_blob_take(pc_buf *buf);
pc_blob *pc_blob_copy(pc_str bytes);
pc_blob *pc_blob_retain(pc_blob *blob); /* NULL stays NULL */
void pc_blob_release(pc_blob **blob);   /* clears *blob; does nothing if it is already NULL */
