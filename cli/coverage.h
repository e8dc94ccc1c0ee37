/* cli/coverage.h: finds the inputs that have no part in a report of one quantity, as when a heap profile is given
 * beside a CPU profile.
 * Ownership: a zeroed coverage is empty. It borrows the names. Threads: one at a time. */
#pragma once

#include "base/tuples.h"
#include "formats/report.h"

typedef struct {
    const char *input;
    uint64_t type;
} pc_offered_type;

typedef struct {
    PC_TABLE(pc_offered_type) offers; /* each type of each input once, in the order of the inputs */
    pc_tuples known, shown;
} pc_coverage;

/* Inputs are told apart by the addresses of their names. */
pc_status pc_coverage_add(pc_coverage *coverage, const char *input, const pc_batch *batch, pc_error *err);

/* After the report is written, prints a warning for each such input. */
pc_status pc_coverage_warn(pc_coverage *coverage, const pc_report *report, pc_error *err);

void pc_coverage_free(pc_coverage *coverage);
