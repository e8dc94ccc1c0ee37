/* exporters/file/notices.h: tells the log what a report shows and what it lacks, but only when that is news, however
 * often the report is flushed and however many windows it goes through.
 * Ownership: a zeroed one is ready for use. Threads: as exporters/file/targets.h. */
#pragma once

#include "base/log.h"
#include "exporters/file/targets.h"

typedef struct {
    uint64_t subject, text; /* as hashes */
} pc_notice;

typedef struct {
    PC_TABLE(pc_notice) latest;
    pc_index by_subject;
    pc_log_limit gap_log, quantity_log, change_log;
} pc_notices;

/* After a flush. */
void pc_notices_review(pc_notices *notices, const char *id, const pc_target *target);

void pc_notices_free(pc_notices *notices);
