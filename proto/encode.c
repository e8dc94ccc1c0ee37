/* Requests of 1.8 and later. These three parse as each other, so each gets an empty field that the other two cannot
 * read: it means nothing to a reader of the right revision, and leaves no doubt to one that must guess. */
#include "proto/encoder.h"

#define VALUE_BYTES ((size_t)10)

enum { KNOWN_LISTS = 256 };

/* A short list of attribute indices as it was written, with its length first. */
typedef struct {
    pc_span span;
    uint8_t bytes[8];
} known_list;

typedef struct {
    const pc_batch *batch;
    pc_revision revision;
    const pc_extras *extras;
    known_list known_lists[KNOWN_LISTS]; /* by where they start; the latest stays */
} encoder;

typedef struct {
    unsigned attributes, link, values;
} sample_fields;

static const sample_fields current_fields = {SAMPLE_ATTRIBUTES, SAMPLE_LINK, SAMPLE_VALUES};
static const sample_fields earlier_fields = {SAMPLE_ATTRIBUTES_BEFORE_1_10, SAMPLE_LINK_BEFORE_1_10,
                                             SAMPLE_VALUES_BEFORE_1_10};

PC_OUT_OF_LINE static uint8_t *put_new_attributes(uint8_t *at, const pc_batch *batch, pc_span span, known_list *known) {
    uint8_t *end = pc_put_index_list(at, pc_attributes_in(batch, span));
    if (end - at > (ptrdiff_t)sizeof known->bytes) return end;
    known->span = span;
    memcpy(known->bytes, at, sizeof known->bytes);
    return end;
}

/* Rows mostly share a few spans of attributes. */
PC_HOT uint8_t *put_attributes(uint8_t *at, encoder *e, unsigned field, pc_span span) {
    if (span.count == 0) return at;
    at = pc_put_tag(at, BYTES(field));
    known_list *known = &e->known_lists[span.start % KNOWN_LISTS];
    if (!PC_LIKELY(pc_spans_equal(known->span, span))) return put_new_attributes(at, e->batch, span, known);
    memcpy(at, known->bytes, sizeof known->bytes);
    return at + 1 + known->bytes[0];
}

PC_HOT uint8_t *put_values(uint8_t *at, unsigned field, const pc_batch *batch, pc_span span) {
    if (span.count == 0) return at;
    const int64_t *values = batch->values.at + span.start;
    uint8_t *list = pc_put_start(at, field);
    at = pc_put_varying(list, (uint64_t)values[0]);
    for (size_t i = 1; !PC_LIKELY(i >= span.count); i++) at = pc_put_varying(at, (uint64_t)values[i]);
    return pc_put_end(list, at);
}

PC_HOT uint8_t *put_timestamps(uint8_t *at, const pc_batch *batch, pc_span span) {
    if (span.count == 0) return at;
    const uint64_t *timestamps = batch->timestamps.at + span.start;
    at = pc_put_varint(pc_put_tag(at, BYTES(SAMPLE_TIMESTAMPS)), span.count * sizeof(uint64_t));
    at = pc_put_fixed64(at, timestamps[0]);
    for (size_t i = 1; !PC_LIKELY(i >= span.count); i++) at = pc_put_fixed64(at, timestamps[i]);
    return at;
}

/* `empty_list` is a field to write although it has nothing, or 0. */
PC_HOT void write_sample(pc_pen *pen, encoder *e, const pc_sample *sample, sample_fields fields, unsigned empty_list) {
    size_t items = (size_t)sample->attributes.count + sample->values.count + sample->timestamps.count;
    if (!pc_pen_reserve(pen, 7 * PC_FIELD_BYTES + items * VALUE_BYTES)) return;
    uint8_t *start = pc_put_start(pen->at, PROFILE_SAMPLES);
    uint8_t *at = pc_put_number(start, SAMPLE_STACK, sample->stack);
    at = put_attributes(at, e, fields.attributes, sample->attributes);
    at = pc_put_number(at, fields.link, sample->link);
    at = put_values(at, fields.values, e->batch, sample->values);
    at = put_timestamps(at, e->batch, sample->timestamps);
    if (empty_list) at = pc_put_bytes(at, empty_list, PC_STR(""));
    pen->at = pc_put_end(start, at);
}

/* A list has the wrong wire type where the other numbering has the link. One in a profile is enough. */
PC_OUT_OF_LINE static void write_samples(pc_buf *out, encoder *e, pc_samples samples) {
    if (samples.count == 0 || out->failed) return;
    pc_pen pen = pc_pen_of(out);
    const pc_sample *sample = samples.at, *end = sample + samples.count;
    if (e->revision == PC_CURRENT_REVISION) {
        write_sample(&pen, e, sample, current_fields, sample->values.count ? 0 : current_fields.values);
        while (++sample < end) write_sample(&pen, e, sample, current_fields, 0);
    } else {
        unsigned empty_list = sample->attributes.count ? 0 : earlier_fields.attributes;
        for (; sample < end; sample++, empty_list = 0) write_sample(&pen, e, sample, earlier_fields, empty_list);
    }
    pc_put_done(out, pen.at);
}

