/* formats/jfr/plan.h: which events each profile of a batch is written as.
 *
 * Standard events measure only a few things, know nothing of recordings, and have one period for each clock. Where
 * they cannot say what the batch does, they come as close as they can, and profcol's own carry all of it beside them.
 * These cannot be extra fields, at which async-profiler's converter loses its place.
 * Ownership: a plan borrows text from its batch. Threads: any. */
#pragma once

#include "formats/jfr/terms.h"
#include "pprofile/batch.h"

/* Of one profile. */
typedef struct {
    pc_jfr_measure measure; /* or none */
    pc_jfr_event standard;  /* or PC_JFR_OTHER_EVENT, for none */
    int64_t factor;         /* to the measure's unit */
    int64_t period_ns;      /* or 0 */
    double weight;          /* of a clock: a value times this, over the clock's step, is so many standard samples */

    pc_jfr_sample_type own_type;
    bool is_renamed; /* that type has the name and the unit of the measure */
} pc_jfr_part;

typedef struct {
    int64_t period_ns; /* of a standard sample, or 0 if no profile tells */
    double step;
    bool is_exact; /* standard samples read back as its profiles are */
} pc_jfr_clock;

typedef struct {
    pc_jfr_part *parts; /* one for each profile */
    pc_jfr_clock cpu, wall;
    bool has_own_samples;
} pc_jfr_plan;

/* Call pc_jfr_plan_free whether or not this succeeds. */
pc_status pc_jfr_plan_make(pc_jfr_plan *plan, const pc_batch *batch, pc_error *err);
void pc_jfr_plan_free(pc_jfr_plan *plan);

/* A sample is so many values, each with a timestamp or none. */
static inline uint32_t pc_jfr_value_count(const pc_sample *sample) {
    return sample->values.count ? sample->values.count : sample->timestamps.count;
}

static inline int64_t pc_jfr_value_at(const pc_batch *batch, const pc_sample *sample, uint32_t index) {
    return sample->values.count ? batch->values.at[sample->values.start + index] : 1;
}

static inline bool pc_jfr_is_blank(const pc_batch *batch, const pc_profile *profile) {
    PC_EACH (sample, profile->samples)
        for (uint32_t i = 0; i < pc_jfr_value_count(sample); i++)
            if (pc_jfr_value_at(batch, sample, i)) return false;
    return true;
}
