/* base/text.h: checking UTF-8, and writing other people's text so that it stays text. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define PC_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The ending of a noun that follows `count`. */
static inline const char *pc_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Whether a text that is cut before this byte is cut within a character. */
static inline bool pc_utf8_is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

size_t pc_ascii_size(pc_str text); /* how many bytes at its start are ASCII */
bool pc_utf8_is_valid(pc_str text);

pc_str pc_utf8_first(pc_str text); /* the first character of a text that is not empty, or the longest start of one */
uint32_t pc_utf8_code_point(pc_str character);
void pc_buf_add_code_point(pc_buf *buf, uint32_t code);

/* Adds `text` with U+FFFD for each ill-formed sequence. */
void pc_buf_add_utf8(pc_buf *buf, pc_str text);

/* The same, with control characters and line separators as escapes, so that the text stays on one line. */
void pc_buf_add_printable(pc_buf *buf, pc_str text);

/* Adds `text` as a JSON string, quotes included. */
void pc_buf_add_quoted(pc_buf *buf, pc_str text);

/* Adds the shortest decimal that reads back as `number`, with a point whatever the locale. */
void pc_buf_add_double(pc_buf *buf, double number);

/* The size in bytes of the control character or line separator that `text` starts with, or 0. */
size_t pc_control_size(pc_str text);
