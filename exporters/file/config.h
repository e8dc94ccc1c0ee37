/* exporters/file/config.h: the file exporter's settings. */
#pragma once

#include "formats/format.h"
#include "pipeline/component.h"

typedef struct {
    int64_t level;
} pc_file_compression_params;

typedef struct {
    uint32_t max_megabytes, max_days, max_backups;
    bool localtime;

    bool enabled;
} pc_file_rotation;

typedef struct {
    bool enabled;
    const char *resource_attribute;
    uint32_t max_open_files, max_reports;
} pc_file_grouping;

/* A path with a `*`, as in "out/" "cpu-" `*` ".json". */
typedef struct {
    pc_str folder, prefix, suffix;
    size_t room_bytes; /* for what takes the place of the `*` */
} pc_file_pattern;

typedef struct {
    const char *path, *directory_permissions;
    const pc_format *format;
    pc_revision revision;
    pc_compression compression;
    pc_file_compression_params compression_params;
    bool append, create_directory;
    pc_duration flush_interval, window;
    pc_selector metric;
    pc_file_rotation rotation;
    pc_file_grouping group_by;

    bool is_report;
    pc_form form;                /* of records */
    const pc_selector *selector; /* `metric`, if it was given */
    pc_file_pattern pattern;     /* `path`, with `group_by` */
    mode_t directory_mode;
} pc_file_config;

extern const pc_option pc_file_options[];
pc_status pc_file_config_check(void *settings, const pc_check *check);
