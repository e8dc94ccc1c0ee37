/* The samples of all profiles as rows, with a value for each column. They are joined by identity, not position. */
#include "base/number.h"
#include "formats/pprof/writer.h"

/* Each piece is a gzip member. Some viewers read only one, so only a vast file gets several. */
#define PIECE_BYTES (32 * PC_MIB)

typedef struct {
    uint32_t stack;
    pc_span labels;
    uint32_t last_cell; /* counted from 1 */
} row;

/* A row may have a value in few of its columns, so only those are kept, in a chain. */
typedef struct {
    uint32_t previous, place;
    int64_t value;
} cell;

typedef struct {
    pc_pprof_writer *writer;
    pc_tuples identities;
    PC_TABLE(row) rows; /* as the identities are numbered */
    PC_TABLE(cell) cells;
    pc_buf labels;          /* as they go on the wire */
    pc_span *of_attributes; /* in `labels`; empty until one is needed */
    uint32_t second_empty_string;
} joining;

static bool add_cell(joining *j, const pc_sample *sample, uint32_t place, int64_t value) {
    pc_span labels = sample->attributes;
    uint32_t number = PC_TUPLE_NUMBER(&j->identities, sample->stack, (uint64_t)labels.start << 32 | labels.count);
    bool has_row = number < j->rows.count || PC_TABLE_PUSH(&j->rows, (row){sample->stack, labels, 0});
    if (!has_row || j->identities.failed) return false;
    if (!PC_TABLE_PUSH(&j->cells, (cell){j->rows.at[number].last_cell, place, value})) return false;
    j->rows.writable[number].last_cell = j->cells.count;
    return true;
}

static pc_status add_to_column(joining *j, const pc_profile *profile, uint32_t column, int64_t factor, pc_error *err) {
    uint32_t place = pc_pprof_place(&j->writer->layout, column);
    if (place == PC_PPROF_NO_COLUMN) return PC_OK;
    PC_EACH (sample, profile->samples) {
        int64_t value = pc_multiply_saturating(pc_sample_total(j->writer->batch, sample), factor);
        if (!add_cell(j, sample, place, value)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static pc_status join(joining *j, pc_error *err) {
    const pc_profile *profile = j->writer->batch->profiles.at;
    PC_EACH (share, j->writer->layout.shares) {
        PC_TRY(add_to_column(j, profile, share->own, 1, err));
        PC_TRY(add_to_column(j, profile++, share->total, share->factor, err));
    }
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

static void write_values(joining *j, const row *written) {
    uint32_t columns = j->writer->layout.order.count;
    int64_t sums[PC_PPROF_MOST_COLUMNS];
    memset(sums, 0, columns * sizeof *sums);
    for (uint32_t number = written->last_cell; number;) {
        const cell *each = &j->cells.at[number - 1];
        sums[each->place] = pc_add_saturating(sums[each->place], each->value);
        number = each->previous;
    }
    pc_buf *out = &j->writer->out;
    size_t start = pc_write_start(out, PPROF_SAMPLE_VALUES);
    for (uint32_t i = 0; i < columns; i++) pc_write_item(out, (uint64_t)sums[i]);
    pc_write_end(out, start);
}

static void write_row(joining *j, const row *written) {
    const pc_batch *batch = j->writer->batch;
    pc_index_list stack = pc_stack_locations(batch, written->stack), labels = pc_attributes_in(batch, written->labels);
    pc_buf *out = &j->writer->out;
    size_t start = pc_write_start(out, PPROF_SAMPLES);
    if (stack.count) {
        size_t ids = pc_write_start(out, PPROF_SAMPLE_LOCATIONS);
        PC_EACH (location, stack) pc_write_item(out, pc_pprof_id(*location, batch->locations.count));
        pc_write_end(out, ids);
    }
    write_values(j, written);
    PC_EACH (label, labels) pc_buf_add(out, labels_of(j, *label));
    pc_write_end(out, start);
}

static pc_status join_and_write(joining *j, pc_sink sink, pc_error *err) {
    pc_pprof_writer *w = j->writer;
    if (!j->of_attributes) return pc_fail_nomem(err);
    PC_TRY(join(j, err));
    size_t bytes = 0;
    PC_EACH (each, j->rows) {
        size_t before = w->out.size;
        write_row(j, each);
        PC_TRY(pc_buf_status(&w->out, err));
        bytes += w->out.size - before;
        if (bytes > PC_PPROF_MOST_BYTES) return pc_pprof_fail_too_large(err);
        if (w->out.size > PIECE_BYTES) PC_TRY(pc_sink_flush(sink, &w->out, err));
    }
    return PC_OK;
}

pc_status pc_pprof_write_samples(pc_pprof_writer *w, pc_sink sink, pc_error *err) {
    joining j = {.writer = w, .of_attributes = pc_alloc_zeroed(w->batch->attributes.count, sizeof(pc_span))};
    pc_status status = join_and_write(&j, sink, err);
    pc_tuples_free(&j.identities);
    PC_TABLE_RELEASE(&j.rows);
    PC_TABLE_RELEASE(&j.cells);
    pc_buf_free(&j.labels);
    pc_free(j.of_attributes);
    return status;
}
