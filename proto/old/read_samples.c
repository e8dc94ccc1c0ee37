/* Samples are read once, as rows with a value for each sample type. Each column then becomes a profile's samples. */
#include "pprofile/labels.h"
#include "proto/old/reader.h"

typedef struct {
    pc_old_reader *reader;
    uint32_t columns;
    pc_indices locations; /* the profile's list, which samples slice */
    pc_tuples slices;
    pc_indices stacks; /* as the slices are numbered */
    pc_indices list;
} sampling;

static uint32_t read_slice(sampling *s, uint64_t start, uint64_t length) {
    pc_old_reader *r = s->reader;
    if (length == 0) return 0;
    if (start > s->locations.count || length > s->locations.count - start) {
        pc_fault_set(&r->decoder->fault, PC_INVALID,
                     "locations_start_index %lld and locations_length %lld are outside %u location_indices",
                     (long long)start, (long long)length, s->locations.count);
        return 0;
    }
    uint32_t slice = PC_TUPLE_NUMBER(&s->slices, start << 32 | length);
    if (!pc_old_check(r, !s->slices.failed)) return 0;
    if (slice < s->stacks.count) return s->stacks.at[slice];
    if (!pc_old_unfold(r, length * sizeof(uint32_t))) return 0;
    uint32_t stack = pc_intern_stack(&r->builder, (pc_index_list){s->locations.at + start, (uint32_t)length});
    pc_old_check(r, PC_TABLE_PUSH(&s->stacks, stack));
    return stack;
}

/* 1.3 may also list the locations in the sample, as pprof does. */
static uint32_t read_stack(sampling *s, const pc_message *sample) {
    pc_old_reader *r = s->reader;
    s->list.count = 0;
    pc_old_look_up_all(r, sample, OLD_SAMPLE_LOCATIONS, r->tables.locations, &s->list);
    if (s->list.count) return pc_intern_stack(&r->builder, PC_ALL_ROWS(pc_index_list, s->list));
    return read_slice(s, pc_message_number(sample, OLD_SAMPLE_START), pc_message_number(sample, OLD_SAMPLE_LENGTH));
}

static uint32_t read_label(pc_old_reader *r, const pc_message *label) {
    pc_attribute attribute = {
        .value = {.type = PC_VALUE_INT, .integer = (int64_t)pc_message_number(label, OLD_LABEL_NUMBER)}};
    attribute.key = pc_old_name(r, label, OLD_LABEL_KEY);
    attribute.unit = pc_old_name(r, label, OLD_LABEL_UNIT);
    if (pc_message_number(label, OLD_LABEL_TEXT)) {
        uint32_t text = pc_old_name(r, label, OLD_LABEL_TEXT);
        attribute.value = pc_string_value(r->builder.batch->strings.at[text]);
    }
    return pc_intern_attribute(&r->builder, attribute);
}

static void check_keys_differ(pc_old_reader *r, pc_span set) {
    const pc_batch *batch = r->builder.batch;
    if (set.count < 2 ||
        !pc_old_check(r, PC_TABLE_APPEND(&r->key_users, NULL, batch->strings.count - r->key_users.count)))
        return;
    uint32_t this_sample = (uint32_t)r->decoder->samples_read + 1;
    pc_index_list attributes = pc_attributes_in(batch, set);
    PC_EACH (attribute, attributes) {
        uint32_t key = batch->attributes.at[*attribute].key;
        if (r->key_users.at[key] == this_sample)
            pc_fault_set(&r->decoder->fault, PC_INVALID, "has the attribute key \"%.*s\" twice",
                         PC_STR_ARG(batch->strings.at[key]));
        r->key_users.writable[key] = this_sample;
    }
}

static pc_span read_attributes(pc_old_reader *r, const pc_message *sample) {
    pc_message label;
    for (pc_entries all = pc_entries_of(sample, OLD_SAMPLE_LABELS); pc_next_message(&all, &label);)
        pc_old_add_attribute(r, read_label(r, &label));
    pc_join_repeated_labels(&r->builder, &r->attributes);
    pc_old_look_up_all(r, sample, OLD_SAMPLE_ATTRIBUTES, r->tables.attributes, &r->attributes);
    pc_old_add_retired(r, sample, PC_OLD_SAMPLE);
    pc_span set = pc_old_take_attributes(r);
    check_keys_differ(r, set);
    return set;
}

static void check_shape(sampling *s, uint32_t values, uint32_t timestamps) {
    pc_fault *fault = &s->reader->decoder->fault;
    if (values == 0 && timestamps == 0)
        pc_fault_set(fault, PC_INVALID, "has neither values nor timestamps");
    else if (values != 0 && values != s->columns && !(s->columns == 1 && values == timestamps))
        pc_fault_set(fault, PC_INVALID, "has %u values for %u sample types and %u timestamps", values, s->columns,
                     timestamps);
}

