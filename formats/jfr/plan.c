#include "formats/jfr/plan.h"

#include "base/memory.h"
#include "formats/jfr/clock.h"
#include "formats/jfr/naming.h"
#include "pprofile/selector.h"

typedef struct {
    const pc_batch *batch;
    pc_jfr_part *parts;
    pc_columns columns;
    bool *has_named_type; /* for each recording, at the index of its first profile */
} planning;

static bool fits(const pc_column *column, const char *literal) {
    return pc_column_fits(column, pc_str_of(literal));
}

/* JFR has no negative periods. */
static int64_t period_in(pc_dimension dimension, const pc_batch *batch, const pc_profile *profile) {
    return profile->period > 0 ? pc_period_in(dimension, batch, profile) : 0;
}

/* Collapsed stacks, and some producers, count samples and do not say of what. Nearly always it is the CPU. */
static bool is_nameless(const pc_column *column) {
    return column->inherits_kind || column->type.size == 0 || fits(column, "perf_events") ||
           pc_jfr_is_side_of_diff(column);
}

static bool is_bare_count(const planning *p, const pc_profile *profile, const pc_column *column) {
    return !p->has_named_type[column->recording] && profile->period_type.type == 0;
}

static pc_jfr_part allocation_part(const pc_batch *batch, const pc_profile *profile, const pc_column *column) {
    pc_unit unit = pc_unit_named(column->unit);
    bool counts_periods = pc_str_equal(column->type, batch->strings.at[profile->period_type.type]);
    int64_t factor = unit.dimension == PC_MEASURES_BYTES ? unit.scale
                     : counts_periods                    ? period_in(PC_MEASURES_BYTES, batch, profile)
                                                         : 0;
    if (factor == 0) return (pc_jfr_part){0};
    return (pc_jfr_part){.measure = fits(column, "malloc*") ? PC_JFR_MALLOCED : PC_JFR_ALLOCATED, .factor = factor};
}

/* What a profile could be by itself. */
static pc_jfr_part part_for(const planning *p, const pc_profile *profile, const pc_column *column) {
    pc_unit unit = pc_unit_named(column->unit);
    bool is_time = unit.dimension == PC_MEASURES_TIME;
    bool is_count = column->unit.size == 0 || unit.decimals || pc_str_equal_any_case(column->unit, PC_STR("count"));
    pc_jfr_part part = {.factor = unit.scale, .period_ns = period_in(PC_MEASURES_TIME, p->batch, profile)};
    pc_kind kind = is_count && is_bare_count(p, profile, column) ? PC_KIND_CPU : column->kind;
    if (kind == PC_KIND_HEAP_ALLOC) return allocation_part(p->batch, profile, column);
    if (kind == PC_KIND_CPU && (is_time || is_count)) part.measure = is_time ? PC_JFR_CPU_TIME : PC_JFR_CPU_COUNT;
    if (kind == PC_KIND_WALL && (is_time || is_count)) part.measure = is_time ? PC_JFR_WALL_TIME : PC_JFR_WALL_COUNT;
    if (kind == PC_KIND_CONTENTION && is_time)
        part.measure = fits(column, "native_lock_tracer") ? PC_JFR_NATIVE_DELAY : PC_JFR_DELAY;
    if (kind == PC_KIND_HEAP && unit.dimension == PC_MEASURES_BYTES) part.measure = PC_JFR_LIVE_BYTES;
    return part;
}

/* Two columns of a recording that measure the same are two views of one thing. A selector knows which to take,
 * so the rivals are shown to it as the only ones of some kind. */
static void drop_second_views(planning *p, pc_jfr_measure measure) {
    for (uint32_t i = 0; i < p->columns.count; i++)
        p->columns.at[i].kind = p->parts[i].measure == measure ? PC_KIND_CPU : PC_KIND_UNSPECIFIED;
    pc_columns_select_one(&p->columns, (pc_selector){.kind = PC_KIND_CPU});
    for (uint32_t i = 0; i < p->columns.count; i++)
        if (p->columns.at[i].kind == PC_KIND_CPU && !p->columns.at[i].selected) p->parts[i] = (pc_jfr_part){0};
}

static void assign_events(planning *p) {
    PC_EACH (column, p->columns) p->has_named_type[column->recording] |= !is_nameless(column);
    for (uint32_t i = 0; i < p->columns.count; i++)
        p->parts[i] = part_for(p, &p->batch->profiles.at[i], &p->columns.at[i]);
    for (pc_jfr_measure measure = PC_JFR_CPU_COUNT; measure < PC_JFR_MEASURE_COUNT; measure++)
        drop_second_views(p, measure);
    for (uint32_t i = 0; i < p->columns.count; i++) p->parts[i].standard = pc_jfr_measures[p->parts[i].measure].event;
}

/* Whether they alone read back with the same types and totals, and give the same reports. */
static bool standard_events_suffice(const pc_jfr_plan *plan, const pc_batch *batch) {
    bool is_present[PC_JFR_MEASURE_COUNT] = {0}, has_values[PC_JFR_MEASURE_COUNT] = {0};
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_jfr_part *part = &plan->parts[i];
        bool takes_over_default = !plan->cpu.period_ns && part->measure < plan->parts[0].measure;
        if (!part->is_renamed || part->own_type.is_default || takes_over_default) return false;
        is_present[part->measure] = true;
        has_values[part->measure] |= !pc_jfr_is_blank(batch, &batch->profiles.at[i]);
    }
    if (is_present[PC_JFR_ALLOCATED] && is_present[PC_JFR_MALLOCED]) return false; /* they may be one recording */
    return plan->cpu.is_exact && plan->wall.is_exact && memcmp(is_present, has_values, sizeof has_values) == 0;
}

static pc_status make_plan(planning *p, pc_jfr_plan *plan, pc_error *err) {
    if (!p->parts || !p->has_named_type) return pc_fail_nomem(err);
    PC_TRY(pc_columns_classify(&p->columns, p->batch, (pc_kind_rules){0}, err));
    assign_events(p);
    PC_TRY(pc_jfr_plan_clocks(plan, p->batch, &p->columns, err));
    PC_TRY(pc_jfr_plan_names(plan, p->batch, &p->columns, err));
    plan->has_own_samples = !standard_events_suffice(plan, p->batch);
    return PC_OK;
}

pc_status pc_jfr_plan_make(pc_jfr_plan *plan, const pc_batch *batch, pc_error *err) {
    *plan = (pc_jfr_plan){.parts = pc_alloc_zeroed(batch->profiles.count, sizeof *plan->parts)};
    planning p = {.batch = batch, .parts = plan->parts};
    p.has_named_type = pc_alloc_zeroed(batch->profiles.count, sizeof *p.has_named_type);
    pc_status status = make_plan(&p, plan, err);
    pc_columns_free(&p.columns);
    pc_free(p.has_named_type);
    return status;
}

void pc_jfr_plan_free(pc_jfr_plan *plan) {
    pc_free(plan->parts);
    plan->parts = NULL;
}
