/* receivers/pprof/files.h: in each round, reads the files that match a pattern, one at a time and in order of name.
 * Ownership: a zeroed one is safe to drain and to stop. It stays put from its start on. Threads: the loop's. */
#pragma once

#include "receivers/pprof/errand.h"

typedef struct {
    const char *path;
    uint64_t modified_ns;
    int trouble; /* an errno, or 0 */
} pc_matched_file;

typedef struct {
    pc_errand errand;
    const pc_pprof_file_config *config;
    pc_log_limit log;
    size_t max_bytes;
    bool is_on_disk, had_no_match;

    /* The disk thread's while it has the job. */
    pc_job job;
    pc_arena paths;
    PC_TABLE(pc_matched_file) matches;
    uint32_t next;
    pc_blob *content; /* of the match before that, or NULL for the reason in `error` */
    pc_error error;
} pc_file_rounds;

pc_status pc_file_rounds_start(pc_file_rounds *rounds, const pc_stage *stage, const pc_pprof_file_config *config,
                               pc_error *err);
bool pc_file_rounds_drain(pc_file_rounds *rounds);
void pc_file_rounds_stop(pc_file_rounds *rounds);
