/* Numbers are always packed, and attributes always have their text inline: some Collectors read nothing else. */
#include "proto/tuned.h"

#include "proto/writer.h"

#define INDEX_BYTES ((size_t)5)
#define VALUE_BYTES ((size_t)10)

static void write_pairs(pc_buf *out, unsigned field, pc_pairs pairs);

/* A member of a oneof is written even when it is zero. */
static void write_scalar(pc_buf *out, const pc_value *value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (!at) return;
    if (value->type == PC_VALUE_BOOL) at = pc_put_varint(pc_put_tag(at, VARINT(ANY_BOOL)), value->boolean);
    if (value->type == PC_VALUE_INT) at = pc_put_varint(pc_put_tag(at, VARINT(ANY_INT)), value->integer);
    if (value->type == PC_VALUE_DOUBLE) at = pc_put_fixed64(pc_put_tag(at, FIXED64(ANY_DOUBLE)), value->integer);
    pc_put_done(out, at);
}

static void write_value(pc_buf *out, unsigned field, const pc_value *value) {
    size_t start = pc_write_start(out, field), list;
    switch (value->type) {
    case PC_VALUE_STRING: pc_write_bytes_always(out, ANY_STRING, value->text); break;
    case PC_VALUE_BYTES: pc_write_bytes_always(out, ANY_BYTES, value->text); break;
    case PC_VALUE_ARRAY:
        list = pc_write_start(out, ANY_ARRAY);
        PC_EACH (item, value->items) write_value(out, LIST_ITEMS, &item->value);
        pc_write_end(out, list);
        break;
    case PC_VALUE_MAP:
        list = pc_write_start(out, ANY_MAP);
        write_pairs(out, LIST_ITEMS, value->items);
        pc_write_end(out, list);
        break;
    default: write_scalar(out, value);
    }
    pc_write_end(out, start);
}

static void write_pairs(pc_buf *out, unsigned field, pc_pairs pairs) {
    PC_EACH (pair, pairs) {
        size_t start = pc_write_start(out, field);
        pc_write_bytes(out, PAIR_KEY, pair->key);
        write_value(out, PAIR_VALUE, &pair->value);
        pc_write_end(out, start);
    }
}

static inline uint8_t *put_indices(uint8_t *at, unsigned field, pc_index_list indices) {
    if (indices.count == 0) return at;
    uint8_t *list = at = pc_put_start(at, field);
    for (uint32_t i = 0; i < indices.count; i++) at = pc_put_varint(at, indices.at[i]);
    return pc_put_end(list, at);
}

static uint8_t *put_id(uint8_t *at, unsigned field, const uint8_t *id, size_t size) {
    return pc_is_all_zero(id, size) ? at : pc_put_bytes(at, field, (pc_str){(const char *)id, size});
}

static uint8_t *put_type(uint8_t *at, unsigned field, pc_quantity_type type) {
    uint8_t *start = pc_put_start(at, field);
    return pc_put_end(start, pc_put_number(pc_put_number(start, TYPE_NAME, type.type), TYPE_UNIT, type.unit));
}

static inline void write_sample(pc_buf *out, const pc_batch *batch, pc_sample sample) {
    size_t lists =
        sample.attributes.count * INDEX_BYTES + ((size_t)sample.values.count + sample.timestamps.count) * VALUE_BYTES;
    uint8_t *at = pc_put_room(out, 6 * PC_FIELD_BYTES + lists);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, PROFILE_SAMPLES);
    at = pc_put_number(at, SAMPLE_STACK, sample.stack);
    at = put_indices(at, SAMPLE_ATTRIBUTES, pc_attributes_in(batch, sample.attributes));
    at = pc_put_number(at, SAMPLE_LINK, sample.link);
    if (sample.values.count) {
        const int64_t *values = batch->values.at + sample.values.start;
        uint8_t *list = at = pc_put_start(at, SAMPLE_VALUES);
        for (uint32_t i = 0; i < sample.values.count; i++) at = pc_put_varint(at, (uint64_t)values[i]);
        at = pc_put_end(list, at);
    }
    if (sample.timestamps.count) {
        const uint64_t *timestamps = batch->timestamps.at + sample.timestamps.start;
        at = pc_put_varint(pc_put_tag(at, BYTES(SAMPLE_TIMESTAMPS)), sample.timestamps.count * sizeof(uint64_t));
        for (uint32_t i = 0; i < sample.timestamps.count; i++) at = pc_put_fixed64(at, timestamps[i]);
    }
    pc_put_done(out, pc_put_end(start, at));
}

