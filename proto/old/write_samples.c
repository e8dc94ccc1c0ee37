/* The samples of several profiles as rows, with a value for each of them. They are joined by identity, not position. */
#include "base/tuples.h"
#include "proto/old/writer.h"

typedef struct {
    const pc_sample *sample; /* NULL where a profile has none of that identity, which counts as 0 */
} cell;

typedef struct {
    pc_old_writer *writer;
    uint32_t columns;
    pc_tuples identities;
    PC_TABLE(cell) cells; /* `columns` for each identity */
    pc_tuples stacks;
    pc_indices stack_starts; /* in `locations`, as the stacks are numbered */
    pc_indices locations;
    pc_buf identity; /* the fields of the row at hand, its values and timestamps aside */
} joining;

static uint64_t packed(pc_span set) {
    return (uint64_t)set.start << 32 | set.count;
}

static uint32_t next_with_events(const pc_profile *profile, uint32_t sample) {
    while (sample < profile->samples.count && profile->samples.at[sample].timestamps.count == 0) sample++;
    return sample;
}

/* A 0 stands in for a total that a column lacks, but nothing can for an event. */
bool pc_old_have_same_events(const pc_batch *batch, const pc_profile *a, const pc_profile *b) {
    for (uint32_t i = 0, j = 0;; i++, j++) {
        i = next_with_events(a, i);
        j = next_with_events(b, j);
        if (i == a->samples.count || j == b->samples.count) return i == a->samples.count && j == b->samples.count;
        const pc_sample *left = &a->samples.at[i], *right = &b->samples.at[j];
        if (left->stack != right->stack || left->link != right->link ||
            packed(left->attributes) != packed(right->attributes) ||
            left->timestamps.count != right->timestamps.count ||
            memcmp(batch->timestamps.at + left->timestamps.start, batch->timestamps.at + right->timestamps.start,
                   left->timestamps.count * sizeof(uint64_t)) != 0)
            return false;
    }
}

/* Samples with events go by their place among those, which is the same in every column. */
static bool add_column(joining *j, const pc_profile *profile, uint32_t column) {
    uint64_t with_events = 0;
    PC_EACH (sample, profile->samples) {
        uint64_t place = sample->timestamps.count ? ++with_events : 0;
        size_t row = PC_TUPLE_NUMBER(&j->identities, (uint64_t)sample->stack << 32 | sample->link,
                                     packed(sample->attributes), place);
        bool is_new = row * j->columns == j->cells.count;
        if (j->identities.failed || (is_new && !PC_TABLE_APPEND(&j->cells, NULL, j->columns))) return false;
        j->cells.writable[row * j->columns + column].sample = sample;
    }
    return true;
}

/* Samples with the same stack share its slice. */
static void write_slice(joining *j, pc_buf *out, uint32_t stack) {
    pc_old_writer *w = j->writer;
    pc_index_list locations = pc_stack_locations(w->batch, stack);
    uint32_t number = PC_TUPLE_NUMBER(&j->stacks, stack);
    if (number == j->stack_starts.count) {
        w->failed |= !PC_TABLE_PUSH(&j->stack_starts, j->locations.count);
        PC_EACH (location, locations) w->failed |= !PC_TABLE_PUSH(&j->locations, pc_old_location(w, *location));
    }
    w->failed |= j->stacks.failed;
    if (w->failed || locations.count == 0) return;
    pc_old_write_number(w, out, OLD_SAMPLE_START, j->stack_starts.at[number]);
    pc_old_write_number(w, out, OLD_SAMPLE_LENGTH, locations.count);
}

static void describe(joining *j, const pc_sample *sample) {
    j->identity.size = 0;
    write_slice(j, &j->identity, sample->stack);
    pc_old_write_link(j->writer, &j->identity, sample->link);
    pc_index_list attributes = pc_old_write_retired(j->writer, &j->identity, PC_OLD_SAMPLE, sample->attributes);
    pc_old_write_attributes(j->writer, &j->identity, OLD_SAMPLE_ATTRIBUTES, attributes);
    j->writer->failed |= j->identity.failed;
}

/* What a sample says of some of its events: of one where it has values, and else of any number. */
static int64_t value_of(const pc_batch *batch, const pc_sample *sample, pc_span events) {
    if (!sample) return 0;
    return sample->values.count ? batch->values.at[sample->values.start + events.start] : events.count;
}

static void write_sample(joining *j, pc_buf *out, const cell *row, const pc_sample *any, pc_span events) {
    pc_old_writer *w = j->writer;
    size_t start = pc_write_start(out, pc_old_wire(w, OLD_PROFILE_SAMPLES));
    pc_buf_add(out, pc_buf_str(&j->identity));
    size_t list = pc_write_start(out, pc_old_wire(w, OLD_SAMPLE_VALUES));
    for (uint32_t i = 0; i < j->columns; i++) pc_write_item(out, (uint64_t)value_of(w->batch, row[i].sample, events));
    pc_write_end(out, list);
    if (events.count) {
        list = pc_write_start(out, pc_old_wire(w, OLD_SAMPLE_TIMESTAMPS));
        for (uint32_t i = events.start; i < pc_span_end(events); i++)
            pc_write_item(out, w->batch->timestamps.at[any->timestamps.start + i]);
        pc_write_end(out, list);
    }
    pc_write_end(out, start);
}

/* Timestamps alone get their number as the value. Those with values become one sample each. */
static void write_row(joining *j, pc_buf *out, const cell *row) {
    const pc_sample *any = NULL;
    bool has_values = false;
    for (uint32_t i = 0; i < j->columns; i++) {
        if (row[i].sample) any = row[i].sample;
        has_values |= row[i].sample && row[i].sample->values.count;
    }
    if (!any) return;
    describe(j, any);
    uint32_t events = any->timestamps.count;
    if (!has_values || events == 0)
        write_sample(j, out, row, any, (pc_span){0, events});
    else
        for (uint32_t i = 0; i < events && pc_encoding_can_go_on(out); i++)
            write_sample(j, out, row, any, (pc_span){i, 1});
}

void pc_old_write_samples(pc_old_writer *w, pc_buf *out, pc_span columns) {
    joining j = {.writer = w, .columns = columns.count};
    for (uint32_t i = 0; i < columns.count && !w->failed; i++)
        w->failed = !add_column(&j, &w->batch->profiles.at[columns.start + i], i);
    for (uint32_t first = 0; first < j.cells.count && !w->failed; first += columns.count)
        write_row(&j, out, j.cells.at + first);
    pc_encode_indices(out, pc_old_wire(w, OLD_PROFILE_LOCATIONS), PC_ALL_ROWS(pc_index_list, j.locations));

    pc_tuples_free(&j.identities);
    pc_tuples_free(&j.stacks);
    PC_TABLE_RELEASE(&j.cells);
    PC_TABLE_RELEASE(&j.stack_starts);
    PC_TABLE_RELEASE(&j.locations);
    pc_buf_free(&j.identity);
}
