#include "pprofile/kind.h"

#include "base/digits.h"
#include "base/memory.h"
#include "base/number.h"
#include "pprofile/origin.h"

const char *const pc_kind_names[] = {"unspecified", "cpu",       "wall",       "heap", "threads",
                                     "contention",  "peak_heap", "heap_alloc", NULL};

/* The types that say what they are, whatever their unit. async-profiler names a type after its engine. */
static const struct {
    const char *type;
    pc_kind kind;
} known_types[] = {
    {"cpu", PC_KIND_CPU},
    {"ctimer", PC_KIND_CPU},
    {"itimer", PC_KIND_CPU},
    {"wall", PC_KIND_WALL},
    {"j9_wall", PC_KIND_WALL},
    {"inuse_objects", PC_KIND_HEAP},
    {"inuse_space", PC_KIND_HEAP},
    {"objects", PC_KIND_HEAP},
    {"space", PC_KIND_HEAP},
    {"live", PC_KIND_HEAP},
    {"alloc_objects", PC_KIND_HEAP_ALLOC},
    {"alloc_space", PC_KIND_HEAP_ALLOC},
    {"alloc_in_new_tlab_*", PC_KIND_HEAP_ALLOC},
    {"alloc_outside_tlab_*", PC_KIND_HEAP_ALLOC},
    {"alloc_sample_*", PC_KIND_HEAP_ALLOC},
    {"alloc_samples", PC_KIND_HEAP_ALLOC},
    {"alloc_size", PC_KIND_HEAP_ALLOC},
    {"alloc_tracer", PC_KIND_HEAP_ALLOC},
    {"allocations", PC_KIND_HEAP_ALLOC},
    {"object_sampler", PC_KIND_HEAP_ALLOC},
    {"j9_object_sampler", PC_KIND_HEAP_ALLOC},
    {"malloc", PC_KIND_HEAP_ALLOC},
    {"malloc_*", PC_KIND_HEAP_ALLOC},
    {"goroutine", PC_KIND_THREADS},
    {"goroutineleak", PC_KIND_THREADS},
    {"threadcreate", PC_KIND_THREADS},
    {"contentions", PC_KIND_CONTENTION},
    {"delay", PC_KIND_CONTENTION},
    {"locks", PC_KIND_CONTENTION},
    {"lock_count", PC_KIND_CONTENTION},
    {"lock_time", PC_KIND_CONTENTION},
    {"lock_tracer", PC_KIND_CONTENTION},
    {"native_lock_tracer", PC_KIND_CONTENTION},
    {"peak_heap", PC_KIND_PEAK_HEAP},
};

static const struct {
    const char *name;
    pc_unit unit;
} known_units[] = {
    {"nanoseconds", {PC_MEASURES_TIME, 1, 0}},
    {"ns", {PC_MEASURES_TIME, 1, 0}},
    {"microseconds", {PC_MEASURES_TIME, 1000, 0}},
    {"us", {PC_MEASURES_TIME, 1000, 0}},
    {"milliseconds", {PC_MEASURES_TIME, 1000000, 0}},
    {"ms", {PC_MEASURES_TIME, 1000000, 0}},
    {"seconds", {PC_MEASURES_TIME, 1000000000, 0}},
    {"s", {PC_MEASURES_TIME, 1000000000, 0}},
    {"bytes", {PC_MEASURES_BYTES, 1, 0}},
    {"By", {PC_MEASURES_BYTES, 1, 0}},
};

static bool is(pc_str text, const char *name) {
    return pc_str_equal_any_case(text, pc_str_of(name));
}

static unsigned decimals_of(pc_str unit) {
    pc_str prefix = PC_STR(PC_FRACTIONAL_COUNT);
    if (!pc_str_starts_with(unit, prefix)) return 0;
    pc_integer exponent = pc_integer_parse(pc_str_after(unit, prefix.size));
    bool is_valid = exponent.is_plain && !exponent.is_negative && !exponent.is_huge;
    return is_valid && exponent.magnitude <= PC_MOST_DECIMALS ? (unsigned)exponent.magnitude : 0;
}

static pc_str without_decimals(pc_str name) {
    return decimals_of(name) ? PC_STR("count") : name;
}

bool pc_units_are_alike(pc_str a, pc_str b) {
    return pc_str_equal(without_decimals(a), without_decimals(b));
}

pc_unit pc_unit_named(pc_str name) {
    for (size_t i = 0; i < PC_COUNT(known_units); i++)
        if (is(name, known_units[i].name)) return known_units[i].unit;
    return (pc_unit){PC_MEASURES_OTHER, 1, decimals_of(name)};
}

int64_t pc_period_in(pc_dimension dimension, const pc_batch *batch, const pc_profile *profile) {
    pc_unit unit = pc_unit_named(batch->strings.at[profile->period_type.unit]);
    return unit.dimension == dimension ? pc_multiply_saturating(profile->period, unit.scale) : 0;
}

bool pc_column_fits(const pc_column *column, pc_str literal) {
    if (pc_str_fits_wildcard(column->type, literal)) return true;
    const char *slash = literal.size ? memrchr(literal.at, '/', literal.size) : NULL;
    if (!slash) return false;
    pc_str type = {literal.at, (size_t)(slash - literal.at)}, unit = pc_str_after(literal, type.size + 1);
    return pc_str_fits_wildcard(column->type, type) &&
           (pc_str_fits_wildcard(column->unit, unit) || pc_str_fits_wildcard(without_decimals(column->unit), unit));
}

