/* receivers/otlp_json_file/cursor.h: finds one line after another in a file that someone else is writing.
 * It holds none of the file's bytes, so a line costs memory only once it is whole, and known not to be too long.
 * Threads: the disk thread's. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "receivers/otlp_json_file/trail.h"

typedef struct {
    uint64_t max_line_bytes;
    uint64_t flush_ms; /* how long a last line without a line end must rest; 0 is for ever */
} pc_line_rules;

typedef struct {
    int fd;
    pc_trail trail;

    /* The file as it was last seen. The times are those of pc_cursor_clock_ms. */
    uint64_t size;
    struct timespec ctime;
    uint64_t changed_ms, verified_ms;

    /* The search for the line after the trail. */
    uint64_t start, number; /* as in a pc_mark */
    uint64_t searched;      /* there is no line feed from `start` up to here */
    bool has_waited;        /* at the end of the file, where a writer may take back what it wrote */
} pc_cursor;

uint64_t pc_cursor_clock_ms(void);

/* Takes in the file's status, and says whether that has changed. */
bool pc_cursor_notice(pc_cursor *cursor, const struct stat *status);

/* Whether the line that was read last is still in its place. */
pc_status pc_cursor_verify(pc_cursor *cursor, bool *is_intact, pc_error *err);

/* These three move the trail: to the latest line of `trail` that the file has too; past `line`; and past the lines
 * in the first `bytes` of the file, but for one that is still being written. */
pc_status pc_cursor_resume(pc_cursor *cursor, pc_trail trail, pc_error *err);
void pc_cursor_pass(pc_cursor *cursor, pc_mark line);
pc_status pc_cursor_skip(pc_cursor *cursor, uint64_t bytes, const pc_line_rules *rules, pc_error *err);

typedef enum {
    PC_FOUND_LINE,
    PC_FOUND_MORE,    /* to search: one call does a bounded amount of that */
    PC_FOUND_NOT_YET, /* but time alone may change that */
    PC_FOUND_NOTHING, /* until the file changes */
} pc_found;
pc_status pc_cursor_find(pc_cursor *cursor, const pc_line_rules *rules, pc_found *out, pc_error *err);

/* Of the line that was found, or of as much of one as there is. */
static inline uint64_t pc_cursor_line_bytes(const pc_cursor *cursor) {
    return cursor->searched - cursor->start;
}

/* These two are for the line that was found. The second only reads enough of one that is too long to know it again. */
pc_status pc_cursor_load(const pc_cursor *cursor, pc_blob **bytes, pc_mark *mark, pc_error *err);
pc_status pc_cursor_mark(const pc_cursor *cursor, const pc_line_rules *rules, pc_mark *mark, pc_error *err);
