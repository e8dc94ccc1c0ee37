/* receivers/otlp_json_file/watch.h: the files of one receiver, and whose turn it is to give a line.
 * A file is followed by its inode, through a descriptor that stays open, so its names do not matter. It has one line
 * out at a time, and its trail moves when that is settled.
 * Ownership: only pc_watch_move may move a watch. Threads: the disk thread's, once the loop runs. */
#pragma once

#include <sys/queue.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/table.h"
#include "pipeline/envelope.h"
#include "receivers/otlp_json_file/config.h"
#include "receivers/otlp_json_file/cursor.h"

typedef enum {
    PC_TAIL_IDLE,    /* until the file changes */
    PC_TAIL_WAITING, /* for the next poll */
    PC_TAIL_DUE,     /* in the queue for a turn */
    PC_TAIL_BUSY,    /* with a line out */
} pc_tail_state;

typedef enum {
    PC_TAIL_MATCHED,
    PC_TAIL_LEAVING,   /* lately renamed or deleted; a copy may take over from it */
    PC_TAIL_ELSEWHERE, /* under a name that does not match, where its writer may go on */
    PC_TAIL_GHOST,     /* only the trail of a file before it was truncated, for a copy to take over */
} pc_tail_presence;

/* One file. Its device, its inode and the cursor's trail are all that it takes to go on after a restart. */
typedef struct pc_tail {
    uint64_t device, inode;
    pc_cursor cursor; /* whose `fd` is -1 while the file is closed */
    char *path;       /* as last matched */
    pc_mark line_out; /* while it is busy */
    pc_tail_state state;
    pc_tail_presence presence;
    uint64_t old_bytes;                      /* what start_at leaves out, until the file could be opened */
    uint64_t found_in_poll, matched_in_poll; /* by number */
    uint64_t copied_until_poll;              /* a file that is found later is no copy of it */
    uint64_t fresh_ms;         /* when it appeared or was emptied, or 0 if its content was there at start */
    uint64_t left_ms;          /* when it ceased to be matched */
    uint64_t reported_through; /* a line that starts before here has had its error */
    TAILQ_ENTRY(pc_tail) due_link, open_link;
} pc_tail;

typedef pc_tail *pc_tail_ref;

typedef struct {
    pc_globs included, excluded;
} pc_patterns;

typedef struct {
    const char *id;
    const pc_json_file_config *config;
    pc_line_rules rules;
    const pc_patterns *earlier; /* during the first poll: those from before a reload, or empty ones */
    PC_TABLE(pc_tail_ref) tails;
    pc_index by_inode;
    TAILQ_HEAD(, pc_tail) due, open; /* the second by the time of their last turn */
    uint64_t polls, open_count, most_open, bytes_out, skipped_lines;
    pc_index troubles; /* the hashes of warnings that have been given */
    pc_log_limit trouble_log, skip_log, rotation_log, loss_log;
} pc_watch;

/* A zeroed one is no line. */
typedef struct {
    pc_blob *bytes; /* all that another thread may touch */
    pc_tail *tail;
} pc_file_line;

/* For a zeroed watch, or one that a reload has left together with its `earlier` patterns. Also makes the first poll,
 * which fixes where the files start that those did not match. */
void pc_watch_start(pc_watch *watch, const char *id, const pc_json_file_config *config, pc_line_rules rules,
                    pc_patterns earlier);
void pc_watch_poll(pc_watch *watch);
void pc_watch_close(pc_watch *watch);

/* Leaves `from` zeroed. Lines that are out must never be settled, and will be read again. */
void pc_watch_move(pc_watch *to, pc_watch *from);

/* Gives the next file its turn, which may fill the empty `line`. False if another turn would be of no use now. */
bool pc_watch_take_turn(pc_watch *watch, pc_file_line *line);

/* Moves on from a line that was taken, or refused for good, and empties `line`. */
void pc_watch_settle(pc_watch *watch, pc_file_line *line, const pc_outcome *outcome);

/* The rest is between the watch's own files. */

pc_tail *pc_tail_add(pc_watch *watch, const char *path, uint64_t device, uint64_t inode); /* NULL if out of memory */
void pc_tail_free(pc_watch *watch, pc_tail *tail);
void pc_tail_enqueue(pc_watch *watch, pc_tail *tail);

/* Makes room by closing an idle file, or, if `is_urgent`, one that can be opened again. PC_RETRY if there is none. */
pc_status pc_tail_open(pc_watch *watch, pc_tail *tail, bool is_urgent, pc_error *err);

void pc_watch_close_surplus(pc_watch *watch); /* down to `most_open` */
void pc_watch_warn_once(pc_watch *watch, const char *path, const char *why);

/* Finds its place in a file whose last line has gone. */
pc_status pc_tail_recover(pc_watch *watch, pc_tail *tail, pc_error *err);

/* For a file whose first line has been found: moves it past what was read from a file that it is a copy of.
 * PC_RETRY while it is too early to tell. */
pc_status pc_tail_take_over(pc_watch *watch, pc_tail *tail, pc_mark first, pc_error *err);

/* A copy is made while there is an original, and so the next poll finds it, or the one after. */
static inline void pc_tail_expect_copies(const pc_watch *watch, pc_tail *tail) {
    tail->copied_until_poll = watch->polls + 2;
}

static inline bool pc_tail_may_be_copy(const pc_tail *tail) {
    return tail->fresh_ms && tail->cursor.trail.count == 0;
}
