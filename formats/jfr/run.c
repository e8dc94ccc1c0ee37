#include "formats/jfr/run.h"

#include <ctype.h>

#include "base/number.h"
#include "formats/jfr/object.h"
#include "pprofile/kind.h"

/* What async-profiler means by an interval of 0. */
enum { USUAL_CPU_PERIOD_NS = 10000000, USUAL_WALL_PERIOD_NS = 50000000 };

/* Ordered, so that an event counts as on if it was for any part of the chunk. */
typedef enum { UNSTATED, OFF, ON } switch_state;

typedef struct {
    pc_jfr_run *run;
    pc_jfr_chunk *chunk;
    switch_state switches[PC_JFR_EVENT_COUNT];
    bool has_usual_period;
    pc_buf name, value;
} settings;

static bool is(pc_str text, const char *word) {
    return pc_str_equal(text, pc_str_of(word));
}

/* `10 ms` in nanoseconds, a bare number as it is, and 0 for anything else. */
static int64_t parse_period(pc_str text) {
    int64_t number = 0;
    for (; text.size && isdigit((unsigned char)text.at[0]); text = pc_str_after(text, 1))
        number = pc_add_saturating(pc_multiply_saturating(number, 10), text.at[0] - '0');
    pc_unit unit = pc_unit_named(pc_str_trim(text));
    return text.size == 0 || unit.dimension == PC_MEASURES_TIME ? pc_multiply_saturating(number, unit.scale) : 0;
}

static void set_trigger(pc_jfr_run *run, pc_str name) {
    static const char *const cpu_clocks[] = {NULL, "", "cpu", "itimer", "ctimer", "cpu-clock", "task-clock"};
    bool is_cpu = pc_jfr_find_name(name, cpu_clocks, PC_COUNT(cpu_clocks)) != 0;
    run->trigger = is_cpu ? PC_JFR_ON_CPU : is(name, "wall") ? PC_JFR_ON_WALL : PC_JFR_ON_OTHER;
    run->trigger_name.size = 0;
    pc_buf_add(&run->trigger_name, name);
}

/* The JDK has `period`, and async-profiler the other two. */
static void set_period(settings *s, pc_str name, int64_t period) {
    if (is(name, "period") && period) s->run->period = period;
    if (is(name, "interval")) {
        s->run->period = period;
        s->has_usual_period = period == 0;
    }
    if (is(name, "wall")) {
        s->run->has_wall_too = true;
        s->run->wall_period_ns = period ? period : USUAL_WALL_PERIOD_NS;
    }
}

static void read_setting(settings *s, pc_jfr_events *each) {
    pc_jfr_object setting;
    pc_jfr_read_object(s->chunk, &each->body, each->type, &setting);
    const pc_jfr_type *subject = pc_jfr_type_with_id(each->schema, pc_jfr_integer(s->chunk, setting.as[PC_JFR_ID]));
    pc_jfr_event event = subject ? subject->event : PC_JFR_OTHER_EVENT;
    pc_str name = pc_jfr_text(s->chunk, setting.as[PC_JFR_NAME], &s->name);
    pc_str value = pc_jfr_text(s->chunk, setting.as[PC_JFR_VALUE], &s->value);
    bool is_of_application = subject && !pc_str_starts_with(subject->name, PC_STR("jdk."));
    if (is(name, "enabled"))
        s->switches[event] = PC_MAX(s->switches[event], is(value, "true") ? ON : OFF);
    else if (is(name, "event") && !is_of_application)
        set_trigger(s->run, value);
    else if (event == PC_JFR_EXECUTION_SAMPLE)
        set_period(s, name, parse_period(value));
}

/* A chunk that states any setting states them all. */
static void read_settings(settings *s) {
    pc_jfr_run *run = s->run;
    *run = (pc_jfr_run){
        .number = run->number + 1, .trigger_name = run->trigger_name, .cpu = run->cpu, .allocation = run->allocation};
    for (pc_jfr_events each = pc_jfr_events_of(s->chunk); pc_jfr_events_next(&each);)
        if (each.event == PC_JFR_ACTIVE_SETTING) read_setting(s, &each);
    if (s->has_usual_period && run->trigger == PC_JFR_ON_CPU) run->period = USUAL_CPU_PERIOD_NS;
    if (run->trigger == PC_JFR_ON_WALL && !run->has_wall_too)
        run->wall_period_ns = s->has_usual_period ? USUAL_WALL_PERIOD_NS : run->period;
}

/* A short chunk may happen to lack the preferred event, so the settings decide, and else the first chunk with either.
 * Only the end of a recording shows that an event which was on never came. */
static pc_jfr_choice choose(const settings *s, pc_jfr_choice so_far, pc_jfr_event preferred, bool has_fallback) {
    bool has_preferred = s->chunk->event_counts[preferred] > 0;
    switch_state state = s->switches[preferred];
    if (state == ON && (has_preferred || !s->chunk->header.is_last)) return PC_JFR_PREFERRED;
    if (state != OFF && so_far != PC_JFR_UNDECIDED) return so_far;
    return has_preferred ? PC_JFR_PREFERRED : has_fallback ? PC_JFR_FALLBACK : PC_JFR_UNDECIDED;
}

pc_status pc_jfr_run_advance(pc_jfr_run *run, pc_jfr_chunk *chunk, pc_error *err) {
    if (run->has_ended) *run = (pc_jfr_run){.number = run->number + 1, .trigger_name = run->trigger_name};
    const uint64_t *counts = chunk->event_counts;
    settings s = {.run = run, .chunk = chunk};
    if (counts[PC_JFR_ACTIVE_SETTING]) read_settings(&s);
    run->cpu = choose(&s, run->cpu, PC_JFR_EXECUTION_SAMPLE, counts[PC_JFR_CPU_TIME_SAMPLE]);
    run->allocation = choose(&s, run->allocation, PC_JFR_ALLOCATION_SAMPLE,
                             counts[PC_JFR_IN_NEW_TLAB] || counts[PC_JFR_OUTSIDE_TLAB]);
    run->has_ended = chunk->header.is_last;

    bool is_out_of_memory = s.name.failed || s.value.failed || run->trigger_name.failed;
    pc_buf_free(&s.name);
    pc_buf_free(&s.value);
    return is_out_of_memory ? pc_fail_nomem(err) : pc_jfr_chunk_status(chunk, err);
}

void pc_jfr_run_free(pc_jfr_run *run) {
    pc_buf_free(&run->trigger_name);
}
