#include "formats/jfr/samples.h"

#include "base/number.h"
#include "base/tuples.h"
#include "formats/jfr/resolver.h"
#include "pprofile/keys.h"

/* In the order of the profiles, as a report with no CPU time shows the first. */
typedef enum {
    CPU_COUNT,
    CPU_TIME,
    WALL_TIME,
    WALL_COUNT,
    TRIGGER_COUNT,
    ALLOCATED,
    MALLOCED,
    DELAY,
    LIVE_BYTES,
    LIVE_COUNT,
    NOTHING,
} sample_type;

static const struct {
    const char *type, *unit, *period_type, *period_unit;
} sample_types[] = {
    [CPU_COUNT] = {"samples", "count", "cpu", "nanoseconds"},
    [CPU_TIME] = {"cpu", "nanoseconds", "cpu", "nanoseconds"},
    [WALL_TIME] = {"wall", "nanoseconds", "wall", "nanoseconds"},
    [WALL_COUNT] = {"wall", "count", "wall", "nanoseconds"},
    [TRIGGER_COUNT] = {"events", "count", NULL, "count"}, /* the period is named after the trigger */
    [ALLOCATED] = {"alloc_space", "bytes", NULL, NULL},
    [MALLOCED] = {"malloc", "bytes", NULL, NULL},
    [DELAY] = {"delay", "nanoseconds", NULL, NULL},
    [LIVE_BYTES] = {"inuse_space", "bytes", NULL, NULL},
    [LIVE_COUNT] = {"inuse_objects", "count", NULL, NULL},
};

typedef struct {
    sample_type type;
    int64_t value, period;
    bool is_timed; /* it is from a recording that has nanoseconds, and so a count there is only a second view */
} measure;

/* A profile in the making, of the events whose measures differ in value alone. */
typedef struct {
    measure like;
    pc_samples samples;
} series;

typedef struct {
    pc_jfr_chunk *chunk;
    const pc_jfr_run *run;           /* for activity */
    const pc_jfr_snapshot *snapshot; /* or else this */
    pc_jfr_resolver resolver;
    pc_tuples series_numbers;
    PC_TABLE(series) all_series;
} sampler;

static bool lists_live_objects(pc_jfr_event event) {
    return event == PC_JFR_LIVE_OBJECT || event == PC_JFR_OLD_OBJECT_SAMPLE || event == PC_JFR_EXACT_LIVE_COUNT;
}

static bool is_wanted(const sampler *s, pc_jfr_event event) {
    if (s->snapshot)
        return lists_live_objects(event) && (event == PC_JFR_OLD_OBJECT_SAMPLE) == s->snapshot->is_old_objects;
    const uint64_t *counts = s->chunk->event_counts;
    switch (event) {
    case PC_JFR_EXECUTION_SAMPLE:
        return s->run->cpu == PC_JFR_PREFERRED && !counts[PC_JFR_EXACT_CPU_COUNT] && !counts[PC_JFR_EXACT_CPU_TIME];
    case PC_JFR_WALL_CLOCK_SAMPLE: return !counts[PC_JFR_EXACT_WALL_COUNT] && !counts[PC_JFR_EXACT_WALL_TIME];
    case PC_JFR_CPU_TIME_SAMPLE: return s->run->cpu == PC_JFR_FALLBACK;
    case PC_JFR_ALLOCATION_SAMPLE: return s->run->allocation == PC_JFR_PREFERRED;
    case PC_JFR_IN_NEW_TLAB:
    case PC_JFR_OUTSIDE_TLAB: return s->run->allocation == PC_JFR_FALLBACK;
    default: return event != PC_JFR_OTHER_EVENT && event != PC_JFR_ACTIVE_SETTING && !lists_live_objects(event);
    }
}

static measure measure_wall(const pc_jfr_run *run, int64_t count) {
    int64_t period = run->wall_period_ns;
    if (period == 0) return (measure){.type = WALL_COUNT, .value = count};
    return (measure){.type = WALL_TIME, .value = pc_multiply_saturating(count, period), .period = period};
}

/* Where async-profiler samples both ways with this event, only those by the wall clock have a state. */
static measure measure_execution(sampler *s, const pc_jfr_object *event) {
    const pc_jfr_run *run = s->run;
    if (run->trigger == PC_JFR_ON_WALL ||
        (run->has_wall_too && pc_jfr_resolve_state(&s->resolver, event->as[PC_JFR_STATE])))
        return measure_wall(run, 1);
    return (measure){
        .type = run->trigger == PC_JFR_ON_CPU ? CPU_COUNT : TRIGGER_COUNT, .value = 1, .period = run->period};
}

