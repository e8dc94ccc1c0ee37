/* exporters/file/reports.h: a report for each target, which is kept in memory and replaces its file at each flush.
 * Ownership: set `targets` in a zeroed one. Threads: as exporters/file/targets.h, but any may read `bytes`. */
#pragma once

#include "exporters/file/notices.h"
#include "exporters/file/shares.h"

typedef struct {
    pc_targets *targets;
    atomic_size_t bytes; /* of all reports */
    pc_notices notices;
    bool has_overflowed;
} pc_reports;

pc_status pc_reports_begin(pc_reports *reports, pc_error *err); /* for the only target */

/* Adds all of them, or none. A report that has a setback takes nothing. */
pc_status pc_reports_add(pc_reports *reports, const pc_shares *shares, pc_error *err);

/* Holds the target, and brings its file up to date. */
pc_status pc_reports_flush(pc_reports *reports, pc_target *target, pc_error *err);

/* Empties the report, and leaves its file as it is. */
void pc_reports_forget(pc_reports *reports, pc_target *target);

/* For a target that was just held: its file becomes a backup. Success frees the target, unless it is the only one. */
pc_status pc_reports_close(pc_reports *reports, pc_target *target, bool is_last, pc_error *err);

void pc_reports_free(pc_reports *reports);
