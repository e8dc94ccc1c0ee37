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

enum { TICKS_PER_SECOND = 1000000000, MOST_NAMED_TYPES = 6 };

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

static pc_status write_value(pass *p, const pc_jfr_part *part, pc_jfr_event standard, int64_t value, pc_error *err) {
    const pc_jfr_plan *plan = &p->w->plan;
    int64_t amount = pc_multiply_saturating(value, part->factor);
    if (part->exact) PC_TRY(write_event(p, part->exact, amount, err));
    if (standard == PC_JFR_EXECUTION_SAMPLE) {
        for (int64_t left = take_samples(&p->owed_cpu, &plan->cpu, part, value); left; left--)
            PC_TRY(write_event(p, standard, 1, err));
        return PC_OK;
    }
    if (standard == PC_JFR_WALL_CLOCK_SAMPLE) amount = take_samples(&p->owed_wall, &plan->wall, part, value);
    return standard && amount ? write_event(p, standard, amount, err) : PC_OK;
}

/* What has no time of its own is put at the start. */
static int64_t ticks_at(const writer *w, uint64_t time_ns) {
    return time_ns ? (int64_t)PC_MIN(time_ns - w->time.start_ns, (uint64_t)INT64_MAX) : 0;
}

static pc_status write_sample(pass *p, const pc_profile *profile, const pc_jfr_part *part, const pc_sample *sample,
                              pc_error *err) {
    writer *w = p->w;
    pc_jfr_labels labels = pc_jfr_labels_of(&w->pools, sample->attributes);
    bool is_wall = part->standard == PC_JFR_WALL_CLOCK_SAMPLE || part->exact == PC_JFR_EXACT_WALL_TIME;
    pc_jfr_event standard = pc_jfr_lock_kinds[part->standard] && labels.lock ? labels.lock : part->standard;
    p->values[PC_JFR_STACK] = pc_jfr_stack_key(&w->pools, sample->stack);
    p->values[PC_JFR_THREAD] = labels.thread;
    p->values[PC_JFR_CLASS] = labels.class;
    p->values[PC_JFR_STATE] = is_wall ? labels.state : PC_JFR_ON_CPU_STATE;
    p->values[PC_JFR_PERIOD] = part->period_ns;
    p->values[PC_JFR_IS_TIMED] = part->is_timed;
    PC_TRY(pc_jfr_pools_status(&w->pools, err));
    for (uint32_t i = 0; i < pc_jfr_value_count(sample); i++) {
        uint64_t time_ns =
            sample->timestamps.count ? w->batch->timestamps.at[sample->timestamps.start + i] : profile->time_ns;
        p->values[PC_JFR_START_TIME] = ticks_at(w, time_ns);
        int64_t value = pc_jfr_value_at(w->batch, sample, i);
        if (value) PC_TRY(write_value(p, part, standard, value, err));
    }
    return PC_OK;
}

/* All between the header and the checkpoint. */
static pc_status write_events(writer *w, pc_sink sink, pc_error *err) {
    pc_jfr_add_metadata(&w->body);
    add_framed(w);
    add_settings(w);
    pass p = {.w = w, .sink = sink};
    for (uint32_t i = 0; i < w->batch->profiles.count; i++) {
        const pc_profile *profile = &w->batch->profiles.at[i];
        if (!pc_jfr_is_written(&w->plan.parts[i])) continue;
        PC_EACH (sample, profile->samples) PC_TRY(write_sample(&p, profile, &w->plan.parts[i], sample, err));
    }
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

/* Puts into `body` the types that no event was found for, each once. */
static void list_omissions(writer *w) {
    pc_quantity_type named[MOST_NAMED_TYPES];
    size_t count = 0;
    for (uint32_t i = 0; i < w->batch->profiles.count; i++) {
        pc_quantity_type type = w->batch->profiles.at[i].sample_type;
        bool is_news = !pc_jfr_is_written(&w->plan.parts[i]);
        for (size_t j = 0; j < count; j++) is_news &= named[j].type != type.type || named[j].unit != type.unit;
        if (!is_news) continue;
        if (count == MOST_NAMED_TYPES) {
            pc_buf_add(&w->body, PC_STR(" and others"));
            return;
        }
        pc_buf_printf(&w->body, "%s%.*s/%.*s", count ? ", " : "", PC_STR_ARG(w->batch->strings.at[type.type]),
                      PC_STR_ARG(w->batch->strings.at[type.unit]));
        named[count++] = type;
    }
}

static pc_status write_file(writer *w, pc_sink sink, pc_error *omission, pc_error *err) {
    PC_TRY(pc_jfr_plan_make(&w->plan, w->batch, err));
    bool writes_any = false;
    for (uint32_t i = 0; i < w->batch->profiles.count; i++) {
        if (!pc_jfr_is_written(&w->plan.parts[i])) continue;
        writes_any = true;
        cover_time(w, &w->batch->profiles.at[i]);
    }
    list_omissions(w);
    if (w->body.size && !writes_any)
        return pc_fail(
            err, PC_INVALID,
            "JFR has no event for %s; it holds CPU and wall samples, allocated and live bytes, and time spent "
            "waiting for locks",
            pc_buf_c_str(&w->body));
    if (w->body.size)
        pc_error_set(omission, "the file leaves out %s, for which JFR has no event", pc_buf_c_str(&w->body));
    w->body.size = 0;
    return write_chunk(w, sink, err);
}

pc_status pc_jfr_write(const pc_batch *merged, pc_sink sink, pc_error *omission, pc_error *err) {
    writer w = {.batch = merged};
    pc_status status = write_file(&w, sink, omission, err);
    pc_jfr_plan_free(&w.plan);
    pc_jfr_pools_free(&w.pools);
    pc_buf_free(&w.out);
    pc_buf_free(&w.body);
    return status;
}
