/* formats/jfr/plan.h: which events each profile of a batch is written as.
 *
 * A standard CPU or wall sample stands for one period, and a file has one period of each. Where that cannot say what
 * the profiles do, the standard events come as close as they can, and profcol's own carry the values beside them.
 * They cannot be extra fields, at which async-profiler's converter loses its place.
 * Ownership: a plan keeps nothing of its batch. Threads: any. */
#pragma once

#include "formats/jfr/terms.h"
#include "pprofile/batch.h"

/* Of one profile. Either event may be PC_JFR_OTHER_EVENT, for none. */
typedef struct {
    pc_jfr_event standard, exact;
    int64_t factor;    /* to nanoseconds or bytes; 1 for a count */
    int64_t period_ns; /* or 0 */
    double weight;     /* of a clock: a value times this, over the clock's step, is so many standard samples */
    bool is_timed;     /* its recording has a column of this clock's time */
} pc_jfr_part;

typedef struct {
    int64_t period_ns; /* of a standard sample, or 0 if no profile tells */
    double step;
} pc_jfr_clock;

typedef struct {
    pc_jfr_part *parts; /* one for each profile */
    pc_jfr_clock cpu, wall;
} pc_jfr_plan;

/* Call pc_jfr_plan_free whether or not this succeeds. */
pc_status pc_jfr_plan_make(pc_jfr_plan *plan, const pc_batch *batch, pc_error *err);
void pc_jfr_plan_free(pc_jfr_plan *plan);

static inline bool pc_jfr_is_written(const pc_jfr_part *part) {
    return part->standard || part->exact;
}

/* A sample is so many values, each with a timestamp or none. */
static inline uint32_t pc_jfr_value_count(const pc_sample *sample) {
    return sample->values.count ? sample->values.count : sample->timestamps.count;
}

static inline int64_t pc_jfr_value_at(const pc_batch *batch, const pc_sample *sample, uint32_t index) {
    return sample->values.count ? batch->values.at[sample->values.start + index] : 1;
}