/* A type that only its recording explains may have its kind put before it, as in `wall_samples`. */
static pc_kind kind_in_name(pc_str type) {
    for (pc_kind kind = 0; pc_kind_names[kind]; kind++) {
        pc_str rest = pc_str_without_prefix(type, pc_str_of(pc_kind_names[kind]));
        bool is_vague = is(rest, "_samples") || is(rest, "_sample") || is(rest, "_time") || is(rest, "_perf_events");
        if (rest.size < type.size && is_vague) return kind;
    }
    return PC_KIND_UNSPECIFIED;
}

/* perf_events can count any event of the processor; only a unit of time shows that it was the clock. */
static pc_kind kind_of_type(pc_str type, bool timed) {
    if (is(type, "perf_events")) return timed ? PC_KIND_CPU : PC_KIND_UNSPECIFIED;
    for (size_t i = 0; i < PC_COUNT(known_types); i++)
        if (pc_str_fits_wildcard(type, pc_str_of(known_types[i].type))) return known_types[i].kind;
    return kind_in_name(type);
}

/* As a period, `wallclock` is fgprof's wall time. As a sample type it is Parca's off-CPU time, which has no kind. */
static pc_kind kind_of_period(pc_str type, bool timed) {
    pc_kind kind = is(type, "wallclock") ? PC_KIND_WALL : kind_of_type(type, timed);
    return kind == PC_KIND_CPU || kind == PC_KIND_WALL ? kind : PC_KIND_UNSPECIFIED;
}

static pc_column classify_alone(const pc_batch *batch, const pc_profile *profile, pc_kind_rules rules) {
    const pc_str *strings = batch->strings.at;
    pc_column column = {.type = strings[profile->sample_type.type], .unit = strings[profile->sample_type.unit]};
    PC_EACH (rule, rules) {
        if (!pc_column_fits(&column, rule->literal)) continue;
        column.kind = rule->kind;
        return column;
    }
    bool timed = pc_unit_named(column.unit).dimension == PC_MEASURES_TIME ||
                 pc_unit_named(strings[profile->period_type.unit]).dimension == PC_MEASURES_TIME;
    column.inherits_kind = is(column.type, "samples") || is(column.type, "sample");
    bool goes_by_period = column.inherits_kind || is(column.type, "time");
    column.kind =
        goes_by_period ? kind_of_period(strings[profile->period_type.type], timed) : kind_of_type(column.type, timed);
    return column;
}

typedef struct {
    pc_origins origins;
    pc_tuples recordings;
    pc_indices first_profiles; /* of each recording */
} grouping;

static pc_status find_recordings(grouping *g, const pc_batch *batch, pc_columns *columns, pc_error *err) {
    PC_TRY(pc_origins_identify(&g->origins, batch, err));
    for (uint32_t i = 0; i < columns->count; i++) {
        const pc_profile *profile = &batch->profiles.at[i];
        uint32_t type = pc_intern_string(&g->origins.dictionary, batch->strings.at[profile->period_type.type]);
        uint32_t unit = pc_intern_string(&g->origins.dictionary, batch->strings.at[profile->period_type.unit]);
        uint32_t recording = PC_TUPLE_NUMBER(&g->recordings, g->origins.of_scopes.at[profile->scope].scope,
                                             profile->time_ns, profile->duration_ns, profile->period, type, unit);
        if (g->recordings.failed || (recording == g->first_profiles.count && !PC_TABLE_PUSH(&g->first_profiles, i)))
            return pc_fail_nomem(err);
        columns->at[i].recording = g->first_profiles.at[recording];
    }
    return pc_builder_status(&g->origins.dictionary, err);
}

/* A bare count that its period does not explain takes the first kind in its recording. */
static void inherit_kinds(pc_columns *columns) {
    PC_EACH (column, *columns) {
        pc_column *first = &columns->at[column->recording];
        if (first->first_kind == PC_KIND_UNSPECIFIED) first->first_kind = column->kind;
    }
    PC_EACH (column, *columns)
        if (column->inherits_kind && column->kind == PC_KIND_UNSPECIFIED)
            column->kind = columns->at[column->recording].first_kind;
}

pc_status pc_columns_classify(pc_columns *columns, const pc_batch *batch, pc_kind_rules rules, pc_error *err) {
    *columns = (pc_columns){pc_alloc_zeroed(batch->profiles.count, sizeof(pc_column)), batch->profiles.count};
    if (!columns->at) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < columns->count; i++) columns->at[i] = classify_alone(batch, &batch->profiles.at[i], rules);

    grouping g = {0};
    pc_status status = find_recordings(&g, batch, columns, err);
    pc_origins_free(&g.origins);
    pc_tuples_free(&g.recordings);
    PC_TABLE_RELEASE(&g.first_profiles);
    if (status == PC_OK) inherit_kinds(columns);
    return status;
}

void pc_columns_free(pc_columns *columns) {
    pc_free(columns->at);
    *columns = (pc_columns){0};
}
