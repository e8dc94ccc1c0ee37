/* formats/report.h: all data so far, merged as far as a format allows.
 * Ownership: set `format` and `selector` in a zeroed report; both outlive it.
 * Threads: one at a time; pc_report_part is for any. */
#pragma once

#include "formats/format.h"
#include "pprofile/pile.h"

typedef struct {
    const pc_format *format;
    const pc_selector *selector; /* or NULL */
    pc_pile pile;
    pc_error omission; /* a sentence on what the last writing left out, or "" */
    pc_error shown;    /* the quantity of the last writing, as in "CPU time in nanoseconds", or "" */
} pc_report;

/* What such a report needs of a batch. It keeps nothing of the batch alive. */
pc_status pc_report_part(const pc_format *format, const pc_selector *selector, const pc_batch *batch, pc_batch **out,
                         pc_error *err);

/* On failure the report is as it was. */
pc_status pc_report_add(pc_report *report, const pc_batch *part, pc_error *err);

bool pc_report_is_empty(const pc_report *report);

/* The signature is that of a pc_produce_fn. More may be added afterwards. */
pc_status pc_report_write(void *report, pc_sink sink, pc_error *err);

/* What a report of one quantity showed when it was just written. Free it whether or not this succeeds. */
pc_status pc_report_quantity(const pc_report *report, pc_quantity *out, pc_error *err);

/* Leaves it empty, and fit for use. */
void pc_report_free(pc_report *report);
