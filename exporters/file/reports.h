/* exporters/file/reports.h: a report for each target, which is kept in memory and replaces its file in each round.
 * Ownership: set `targets` in a zeroed one. Threads: as exporters/file/targets.h, but any may read `bytes`. */
#pragma once

#include "base/log.h"
#include "exporters/file/shares.h"
#include "exporters/file/targets.h"

typedef enum {
    PC_ROUND_FLUSH,
    PC_ROUND_WINDOW, /* also closes the windows */
    PC_ROUND_LAST,   /* the same, and begins no new ones */
} pc_round;

typedef struct {
    pc_targets *targets;
    atomic_size_t bytes; /* of all reports */
    pc_round round;
    pc_target *next; /* in that round */
    pc_log_limit failure_log, gap_log, overflow_log;
} pc_reports;

pc_status pc_reports_begin(pc_reports *reports, pc_error *err); /* for the only target */

/* Adds all of them, or none. */
pc_status pc_reports_add(pc_reports *reports, const pc_shares *shares, pc_error *err);

/* A round goes file by file, and data may be added in between, until `next` is NULL. A step is false if its file could
 * not be written, which is logged, and left for the next round. */
void pc_reports_start_round(pc_reports *reports, pc_round round);
bool pc_reports_step(pc_reports *reports);