static void read_sample(sampling *s, const pc_message *sample) {
    pc_old_reader *r = s->reader;
    pc_batch *batch = r->builder.batch;
    pc_sample row = {.values.start = r->values.count, .timestamps.start = batch->timestamps.count};
    row.stack = read_stack(s, sample);
    row.link = pc_old_optional_entry(sample, OLD_SAMPLE_LINK, r->tables.links);
    row.attributes = read_attributes(r, sample);
    uint64_t number;
    for (pc_entries all = pc_entries_of(sample, OLD_SAMPLE_VALUES); pc_next_number(&all, &number); row.values.count++)
        pc_old_check(r, PC_TABLE_PUSH(&r->values, (int64_t)number));
    for (pc_entries all = pc_entries_of(sample, OLD_SAMPLE_TIMESTAMPS); pc_next_number(&all, &number);
         row.timestamps.count++)
        pc_old_check(r, PC_TABLE_PUSH(&batch->timestamps, number));
    check_shape(s, row.values.count, row.timestamps.count);
    if (pc_old_check(r, PC_TABLE_PUSH(&r->rows, row))) r->decoder->samples_read++;
}

void pc_old_read_samples(pc_old_reader *r, const pc_message *profile, uint32_t columns) {
    sampling s = {.reader = r, .columns = columns};
    r->rows.count = r->values.count = 0;
    pc_old_look_up_all(r, profile, OLD_PROFILE_LOCATIONS, r->tables.locations, &s.locations);
    pc_message sample;
    for (pc_entries all = pc_entries_of(profile, OLD_PROFILE_SAMPLES); pc_next_message(&all, &sample);)
        read_sample(&s, &sample);
    PC_TABLE_RELEASE(&s.locations);
    PC_TABLE_RELEASE(&s.stacks);
    PC_TABLE_RELEASE(&s.list);
    pc_tuples_free(&s.slices);
}

/* What a row has in one column: nothing, one value, or one for each timestamp. */
typedef struct {
    const int64_t *at;
    uint32_t count;
} cell;

static cell cell_of(const pc_old_reader *r, const pc_sample *row, uint32_t column, uint32_t columns) {
    if (row->values.count == 0) return (cell){0};
    return (cell){r->values.at + row->values.start + column, row->values.count / columns};
}

/* Senders wrote the number of timestamps as the value, or, as the eBPF profiler did, 1 whatever their number. */
static bool counts_events(cell values, uint32_t events) {
    if (values.count == 1 && values.at[0] == events) return events > 0;
    PC_EACH (value, values)
        if (*value != 1) return false;
    return events > 0;
}

/* The first event takes what does not divide evenly. */
static void spread(int64_t total, int64_t *values, uint32_t events) {
    int64_t share = total / events - (total % events < 0);
    for (uint32_t i = 0; i < events; i++) values[i] = share;
    values[0] += total % events + (total % events < 0 ? events : 0);
}

static pc_span add_values(pc_old_reader *r, cell values, uint32_t events) {
    pc_batch *batch = r->builder.batch;
    pc_span span = {batch->values.count, events ? events : 1};
    if (!pc_old_check(r, PC_TABLE_APPEND(&batch->values, NULL, span.count))) return (pc_span){0};
    int64_t *added = batch->values.writable + span.start;
    if (values.count == span.count)
        memcpy(added, values.at, span.count * sizeof *added);
    else
        spread(values.count && !counts_events(values, events) ? values.at[0] : events, added, span.count);
    return span;
}

/* OTLP wants the samples of a profile in one shape, so timestamps go without values only if all of them can. */
static bool weighs_events(const pc_old_reader *r, uint32_t column, uint32_t columns) {
    PC_EACH (row, r->rows)
        if (row->timestamps.count && !counts_events(cell_of(r, row, column, columns), row->timestamps.count))
            return true;
    return false;
}

pc_samples pc_old_column(pc_old_reader *r, uint32_t column, uint32_t columns) {
    pc_samples samples = {0};
    if (r->rows.count == 0 || !pc_old_check(r, PC_TABLE_RESERVE(&samples, r->rows.count))) return samples;
    bool has_weights = weighs_events(r, column, columns);
    PC_EACH (row, r->rows) {
        pc_sample sample = *row;
        uint32_t events = row->timestamps.count;
        size_t bytes = sizeof sample + row->attributes.count + sizeof(int64_t) * events;
        if (!pc_old_unfold(r, bytes)) break;
        sample.values = events && !has_weights ? (pc_span){0} : add_values(r, cell_of(r, row, column, columns), events);
        samples.writable[samples.count++] = sample;
    }
    return samples;
}
