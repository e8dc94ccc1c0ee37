/* formats/jfr/wire.h: JFR's numbers and strings.
 * Reading remembers its first fault and gives zeros from then on, so callers check once.
 * Ownership: a cursor borrows its bytes and its guard. Threads: one at a time. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define PC_JFR_MAGIC "FLR\0"

enum { PC_JFR_HEADER_BYTES = 68, PC_JFR_MAJOR_VERSION = 2, PC_JFR_MAX_DEPTH = 32 };
enum { PC_JFR_METADATA_ID, PC_JFR_CHECKPOINT_ID };
enum { PC_JFR_COMPRESSED_FLAG = 1, PC_JFR_LAST_CHUNK_FLAG = 2 };
enum { PC_JFR_NULL_TAG, PC_JFR_EMPTY_TAG, PC_JFR_POOLED_TAG, PC_JFR_UTF8_TAG, PC_JFR_UTF16_TAG, PC_JFR_LATIN1_TAG };

/* Shared by the cursors of one chunk. Values can take no bytes, and any number can refer to one long text, so it is
 * not enough to stay within the bytes: each value and each byte of text also costs effort. */
typedef struct {
    const char *fault, *fault_at;
    size_t effort_left;
} pc_jfr_guard;

typedef struct {
    const char *at, *end;
    pc_jfr_guard *guard;
} pc_jfr_cursor;

static inline bool pc_jfr_ok(const pc_jfr_cursor *in) {
    return !in->guard->fault;
}

void pc_jfr_fault(pc_jfr_cursor *in, const char *cause);
bool pc_jfr_spend(pc_jfr_cursor *in, size_t effort);

uint8_t pc_jfr_read_byte(pc_jfr_cursor *in);
uint64_t pc_jfr_read_varint(pc_jfr_cursor *in);
size_t pc_jfr_read_count(pc_jfr_cursor *in); /* no more than there are bytes left */
pc_str pc_jfr_read_bytes(pc_jfr_cursor *in, size_t size);

/* Adds a string to `out` as valid UTF-8, or skips it if `out` is NULL. One that is in a pool adds nothing. */
void pc_jfr_read_string(pc_jfr_cursor *in, pc_buf *out);

void pc_jfr_add_varint(pc_buf *out, uint64_t number);
void pc_jfr_add_string(pc_buf *out, pc_str text);

/* An event starts with its size, which counts the bytes of that number too. */
uint64_t pc_jfr_event_size(uint64_t body_bytes);