static void write_profile_tail(pc_buf *out, const pc_batch *batch, const pc_profile *profile) {
    size_t lists =
        profile->original_format.size + profile->original_payload.size + profile->attributes.count * INDEX_BYTES;
    uint8_t *at = pc_put_room(out, 11 * PC_FIELD_BYTES + sizeof profile->id + lists);
    if (!at) return;
    if (profile->time_ns) at = pc_put_fixed64(pc_put_tag(at, FIXED64(PROFILE_TIME)), profile->time_ns);
    at = pc_put_number(at, PROFILE_DURATION, profile->duration_ns);
    at = put_type(at, PROFILE_PERIOD_TYPE, profile->period_type);
    at = pc_put_number(at, PROFILE_PERIOD, (uint64_t)profile->period);
    at = put_id(at, PROFILE_ID, profile->id, sizeof profile->id);
    at = pc_put_number(at, PROFILE_DROPPED, profile->dropped_attributes);
    if (profile->original_format.size) at = pc_put_bytes(at, PROFILE_ORIGINAL_FORMAT, profile->original_format);
    if (profile->original_payload.size) at = pc_put_bytes(at, PROFILE_ORIGINAL_PAYLOAD, profile->original_payload);
    pc_put_done(out, put_indices(at, PROFILE_ATTRIBUTES, pc_attributes_in(batch, profile->attributes)));
}

static void write_profile(pc_buf *out, const pc_batch *batch, const pc_profile *profile) {
    size_t start = pc_write_start(out, GROUP_MEMBERS);
    uint8_t *at = pc_put_room(out, 3 * PC_FIELD_BYTES);
    if (at) pc_put_done(out, put_type(at, PROFILE_SAMPLE_TYPE, profile->sample_type));
    pc_samples samples = profile->samples;
    PC_EACH (sample, samples) write_sample(out, batch, *sample);
    write_profile_tail(out, batch, profile);
    pc_write_end(out, start);
}

static void write_scope(pc_buf *out, const pc_scope *scope) {
    size_t start = pc_write_start(out, GROUP_HEAD);
    pc_write_bytes(out, SCOPE_NAME, scope->name);
    pc_write_bytes(out, SCOPE_VERSION, scope->version);
    write_pairs(out, SCOPE_ATTRIBUTES, scope->attributes);
    pc_write_number(out, SCOPE_DROPPED, scope->dropped_attributes);
    pc_write_end(out, start);
}

static void write_resource(pc_buf *out, const pc_resource *resource) {
    size_t start = pc_write_start(out, GROUP_HEAD);
    write_pairs(out, RESOURCE_ATTRIBUTES, resource->attributes);
    pc_write_number(out, RESOURCE_DROPPED, resource->dropped_attributes);
    PC_EACH (entity, resource->entities) {
        size_t entity_start = pc_write_start(out, RESOURCE_ENTITIES);
        pc_write_bytes(out, ENTITY_SCHEMA_URL, entity->schema_url);
        pc_write_bytes(out, ENTITY_TYPE, entity->type);
        PC_EACH (id, entity->id_keys) pc_write_bytes_always(out, ENTITY_ID_KEYS, id->key);
        PC_EACH (each, entity->description_keys) pc_write_bytes_always(out, ENTITY_DESCRIPTION_KEYS, each->key);
        pc_write_end(out, entity_start);
    }
    pc_write_end(out, start);
}

