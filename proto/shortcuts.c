/* Everything here is inlined into one loop for each kind of row and order of fields. That has no dispatch on tags,
 * and works on local copies of what it needs of the batch, which stores into rows cannot change. */
#include "proto/shortcuts.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"

typedef struct {
    void *at;
    size_t count, capacity;
    size_t pending; /* further entries, which count once their sample is taken */
} pool;

PC_HOT pool pool_of(pc_table table) {
    return (pool){table.at, table.count, table.at ? pc_table_header_of(table)->capacity : 0, 0};
}

PC_HOT bool has_room(const pool *p, size_t more) {
    return PC_LIKELY(p->count + more <= p->capacity);
}

/* The tables' sizes, and the pools as the rows taken so far have filled them. */
typedef struct {
    size_t strings, functions, mappings, locations, stacks, links;
    pool location_indices, lines, values, timestamps;
    pc_decoder *d;
    bool is_descending, is_current;
} run;

PC_HOT run start_run(pc_decoder *d, bool is_descending, bool is_current) {
    const pc_batch *batch = d->batch;
    return (run){.strings = batch->strings.count,
                 .functions = batch->functions.count,
                 .mappings = batch->mappings.count,
                 .locations = batch->locations.count,
                 .stacks = batch->stacks.count,
                 .links = batch->links.count,
                 .location_indices = pool_of(batch->location_indices.untyped),
                 .lines = pool_of(batch->lines.untyped),
                 .values = pool_of(batch->values.untyped),
                 .timestamps = pool_of(batch->timestamps.untyped),
                 .d = d,
                 .is_descending = is_descending,
                 .is_current = is_current};
}

PC_HOT void end_run(const run *r) {
    pc_batch *batch = r->d->batch;
    batch->location_indices.count = (uint32_t)r->location_indices.count;
    batch->lines.count = (uint32_t)r->lines.count;
    batch->values.count = (uint32_t)r->values.count;
    batch->timestamps.count = (uint32_t)r->timestamps.count;
}

PC_HOT bool read_filled_body(pc_quick *in, pc_quick *body) {
    return pc_quick_body(in, body) && PC_LIKELY(pc_quick_has_more(body));
}

/* Keys that differ may share a bit. That only makes a shortcut give up without need. */
static bool keys_differ(const uint32_t *keys, const uint32_t *attributes, size_t count) {
    uint64_t seen = 0, twice = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)1 << keys[attributes[i]] % 64;
        twice |= seen & bit;
        seen |= bit;
    }
    return !twice;
}

/* An empty span means giving up. Keys are known, and must differ, only once it is the samples' turn. */
PC_OUT_OF_LINE static pc_span add_attributes(pc_decoder *d, pc_quick list) {
    pc_indices *indices = &d->batch->attribute_indices;
    pool p = pool_of(indices->untyped);
    if (!has_room(&p, pc_quick_size(&list))) return (pc_span){0};
    uint32_t *first = indices->writable + indices->count;
    uint32_t count = (uint32_t)pc_quick_indices(list, d->batch->attributes.count, first);
    if (d->keys && !keys_differ(d->keys, first, count)) return (pc_span){0};
    indices->count += count;
    return (pc_span){indices->count - count, count};
}

/* Fields. Each of these reads its field if that comes next, and returns false only to give up. */

PC_HOT bool take_index(pc_quick *in, unsigned field, size_t bound, uint32_t *index) {
    return !pc_quick_takes(in, VARINT(field)) || pc_quick_index(in, bound, index);
}

PC_HOT bool take_position(pc_quick *in, unsigned field, int64_t *line_or_column) {
    return !pc_quick_takes(in, VARINT(field)) || pc_quick_small_number(in, INT32_MAX, (uint64_t *)line_or_column);
}

/* Rows have few different lists of attributes, so one that was read before is neither read nor stored again. */
PC_HOT bool take_short_attribute_list(pc_decoder *d, pc_quick *in, pc_span *span) {
    uint64_t size = *in->at, bytes = pc_quick_word(in) & UINT64_MAX >> (56 - 8 * size);
    pc_quick list;
    if (!pc_quick_bytes(in, 1, size, &list)) return false;
    pc_known_list *known = &d->known_lists[bytes * PC_GOLDEN_RATIO >> (64 - PC_KNOWN_LIST_BITS)];
    if (!PC_LIKELY(known->bytes == bytes)) {
        pc_span added = add_attributes(d, list);
        if (added.count == 0) return false;
        *known = (pc_known_list){bytes, added};
    }
    *span = known->span;
    return true;
}

