/* exporters/file/round.h: one pass over the reports that have something to write, and what comes of a failure.
 * Ownership: set `reports` in a zeroed one. Threads: as exporters/file/targets.h. */
#pragma once

#include "exporters/file/reports.h"

typedef enum {
    PC_ROUND_FLUSH,
    PC_ROUND_DRAIN,  /* leaves its failures to a later round: the last, or the first after a reload */
    PC_ROUND_WINDOW, /* flushes, and closes the windows */
    PC_ROUND_LAST,   /* the same, and begins no new ones */
} pc_round_kind;

typedef struct {
    pc_reports *reports;
    pc_round_kind kind;
    pc_target *next;
    uint64_t retry_ms; /* the earliest of the setbacks that it leaves, or 0 */
    pc_log_limit failure_log;
} pc_round;

/* A round goes file by file, and data may be added in between, until `next` is NULL. */
void pc_round_start(pc_round *round); /* of its `kind` */
void pc_round_step(pc_round *round);