static void write_resources(pc_buf *out, const pc_batch *batch) {
    uint32_t scope = 0, profile = 0;
    for (uint32_t resource = 0; resource < batch->resources.count; resource++) {
        size_t resource_start = pc_write_start(out, DATA_RESOURCES);
        write_resource(out, &batch->resources.at[resource]);
        for (; scope < batch->scopes.count && batch->scopes.at[scope].resource == resource; scope++) {
            size_t scope_start = pc_write_start(out, GROUP_MEMBERS);
            write_scope(out, &batch->scopes.at[scope]);
            for (; profile < batch->profiles.count && batch->profiles.at[profile].scope == scope; profile++)
                write_profile(out, batch, &batch->profiles.at[profile]);
            pc_write_bytes(out, GROUP_SCHEMA_URL, batch->scopes.at[scope].schema_url);
            pc_write_end(out, scope_start);
        }
        pc_write_bytes(out, GROUP_SCHEMA_URL, batch->resources.at[resource].schema_url);
        pc_write_end(out, resource_start);
    }
}

static void write_mapping(pc_buf *out, const pc_batch *batch, pc_mapping mapping) {
    uint8_t *at = pc_put_room(out, 6 * PC_FIELD_BYTES + mapping.attributes.count * INDEX_BYTES);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, TABLE_MAPPINGS);
    at = pc_put_number(at, MAPPING_START, mapping.memory_start);
    at = pc_put_number(at, MAPPING_LIMIT, mapping.memory_limit);
    at = pc_put_number(at, MAPPING_OFFSET, mapping.file_offset);
    at = pc_put_number(at, MAPPING_FILENAME, mapping.filename);
    at = put_indices(at, MAPPING_ATTRIBUTES, pc_attributes_in(batch, mapping.attributes));
    pc_put_done(out, pc_put_end(start, at));
}

static void write_location(pc_buf *out, const pc_batch *batch, pc_location location) {
    pc_line_list lines = pc_location_lines(batch, &location);
    size_t fields = 4 + 4 * (size_t)lines.count;
    uint8_t *at = pc_put_room(out, fields * PC_FIELD_BYTES + location.attributes.count * INDEX_BYTES);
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
    at = put_indices(at, LOCATION_ATTRIBUTES, pc_attributes_in(batch, location.attributes));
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

static void write_link(pc_buf *out, const pc_link *link) {
    uint8_t *at = pc_put_room(out, 3 * PC_FIELD_BYTES + sizeof *link);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, TABLE_LINKS);
    at = put_id(at, LINK_TRACE_ID, link->trace_id, sizeof link->trace_id);
    at = put_id(at, LINK_SPAN_ID, link->span_id, sizeof link->span_id);
    pc_put_done(out, pc_put_end(start, at));
}

static void write_attribute(pc_buf *out, const pc_attribute *attribute) {
    size_t start = pc_write_start(out, TABLE_ATTRIBUTES);
    pc_write_number(out, ATTRIBUTE_KEY, attribute->key);
    if (attribute->value.type != PC_VALUE_EMPTY) write_value(out, ATTRIBUTE_VALUE, &attribute->value);
    pc_write_number(out, ATTRIBUTE_UNIT, attribute->unit);
    pc_write_end(out, start);
}

static void write_stack(pc_buf *out, pc_index_list locations) {
    uint8_t *at = pc_put_room(out, 2 * PC_FIELD_BYTES + locations.count * INDEX_BYTES);
    if (!at) return;
    uint8_t *start = pc_put_start(at, TABLE_STACKS);
    pc_put_done(out, pc_put_end(start, put_indices(start, STACK_LOCATIONS, locations)));
}

static void write_dictionary(pc_buf *out, const pc_batch *batch) {
    size_t start = pc_write_start(out, DATA_DICTIONARY);
    PC_EACH (mapping, batch->mappings) write_mapping(out, batch, *mapping);
    PC_EACH (location, batch->locations) write_location(out, batch, *location);
    PC_EACH (function, batch->functions) write_function(out, *function);
    PC_EACH (link, batch->links) write_link(out, link);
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

pc_status pc_otlp_encode(const pc_batch *batch, pc_buf *out, pc_error *err) {
    pc_buf_reserve(out, guess_size(batch));
    write_resources(out, batch);
    write_dictionary(out, batch);
    return pc_buf_status(out, err);
}
