#include "formats/jfr/samples.h"

#include "base/number.h"
#include "formats/jfr/series.h"
#include "pprofile/keys.h"

typedef struct {
    pc_jfr_measure type;
    int64_t value, period;
} measure;

typedef struct {
    pc_jfr_chunk *chunk;
    pc_jfr_contexts *contexts;
    const pc_jfr_run *run;           /* for activity */
    const pc_jfr_snapshot *snapshot; /* or else this */
    pc_jfr_resolver resolver;
    pc_jfr_series_set series;
    pc_indices attributes; /* of the event at hand */
} sampler;

static bool has_own_samples(const pc_jfr_chunk *chunk) {
    return chunk->event_counts[PC_JFR_OWN_SAMPLE] > 0;
}

static bool lists_live_objects(pc_jfr_event event) {
    return event == PC_JFR_LIVE_OBJECT || event == PC_JFR_OLD_OBJECT_SAMPLE;
}

static bool is_wanted(const sampler *s, pc_jfr_event event) {
    if (s->snapshot)
        return lists_live_objects(event) && (event == PC_JFR_OLD_OBJECT_SAMPLE) == s->snapshot->is_old_objects;
    switch (event) {
    case PC_JFR_EXECUTION_SAMPLE: return s->run->cpu == PC_JFR_PREFERRED;
    case PC_JFR_CPU_TIME_SAMPLE: return s->run->cpu == PC_JFR_FALLBACK;
    case PC_JFR_ALLOCATION_SAMPLE: return s->run->allocation == PC_JFR_PREFERRED;
    case PC_JFR_IN_NEW_TLAB:
    case PC_JFR_OUTSIDE_TLAB: return s->run->allocation == PC_JFR_FALLBACK;
    default: return event != PC_JFR_OTHER_EVENT && event != PC_JFR_ACTIVE_SETTING && !lists_live_objects(event);
    }
}

static measure measure_wall(const pc_jfr_run *run, int64_t count) {
    int64_t period = run->wall_period_ns;
    if (period == 0) return (measure){.type = PC_JFR_WALL_COUNT, .value = count};
    return (measure){.type = PC_JFR_WALL_TIME, .value = pc_multiply_saturating(count, period), .period = period};
}

/* Where async-profiler samples both ways with this event, only those by the wall clock have a state. */
static measure measure_execution(sampler *s, const pc_jfr_object *event) {
    const pc_jfr_run *run = s->run;
    if (run->trigger == PC_JFR_ON_WALL ||
        (run->has_wall_too && pc_jfr_resolve_state(&s->resolver, event->as[PC_JFR_STATE])))
        return measure_wall(run, 1);
    return (measure){.type = run->trigger == PC_JFR_ON_CPU ? PC_JFR_CPU_COUNT : PC_JFR_TRIGGER_COUNT,
                     .value = 1,
                     .period = run->period};
}

/* Before JDK 21 these have no size. */
static measure measure_old_object(sampler *s, const pc_jfr_object *event, int64_t size) {
    if (pc_jfr_time_ns(s->chunk, event->as[PC_JFR_START_TIME]) != s->snapshot->time_ns)
        return (measure){.type = PC_JFR_NO_MEASURE};
    if (!event->as[PC_JFR_AMOUNT].field) return (measure){.type = PC_JFR_LIVE_COUNT, .value = 1};
    return (measure){.type = PC_JFR_LIVE_BYTES, .value = size};
}

