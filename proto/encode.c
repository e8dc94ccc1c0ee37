/* Requests of 1.8 and later. These three parse as each other, so each gets an empty field that the other two cannot
 * read: it means nothing to a reader of the right revision, and leaves no doubt to one that must guess. */
#include "proto/encoder.h"

#define VALUE_BYTES ((size_t)10)

typedef struct {
    const pc_batch *batch;
    pc_revision revision;
    const pc_extras *extras;
} encoder;

typedef struct {
    unsigned attributes, link, values;
} sample_fields;

static const sample_fields current_fields = {SAMPLE_ATTRIBUTES, SAMPLE_LINK, SAMPLE_VALUES};
static const sample_fields earlier_fields = {SAMPLE_ATTRIBUTES_BEFORE_1_10, SAMPLE_LINK_BEFORE_1_10,
                                             SAMPLE_VALUES_BEFORE_1_10};

/* `empty_list` is a field to write although it has nothing, or 0. */
static inline __attribute__((always_inline)) void write_sample(pc_buf *out, const pc_batch *batch, pc_sample sample,
                                                               sample_fields fields, unsigned empty_list) {
    size_t lists = sample.attributes.count * PC_INDEX_BYTES +
                   ((size_t)sample.values.count + sample.timestamps.count) * VALUE_BYTES;
    uint8_t *at = pc_put_room(out, 7 * PC_FIELD_BYTES + lists);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, PROFILE_SAMPLES);
    at = pc_put_number(at, SAMPLE_STACK, sample.stack);
    at = pc_put_indices(at, fields.attributes, pc_attributes_in(batch, sample.attributes));
    at = pc_put_number(at, fields.link, sample.link);
    if (sample.values.count) {
        const int64_t *values = batch->values.at + sample.values.start;
        uint8_t *list = at = pc_put_start(at, fields.values);
        for (uint32_t i = 0; i < sample.values.count; i++) at = pc_put_varint(at, (uint64_t)values[i]);
        at = pc_put_end(list, at);
    }
    if (sample.timestamps.count) {
        const uint64_t *timestamps = batch->timestamps.at + sample.timestamps.start;
        at = pc_put_varint(pc_put_tag(at, BYTES(SAMPLE_TIMESTAMPS)), sample.timestamps.count * sizeof(uint64_t));
        for (uint32_t i = 0; i < sample.timestamps.count; i++) at = pc_put_fixed64(at, timestamps[i]);
    }
    if (empty_list) at = pc_put_bytes(at, empty_list, PC_STR(""));
    pc_put_done(out, pc_put_end(start, at));
}

