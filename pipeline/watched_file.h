/* pipeline/watched_file.h: a small file, such as a secret, that a stage follows as it changes.
 * It is read by its path twice a second, so a swapped symbolic link counts like a write. While it is missing, empty or
 * refused by `take`, the last content stays in force.
 * Ownership: embed one in the stage's state, and fill in its first part. Threads: the loop's. */
#pragma once

#include "pipeline/component.h"

typedef struct pc_watched_file {
    const pc_stage *stage;
    const char *path; /* if NULL, none of these functions does anything */
    pc_status (*take)(struct pc_watched_file *file, pc_str content, pc_error *err); /* the content is only lent */
    bool may_be_empty;
    pc_duration retry_interval; /* until it has first been taken; 0 for the usual pace */
    uint32_t max_retries;       /* 0 for no limit */

    pc_timer *timer;
    pc_job job;
    pc_buf taken, seen, fresh; /* the last two are from the last two looks */
    pc_status status;
    pc_error error, reported;
    uint32_t retries;
    bool has_been_taken, is_reading, is_closing;
} pc_watched_file;

/* For a config's check at a reload: rejects `key` if the file would not load. `take`, if any, gets no stage. */
pc_status pc_watched_file_rehearse(pc_watched_file file, const pc_check *check, const char *key);

pc_status pc_watched_file_load(pc_watched_file *file, pc_error *err); /* blocks, so it is for `start` */
pc_status pc_watched_file_follow(pc_watched_file *file, pc_error *err);
bool pc_watched_file_drain(pc_watched_file *file);
void pc_watched_file_close(pc_watched_file *file); /* once it is drained */