static measure measure_event(sampler *s, pc_jfr_event kind, const pc_jfr_object *event) {
    int64_t amount = pc_jfr_integer(s->chunk, event->as[PC_JFR_AMOUNT]);
    int64_t tlab_size = pc_jfr_integer(s->chunk, event->as[PC_JFR_TLAB_SIZE]);
    int64_t period = pc_jfr_span_ns(s->chunk, event->as[PC_JFR_PERIOD]);
    switch (kind) {
    case PC_JFR_EXECUTION_SAMPLE: return measure_execution(s, event);
    case PC_JFR_CPU_TIME_SAMPLE: return (measure){.type = PC_JFR_CPU_COUNT, .value = 1, .period = PC_MAX(period, 0)};
    case PC_JFR_WALL_CLOCK_SAMPLE: return measure_wall(s->run, event->as[PC_JFR_AMOUNT].field ? amount : 1);
    case PC_JFR_ALLOCATION_SAMPLE:
    case PC_JFR_IN_NEW_TLAB:
    case PC_JFR_OUTSIDE_TLAB: return (measure){.type = PC_JFR_ALLOCATED, .value = tlab_size ? tlab_size : amount};
    case PC_JFR_MALLOC: return (measure){.type = PC_JFR_MALLOCED, .value = amount};
    case PC_JFR_LIVE_OBJECT: return (measure){.type = PC_JFR_LIVE_BYTES, .value = amount};
    case PC_JFR_OLD_OBJECT_SAMPLE: return measure_old_object(s, event, amount);
    default: return (measure){.type = PC_JFR_DELAY, .value = pc_jfr_span_ns(s->chunk, event->as[PC_JFR_DURATION])};
    }
}

static pc_jfr_value class_in(pc_jfr_chunk *chunk, const pc_jfr_object *event) {
    if (!event->as[PC_JFR_OBJECT].field) return event->as[PC_JFR_CLASS];
    pc_jfr_object old_object;
    pc_jfr_follow(chunk, event->as[PC_JFR_OBJECT], &old_object);
    return old_object.as[PC_JFR_TYPE];
}

/* For the fields that only Pyroscope's build of async-profiler has. */
static uint64_t number_in(sampler *s, const pc_jfr_object *event, pc_jfr_role role) {
    return event->as[role].field ? (uint64_t)pc_jfr_integer(s->chunk, event->as[role]) : 0;
}

static pc_span attributes_of(sampler *s, const pc_jfr_object *event, bool has_state, pc_str lock_kind) {
    pc_jfr_resolver *r = &s->resolver;
    uint32_t lock = pc_jfr_text_attribute(r, PC_KEY_LOCK_KIND, lock_kind);
    pc_jfr_thread thread = pc_jfr_resolve_thread(r, event->as[PC_JFR_THREAD]);
    uint32_t state = has_state ? pc_jfr_resolve_state(r, event->as[PC_JFR_STATE]) : 0;
    uint32_t class = pc_jfr_resolve_class(r, class_in(s->chunk, event));
    uint32_t own[] = {thread.name, thread.id, state, class, lock};
    s->attributes.count = 0;
    for (size_t i = 0; i < PC_COUNT(own); i++)
        if (own[i]) pc_builder_check(r->builder, PC_TABLE_PUSH(&s->attributes, own[i]));
    uint64_t context = number_in(s, event, PC_JFR_CONTEXT_ID), span_name = number_in(s, event, PC_JFR_SPAN_NAME);
    if (context || span_name) pc_jfr_add_context(s->contexts, context, span_name, r->builder, &s->attributes);
    return pc_intern_attribute_set(r->builder, PC_ALL_ROWS(pc_index_list, s->attributes));
}

/* An id is the number that its hex digits spell. */
static uint32_t link_of(sampler *s, const pc_jfr_object *event) {
    uint64_t span_id = htobe64(number_in(s, event, PC_JFR_SPAN_ID));
    uint64_t trace_id[] = {htobe64(number_in(s, event, PC_JFR_TRACE_ID_HIGH)),
                           htobe64(number_in(s, event, PC_JFR_TRACE_ID_LOW))};
    if (!span_id && !trace_id[0] && !trace_id[1]) return 0;
    pc_link link;
    memcpy(link.trace_id, trace_id, sizeof link.trace_id);
    memcpy(link.span_id, &span_id, sizeof link.span_id);
    return pc_intern_link(s->resolver.builder, link);
}

static pc_sample sample_of(sampler *s, const pc_jfr_object *event, int64_t value, pc_span attributes) {
    pc_builder *builder = s->resolver.builder;
    pc_sample sample = {.stack = pc_jfr_resolve_stack(&s->resolver, event->as[PC_JFR_STACK]), .attributes = attributes};
    sample.link = link_of(s, event);
    sample.values = pc_builder_add_value(builder, value);
    uint64_t time_ns = s->snapshot ? 0 : pc_jfr_time_ns(s->chunk, event->as[PC_JFR_START_TIME]);
    if (time_ns) {
        sample.timestamps = (pc_span){builder->batch->timestamps.count, 1};
        pc_builder_check(builder, PC_TABLE_PUSH(&builder->batch->timestamps, time_ns));
    }
    return sample;
}

