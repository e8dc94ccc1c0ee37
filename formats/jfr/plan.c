#include "formats/jfr/plan.h"

#include "base/memory.h"
#include "base/number.h"
#include "formats/jfr/clock.h"
#include "pprofile/selector.h"

typedef struct {
    const pc_batch *batch;
    pc_jfr_part *parts;
    pc_columns columns;
    struct recording {
        bool has_named_type, has_live_bytes;
    } * recordings; /* at the index of each one's first profile */
} planning;

static bool fits(const pc_column *column, const char *literal) {
    return pc_column_fits(column, pc_str_of(literal));
}

static int64_t period_in(pc_dimension dimension, const pc_batch *batch, const pc_profile *profile) {
    pc_unit unit = pc_unit_named(batch->strings.at[profile->period_type.unit]);
    return unit.dimension == dimension && profile->period > 0 ? pc_multiply_saturating(profile->period, unit.scale) : 0;
}

/* Collapsed stacks, and some producers, count samples and do not say of what. Nearly always it is the CPU. */
static bool is_nameless(const pc_column *column) {
    return column->inherits_kind || column->type.size == 0 || fits(column, "perf_events");
}

static bool is_bare_count(const planning *p, const pc_profile *profile, const pc_column *column) {
    return !p->recordings[column->recording].has_named_type && profile->period_type.type == 0;
}

static pc_jfr_part allocation_part(const pc_batch *batch, const pc_profile *profile, const pc_column *column) {
    pc_unit unit = pc_unit_named(column->unit);
    bool counts_periods = pc_str_equal(column->type, batch->strings.at[profile->period_type.type]);
    int64_t factor = unit.dimension == PC_MEASURES_BYTES ? unit.scale
                     : counts_periods                    ? period_in(PC_MEASURES_BYTES, batch, profile)
                                                         : 0;
    if (factor == 0) return (pc_jfr_part){0};
    return (pc_jfr_part){.standard = fits(column, "malloc*") ? PC_JFR_MALLOC : PC_JFR_ALLOCATION_SAMPLE,
                         .factor = factor};
}

/* What a profile could be by itself. */
static pc_jfr_part part_for(const planning *p, const pc_profile *profile, const pc_column *column) {
    pc_unit unit = pc_unit_named(column->unit);
    bool is_time = unit.dimension == PC_MEASURES_TIME;
    bool is_count = column->unit.size == 0 || pc_str_equal_any_case(column->unit, PC_STR("count"));
    pc_jfr_part part = {.factor = unit.scale, .period_ns = period_in(PC_MEASURES_TIME, p->batch, profile)};
    pc_kind kind = is_count && is_bare_count(p, profile, column) ? PC_KIND_CPU : column->kind;
    if (kind == PC_KIND_HEAP_ALLOC) return allocation_part(p->batch, profile, column);
    if (kind == PC_KIND_CPU && (is_time || is_count))
        part.exact = is_time ? PC_JFR_EXACT_CPU_TIME : PC_JFR_EXACT_CPU_COUNT;
    if (kind == PC_KIND_WALL && (is_time || is_count))
        part.exact = is_time ? PC_JFR_EXACT_WALL_TIME : PC_JFR_EXACT_WALL_COUNT;
    if (kind == PC_KIND_CONTENTION && is_time)
        part.standard = fits(column, "native_lock_tracer") ? PC_JFR_NATIVE_LOCK : PC_JFR_MONITOR_ENTER;
    if (kind == PC_KIND_HEAP && unit.dimension == PC_MEASURES_BYTES) part.standard = PC_JFR_LIVE_OBJECT;
    if (kind == PC_KIND_HEAP && is_count && !p->recordings[column->recording].has_live_bytes)
        part.exact = PC_JFR_EXACT_LIVE_COUNT;
    return part;
}

/* Two columns of a recording that would become one event are two views of one thing. A selector knows which to take,
 * so the rivals are shown to it as the only ones of some kind. */
static void drop_second_views(planning *p, pc_jfr_event event) {
    for (uint32_t i = 0; i < p->columns.count; i++) {
        bool is_rival = p->parts[i].standard == event || p->parts[i].exact == event;
        p->columns.at[i].kind = is_rival ? PC_KIND_CPU : PC_KIND_UNSPECIFIED;
    }
    pc_columns_select_one(&p->columns, (pc_selector){.kind = PC_KIND_CPU});
    for (uint32_t i = 0; i < p->columns.count; i++)
        if (p->columns.at[i].kind == PC_KIND_CPU && !p->columns.at[i].selected) p->parts[i] = (pc_jfr_part){0};
}

static void assign_events(planning *p) {
    PC_EACH (column, p->columns) {
        struct recording *recording = &p->recordings[column->recording];
        recording->has_named_type |= !is_nameless(column);
        recording->has_live_bytes |=
            column->kind == PC_KIND_HEAP && pc_unit_named(column->unit).dimension == PC_MEASURES_BYTES;
    }
    for (uint32_t i = 0; i < p->columns.count; i++)
        p->parts[i] = part_for(p, &p->batch->profiles.at[i], &p->columns.at[i]);
    for (pc_jfr_event event = PC_JFR_EXECUTION_SAMPLE; event < PC_JFR_EVENT_COUNT; event++) drop_second_views(p, event);
}

static pc_status make_plan(planning *p, pc_jfr_plan *plan, pc_error *err) {
    if (!p->parts || !p->recordings) return pc_fail_nomem(err);
    PC_TRY(pc_columns_classify(&p->columns, p->batch, (pc_kind_rules){0}, err));
    assign_events(p);
    return pc_jfr_plan_clocks(plan, p->batch, &p->columns, err);
}

pc_status pc_jfr_plan_make(pc_jfr_plan *plan, const pc_batch *batch, pc_error *err) {
    *plan = (pc_jfr_plan){.parts = pc_alloc_zeroed(batch->profiles.count, sizeof *plan->parts)};
    planning p = {.batch = batch, .parts = plan->parts};
    p.recordings = pc_alloc_zeroed(batch->profiles.count, sizeof *p.recordings);
    pc_status status = make_plan(&p, plan, err);
    pc_columns_free(&p.columns);
    pc_free(p.recordings);
    return status;
}

void pc_jfr_plan_free(pc_jfr_plan *plan) {
    pc_free(plan->parts);
    plan->parts = NULL;
}