PC_HOT bool take_attribute_list(run *r, pc_quick *in, unsigned field, pc_span *span) {
    pc_quick list;
    if (!pc_quick_takes(in, BYTES(field))) return true;
    if (PC_LIKELY(*in->at > 0 && *in->at < sizeof(uint64_t))) return take_short_attribute_list(r->d, in, span);
    if (!read_filled_body(in, &list)) return false;
    *span = add_attributes(r->d, list);
    return span->count > 0;
}

PC_HOT bool take_values(pool *p, pc_quick *in, unsigned field) {
    pc_quick list;
    if (!pc_quick_takes(in, BYTES(field))) return true;
    if (!pc_quick_body(in, &list) || !has_room(p, pc_quick_size(&list) + 1)) return false;
    uint64_t *values = (uint64_t *)p->at + p->count;
    if (!pc_quick_number(&list, values)) return false;
    for (p->pending = 1; !PC_LIKELY(list.at >= list.end); p->pending++)
        if (!pc_quick_number(&list, &values[p->pending])) return false;
    return pc_quick_is_done(&list);
}

PC_HOT bool take_timestamps(pool *p, pc_quick *in, unsigned field) {
    pc_quick list;
    if (!pc_quick_takes(in, BYTES(field))) return true;
    if (!pc_quick_body(in, &list) || !has_room(p, pc_quick_size(&list) / sizeof(uint64_t) + 1)) return false;
    uint64_t *timestamps = (uint64_t *)p->at + p->count;
    timestamps[0] = pc_quick_fixed64(&list);
    for (p->pending = 1; !PC_LIKELY(list.at >= list.end); p->pending++)
        timestamps[p->pending] = pc_quick_fixed64(&list);
    return pc_quick_is_done(&list);
}

/* Messages. */

/* Asks for each of up to five fields in turn. As a function with a callback, this would not build with -Og. */
#define TAKE_FIELDS(r, in, fields, take_field, row)                                                                    \
    (TAKE_NTH(1, r, in, fields, take_field, row) && TAKE_NTH(2, r, in, fields, take_field, row) &&                     \
     TAKE_NTH(3, r, in, fields, take_field, row) && TAKE_NTH(4, r, in, fields, take_field, row) &&                     \
     TAKE_NTH(5, r, in, fields, take_field, row) && pc_quick_is_done(in))
#define TAKE_NTH(n, r, in, fields, take_field, row)                                                                    \
    ((n) > (fields) || PC_LIKELY(take_field(r, in, (r)->is_descending ? (fields) + 1 - (n) : (n), row)))

/* A text or an integer, which is what nearly all are. */
PC_HOT bool take_attribute_value(pc_quick *in, unsigned field, pc_value *value) {
    pc_quick any, text;
    if (!pc_quick_takes(in, BYTES(field))) return true;
    if (!read_filled_body(in, &any)) return false;
    if (pc_quick_takes(&any, VARINT(ANY_INT))) {
        value->type = PC_VALUE_INT;
        return pc_quick_number(&any, (uint64_t *)&value->integer) && pc_quick_is_done(&any);
    }
    if (!pc_quick_takes(&any, BYTES(ANY_STRING)) || !pc_quick_body(&any, &text)) return false;
    *value = pc_string_value((pc_str){(const char *)text.at, pc_quick_size(&text)});
    return pc_quick_is_done(&any) && pc_utf8_is_valid(value->text);
}

PC_HOT bool take_attribute_field(run *r, pc_quick *in, unsigned field, pc_attribute *attribute) {
    switch (field) {
    case ATTRIBUTE_KEY: return take_index(in, field, r->strings, &attribute->key);
    case ATTRIBUTE_VALUE: return take_attribute_value(in, field, &attribute->value);
    default: return take_index(in, field, r->strings, &attribute->unit);
    }
}

