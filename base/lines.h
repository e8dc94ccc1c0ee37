/* base/lines.h: looks at parts of an open file of JSON lines, in constant memory however long a line is.
 * The file may shrink meanwhile, which only makes a part end early. Threads: any, but all of these block. */
#pragma once

#include <stdint.h>

#include "base/status.h"
#include "base/text.h"

enum { PC_PIECE_BYTES = 16384 };

/* The bytes of a file from `start` up to `end`. */
typedef struct {
    int fd;
    uint64_t start, end;
} pc_extent;

/* Moves the first bytes of `rest` into `piece`, whose `size` is 0 once there are no more. */
typedef struct {
    size_t size;
    char at[PC_PIECE_BYTES];
} pc_piece;
pc_status pc_extent_take(pc_extent *rest, pc_piece *piece, pc_error *err);

/* These narrow `extent` to its first or its last line, without the line feed. */
pc_status pc_extent_first_line(pc_extent *extent, pc_error *err);
pc_status pc_extent_last_line(pc_extent *extent, pc_error *err);

typedef enum {
    PC_LINE_BLANK,
    PC_LINE_TORN,  /* it opens a JSON object, and does not close it */
    PC_LINE_WHOLE, /* it ends in the close of one, which says nothing of what is inside */
    PC_LINE_OTHER,
} pc_line_shape;

/* The braces and strings of a text so far. A zeroed one is at its start. */
typedef struct {
    pc_line_shape shape;
    uint64_t depth;
    bool is_in_string, is_escaped;
} pc_nesting;

void pc_nesting_follow(pc_nesting *n, char byte);
pc_status pc_extent_shape(pc_extent line, pc_line_shape *out, pc_error *err);

/* NUL counts, as it fills the hole that a crash leaves, or a writer that does not notice a truncation. */
static inline bool pc_is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n' || byte == '\0';
}
