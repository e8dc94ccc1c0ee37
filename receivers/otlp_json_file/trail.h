/* receivers/otlp_json_file/trail.h: the lines that have been read from a file, by which it is known again.
 * Lines of one service start alike and end alike, so it takes whole lines to tell two files apart.
 * Ownership: plain data that means the same in any process, so it can be stored. Threads: any; reading blocks. */
#pragma once

#include "base/lines.h"

/* A line, without the blanks around it. */
typedef struct {
    uint64_t start, end, hash;
    uint64_t number; /* from 1, or 0 if the lines before it were not counted */
} pc_mark;

/* The first line and the latest ones. Reading goes on after the last. A zeroed trail is at the start of a file. */
typedef struct {
    pc_mark at[16];
    size_t count;
} pc_trail;

pc_mark pc_mark_of(pc_str line, uint64_t start, uint64_t number);
pc_status pc_mark_read(pc_extent line, uint64_t number, pc_mark *out, pc_error *err);
pc_status pc_mark_is_in_file(pc_mark mark, int fd, bool *out, pc_error *err);

static inline bool pc_mark_equal(pc_mark a, pc_mark b) {
    return a.start == b.start && a.end == b.end && a.hash == b.hash;
}

/* For an empty trail, an empty mark, which is in every file. */
pc_mark pc_trail_last(const pc_trail *trail);
void pc_trail_add(pc_trail *trail, pc_mark mark);

/* Goes back to the latest line that the file has too, or to the start if its first line is another. */
pc_status pc_trail_rewind(pc_trail *trail, int fd, pc_error *err);
