#include "formats/jfr/series.h"

#include <inttypes.h>
#include <stdio.h>

#include "pprofile/keys.h"

static void note_default(pc_jfr_series_set *set, pc_jfr_value own_type) {
    pc_jfr_chunk *chunk = set->resolver->chunk;
    pc_jfr_object constant;
    pc_jfr_follow(chunk, own_type, &constant);
    if (!set->default_name.field && pc_jfr_integer(chunk, constant.as[PC_JFR_IS_DEFAULT]))
        set->default_name = constant.as[PC_JFR_NAME];
}

void pc_jfr_series_add(pc_jfr_series_set *set, pc_jfr_series_key key, const pc_sample *sample) {
    pc_builder *builder = set->resolver->builder;
    uint32_t constant = pc_jfr_constant_of(set->resolver->chunk, key.own_type);
    uint32_t row = PC_TUPLE_NUMBER(&set->numbers, key.measure, key.period, constant);
    bool is_new = row == set->all.count;
    if (is_new) note_default(set, key.own_type);
    bool has_row = !set->numbers.failed && (!is_new || PC_TABLE_PUSH(&set->all, (pc_jfr_series){.key = key}));
    if (pc_builder_check(builder, has_row) && sample)
        pc_builder_check(builder, PC_TABLE_PUSH(&set->all.writable[row].samples, *sample));
}

static pc_jfr_sample_type standard_type(const pc_jfr_series_set *set, pc_jfr_series_key key) {
    const pc_jfr_measure_terms *terms = &pc_jfr_measures[key.measure];
    return (pc_jfr_sample_type){
        .type = pc_str_of(terms->type),
        .unit = pc_str_of(terms->unit),
        .period_type = key.measure == PC_JFR_TRIGGER_COUNT ? set->trigger_name : pc_str_of(terms->period_type),
        .period_unit = pc_str_of(terms->period_unit),
        .period = key.period,
        .recording = key.measure == PC_JFR_MALLOCED, /* it is other memory, and no second view of the Java heap's */
    };
}

static pc_jfr_sample_type read_own_type(pc_jfr_series_set *set, pc_jfr_value own_type) {
    pc_jfr_chunk *chunk = set->resolver->chunk;
    pc_jfr_object constant;
    pc_jfr_follow(chunk, own_type, &constant);
    return (pc_jfr_sample_type){
        .type = pc_jfr_text(chunk, constant.as[PC_JFR_NAME], &set->texts[0]),
        .unit = pc_jfr_text(chunk, constant.as[PC_JFR_UNIT], &set->texts[1]),
        .period_type = pc_jfr_text(chunk, constant.as[PC_JFR_PERIOD_TYPE], &set->texts[2]),
        .period_unit = pc_jfr_text(chunk, constant.as[PC_JFR_PERIOD_UNIT], &set->texts[3]),
        .period = pc_jfr_integer(chunk, constant.as[PC_JFR_PERIOD]),
        .recording = (uint32_t)pc_jfr_integer(chunk, constant.as[PC_JFR_RECORDING]),
    };
}

/* It is their scopes that keep recordings apart. */
static void enter_scope(pc_jfr_series_set *set, uint32_t recording) {
    pc_jfr_resolver *r = set->resolver;
    const pc_batch *batch = r->builder->batch;
    char name[16] = "jfr";
    if (recording) snprintf(name, sizeof name, "jfr.%" PRIu32, recording);
    if (batch->resources.count == 0) pc_builder_add_resource(r->builder, (pc_resource){0});
    if (batch->scopes.count && pc_str_equal(pc_str_of(name), batch->scopes.at[batch->scopes.count - 1].name)) return;
    pc_str default_name = pc_jfr_text(r->chunk, set->default_name, &r->text);
    pc_pair stated = {PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE), pc_string_value(default_name)};
    pc_builder_check(r->builder, !r->text.failed);
    pc_builder_add_scope(r->builder,
                         (pc_scope){.name = pc_str_of(name), .attributes = {&stated, default_name.size > 0}});
}

static pc_quantity_type intern_type(pc_builder *builder, pc_str type, pc_str unit) {
    uint32_t name = pc_intern_string(builder, type);
    return (pc_quantity_type){name, pc_intern_string(builder, unit)};
}

static void add_profile(pc_jfr_series_set *set, const pc_jfr_series *made) {
    pc_builder *builder = set->resolver->builder;
    pc_jfr_sample_type type =
        made->key.measure ? standard_type(set, made->key) : read_own_type(set, made->key.own_type);
    enter_scope(set, type.recording);
    uint32_t delta = pc_jfr_text_attribute(set->resolver, PC_KEY_TEMPORALITY, PC_STR("delta"));
    pc_profile profile = {
        .period = type.period,
        .time_ns = set->time_ns,
        .duration_ns = set->duration_ns,
        .attributes = pc_intern_attribute_set(builder, (pc_index_list){&delta, 1}),
        .samples = made->samples,
    };
    profile.sample_type = intern_type(builder, type.type, type.unit);
    profile.period_type = intern_type(builder, type.period_type, type.period_unit);
    pc_builder_add_profile(builder, profile);
}

void pc_jfr_series_finish(pc_jfr_series_set *set) {
    for (pc_jfr_measure measure = 0; measure < PC_JFR_MEASURE_COUNT; measure++)
        PC_EACH (series, set->all)
            if (series->key.measure == measure) add_profile(set, series);
    for (size_t i = 0; i < PC_COUNT(set->texts); i++) {
        pc_builder_check(set->resolver->builder, !set->texts[i].failed);
        pc_buf_free(&set->texts[i]);
    }
    pc_tuples_free(&set->numbers);
    PC_TABLE_RELEASE(&set->all);
}
