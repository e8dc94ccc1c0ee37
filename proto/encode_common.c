/* What is alike in every revision: values, links, resources and scopes. */
#include "proto/encoder.h"

#include "base/number.h"

/* A member of a oneof is written even when it is zero. */
static void write_scalar(pc_buf *out, const pc_value *value) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (!at) return;
    if (value->type == PC_VALUE_BOOL) at = pc_put_varint(pc_put_tag(at, VARINT(ANY_BOOL)), value->boolean);
    if (value->type == PC_VALUE_INT) at = pc_put_varint(pc_put_tag(at, VARINT(ANY_INT)), value->integer);
    if (value->type == PC_VALUE_DOUBLE) at = pc_put_fixed64(pc_put_tag(at, FIXED64(ANY_DOUBLE)), value->integer);
    pc_put_done(out, at);
}

void pc_encode_value(pc_buf *out, unsigned field, const pc_value *value) {
    size_t start = pc_write_start(out, field), list;
    switch (value->type) {
    case PC_VALUE_STRING: pc_write_bytes_always(out, ANY_STRING, value->text); break;
    case PC_VALUE_BYTES: pc_write_bytes_always(out, ANY_BYTES, value->text); break;
    case PC_VALUE_ARRAY:
        list = pc_write_start(out, ANY_ARRAY);
        PC_EACH (item, value->items) pc_encode_value(out, LIST_ITEMS, &item->value);
        pc_write_end(out, list);
        break;
    case PC_VALUE_MAP:
        list = pc_write_start(out, ANY_MAP);
        PC_EACH (item, value->items) pc_encode_pair(out, LIST_ITEMS, item->key, &item->value);
        pc_write_end(out, list);
        break;
    default: write_scalar(out, value);
    }
    pc_write_end(out, start);
}

void pc_encode_pair(pc_buf *out, unsigned field, pc_str key, const pc_value *value) {
    size_t start = pc_write_start(out, field);
    pc_write_bytes(out, PAIR_KEY, key);
    pc_encode_value(out, PAIR_VALUE, value);
    pc_write_end(out, start);
}

void pc_encode_indices(pc_buf *out, unsigned field, pc_index_list indices) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES + indices.count * PC_INDEX_BYTES);
    if (at) pc_put_done(out, pc_put_indices(at, field, indices));
}

static void write_id(pc_buf *out, unsigned field, const uint8_t *id, size_t size) {
    if (!pc_is_all_zero(id, size)) pc_write_bytes(out, field, (pc_str){(const char *)id, size});
}

void pc_encode_link(pc_buf *out, unsigned field, const pc_link *link) {
    size_t start = pc_write_start(out, field);
    write_id(out, LINK_TRACE_ID, link->trace_id, sizeof link->trace_id);
    write_id(out, LINK_SPAN_ID, link->span_id, sizeof link->span_id);
    pc_write_end(out, start);
}

void pc_encode_scope(pc_buf *out, const pc_scope *scope, const pc_value *attribute_to_leave_out) {
    size_t start = pc_write_start(out, GROUP_HEAD);
    pc_write_bytes(out, SCOPE_NAME, scope->name);
    pc_write_bytes(out, SCOPE_VERSION, scope->version);
    PC_EACH (pair, scope->attributes)
        if (&pair->value != attribute_to_leave_out) pc_encode_pair(out, SCOPE_ATTRIBUTES, pair->key, &pair->value);
    pc_write_number(out, SCOPE_DROPPED, scope->dropped_attributes);
    pc_write_end(out, start);
}

static void write_resource(pc_buf *out, const pc_resource *resource) {
    size_t start = pc_write_start(out, GROUP_HEAD);
    PC_EACH (pair, resource->attributes) pc_encode_pair(out, RESOURCE_ATTRIBUTES, pair->key, &pair->value);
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

/* Takes each profile's samples to be like the one in its middle. */
size_t pc_guess_profile_bytes(const pc_batch *batch, pc_span profiles) {
    size_t bytes = 0;
    for (uint32_t row = profiles.start; row < pc_span_end(profiles); row++) {
        pc_samples samples = batch->profiles.at[row].samples;
        pc_sample usual = samples.count ? samples.at[samples.count / 2] : (pc_sample){0};
        size_t attributes = 2 * (size_t)PC_MIN(usual.attributes.count, 8U); /* as that one may be far from usual */
        size_t numbers = (usual.values.count ? 3 : 0) + (usual.timestamps.count ? 8 : 0);
        bytes += 64 + samples.count * (9 + attributes + numbers);
    }
    return bytes;
}

/* The profiles from `first` on that are in scopes before `scope_end`. */
static pc_span profiles_before(const pc_batch *batch, uint32_t first, uint32_t scope_end) {
    uint32_t end = first;
    while (end < batch->profiles.count && batch->profiles.at[end].scope < scope_end) end++;
    return (pc_span){first, end - first};
}

void pc_encode_groups(pc_buf *out, const pc_batch *batch, pc_encode_scope_fn *encode_scope, void *context) {
    uint32_t scope = 0, scope_end = 0, profile = 0;
    for (uint32_t resource = 0; resource < batch->resources.count; resource++) {
        while (scope_end < batch->scopes.count && batch->scopes.at[scope_end].resource == resource) scope_end++;
        size_t guess = pc_guess_profile_bytes(batch, profiles_before(batch, profile, scope_end));
        pc_long_message whole = pc_write_long_start(out, DATA_RESOURCES, guess);
        write_resource(out, &batch->resources.at[resource]);
        for (; scope < scope_end; scope++) {
            if (!pc_encoding_can_go_on(out)) return;
            pc_span profiles = profiles_before(batch, profile, scope + 1);
            pc_long_message part = pc_write_long_start(out, GROUP_MEMBERS, pc_guess_profile_bytes(batch, profiles));
            encode_scope(context, out, &batch->scopes.at[scope], profiles);
            pc_write_bytes(out, GROUP_SCHEMA_URL, batch->scopes.at[scope].schema_url);
            pc_write_long_end(out, part);
            profile = pc_span_end(profiles);
        }
        pc_write_bytes(out, GROUP_SCHEMA_URL, batch->resources.at[resource].schema_url);
        pc_write_long_end(out, whole);
    }
}

pc_status pc_encoding_status(const pc_buf *out, pc_error *err) {
    PC_TRY(pc_buf_status(out, err));
    return pc_encoding_can_go_on(out) ? PC_OK
                                      : pc_fail(err, PC_TOO_LARGE, "the request would outgrow protobuf's 2 GiB");
}
