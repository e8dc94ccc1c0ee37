/* formats/report.h: all data so far, as one total for each stream and stack.
 * Ownership: a zeroed report is empty. Threads: one at a time; pc_report_part is for any. */
#pragma once

#include "pprofile/batch.h"
#include "pprofile/selector.h"

typedef pc_batch *pc_batch_ref;

typedef struct {
    PC_TABLE(pc_batch_ref) parts; /* the first is all those merged so far */
    size_t bytes;
} pc_report;

/* What a report with that selector, which may be NULL, needs of a batch. It keeps nothing of the batch alive. */
pc_status pc_report_part(const pc_batch *batch, const pc_selector *selector, pc_batch **out, pc_error *err);

/* On failure the report is as it was. */
pc_status pc_report_add(pc_report *report, const pc_batch *part, pc_error *err);

/* The batch is valid until the next call. */
pc_status pc_report_merged(pc_report *report, const pc_batch **out, pc_error *err);

void pc_report_free(pc_report *report);
