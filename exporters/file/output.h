/* exporters/file/output.h: an exporter's files and reports, as one thing that a reload can hand to the next exporter.
 * Ownership: it has its own copy of the settings. Threads: as exporters/file/targets.h. */
#pragma once

#include "exporters/file/records.h"
#include "exporters/file/reports.h"

typedef struct {
    pc_cargo cargo;
    pc_file_config config;
    const char *id;
    pc_arena texts;
    pc_targets targets;
    pc_reports reports;
    pc_records records;
    uint64_t window_start_ms; /* on the loop's clock, or 0 if no window is open */
} pc_output;

/* Changes no file, and nothing of `earlier`, which is what a reload has left, or NULL. Close `*out` even on failure. */
pc_status pc_output_open(const pc_stage *stage, const pc_output *earlier, pc_output **out, pc_error *err);

/* Goes on with all of `*earlier` that suits the new settings, and closes it. */
void pc_output_inherit(pc_output *output, pc_output **earlier);

/* Readies the only file, if there is one. */
pc_status pc_output_begin(pc_output *output, pc_error *err);

/* Parts it from its stage, and unlocks its files. */
pc_cargo *pc_output_bequeath(pc_output *output);

/* Closes the open windows, gives up on reports that cannot be written, and clears `*output`, which may be NULL. */
void pc_output_close(pc_output **output);
