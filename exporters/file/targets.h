/* exporters/file/targets.h: the files that one exporter writes, and which of them are open. An open one is locked.
 * Ownership: the set owns its targets. Threads: these block; the loop's until it runs, and then the disk thread's. */
#pragma once

#include "exporters/file/config.h"
#include "exporters/file/history.h"
#include "exporters/file/listing.h"
#include "exporters/file/setback.h"
#include "formats/report.h"

typedef struct {
    uint64_t requests;
    pc_time_range time;
} pc_request_tally;

typedef struct pc_target {
    LIST_ENTRY(pc_target) in_bucket;
    TAILQ_ENTRY(pc_target) in_all, in_open;
    int fd;            /* -1 while it is closed */
    bool is_stream;    /* it stays open whatever becomes of its name, and may be a pipe or a device */
    bool is_nameless;  /* a stream that is no file in a folder, and so is never renamed or opened again */
    bool is_begun;     /* what an earlier run left in it has been dealt with */
    const char *label; /* the path as the user knows it */
    const char *name;  /* the end of `path` */

    pc_report report;
    pc_request_tally added, backlog; /* all that is in the report, and what the file lacks of it */
    pc_setback setback;
    bool has_content; /* the file holds some of the report */
    bool is_due;      /* its window is over */

    char path[];
} pc_target;

typedef struct {
    const pc_file_config *config;
    const char *id;
    pc_target *only;    /* without `group_by` */
    size_t root_bytes;  /* the start of each path, after which no link is followed */
    int folder;         /* that of the target that was held last */
    pc_listing listing; /* for pruning */
    pc_history history;
    int64_t last_backup_ms;
    LIST_HEAD(, pc_target) buckets[1024];
    TAILQ_HEAD(, pc_target) all, open; /* in order of arrival, and of last use */
    uint32_t count, open_count;
} pc_targets;

/* The second holds the only target, or makes the groups' folder. Free the set whether or not that succeeds. */
void pc_targets_init(pc_targets *targets, const pc_file_config *config, const char *id);
pc_status pc_targets_start(pc_targets *targets, pc_error *err);
void pc_targets_free(pc_targets *targets);

/* Gives up all locks, until a target is held again. A pipe stays open, or its reader would see an end. */
void pc_targets_let_go(pc_targets *targets);

/* Replaces the set's targets by those of one with the same paths, which has let go of them. */
void pc_targets_take_all(pc_targets *targets, pc_targets *from);

/* A NULL path stands for the only target. */
pc_target *pc_targets_find(const pc_targets *targets, const char *path); /* or NULL */
pc_status pc_targets_find_or_add(pc_targets *targets, const char *path, pc_target **out, pc_error *err);
void pc_targets_remove(pc_targets *targets, pc_target *target); /* frees it, unless it is the only one */

/* Sees to it that `fd` is the file at the target's path, which is created if need be, and sets `folder`. To stay within
 * `max_open_files` it may close another target, and removes that too unless it has a report to keep. */
pc_status pc_target_hold(pc_targets *targets, pc_target *target, pc_error *err);
void pc_target_close(pc_targets *targets, pc_target *target);

/* For a target that was just held. The second passes the lock on to the new file. */
uint64_t pc_target_size(const pc_target *target); /* 0 for a pipe or a device */
pc_status pc_target_replace(const pc_targets *targets, pc_target *target, pc_produce_fn *produce, void *context,
                            pc_error *err);