/* A thread on a CPU is running, so only the wall clock has a state to tell. */
static void add_standard_sample(sampler *s, pc_jfr_events *each) {
    pc_jfr_object event;
    pc_jfr_read_object(s->chunk, &each->body, each->type, &event);
    measure m = measure_event(s, each->event, &event);
    if (m.type == PC_JFR_NO_MEASURE) return;
    bool has_state = m.type == PC_JFR_WALL_TIME || m.type == PC_JFR_WALL_COUNT;
    pc_span attributes = attributes_of(s, &event, has_state, pc_str_of(pc_jfr_lock_kinds[each->event]));
    pc_sample sample = sample_of(s, &event, m.value, attributes);
    pc_jfr_series_add(&s->series, (pc_jfr_series_key){.measure = m.type, .period = m.period}, &sample);
}

static void add_own_sample(sampler *s, pc_jfr_events *each) {
    pc_jfr_object event;
    pc_jfr_cursor start = each->body;
    pc_jfr_read_object(s->chunk, &each->body, each->type, &event);
    pc_jfr_series_key key = {.own_type = event.as[PC_JFR_SAMPLE_TYPE]};
    if (!pc_jfr_constant_of(s->chunk, key.own_type))
        pc_jfr_fault(&start, "the sample type of a profcol.Sample is not among the constants");
    int64_t value = pc_jfr_integer(s->chunk, event.as[PC_JFR_VALUE]);
    pc_str lock_kind = pc_jfr_text(s->chunk, event.as[PC_JFR_LOCK_KIND], &s->resolver.text);
    pc_builder_check(s->resolver.builder, !s->resolver.text.failed);
    pc_sample sample = sample_of(s, &event, value, attributes_of(s, &event, true, lock_kind));
    pc_jfr_series_add(&s->series, key, value ? &sample : NULL);
}

static pc_status add_profiles(sampler *s, pc_builder *builder, pc_error *err) {
    pc_status status = pc_jfr_resolver_start(&s->resolver, s->chunk, builder, err);
    pc_builder_check(builder, status == PC_OK);
    s->series.resolver = &s->resolver;
    for (pc_jfr_events each = pc_jfr_events_of(s->chunk); !builder->failed && pc_jfr_events_next(&each);) {
        if (each.event == PC_JFR_OWN_SAMPLE)
            add_own_sample(s, &each);
        else if (!has_own_samples(s->chunk) && is_wanted(s, each.event))
            add_standard_sample(s, &each);
    }
    pc_jfr_series_finish(&s->series);
    pc_jfr_resolver_free(&s->resolver);
    PC_TABLE_RELEASE(&s->attributes);
    PC_TRY(pc_builder_status(builder, err));
    PC_TRY(pc_jfr_contexts_status(s->contexts, err));
    return pc_jfr_chunk_status(s->chunk, err);
}

pc_status pc_jfr_add_activity(pc_builder *builder, pc_jfr_chunk *chunk, pc_jfr_contexts *contexts,
                              const pc_jfr_run *run, pc_error *err) {
    pc_jfr_series_set series = {.trigger_name = pc_buf_str(&run->trigger_name),
                                .time_ns = chunk->header.start_ns,
                                .duration_ns = chunk->header.duration_ns};
    return add_profiles(&(sampler){.chunk = chunk, .contexts = contexts, .run = run, .series = series}, builder, err);
}

pc_status pc_jfr_add_snapshot(pc_builder *builder, pc_jfr_chunk *chunk, pc_jfr_contexts *contexts,
                              pc_jfr_snapshot snapshot, pc_error *err) {
    sampler s = {.chunk = chunk, .contexts = contexts, .snapshot = &snapshot, .series.time_ns = snapshot.time_ns};
    return add_profiles(&s, builder, err);
}

bool pc_jfr_find_snapshot(pc_jfr_chunk *chunk, pc_jfr_snapshot *out) {
    if (has_own_samples(chunk)) return false;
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