/* A list has the wrong wire type where the other numbering has the link. One in a profile is enough. */
static void write_samples(pc_buf *out, const encoder *e, pc_samples samples) {
    if (samples.count == 0) return;
    const pc_batch *batch = e->batch;
    pc_sample first = samples.at[0];
    if (e->revision == PC_CURRENT_REVISION) {
        write_sample(out, batch, first, current_fields, first.values.count ? 0 : current_fields.values);
        for (uint32_t i = 1; i < samples.count; i++) write_sample(out, batch, samples.at[i], current_fields, 0);
    } else {
        unsigned empty_list = first.attributes.count ? 0 : earlier_fields.attributes;
        for (uint32_t i = 0; i < samples.count; i++)
            write_sample(out, batch, samples.at[i], earlier_fields, i == 0 ? empty_list : 0);
    }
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

static void write_profile(pc_buf *out, const encoder *e, uint32_t row) {
    const pc_profile *profile = &e->batch->profiles.at[row];
    bool has_extras = e->extras->of_profiles.count > 0;
    size_t start = pc_write_start(out, GROUP_MEMBERS);
    write_type(out, PROFILE_SAMPLE_TYPE, profile->sample_type,
               has_extras ? e->extras->of_profiles.at[row].temporality : 0);
    write_samples(out, e, profile->samples);
    pc_write_fixed64(out, PROFILE_TIME, profile->time_ns);
    pc_write_number(out, PROFILE_DURATION, profile->duration_ns);
    write_type(out, PROFILE_PERIOD_TYPE, profile->period_type, 0);
    pc_write_number(out, PROFILE_PERIOD, (uint64_t)profile->period);
    if (has_extras) pc_encode_indices(out, PROFILE_COMMENTS_IN_1_8, pc_extra_comments(e->extras, row));
    write_renumbered_fields(out, e, profile);
    pc_write_end(out, start);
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

static void write_location(pc_buf *out, const pc_batch *batch, pc_location location) {
    pc_line_list lines = pc_location_lines(batch, &location);
    size_t fields = 4 + 4 * (size_t)lines.count;
    uint8_t *at = pc_put_room(out, fields * PC_FIELD_BYTES + location.attributes.count * PC_INDEX_BYTES);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, TABLE_LOCATIONS);
    at = pc_put_number(at, LOCATION_MAPPING, location.mapping);
    at = pc_put_number(at, LOCATION_ADDRESS, location.address);
    PC_EACH (line, lines) {
        uint8_t *line_start = at = pc_put_start(at, LOCATION_LINES);
        at = pc_put_number(at, LINE_FUNCTION, line->function);
        at = pc_put_number(at, LINE_NUMBER, (uint64_t)line->line);
        at = pc_put_end(line_start, pc_put_number(at, LINE_COLUMN, (uint64_t)line->column));
    }
    at = pc_put_indices(at, LOCATION_ATTRIBUTES, pc_attributes_in(batch, location.attributes));
    pc_put_done(out, pc_put_end(start, at));
}

static void write_function(pc_buf *out, pc_function function) {
    uint8_t *at = pc_put_room(out, 5 * PC_FIELD_BYTES);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, TABLE_FUNCTIONS);
    at = pc_put_number(at, FUNCTION_NAME, function.name);
    at = pc_put_number(at, FUNCTION_SYSTEM_NAME, function.system_name);
    at = pc_put_number(at, FUNCTION_FILENAME, function.filename);
    at = pc_put_number(at, FUNCTION_START_LINE, (uint64_t)function.start_line);
    pc_put_done(out, pc_put_end(start, at));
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

static void write_dictionary(pc_buf *out, const pc_batch *batch) {
    size_t start = pc_write_start(out, DATA_DICTIONARY);
    PC_EACH (mapping, batch->mappings) write_mapping(out, batch, *mapping);
    PC_EACH (location, batch->locations) write_location(out, batch, *location);
    PC_EACH (function, batch->functions) write_function(out, *function);
    PC_EACH (link, batch->links) pc_encode_link(out, TABLE_LINKS, link);
    PC_EACH (string, batch->strings) pc_write_bytes_always(out, TABLE_STRINGS, *string);
    PC_EACH (attribute, batch->attributes) write_attribute(out, attribute);
    for (uint32_t i = 0; i < batch->stacks.count; i++) write_stack(out, pc_stack_locations(batch, i));
    pc_write_end(out, start);
}

/* A little more than real requests take, so that the buffer is seldom moved. */
static size_t guess_size(const pc_batch *batch) {
    size_t indices = (size_t)batch->location_indices.count + batch->attribute_indices.count;
    size_t rows = pc_batch_sample_count(batch) + batch->stacks.count + batch->locations.count + batch->lines.count +
                  batch->functions.count + batch->timestamps.count;
    size_t texts = (size_t)batch->strings.count + batch->attributes.count + batch->links.count;
    return 2 * indices + 4 * (size_t)batch->values.count + 12 * rows + 48 * texts + 512 * (size_t)batch->profiles.count;
}

pc_status pc_encode_tuned(const pc_batch *batch, pc_revision revision, const pc_extras *extras, pc_buf *out,
                          pc_error *err) {
    pc_buf_reserve(out, guess_size(batch));
    pc_encode_groups(out, batch, write_scope, &(encoder){batch, revision, extras});
    write_dictionary(out, batch);
    return pc_encoding_status(out, err);
}