PC_HOT bool take_attribute(run *r, pc_quick in, void *row) {
    pc_attribute *attribute = row;
    *attribute = (pc_attribute){0};
    if (!TAKE_FIELDS(r, &in, ATTRIBUTE_UNIT, take_attribute_field, row) || attribute->key == 0) return false;
    size_t referenced_bytes = r->d->referenced_bytes + r->d->strings.at[attribute->key].size;
    if (referenced_bytes > PC_MOST_REFERENCED_BYTES) return false;
    r->d->referenced_bytes = referenced_bytes;
    return true;
}

PC_HOT bool take_function_field(run *r, pc_quick *in, unsigned field, pc_function *function) {
    switch (field) {
    case FUNCTION_NAME: return take_index(in, field, r->strings, &function->name);
    case FUNCTION_SYSTEM_NAME: return take_index(in, field, r->strings, &function->system_name);
    case FUNCTION_FILENAME: return take_index(in, field, r->strings, &function->filename);
    default: return take_position(in, field, &function->start_line);
    }
}

PC_HOT bool take_function(run *r, pc_quick in, void *row) {
    *(pc_function *)row = (pc_function){0};
    return TAKE_FIELDS(r, &in, FUNCTION_START_LINE, take_function_field, row);
}

PC_HOT bool take_line_field(run *r, pc_quick *in, unsigned field, pc_line *line) {
    switch (field) {
    case LINE_FUNCTION: return take_index(in, field, r->functions, &line->function);
    case LINE_NUMBER: return take_position(in, field, &line->line);
    default: return take_position(in, field, &line->column);
    }
}

/* Empty lines are rationed, which is the general decoder's business. */
PC_HOT bool take_lines(run *r, pc_quick *in, unsigned field, uint32_t *count) {
    size_t next = r->lines.count;
    while (pc_quick_takes(in, BYTES(field))) {
        pc_quick body;
        if (!read_filled_body(in, &body) || !PC_LIKELY(next < r->lines.capacity)) return false;
        pc_line *line = (pc_line *)r->lines.at + next++;
        *line = (pc_line){0};
        if (!TAKE_FIELDS(r, &body, LINE_COLUMN, take_line_field, line)) return false;
    }
    *count = (uint32_t)(next - r->lines.count);
    return true;
}

PC_HOT bool take_location_field(run *r, pc_quick *in, unsigned field, pc_location *location) {
    switch (field) {
    case LOCATION_MAPPING: return take_index(in, field, r->mappings, &location->mapping);
    case LOCATION_ADDRESS: return !pc_quick_takes(in, VARINT(field)) || pc_quick_number(in, &location->address);
    case LOCATION_LINES: return take_lines(r, in, field, &location->lines.count);
    default: return take_attribute_list(r, in, field, &location->attributes);
    }
}

PC_HOT bool take_location(run *r, pc_quick in, void *row) {
    pc_location *location = row;
    *location = (pc_location){.lines.start = (uint32_t)r->lines.count};
    if (!TAKE_FIELDS(r, &in, LOCATION_ATTRIBUTES, take_location_field, row)) return false;
    r->lines.count += location->lines.count;
    return true;
}

PC_HOT bool take_stack(run *r, pc_quick in, void *row) {
    pool *p = &r->location_indices;
    pc_quick list;
    if (!pc_quick_takes(&in, BYTES(STACK_LOCATIONS)) || !read_filled_body(&in, &list) || !pc_quick_is_done(&in))
        return false;
    if (!has_room(p, pc_quick_size(&list) + PC_SPARE_INDICES)) return false;
    size_t count = r->d->read_list(list, (uint32_t)r->locations, (uint32_t *)p->at + p->count);
    *(pc_span *)row = (pc_span){(uint32_t)p->count, (uint32_t)count};
    p->count += count;
    return count > 0;
}

PC_HOT bool take_link(run *r, pc_quick *in, unsigned field, uint32_t *link) {
    if (!pc_quick_takes(in, VARINT(field))) return true;
    r->d->seen.links |= in->at <= in->end; /* or else the tag was not this sample's */
    return pc_quick_index(in, r->links, link);
}

PC_HOT bool take_sample_field(run *r, pc_quick *in, unsigned field, pc_sample *sample) {
    switch (r->is_current ? field : pc_sample_field_in_1_10(field)) {
    case SAMPLE_STACK: return take_index(in, field, r->stacks, &sample->stack);
    case SAMPLE_ATTRIBUTES: return take_attribute_list(r, in, field, &sample->attributes);
    case SAMPLE_LINK: return take_link(r, in, field, &sample->link);
    case SAMPLE_VALUES: return take_values(&r->values, in, field);
    default: return take_timestamps(&r->timestamps, in, field);
    }
}

