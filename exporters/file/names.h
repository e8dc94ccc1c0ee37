/* exporters/file/names.h: the names of groups' files, of backups and of drafts. They are made so that no two are ever
 * the same, and no value from the data leads out of the pattern's folder. Threads: any. */
#pragma once

#include <limits.h>

#include "exporters/file/config.h"

/* The pattern borrows from `path`. */
pc_status pc_file_pattern_parse(const char *path, pc_file_pattern *out, pc_error *err);

/* These add a whole path. The value is NULL for resources that lack the attribute. */
void pc_buf_add_group_path(pc_buf *path, const pc_file_pattern *pattern, const pc_value *value);
void pc_buf_add_overflow_path(pc_buf *path, const pc_file_pattern *pattern);

/* A name in a folder. It has room to spare, so that one that is too long is refused by the system, and not cut. */
typedef struct {
    char text[NAME_MAX + 32];
} pc_file_name;

pc_file_name pc_draft_name(const char *name);

/* data.json becomes data-2022-09-14T05-02-14.173.json. Of such names the second gives the start, data-, and the third
 * says whether `candidate` is one. */
pc_file_name pc_backup_name(const pc_file_config *config, const char *name, int64_t time_ms);
pc_file_name pc_backup_prefix(const pc_file_config *config, const char *name);
bool pc_backup_time(const pc_file_config *config, const char *name, const char *candidate, int64_t *time_ms);
