/* Samples are read once, as rows with a value for each sample type. Each column then becomes a profile's samples. */
#include "base/text.h"
#include "formats/pprof/reader.h"
#include "pprofile/labels.h"

/* pprof tells text from a number by which fields are 0. A label with neither has a key and no value. */
static uint32_t intern_label(pc_pprof_reader *r, const uint64_t *label) {
    pc_attribute attribute = {.key = pc_pprof_name(r, label[PPROF_LABEL_KEY], "label key")};
    uint32_t text = pc_pprof_name(r, label[PPROF_LABEL_TEXT], "label str");
    uint32_t unit = pc_pprof_name(r, label[PPROF_LABEL_UNIT], "label num_unit");
    if (label[PPROF_LABEL_TEXT]) {
        attribute.value = pc_string_value(r->builder.batch->strings.at[text]);
    } else if (label[PPROF_LABEL_NUMBER] || label[PPROF_LABEL_UNIT]) {
        attribute.value = (pc_value){.type = PC_VALUE_INT, .integer = (int64_t)label[PPROF_LABEL_NUMBER]};
        attribute.unit = unit;
    }
    return pc_intern_attribute(&r->builder, attribute);
}

/* Its text is looked at only the first time that a label comes. */
static void read_label(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers label = {0};
    pc_pprof_read_numbers(entry, PPROF_LABEL_UNIT, &label);
    uint32_t number = pc_tuples_number(&r->labels, &label.of[PPROF_LABEL_KEY], PPROF_LABEL_UNIT);
    bool is_known =
        number < r->label_attributes.count || PC_TABLE_PUSH(&r->label_attributes, intern_label(r, label.of));
    if (pc_pprof_check(r, is_known && !r->labels.failed)) pc_pprof_add_attribute(r, r->label_attributes.at[number]);
}

static bool repeats_a_key(pc_pprof_reader *r) {
    uint32_t this_sample = r->rows.count + 1;
    PC_EACH (label, r->attributes) {
        uint32_t *user = &r->key_users.writable[r->builder.batch->attributes.at[*label].key];
        if (*user == this_sample) return true;
        *user = this_sample;
    }
    return false;
}

static pc_span take_labels(pc_pprof_reader *r) {
    if (repeats_a_key(r)) {
        PC_EACH (label, r->attributes) {
            const pc_value *value = &r->builder.batch->attributes.at[*label].value;
            if (value->type == PC_VALUE_STRING) pc_decoder_note_reference(&r->decoder, value->text);
        }
        if (pc_pprof_check(r, true)) pc_join_repeated_labels(&r->builder, &r->attributes);
    }
    return pc_pprof_take_attributes(r);
}

static void read_stack(pc_pprof_reader *r, pc_reader ids) {
    if (!pc_pprof_check(r, PC_TABLE_RESERVE(&r->stack, pc_reader_size(&ids)))) return;
    while (pc_reader_has_more(&ids) && ids.fault->status == PC_OK)
        r->stack.writable[r->stack.count++] = pc_pprof_row(r, &r->locations, pc_read_varint(&ids), "location_id");
}

static void read_values(pc_pprof_reader *r, pc_reader values) {
    while (pc_reader_has_more(&values)) pc_builder_add_value(&r->builder, (int64_t)pc_read_varint(&values));
}

static void read_sample(pc_pprof_reader *r, pc_reader in) {
    const pc_batch *batch = r->builder.batch;
    pc_sample row = {.values.start = batch->values.count};
    r->stack.count = 0;
    while (pc_reader_has_more(&in) && pc_pprof_check(r, true)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(PPROF_SAMPLE_LOCATIONS):
        case VARINT(PPROF_SAMPLE_LOCATIONS): read_stack(r, pc_read_varints(&in, tag)); break;
        case BYTES(PPROF_SAMPLE_VALUES):
        case VARINT(PPROF_SAMPLE_VALUES): read_values(r, pc_read_varints(&in, tag)); break;
        case BYTES(PPROF_SAMPLE_LABELS): read_label(r, pc_read_body(&in)); break;
        default: pc_read_unknown(&in, tag, PPROF_SAMPLE_LABELS);
        }
    }
    if (!pc_pprof_check(r, true)) return;
    uint32_t values = batch->values.count - row.values.start, types = r->types.count;
    if (values != types || types == 0)
        PC_PPROF_FAIL(r, "it has %u value%s for %u sample type%s", values, pc_plural(values), types, pc_plural(types));
    row.stack = pc_intern_stack(&r->builder, PC_ALL_ROWS(pc_index_list, r->stack));
    row.attributes = take_labels(r);
    pc_pprof_check(r, PC_TABLE_PUSH(&r->rows, row));
}

pc_status pc_pprof_read_samples(pc_pprof_reader *r) {
    if (!PC_TABLE_APPEND(&r->key_users, NULL, r->builder.batch->strings.count))
        return pc_fail_nomem(r->decoder.fault.err);
    return pc_pprof_read_each(r, PPROF_SAMPLES, "sample", read_sample);
}

pc_samples pc_pprof_column(pc_pprof_reader *r, uint32_t type) {
    pc_samples samples = {0};
    if (r->rows.count == 0 || !pc_pprof_check(r, PC_TABLE_APPEND(&samples, r->rows.at, r->rows.count))) return samples;
    for (uint32_t i = 0; i < samples.count; i++)
        samples.writable[i].values = (pc_span){samples.at[i].values.start + type, 1};
    return samples;
}
