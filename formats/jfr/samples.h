/* formats/jfr/samples.h: a chunk's events as profiles, with a sample for each event. Threads: one at a time. */
#pragma once

#include "formats/jfr/contexts.h"
#include "formats/jfr/run.h"

/* Adds what happened during the chunk: all but the live objects, unless those are profcol's own samples. */
pc_status pc_jfr_add_activity(pc_builder *builder, pc_jfr_chunk *chunk, pc_jfr_contexts *contexts,
                              const pc_jfr_run *run, pc_error *err);

/* One listing of the objects that were alive. It may be spread over chunks. */
typedef struct {
    uint64_t time_ns;
    bool is_old_objects; /* the JDK's, whose events all have the listing's time; async-profiler has one in a run */
} pc_jfr_snapshot;

/* Finds the chunk's latest. False if it has none. */
bool pc_jfr_find_snapshot(pc_jfr_chunk *chunk, pc_jfr_snapshot *out);
pc_status pc_jfr_add_snapshot(pc_builder *builder, pc_jfr_chunk *chunk, pc_jfr_contexts *contexts,
                              pc_jfr_snapshot snapshot, pc_error *err);