static void write_type(pc_buf *out, unsigned field, pc_quantity_type type, uint32_t temporality) {
    size_t start = pc_write_start(out, field);
    pc_write_number(out, TYPE_NAME, type.type);
    pc_write_number(out, TYPE_UNIT, type.unit);
    pc_write_number(out, TYPE_TEMPORALITY_IN_1_8, temporality);
    pc_write_end(out, start);
}

/* The id of 1.8 and the dropped count of 1.9 share a number but not a wire type, so each is written even if empty. */
static void write_renumbered_fields(pc_buf *out, const encoder *e, const pc_profile *profile) {
    unsigned shift = e->revision == PC_REVISION_1_8;
    pc_str id = {(const char *)profile->id, pc_is_all_zero(profile->id, sizeof profile->id) ? 0 : sizeof profile->id};
    if (id.size || e->revision == PC_REVISION_1_8) pc_write_bytes_always(out, PROFILE_ID + shift, id);
    if (profile->dropped_attributes || e->revision == PC_REVISION_1_9)
        pc_write_number_always(out, PROFILE_DROPPED + shift, profile->dropped_attributes);
    pc_write_bytes(out, PROFILE_ORIGINAL_FORMAT + shift, profile->original_format);
    pc_write_bytes(out, PROFILE_ORIGINAL_PAYLOAD + shift, profile->original_payload);
    pc_encode_indices(out, PROFILE_ATTRIBUTES + shift, pc_attributes_in(e->batch, profile->attributes));
}

static void write_profile(pc_buf *out, encoder *e, uint32_t row) {
    const pc_profile *profile = &e->batch->profiles.at[row];
    bool has_extras = e->extras->of_profiles.count > 0;
    pc_long_message message =
        pc_write_long_start(out, GROUP_MEMBERS, pc_guess_profile_bytes(e->batch, (pc_span){row, 1}));
    write_type(out, PROFILE_SAMPLE_TYPE, profile->sample_type,
               has_extras ? e->extras->of_profiles.at[row].temporality : 0);
    write_samples(out, e, profile->samples);
    pc_write_fixed64(out, PROFILE_TIME, profile->time_ns);
    pc_write_number(out, PROFILE_DURATION, profile->duration_ns);
    write_type(out, PROFILE_PERIOD_TYPE, profile->period_type, 0);
    pc_write_number(out, PROFILE_PERIOD, (uint64_t)profile->period);
    if (has_extras) pc_encode_indices(out, PROFILE_COMMENTS_IN_1_8, pc_extra_comments(e->extras, row));
    write_renumbered_fields(out, e, profile);
    pc_write_long_end(out, message);
}

static void write_scope(void *context, pc_buf *out, const pc_scope *scope, pc_span profiles) {
    pc_encode_scope(out, scope, NULL);
    for (uint32_t row = profiles.start; row < pc_span_end(profiles) && pc_encoding_can_go_on(out); row++)
        write_profile(out, context, row);
}

static void write_mapping(pc_buf *out, const pc_batch *batch, pc_mapping mapping) {
    uint8_t *at = pc_put_room(out, 6 * PC_FIELD_BYTES + mapping.attributes.count * PC_INDEX_BYTES);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, TABLE_MAPPINGS);
    at = pc_put_number(at, MAPPING_START, mapping.memory_start);
    at = pc_put_number(at, MAPPING_LIMIT, mapping.memory_limit);
    at = pc_put_number(at, MAPPING_OFFSET, mapping.file_offset);
    at = pc_put_number(at, MAPPING_FILENAME, mapping.filename);
    at = pc_put_indices(at, MAPPING_ATTRIBUTES, pc_attributes_in(batch, mapping.attributes));
    pc_put_done(out, pc_put_end(start, at));
}

PC_HOT uint8_t *put_line(uint8_t *at, const pc_line *line) {
    uint8_t *start = at = pc_put_start(at, LOCATION_LINES);
    at = pc_put_number(at, LINE_FUNCTION, line->function);
    at = pc_put_number(at, LINE_NUMBER, (uint64_t)line->line);
    at = pc_put_number(at, LINE_COLUMN, (uint64_t)line->column);
    return pc_put_end(start, at);
}

