/* receivers/otlp_json_file/config.h: the settings of the otlp_json_file receiver. */
#pragma once

#include "config/globs.h"
#include "proto/revision.h"

typedef enum { PC_START_AT_END, PC_START_AT_BEGINNING } pc_start_at;
typedef enum { PC_TRUNCATE_IGNORE, PC_TRUNCATE_READ_NEW, PC_TRUNCATE_READ_WHOLE_FILE } pc_on_truncate;

typedef struct {
    pc_texts include, exclude;
    pc_start_at start_at;
    pc_on_truncate on_truncate;
    pc_revision revision;
    pc_duration poll_interval, force_flush_period, exclude_older_than;
    uint64_t max_log_size;
    uint32_t max_concurrent_files, max_nesting_depth;

    pc_globs included, excluded; /* the two lists, expanded */
} pc_json_file_config;

extern const pc_option pc_json_file_options[];
pc_status pc_json_file_check(void *settings, const pc_check *check);