/* Before JDK 21 these have no size. */
static measure measure_old_object(sampler *s, const pc_jfr_object *event, int64_t size) {
    if (pc_jfr_time_ns(s->chunk, event->as[PC_JFR_START_TIME]) != s->snapshot->time_ns)
        return (measure){.type = NOTHING};
    if (!event->as[PC_JFR_AMOUNT].field) return (measure){.type = LIVE_COUNT, .value = 1};
    return (measure){.type = LIVE_BYTES, .value = size};
}

static measure measure_event(sampler *s, pc_jfr_event kind, const pc_jfr_object *event) {
    int64_t amount = pc_jfr_integer(s->chunk, event->as[PC_JFR_AMOUNT]);
    int64_t tlab_size = pc_jfr_integer(s->chunk, event->as[PC_JFR_TLAB_SIZE]);
    int64_t period = pc_jfr_span_ns(s->chunk, event->as[PC_JFR_PERIOD]);
    bool is_timed = pc_jfr_integer(s->chunk, event->as[PC_JFR_IS_TIMED]);
    switch (kind) {
    case PC_JFR_EXECUTION_SAMPLE: return measure_execution(s, event);
    case PC_JFR_CPU_TIME_SAMPLE: return (measure){.type = CPU_COUNT, .value = 1, .period = PC_MAX(period, 0)};
    case PC_JFR_WALL_CLOCK_SAMPLE: return measure_wall(s->run, event->as[PC_JFR_AMOUNT].field ? amount : 1);
    case PC_JFR_ALLOCATION_SAMPLE:
    case PC_JFR_IN_NEW_TLAB:
    case PC_JFR_OUTSIDE_TLAB: return (measure){.type = ALLOCATED, .value = tlab_size ? tlab_size : amount};
    case PC_JFR_MALLOC: return (measure){.type = MALLOCED, .value = amount};
    case PC_JFR_LIVE_OBJECT: return (measure){.type = LIVE_BYTES, .value = amount};
    case PC_JFR_OLD_OBJECT_SAMPLE: return measure_old_object(s, event, amount);
    case PC_JFR_EXACT_CPU_COUNT: return (measure){CPU_COUNT, amount, period, is_timed};
    case PC_JFR_EXACT_CPU_TIME: return (measure){CPU_TIME, amount, period, is_timed};
    case PC_JFR_EXACT_WALL_COUNT: return (measure){WALL_COUNT, amount, period, is_timed};
    case PC_JFR_EXACT_WALL_TIME: return (measure){WALL_TIME, amount, period, is_timed};
    case PC_JFR_EXACT_LIVE_COUNT: return (measure){.type = LIVE_COUNT, .value = amount};
    default: return (measure){.type = DELAY, .value = pc_jfr_span_ns(s->chunk, event->as[PC_JFR_DURATION])};
    }
}

static pc_jfr_value class_in(pc_jfr_chunk *chunk, const pc_jfr_object *event) {
    if (!event->as[PC_JFR_OBJECT].field) return event->as[PC_JFR_CLASS];
    pc_jfr_object old_object;
    pc_jfr_follow(chunk, event->as[PC_JFR_OBJECT], &old_object);
    return old_object.as[PC_JFR_TYPE];
}

/* A thread on a CPU is running, so only the wall clock has a state to tell. */
static pc_span attributes_of(sampler *s, pc_jfr_event kind, const pc_jfr_object *event, sample_type type) {
    pc_jfr_resolver *r = &s->resolver;
    pc_jfr_thread thread = pc_jfr_resolve_thread(r, event->as[PC_JFR_THREAD]);
    uint32_t state = type == WALL_TIME || type == WALL_COUNT ? pc_jfr_resolve_state(r, event->as[PC_JFR_STATE]) : 0;
    uint32_t class = pc_jfr_resolve_class(r, class_in(s->chunk, event));
    uint32_t lock = pc_jfr_text_attribute(r, PC_KEY_LOCK_KIND, pc_str_of(pc_jfr_lock_kinds[kind]));
    uint32_t all[] = {thread.name, thread.id, state, class, lock}, count = 0;
    for (size_t i = 0; i < PC_COUNT(all); i++)
        if (all[i]) all[count++] = all[i];
    return pc_intern_attribute_set(r->builder, (pc_index_list){all, count});
}

static void add_sample(sampler *s, pc_jfr_events *each) {
    pc_builder *builder = s->resolver.builder;
    pc_jfr_object event;
    pc_jfr_read_object(s->chunk, &each->body, each->type, &event);
    measure m = measure_event(s, each->event, &event);
    if (m.type == NOTHING) return;
    pc_sample sample = {.stack = pc_jfr_resolve_stack(&s->resolver, event.as[PC_JFR_STACK])};
    sample.attributes = attributes_of(s, each->event, &event, m.type);
    sample.values = pc_builder_add_value(builder, m.value);
    uint64_t time_ns = s->snapshot ? 0 : pc_jfr_time_ns(s->chunk, event.as[PC_JFR_START_TIME]);
    if (time_ns) {
        sample.timestamps = (pc_span){builder->batch->timestamps.count, 1};
        pc_builder_check(builder, PC_TABLE_PUSH(&builder->batch->timestamps, time_ns));
    }
    uint32_t row = PC_TUPLE_NUMBER(&s->series_numbers, m.type, m.period, m.is_timed);
    bool has_row = row < s->all_series.count || PC_TABLE_PUSH(&s->all_series, (series){.like = m});
    pc_builder_check(builder, has_row && !s->series_numbers.failed &&
                                  PC_TABLE_PUSH(&s->all_series.writable[row].samples, sample));
}

