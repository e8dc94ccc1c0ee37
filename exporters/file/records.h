/* exporters/file/records.h: files with a record for each request: a line of JSON, or anything else behind its length.
 * Ownership: set `targets` in a zeroed one. Threads: as exporters/file/targets.h. */
#pragma once

#include "base/log.h"
#include "exporters/file/shares.h"
#include "exporters/file/targets.h"

typedef struct {
    pc_targets *targets;
    pc_log_limit notice_log;
} pc_records;

/* These two are for the only target. The first changes nothing, and fails if `append` cannot be done. */
pc_status pc_records_check(const pc_records *records, pc_error *err);
pc_status pc_records_begin(pc_records *records, pc_error *err);

/* Writes all of them, or takes back what it wrote. */
pc_status pc_records_write(pc_records *records, const pc_shares *shares, pc_error *err);
