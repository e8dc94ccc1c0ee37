/* formats/output.h: gathers records into one file of any writable format.
 * Ownership: set `style` in a zeroed output, and start it. Records are borrowed. Threads: one at a time. */
#pragma once

#include "formats/format.h"
#include "formats/report.h"
#include "pprofile/builder.h"

typedef struct {
    const pc_format *format;
    pc_output_style style;
    bool has_profiles; /* some passed the selector */

    pc_record all;     /* while there is only one, that record as it came */
    pc_builder joined; /* once there are more */
    pc_report report;  /* in place of `joined`, for a report */
} pc_output;

void pc_output_start(pc_output *output, const pc_format *format);
pc_status pc_output_add(pc_output *output, const pc_record *record, pc_error *err);

/* Once, after the last record. The signature is that of a pc_produce_fn. */
pc_status pc_output_write(void *output, pc_sink sink, pc_error *err);

void pc_output_free(pc_output *output);