static pc_quantity_type intern_type(pc_builder *builder, pc_str type, const char *unit) {
    uint32_t name = pc_intern_string(builder, type);
    return (pc_quantity_type){name, pc_intern_string(builder, pc_str_of(unit))};
}

/* A report takes one column of a recording. The second scope keeps counts that stand alone out of a timed one. */
static void add_profile(sampler *s, series *made) {
    pc_builder *builder = s->resolver.builder;
    const pc_batch *batch = builder->batch;
    pc_str scope = made->like.is_timed ? PC_STR("jfr.timed") : PC_STR("jfr");
    if (batch->resources.count == 0) pc_builder_add_resource(builder, (pc_resource){0});
    if (batch->scopes.count == 0 || !pc_str_equal(scope, batch->scopes.at[batch->scopes.count - 1].name))
        pc_builder_add_scope(builder, (pc_scope){.name = scope});

    sample_type type = made->like.type;
    bool is_triggered = s->run && type == TRIGGER_COUNT;
    pc_str period_type = is_triggered ? pc_buf_str(&s->run->trigger_name) : pc_str_of(sample_types[type].period_type);
    uint32_t delta = pc_jfr_text_attribute(&s->resolver, PC_KEY_TEMPORALITY, PC_STR("delta"));
    pc_profile profile = {
        .period = made->like.period,
        .time_ns = s->snapshot ? s->snapshot->time_ns : s->chunk->header.start_ns,
        .duration_ns = s->snapshot ? 0 : s->chunk->header.duration_ns,
        .attributes = pc_intern_attribute_set(builder, (pc_index_list){&delta, 1}),
        .samples = made->samples,
    };
    profile.sample_type = intern_type(builder, pc_str_of(sample_types[type].type), sample_types[type].unit);
    profile.period_type = intern_type(builder, period_type, sample_types[type].period_unit);
    pc_builder_add_profile(builder, profile);
}

static pc_status add_profiles(sampler *s, pc_builder *builder, pc_error *err) {
    pc_status status = pc_jfr_resolver_start(&s->resolver, s->chunk, builder, err);
    pc_builder_check(builder, status == PC_OK);
    for (pc_jfr_events each = pc_jfr_events_of(s->chunk); !builder->failed && pc_jfr_events_next(&each);)
        if (is_wanted(s, each.event)) add_sample(s, &each);
    for (sample_type type = 0; type < NOTHING; type++) /* each hands its samples over, even after a failure */
        for (uint32_t i = 0; i < s->all_series.count; i++)
            if (s->all_series.at[i].like.type == type) add_profile(s, &s->all_series.writable[i]);
    pc_jfr_resolver_free(&s->resolver);
    pc_tuples_free(&s->series_numbers);
    PC_TABLE_RELEASE(&s->all_series);
    PC_TRY(pc_builder_status(builder, err));
    return pc_jfr_chunk_status(s->chunk, err);
}

pc_status pc_jfr_add_activity(pc_builder *builder, pc_jfr_chunk *chunk, const pc_jfr_run *run, pc_error *err) {
    return add_profiles(&(sampler){.chunk = chunk, .run = run}, builder, err);
}

pc_status pc_jfr_add_snapshot(pc_builder *builder, pc_jfr_chunk *chunk, pc_jfr_snapshot snapshot, pc_error *err) {
    return add_profiles(&(sampler){.chunk = chunk, .snapshot = &snapshot}, builder, err);
}

bool pc_jfr_find_snapshot(pc_jfr_chunk *chunk, pc_jfr_snapshot *out) {
    bool found = false;
    for (pc_jfr_events each = pc_jfr_events_of(chunk); pc_jfr_events_next(&each);) {
        if (!lists_live_objects(each.event)) continue;
        pc_jfr_object event;
        pc_jfr_read_object(chunk, &each.body, each.type, &event);
        uint64_t time_ns = pc_jfr_time_ns(chunk, event.as[PC_JFR_START_TIME]);
        if (!found || time_ns > out->time_ns) *out = (pc_jfr_snapshot){time_ns, each.event == PC_JFR_OLD_OBJECT_SAMPLE};
        found = true;
    }
    return found;
}
