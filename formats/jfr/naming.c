#include "formats/jfr/naming.h"

#include "base/memory.h"
#include "base/tuples.h"
#include "formats/quantity.h"
#include "pprofile/keys.h"

typedef struct {
    const pc_batch *batch;
    const pc_columns *columns;
    pc_jfr_part *parts;
    struct recording {
        bool is_name_taken[PC_JFR_MEASURE_COUNT];
        bool is_mixed;  /* its columns are not all of one event */
        uint32_t shape; /* equal for those that have the same types */
    } * recordings;     /* at the index of each one's first profile */
    pc_tuples shapes, numbers;
} naming;

static bool may_be_renamed(const pc_jfr_part *part, const pc_column *column) {
    return part->measure && !pc_unit_named(column->unit).decimals && !pc_jfr_is_side_of_diff(column);
}

/* Two columns that came to have one name could be added, so the first measure has it, and one with none before all. */
static void survey_column(naming *n, uint32_t index) {
    const pc_column *column = &n->columns->at[index];
    struct recording *recording = &n->recordings[column->recording];
    pc_jfr_measure own = may_be_renamed(&n->parts[index], column) ? n->parts[index].measure : PC_JFR_NO_MEASURE;
    pc_str name = own ? pc_str_of(pc_jfr_measures[own].type) : column->type;
    for (pc_jfr_measure later = own + 1; later < PC_JFR_MEASURE_COUNT; later++)
        recording->is_name_taken[later] |= pc_str_equal(name, pc_str_of(pc_jfr_measures[later].type));
    recording->is_mixed |=
        !own || pc_jfr_measures[own].event != pc_jfr_measures[n->parts[column->recording].measure].event;
}

/* The columns of a recording share their period, and it is only the period that makes `samples` those of the CPU. */
static void name_column(naming *n, uint32_t index) {
    const pc_str *strings = n->batch->strings.at;
    const pc_profile *profile = &n->batch->profiles.at[index];
    const pc_column *column = &n->columns->at[index];
    const struct recording *recording = &n->recordings[column->recording];
    pc_jfr_part *part = &n->parts[index];
    const pc_jfr_measure_terms *terms = &pc_jfr_measures[part->measure];
    bool is_one_clock = terms->period_type && !recording->is_mixed;
    part->is_renamed = may_be_renamed(part, column) && !recording->is_name_taken[part->measure] &&
                       (is_one_clock || part->measure != PC_JFR_CPU_COUNT);
    part->own_type = (pc_jfr_sample_type){
        .type = part->is_renamed ? pc_str_of(terms->type) : column->type,
        .unit = part->is_renamed ? pc_str_of(terms->unit) : column->unit,
        .period_type = is_one_clock ? pc_str_of(terms->period_type) : strings[profile->period_type.type],
        .period_unit = is_one_clock ? pc_str_of(terms->period_unit) : strings[profile->period_type.unit],
        .period = is_one_clock ? part->period_ns : profile->period,
    };
}

/* Recordings of the same types can be added column by column, and so get one number. */
static void number_recordings(naming *n) {
    for (uint32_t i = 0; i < n->columns->count; i++) {
        pc_quantity_type type = n->batch->profiles.at[i].sample_type;
        uint32_t *shape = &n->recordings[n->columns->at[i].recording].shape;
        *shape = 1 + PC_TUPLE_NUMBER(&n->shapes, *shape, type.type, type.unit);
    }
    for (uint32_t i = 0; i < n->columns->count; i++)
        n->parts[i].own_type.recording = PC_TUPLE_NUMBER(&n->numbers, n->recordings[n->columns->at[i].recording].shape);
}

/* Without a stated default or CPU time, a report goes by the first name, which its best column may no longer have. */
static bool needs_mark(const naming *n, uint32_t shown) {
    const pc_jfr_part *part = &n->parts[shown];
    const pc_scope *scope = pc_profile_scope(n->batch, &n->batch->profiles.at[shown]);
    pc_str stated = pc_pairs_text(scope->attributes, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE));
    if (stated.size && pc_str_equal(stated, n->columns->at[shown].type)) return true;
    bool is_cpu = pc_jfr_measures[part->measure].event == PC_JFR_EXECUTION_SAMPLE;
    return !is_cpu && !pc_str_equal(part->own_type.type, n->parts[0].own_type.type);
}

static pc_status mark_default(naming *n, pc_error *err) {
    pc_quantity shown;
    pc_status status = pc_quantity_choose(&shown, n->batch, NULL, err);
    for (uint32_t i = 0; status == PC_OK && i < n->columns->count; i++)
        n->parts[i].own_type.is_default = shown.factors[i] && needs_mark(n, i);
    pc_quantity_free(&shown);
    return status;
}

static pc_status name_all(naming *n, pc_error *err) {
    if (!n->recordings) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < n->columns->count; i++) survey_column(n, i);
    for (uint32_t i = 0; i < n->columns->count; i++) name_column(n, i);
    number_recordings(n);
    return n->shapes.failed || n->numbers.failed ? pc_fail_nomem(err) : mark_default(n, err);
}

pc_status pc_jfr_plan_names(pc_jfr_plan *plan, const pc_batch *batch, const pc_columns *columns, pc_error *err) {
    naming n = {.batch = batch, .columns = columns, .parts = plan->parts};
    n.recordings = pc_alloc_zeroed(columns->count, sizeof *n.recordings);
    pc_status status = name_all(&n, err);
    pc_free(n.recordings);
    pc_tuples_free(&n.shapes);
    pc_tuples_free(&n.numbers);
    return status;
}