PC_HOT bool take_sample(run *r, pc_quick in, void *row) {
    pc_sample *sample = row;
    *sample = (pc_sample){0};
    sample->values.start = (uint32_t)r->values.count;
    sample->timestamps.start = (uint32_t)r->timestamps.count;
    r->values.pending = r->timestamps.pending = 0;
    if (!TAKE_FIELDS(r, &in, SAMPLE_TIMESTAMPS, take_sample_field, sample)) return false;
    if (!PC_LIKELY(pc_is_sample_shape(r->values.pending, r->timestamps.pending))) return false;
    sample->values.count = (uint32_t)r->values.pending;
    sample->timestamps.count = (uint32_t)r->timestamps.pending;
    r->values.count += r->values.pending;
    r->timestamps.count += r->timestamps.pending;
    return true;
}

/* Runs of rows. */

typedef bool row_fn(run *r, pc_quick in, void *row);

PC_HOT void take_rows(run r, pc_rows *rows, unsigned field, row_fn *take_row, size_t row_bytes) {
    pc_quick in = {rows->in.at, PC_MIN(rows->in.end, rows->buffer_end - PC_QUICK_SLACK)}, body;
    char *row = (char *)rows->table + rows->count * row_bytes;
    const uint8_t *next = in.at;
    while (pc_quick_takes(&in, BYTES(field)) && pc_quick_body(&in, &body) && take_row(&r, body, row)) {
        next = in.at;
        row += row_bytes;
    }
    rows->in.at = next;
    rows->count = (uint32_t)((size_t)(row - (char *)rows->table) / row_bytes);
    end_run(&r);
}

PC_HOT void take_in_order(pc_decoder *d, pc_rows *rows, bool is_descending, bool is_current, unsigned field,
                          row_fn *take_row, size_t row_bytes) {
    if (is_descending)
        take_rows(start_run(d, true, is_current), rows, field, take_row, row_bytes);
    else
        take_rows(start_run(d, false, is_current), rows, field, take_row, row_bytes);
}

void pc_take_attributes(pc_decoder *d, pc_rows *rows, bool is_descending) {
    take_in_order(d, rows, is_descending, true, TABLE_ATTRIBUTES, take_attribute, sizeof(pc_attribute));
}

void pc_take_functions(pc_decoder *d, pc_rows *rows, bool is_descending) {
    take_in_order(d, rows, is_descending, true, TABLE_FUNCTIONS, take_function, sizeof(pc_function));
}

void pc_take_locations(pc_decoder *d, pc_rows *rows, bool is_descending) {
    take_in_order(d, rows, is_descending, true, TABLE_LOCATIONS, take_location, sizeof(pc_location));
}

void pc_take_stacks(pc_decoder *d, pc_rows *rows, bool is_descending) {
    take_rows(start_run(d, is_descending, true), rows, TABLE_STACKS, take_stack, sizeof(pc_span));
}

void pc_take_samples(pc_decoder *d, pc_rows *rows, bool is_descending) {
    uint32_t values_before = d->batch->values.count;
    if (d->revision == PC_CURRENT_REVISION)
        take_in_order(d, rows, is_descending, true, PROFILE_SAMPLES, take_sample, sizeof(pc_sample));
    else
        take_in_order(d, rows, is_descending, false, PROFILE_SAMPLES, take_sample, sizeof(pc_sample));
    d->seen.packed_values |= d->batch->values.count > values_before;
}

/* After a miss the other order is tried, and ever more seldom, so that an unusual sender pays next to nothing. */
void pc_try_shortcut(pc_decoder *d, pc_shortcut *take, pc_rows *rows) {
    if (!d->takes_shortcuts || !pc_reader_has_more(&rows->in) || rows->buffer_end - rows->in.at <= PC_QUICK_SLACK)
        return;
    uint32_t before = rows->count;
    take(d, rows, d->is_descending);
    rows->misses = rows->count > before ? 0 : rows->misses + 1;
    rows->next_try = rows->count + rows->misses;
    d->is_descending ^= rows->misses > 0;
}
