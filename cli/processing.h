/* cli/processing.h: runs records through the processors of a config's `profiles` pipeline, and into an output.
 * Ownership: the reading and the output outlive it. Threads: one. */
#pragma once

#include "cli/arguments.h"
#include "cli/feed.h"
#include "formats/output.h"

typedef struct {
    pc_plan plan;
    pc_feed feed;
    pc_output *output;
    const pc_record *current; /* while it is under way */
    pc_outcome failure;       /* the first of the output's */
} pc_processing;

/* Fills a zeroed value from --config and --set. Finish it whether or not this succeeds. */
pc_status pc_processing_start(pc_processing *processing, const pc_arguments *arguments, pc_reading *reading,
                              pc_output *output);

pc_status pc_processing_add(pc_processing *processing, const pc_record *record, pc_error *err);

/* Adds what processors still hold. It passes on `status`, unless that is a success and this is not. */
pc_status pc_processing_finish(pc_processing *processing, pc_status status, pc_error *err);
