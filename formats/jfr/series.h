/* formats/jfr/series.h: the profiles that a chunk's samples are sorted into. Failure shows in the builder or the chunk.
 * Ownership: set the first four members in a zeroed set; what they refer to outlives it. Threads: one at a time. */
#pragma once

#include "base/tuples.h"
#include "formats/jfr/resolver.h"

/* Which profile a sample is of: a measure and its period, or for one of profcol's own a constant. */
typedef struct {
    pc_jfr_measure measure;
    int64_t period;
    pc_jfr_value own_type;
} pc_jfr_series_key;

typedef struct {
    pc_jfr_series_key key;
    pc_samples samples;
} pc_jfr_series;

typedef struct {
    pc_jfr_resolver *resolver;
    pc_str trigger_name;
    uint64_t time_ns, duration_ns;

    pc_tuples numbers;
    PC_TABLE(pc_jfr_series) all;
    pc_jfr_value default_name;
    pc_buf texts[4];
} pc_jfr_series_set;

/* Without a sample, it only sees to it that there is such a profile. */
void pc_jfr_series_add(pc_jfr_series_set *set, pc_jfr_series_key key, const pc_sample *sample);

/* Hands the profiles to the builder, and frees the set. Call it even after a failure. */
void pc_jfr_series_finish(pc_jfr_series_set *set);
