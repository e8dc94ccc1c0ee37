/* formats/jfr/run.h: what the chunks so far have said about how their recording was made. async-profiler says it in
 * its first chunk only.
 * Ownership: a zeroed run knows nothing, and is safe to free. Threads: one at a time. */
#pragma once

#include "formats/jfr/chunk.h"

/* Between two sorts of event that estimate the same thing, and so are never added. */
typedef enum { PC_JFR_UNDECIDED, PC_JFR_PREFERRED, PC_JFR_FALLBACK } pc_jfr_choice;

typedef struct {
    uint64_t number; /* changes whenever the settings are stated anew */

    /* What triggers an ExecutionSample, and how often; 0 is unknown. */
    enum { PC_JFR_ON_CPU, PC_JFR_ON_WALL, PC_JFR_ON_OTHER } trigger;
    pc_buf trigger_name;
    int64_t period;

    bool has_wall_too; /* beside the trigger */
    int64_t wall_period_ns;

    pc_jfr_choice cpu;        /* ExecutionSample, or else CPUTimeSample */
    pc_jfr_choice allocation; /* ObjectAllocationSample, or else the two TLAB events */
    bool has_ended;
} pc_jfr_run;

/* Call it for each chunk of one producer, before that chunk's samples are read. */
pc_status pc_jfr_run_advance(pc_jfr_run *run, pc_jfr_chunk *chunk, pc_error *err);
void pc_jfr_run_free(pc_jfr_run *run);
