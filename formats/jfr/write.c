/* Writes one chunk: header, metadata, settings, samples and constants. The header and the checkpoint begin with sizes,
 * so what they cover is written twice, first only to be measured. That keeps the output out of memory. */
#include "formats/jfr/jfr.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "formats/jfr/layout.h"
#include "formats/jfr/plan.h"
#include "formats/jfr/pools.h"

enum { TICKS_PER_SECOND = 1000000000 };

typedef struct {
    const pc_batch *batch;
    pc_jfr_plan plan;
    pc_jfr_pools pools;
    pc_time_range time;
    pc_buf out, body;
} writer;

/* One pass over the samples. */
typedef struct {
    writer *w;
    pc_sink sink;
    int64_t values[PC_JFR_ROLE_COUNT]; /* of the next event */
    pc_jfr_state state;                /* of its sample */
    double owed_cpu, owed_wall;        /* fractions of a sample, carried on so that rounding loses no more than one */
} pass;

/* Makes an event of `body`. */
static void add_framed(writer *w) {
    pc_jfr_add_varint(&w->out, pc_jfr_event_size(w->body.size));
    pc_buf_add(&w->out, pc_buf_str(&w->body));
    w->out.failed |= w->body.failed;
    w->body.size = 0;
}

static void add_setting(writer *w, const char *name, const char *value) {
    pc_jfr_add_varint(&w->body, PC_JFR_FIRST_EVENT_TYPE + PC_JFR_ACTIVE_SETTING);
    pc_jfr_add_varint(&w->body, 0);
    pc_jfr_add_varint(&w->body, PC_JFR_FIRST_EVENT_TYPE + PC_JFR_EXECUTION_SAMPLE);
    pc_jfr_add_string(&w->body, pc_str_of(name));
    pc_jfr_add_string(&w->body, pc_str_of(value));
    add_framed(w);
}

static void add_period_setting(writer *w, const char *name, int64_t period_ns, const char *unit) {
    char value[32];
    snprintf(value, sizeof value, "%" PRId64 "%s", period_ns, unit);
    if (period_ns) add_setting(w, name, value);
}

/* The CPU's period is stated as the JDK does, and as async-profiler does. */
static void add_settings(writer *w) {
    add_setting(w, "enabled", "true");
    add_period_setting(w, "period", w->plan.cpu.period_ns, " ns");
    add_period_setting(w, "interval", w->plan.cpu.period_ns, "");
    add_period_setting(w, "wall", w->plan.wall.period_ns, "");
}

static pc_status write_event(pass *p, pc_jfr_event event, int64_t amount, pc_error *err) {
    p->values[PC_JFR_AMOUNT] = amount;
    p->values[PC_JFR_ID]++; /* as an address, so that no allocation seems to replace another */
    pc_jfr_add_event(&p->w->out, event, p->values);
    return pc_sink_spill(p->sink, &p->w->out, err);
}

static int64_t take_samples(double *owed, const pc_jfr_clock *clock, const pc_jfr_part *part, int64_t value) {
    if (value > 0) *owed += (double)value * part->weight / clock->step;
    double count = floor(*owed + 0.5);
    *owed -= count;
    return (int64_t)count;
}

static pc_status write_standard(pass *p, const pc_jfr_part *part, pc_jfr_event standard, int64_t value, pc_error *err) {
    const pc_jfr_plan *plan = &p->w->plan;
    int64_t amount = pc_multiply_saturating(value, part->factor);
    p->values[PC_JFR_STATE] = standard == PC_JFR_WALL_CLOCK_SAMPLE ? p->state : PC_JFR_ON_CPU_STATE;
    if (standard == PC_JFR_EXECUTION_SAMPLE) {
        for (int64_t left = take_samples(&p->owed_cpu, &plan->cpu, part, value); left; left--)
            PC_TRY(write_event(p, standard, 1, err));
        return PC_OK;
    }
    if (standard == PC_JFR_WALL_CLOCK_SAMPLE) amount = take_samples(&p->owed_wall, &plan->wall, part, value);
    return standard && amount ? write_event(p, standard, amount, err) : PC_OK;
}

static pc_status write_own(pass *p, const pc_jfr_part *part, int64_t value, pc_error *err) {
    p->values[PC_JFR_STATE] = p->state;
    p->values[PC_JFR_VALUE] = part->is_renamed ? pc_multiply_saturating(value, part->factor) : value;
    return write_event(p, PC_JFR_OWN_SAMPLE, 0, err);
}

/* What has no time of its own is put at the start. */
static int64_t ticks_at(const writer *w, uint64_t time_ns) {
    return time_ns ? (int64_t)PC_MIN(time_ns - w->time.start_ns, (uint64_t)INT64_MAX) : 0;
}

