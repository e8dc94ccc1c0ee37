#include "formats/jfr/clock.h"

#include <math.h>

#include "base/memory.h"
#include "base/number.h"

/* An ExecutionSample is one sample, so a huge count needs a longer period to fit on a disk. There may be this many
 * more of them than the batch has values. A WallClockSample has a count of its own, of 32 bits. */
enum { SPARE_CPU_SAMPLES = 1000000, MOST_WALL_SAMPLES = INT32_MAX - 1 };

/* Some producers of nanoseconds state a period of 1, and others none. */
enum { LEAST_REAL_PERIOD_NS = 1000, USUAL_PERIOD_NS = 10000000 };

typedef struct {
    const pc_batch *batch;
    const pc_columns *columns;
    pc_jfr_part *parts;
    struct recording {
        bool has_time, has_count;
        double total_ns, total_count;
    } * recordings; /* at the index of each one's first profile */
} planning;

typedef struct {
    pc_jfr_event standard;
    pc_jfr_measure count, time;
} clock_events;

typedef struct {
    double positive_total;
    uint64_t value_count;
    int64_t least_positive;
    bool is_whole_periods; /* each value is so many, and not fewer than none */
} tally;

static tally tally_of(const pc_batch *batch, const pc_profile *profile, int64_t factor, int64_t period) {
    tally t = {.least_positive = INT64_MAX, .is_whole_periods = period > 0};
    PC_EACH (sample, profile->samples) {
        for (uint32_t i = 0; i < pc_jfr_value_count(sample); i++, t.value_count++) {
            int64_t value = pc_multiply_saturating(pc_jfr_value_at(batch, sample, i), factor);
            t.is_whole_periods = t.is_whole_periods && value >= 0 && value % period == 0;
            if (value <= 0) continue;
            t.positive_total += (double)value;
            t.least_positive = PC_MIN(t.least_positive, value);
        }
    }
    return t;
}

static tally tally_part(const planning *p, uint32_t index, clock_events events) {
    const pc_jfr_part *part = &p->parts[index];
    int64_t period = part->measure == events.time ? part->period_ns : 1;
    return tally_of(p->batch, &p->batch->profiles.at[index], part->factor, period);
}

static bool is_on(clock_events events, const pc_jfr_part *part) {
    return part->measure == events.count || part->measure == events.time;
}

static void total_recordings(planning *p, clock_events events) {
    memset(p->recordings, 0, p->columns->count * sizeof *p->recordings);
    for (uint32_t i = 0; i < p->columns->count; i++) {
        if (!is_on(events, &p->parts[i])) continue;
        struct recording *recording = &p->recordings[p->columns->at[i].recording];
        bool is_time = p->parts[i].measure == events.time;
        *(is_time ? &recording->has_time : &recording->has_count) = true;
        *(is_time ? &recording->total_ns : &recording->total_count) += tally_part(p, i, events).positive_total;
    }
}

/* What one of a profile's own samples stands for, in nanoseconds; 0 if nothing tells. */
static int64_t natural_period(const planning *p, uint32_t index, clock_events events) {
    const struct recording *recording = &p->recordings[p->columns->at[index].recording];
    int64_t stated = p->parts[index].period_ns;
    if (stated >= LEAST_REAL_PERIOD_NS || !recording->has_time) return stated;
    if (!recording->has_count) return PC_MIN(tally_part(p, index, events).least_positive, USUAL_PERIOD_NS);
    return (int64_t)fmin(recording->total_ns / fmax(recording->total_count, 1), 0x1p62);
}

/* Has one column of each recording make the standard samples: its counts, if it has any. Returns the shortest period.
 */
static int64_t choose_standard_columns(planning *p, clock_events events) {
    int64_t shortest = 0;
    for (uint32_t i = 0; i < p->columns->count; i++) {
        pc_jfr_part *part = &p->parts[i];
        if (!is_on(events, part)) continue;
        const struct recording *recording = &p->recordings[p->columns->at[i].recording];
        if (part->measure == events.time && recording->has_count) {
            part->standard = PC_JFR_OTHER_EVENT;
            continue;
        }
        int64_t period = natural_period(p, i, events);
        part->weight = (double)(part->measure == events.time ? part->factor : period);
        if (period && (shortest == 0 || period < shortest)) shortest = period;
    }
    return shortest;
}

/* A reader makes counts of CPU samples, and time of wall samples if it knows their period. */
static bool reads_back(const pc_jfr_part *part, clock_events events, int64_t period_ns, tally t) {
    bool gives_time = events.standard == PC_JFR_WALL_CLOCK_SAMPLE && period_ns;
    return part->measure == (gives_time ? events.time : events.count) && part->period_ns == period_ns &&
           t.is_whole_periods;
}

static pc_jfr_clock plan_clock(planning *p, clock_events events) {
    total_recordings(p, events);
    int64_t period_ns = choose_standard_columns(p, events);
    double step = period_ns ? (double)period_ns : 1, sample_count = 0, value_count = 0;
    bool is_exact = true;
    for (uint32_t i = 0; i < p->columns->count; i++) {
        pc_jfr_part *part = &p->parts[i];
        if (!is_on(events, part)) continue;
        tally t = tally_part(p, i, events);
        is_exact = is_exact && reads_back(part, events, period_ns, t);
        if (!part->standard) continue;
        if (part->weight == 0) part->weight = step;
        part->weight /= (double)pc_power_of_ten(pc_unit_named(p->columns->at[i].unit).decimals);
        sample_count += t.positive_total / (double)part->factor * part->weight / step;
        value_count += (double)t.value_count;
    }
    double most = events.standard == PC_JFR_EXECUTION_SAMPLE ? value_count + SPARE_CPU_SAMPLES : MOST_WALL_SAMPLES;
    double stretch = fmax(ceil(sample_count / most), 1);
    return (pc_jfr_clock){pc_multiply_saturating(period_ns, (int64_t)fmin(stretch, 0x1p62)), step * stretch,
                          is_exact && stretch == 1};
}

pc_status pc_jfr_plan_clocks(pc_jfr_plan *plan, const pc_batch *batch, const pc_columns *columns, pc_error *err) {
    const clock_events cpu = {PC_JFR_EXECUTION_SAMPLE, PC_JFR_CPU_COUNT, PC_JFR_CPU_TIME};
    const clock_events wall = {PC_JFR_WALL_CLOCK_SAMPLE, PC_JFR_WALL_COUNT, PC_JFR_WALL_TIME};
    planning p = {batch, columns, plan->parts, pc_alloc_zeroed(columns->count, sizeof *p.recordings)};
    if (!p.recordings) return pc_fail_nomem(err);
    plan->cpu = plan_clock(&p, cpu);
    plan->wall = plan_clock(&p, wall);
    pc_free(p.recordings);
    return PC_OK;
}