PC_HOT void write_location(pc_pen *pen, encoder *e, const pc_location *location) {
    pc_line_list lines = pc_location_lines(e->batch, location);
    size_t fields = 4 + 4 * (size_t)lines.count;
    if (!pc_pen_reserve(pen, fields * PC_FIELD_BYTES + location->attributes.count * PC_INDEX_BYTES)) return;
    uint8_t *start = pc_put_start(pen->at, TABLE_LOCATIONS);
    uint8_t *at = pc_put_number(start, LOCATION_MAPPING, location->mapping);
    at = pc_put_number(at, LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < lines.count; i++) at = put_line(at, &lines.at[i]);
    at = put_attributes(at, e, LOCATION_ATTRIBUTES, location->attributes);
    pen->at = pc_put_end(start, at);
}

PC_HOT void write_function(pc_pen *pen, const pc_function *function) {
    if (!pc_pen_reserve(pen, 5 * PC_FIELD_BYTES)) return;
    uint8_t *start = pc_put_start(pen->at, TABLE_FUNCTIONS);
    uint8_t *at = pc_put_number(start, FUNCTION_NAME, function->name);
    at = pc_put_number(at, FUNCTION_SYSTEM_NAME, function->system_name);
    at = pc_put_number(at, FUNCTION_FILENAME, function->filename);
    at = pc_put_number(at, FUNCTION_START_LINE, (uint64_t)function->start_line);
    pen->at = pc_put_end(start, at);
}

PC_OUT_OF_LINE static void write_locations_and_functions(pc_buf *out, encoder *e) {
    if (out->failed) return;
    pc_pen pen = pc_pen_of(out);
    PC_EACH (location, e->batch->locations) write_location(&pen, e, location);
    PC_EACH (function, e->batch->functions) write_function(&pen, function);
    pc_put_done(out, pen.at);
}

static void write_attribute(pc_buf *out, const pc_attribute *attribute) {
    size_t start = pc_write_start(out, TABLE_ATTRIBUTES);
    pc_write_number(out, ATTRIBUTE_KEY, attribute->key);
    if (attribute->value.type != PC_VALUE_EMPTY) pc_encode_value(out, ATTRIBUTE_VALUE, &attribute->value);
    pc_write_number(out, ATTRIBUTE_UNIT, attribute->unit);
    pc_write_end(out, start);
}

static void write_stack(pc_buf *out, pc_index_list locations) {
    uint8_t *at = pc_put_room(out, 2 * PC_FIELD_BYTES + locations.count * PC_INDEX_BYTES);
    if (!at) return;
    uint8_t *start = pc_put_start(at, TABLE_STACKS);
    pc_put_done(out, pc_put_end(start, pc_put_indices(start, STACK_LOCATIONS, locations)));
}

/* Up to half as much again as real dictionaries take. */
static size_t guess_dictionary_bytes(const pc_batch *batch) {
    size_t rows = (size_t)batch->stacks.count + batch->locations.count + batch->lines.count + batch->functions.count;
    size_t texts = (size_t)batch->strings.count + batch->attributes.count + batch->links.count;
    return 2 * (size_t)batch->location_indices.count + 12 * rows + 48 * texts;
}

static void write_dictionary(pc_buf *out, encoder *e) {
    const pc_batch *batch = e->batch;
    pc_long_message dictionary = pc_write_long_start(out, DATA_DICTIONARY, guess_dictionary_bytes(batch) * 2 / 3);
    PC_EACH (mapping, batch->mappings) write_mapping(out, batch, *mapping);
    write_locations_and_functions(out, e);
    PC_EACH (link, batch->links) pc_encode_link(out, TABLE_LINKS, link);
    PC_EACH (string, batch->strings) pc_write_bytes_always(out, TABLE_STRINGS, *string);
    PC_EACH (attribute, batch->attributes) write_attribute(out, attribute);
    for (uint32_t i = 0; i < batch->stacks.count; i++) write_stack(out, pc_stack_locations(batch, i));
    pc_write_long_end(out, dictionary);
}

/* A little more than real requests take, so that the buffer is seldom moved. */
static size_t guess_size(const pc_batch *batch) {
    size_t lists = 2 * (size_t)batch->attribute_indices.count + 4 * (size_t)batch->values.count +
                   8 * (size_t)batch->timestamps.count;
    size_t profiles = pc_guess_profile_bytes(batch, (pc_span){0, batch->profiles.count});
    return guess_dictionary_bytes(batch) + profiles + lists + 512 * (size_t)batch->profiles.count;
}

pc_status pc_encode_tuned(const pc_batch *batch, pc_revision revision, const pc_extras *extras, pc_buf *out,
                          pc_error *err) {
    pc_buf_reserve(out, guess_size(batch));
    encoder e = {.batch = batch, .revision = revision, .extras = extras};
    pc_encode_groups(out, batch, write_scope, &e);
    write_dictionary(out, &e);
    return pc_encoding_status(out, err);
}
