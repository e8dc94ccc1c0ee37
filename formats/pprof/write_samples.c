/* The samples of all profiles as rows, with a value for each column. They are joined by identity, not position. */
#include "base/number.h"
#include "formats/pprof/writer.h"

typedef struct {
    uint32_t stack;
    pc_span labels;
} row;

typedef struct {
    pc_pprof_writer *writer;
    uint32_t columns;
    pc_tuples identities;
    PC_TABLE(row) rows;      /* as the identities are numbered */
    pc_indices of_samples;   /* the row of each, one profile after another */
    PC_TABLE(int64_t) cells; /* `columns` for each row */
    pc_buf labels;           /* as they go on the wire */
    pc_span *of_attributes;  /* in `labels`; empty until one is needed */
    uint32_t second_empty_string;
} joining;

static bool find_row(joining *j, const pc_sample *sample) {
    pc_span labels = sample->attributes;
    uint32_t number = PC_TUPLE_NUMBER(&j->identities, sample->stack, (uint64_t)labels.start << 32 | labels.count);
    bool has_row = number < j->rows.count || PC_TABLE_PUSH(&j->rows, (row){sample->stack, labels});
    return has_row && !j->identities.failed && PC_TABLE_PUSH(&j->of_samples, number);
}

static void fill_cells(joining *j) {
    const pc_batch *batch = j->writer->batch;
    const uint32_t *number = j->of_samples.at;
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        PC_EACH (sample, batch->profiles.at[i].samples) {
            int64_t *cell = &j->cells.writable[(size_t)*number++ * j->columns + j->writer->layout.of_profiles.at[i]];
            *cell = pc_add_saturating(*cell, pc_sample_total(batch, sample));
        }
    }
}

static pc_status join(joining *j, pc_error *err) {
    PC_EACH (profile, j->writer->batch->profiles)
        PC_EACH (sample, profile->samples)
            if (!find_row(j, sample)) return pc_fail_nomem(err);
    size_t cells = (size_t)j->rows.count * j->columns;
    if (cells > PC_PPROF_MOST_BYTES / sizeof(int64_t)) return pc_pprof_fail_too_large(err);
    if (!PC_TABLE_APPEND(&j->cells, NULL, cells)) return pc_fail_nomem(err);
    fill_cells(j);
    return PC_OK;
}

/* pprof drops a label whose fields are all 0. So an empty text, or a 0 with no unit, needs "" under another index. */
static uint32_t nonzero(joining *j, uint32_t string) {
    pc_builder *strings = &j->writer->strings;
    if (string) return string;
    if (!j->second_empty_string && pc_builder_check(strings, PC_TABLE_APPEND(&strings->batch->strings, NULL, 1)))
        j->second_empty_string = strings->batch->strings.count - 1;
    return j->second_empty_string;
}

static void encode_label(joining *j, const pc_attribute *attribute, const pc_value *value) {
    pc_pprof_writer *w = j->writer;
    pc_pprof_numbers label = {.of[PPROF_LABEL_KEY] = pc_pprof_put_string(w, attribute->key)};
    if (value->type == PC_VALUE_INT) {
        uint32_t unit = pc_pprof_put_string(w, attribute->unit);
        label.of[PPROF_LABEL_NUMBER] = (uint64_t)value->integer;
        label.of[PPROF_LABEL_UNIT] = value->integer ? unit : nonzero(j, unit);
    } else if (value->type != PC_VALUE_EMPTY) {
        pc_buf_add_value(&w->scratch, value);
        label.of[PPROF_LABEL_TEXT] = nonzero(j, pc_pprof_put_scratch(w));
    }
    pc_pprof_write_numbers(&j->labels, PPROF_SAMPLE_LABELS, &label);
}

/* An array is a key that repeats. */
static pc_str labels_of(joining *j, uint32_t index) {
    const pc_attribute *attribute = &j->writer->batch->attributes.at[index];
    pc_span *span = &j->of_attributes[index];
    if (span->count == 0) {
        size_t start = j->labels.size;
        if (attribute->value.type == PC_VALUE_ARRAY && attribute->value.items.count)
            PC_EACH (item, attribute->value.items) encode_label(j, attribute, &item->value);
        else
            encode_label(j, attribute, &attribute->value);
        *span = (pc_span){(uint32_t)start, (uint32_t)(j->labels.size - start)};
    }
    bool is_whole = pc_builder_check(&j->writer->strings, !j->labels.failed);
    return is_whole ? (pc_str){j->labels.at + span->start, span->count} : PC_STR("");
}

static void write_row(joining *j, const row *written, const int64_t *cells) {
    const pc_batch *batch = j->writer->batch;
    pc_index_list stack = pc_stack_locations(batch, written->stack), labels = pc_attributes_in(batch, written->labels);
    pc_buf *out = &j->writer->out;
    size_t start = pc_write_start(out, PPROF_SAMPLES);
    if (stack.count) {
        size_t ids = pc_write_start(out, PPROF_SAMPLE_LOCATIONS);
        PC_EACH (location, stack) pc_write_item(out, pc_pprof_id(*location, batch->locations.count));
        pc_write_end(out, ids);
    }
    size_t values = pc_write_start(out, PPROF_SAMPLE_VALUES);
    for (uint32_t i = 0; i < j->columns; i++) pc_write_item(out, (uint64_t)cells[i]);
    pc_write_end(out, values);
    PC_EACH (label, labels) pc_buf_add(out, labels_of(j, *label));
    pc_write_end(out, start);
}

static pc_status join_and_write(joining *j, pc_error *err) {
    pc_pprof_writer *w = j->writer;
    if (!j->of_attributes) return pc_fail_nomem(err);
    PC_TRY(join(j, err));
    for (size_t i = 0; i < j->rows.count; i++) {
        write_row(j, &j->rows.at[i], &j->cells.at[i * j->columns]);
        PC_TRY(pc_buf_status(&w->out, err));
        if (w->out.size > PC_PPROF_MOST_BYTES) return pc_pprof_fail_too_large(err);
    }
    return PC_OK;
}

pc_status pc_pprof_write_samples(pc_pprof_writer *w, pc_error *err) {
    joining j = {.writer = w,
                 .columns = w->layout.columns.count,
                 .of_attributes = pc_alloc_zeroed(w->batch->attributes.count, sizeof(pc_span))};
    pc_status status = join_and_write(&j, err);
    pc_tuples_free(&j.identities);
    PC_TABLE_RELEASE(&j.rows);
    PC_TABLE_RELEASE(&j.of_samples);
    PC_TABLE_RELEASE(&j.cells);
    pc_buf_free(&j.labels);
    pc_free(j.of_attributes);
    return status;
}