static pc_status write_sample(pass *p, const pc_profile *profile, const pc_jfr_part *part, const pc_sample *sample,
                              pc_error *err) {
    writer *w = p->w;
    pc_jfr_labels labels = pc_jfr_labels_of(&w->pools, sample->attributes);
    pc_jfr_event standard = pc_jfr_lock_kinds[part->standard] && labels.lock ? labels.lock : part->standard;
    p->values[PC_JFR_STACK] = pc_jfr_stack_key(&w->pools, sample->stack);
    p->values[PC_JFR_THREAD] = labels.thread;
    p->values[PC_JFR_CLASS] = labels.class;
    p->values[PC_JFR_LOCK_KIND] = pc_jfr_lock_kind_key(&w->pools, labels.lock ? labels.lock : standard);
    p->state = labels.state;
    PC_TRY(pc_jfr_pools_status(&w->pools, err));
    for (uint32_t i = 0; i < pc_jfr_value_count(sample); i++) {
        uint64_t time_ns =
            sample->timestamps.count ? w->batch->timestamps.at[sample->timestamps.start + i] : profile->time_ns;
        p->values[PC_JFR_START_TIME] = ticks_at(w, time_ns);
        int64_t value = pc_jfr_value_at(w->batch, sample, i);
        if (value) PC_TRY(write_standard(p, part, standard, value, err));
        if (value && w->plan.has_own_samples) PC_TRY(write_own(p, part, value, err));
    }
    return PC_OK;
}

/* Values of 0 are left out, but one stands for a profile that has no others. */
static pc_status write_profile(pass *p, const pc_profile *profile, const pc_jfr_part *part, pc_error *err) {
    writer *w = p->w;
    if (w->plan.has_own_samples) p->values[PC_JFR_SAMPLE_TYPE] = pc_jfr_sample_type_key(&w->pools, &part->own_type);
    PC_TRY(pc_jfr_pools_status(&w->pools, err));
    PC_EACH (sample, profile->samples) PC_TRY(write_sample(p, profile, part, sample, err));
    if (!w->plan.has_own_samples || !pc_jfr_is_blank(w->batch, profile)) return PC_OK;
    pass blank = {.w = w, .sink = p->sink, .values[PC_JFR_SAMPLE_TYPE] = p->values[PC_JFR_SAMPLE_TYPE]};
    return write_own(&blank, part, 0, err);
}

/* All between the header and the checkpoint. */
static pc_status write_events(writer *w, pc_sink sink, pc_error *err) {
    pc_jfr_add_metadata(&w->body);
    add_framed(w);
    add_settings(w);
    pass p = {.w = w, .sink = sink};
    for (uint32_t i = 0; i < w->batch->profiles.count; i++)
        PC_TRY(write_profile(&p, &w->batch->profiles.at[i], &w->plan.parts[i], err));
    return pc_sink_flush(sink, &w->out, err);
}

static void add_big_endian(pc_buf *out, uint64_t number, int size) {
    while (size--) pc_buf_add_char(out, (char)(number >> 8 * size));
}

/* Ticks are nanoseconds since the start. */
static void add_header(writer *w, uint64_t event_bytes, uint64_t checkpoint_bytes) {
    uint64_t checkpoint_offset = PC_JFR_HEADER_BYTES + event_bytes, start_ticks = 0;
    const uint64_t fields[] = {
        checkpoint_offset + checkpoint_bytes, checkpoint_offset, PC_JFR_HEADER_BYTES, w->time.start_ns,
        ticks_at(w, w->time.end_ns),          start_ticks,       TICKS_PER_SECOND};
    pc_buf_add(&w->out, PC_STR(PC_JFR_MAGIC));
    add_big_endian(&w->out, PC_JFR_MAJOR_VERSION << 16, 4);
    for (size_t i = 0; i < PC_COUNT(fields); i++) add_big_endian(&w->out, fields[i], 8);
    add_big_endian(&w->out, PC_JFR_COMPRESSED_FLAG | PC_JFR_LAST_CHUNK_FLAG, 4);
}

static pc_status measure(void *total_bytes, pc_str piece, pc_error *err) {
    (void)err;
    *(uint64_t *)total_bytes += piece.size;
    return PC_OK;
}

static pc_status write_chunk(writer *w, pc_sink sink, pc_error *err) {
    uint64_t event_bytes = 0, pool_bytes = 0;
    PC_TRY(pc_jfr_pools_start(&w->pools, w->batch, err));
    PC_TRY(write_events(w, (pc_sink){measure, &event_bytes}, err));
    PC_TRY(pc_jfr_write_checkpoint(&w->pools, (pc_sink){measure, &pool_bytes}, &w->out, err));

    add_header(w, event_bytes, pc_jfr_event_size(pool_bytes));
    PC_TRY(write_events(w, sink, err));
    pc_jfr_add_varint(&w->out, pc_jfr_event_size(pool_bytes));
    return pc_jfr_write_checkpoint(&w->pools, sink, &w->out, err);
}

static void cover_time(writer *w, const pc_profile *profile) {
    pc_time_range_cover(&w->time, profile);
    PC_EACH (sample, profile->samples)
        for (uint32_t i = sample->timestamps.start; i < pc_span_end(sample->timestamps); i++)
            pc_time_range_cover(&w->time, &(pc_profile){.time_ns = w->batch->timestamps.at[i]});
}

pc_status pc_jfr_write(const pc_batch *merged, const pc_selector *selector, pc_sink sink, pc_error *omission,
                       pc_error *err) {
    (void)selector;
    (void)omission;
    writer w = {.batch = merged};
    PC_EACH (profile, merged->profiles) cover_time(&w, profile);
    pc_status status = pc_jfr_plan_make(&w.plan, merged, err);
    if (status == PC_OK) status = write_chunk(&w, sink, err);
    pc_jfr_plan_free(&w.plan);
    pc_jfr_pools_free(&w.pools);
    pc_buf_free(&w.out);
    pc_buf_free(&w.body);
    return status;
}
