#include "library/check.h"

#include "base/hash.h"
#include "base/text.h"

pc_error *pc_latest_error(void) {
    static _Thread_local pc_error latest;
    return &latest;
}

const char *pprofile_error_message(void) {
    return pc_latest_error()->text;
}

static pprofile_status check_list(const void *at, size_t count, const char *name) {
    if (count > INT32_MAX) return pc_refuse(PPROFILE_INVALID, "%s: %zu is more than OTLP can hold", name, count);
    return at || count == 0 ? PPROFILE_OK : pc_refuse(PPROFILE_INVALID, "%s is NULL, but not empty", name);
}

static pprofile_status check_text(pprofile_text text, const char *name) {
    PC_ENSURE(check_list(text.at, text.size, name));
    return pc_utf8_is_valid(PC_AS(pc_str, text)) ? PPROFILE_OK : pc_refuse(PPROFILE_INVALID, "%s is not UTF-8", name);
}

static pprofile_status check_value(const pprofile_value *value, uint32_t depth);

static pprofile_status check_keys(pprofile_pairs pairs, const char *name) {
    PC_ENSURE(check_list(pairs.at, pairs.count, name));
    PC_EACH (pair, pairs) PC_ENSURE(check_text(pair->key, "a key"));
    return PPROFILE_OK;
}

static pprofile_status check_pairs(pprofile_pairs pairs, uint32_t depth, const char *name) {
    PC_ENSURE(check_keys(pairs, name));
    PC_EACH (pair, pairs) PC_ENSURE(check_value(&pair->value, depth));
    return PPROFILE_OK;
}

static pprofile_status check_items(const pprofile_value *value, uint32_t depth) {
    if (depth == PPROFILE_MAX_DEPTH)
        return pc_refuse(PPROFILE_INVALID, "a value is nested more than %d deep", PPROFILE_MAX_DEPTH);
    PC_ENSURE(check_pairs(value->as.items, depth + 1, "items"));
    if (value->type == PPROFILE_MAP) return PPROFILE_OK;
    PC_EACH (item, value->as.items)
        if (item->key.size) return pc_refuse(PPROFILE_INVALID, "an item of an array has a key");
    return PPROFILE_OK;
}

static pprofile_status check_value(const pprofile_value *value, uint32_t depth) {
    switch (value->type) {
    case PPROFILE_EMPTY:
    case PPROFILE_BOOL:
    case PPROFILE_INT:
    case PPROFILE_DOUBLE: return PPROFILE_OK;
    case PPROFILE_STRING: return check_text(value->as.text, "a string value");
    case PPROFILE_BYTES: return check_list(value->as.text.at, value->as.text.size, "a bytes value");
    case PPROFILE_ARRAY:
    case PPROFILE_MAP: return check_items(value, depth);
    }
    return pc_refuse(PPROFILE_INVALID, "%d is no type of value", (int)value->type);
}

pprofile_status pc_check_id(pprofile_id id, uint32_t table_rows, const char *name) {
    if (id < table_rows) return PPROFILE_OK;
    return pc_refuse(PPROFILE_OUT_OF_RANGE, "%s %u is outside a table of %u", name, id, table_rows);
}

static pprofile_status check_attribute_ids(const pc_batch *batch, pprofile_ids attributes) {
    PC_ENSURE(check_list(attributes.at, attributes.count, "attributes"));
    PC_EACH (id, attributes) PC_ENSURE(pc_check_id(*id, batch->attributes.count, "attribute"));
    return PPROFILE_OK;
}

pprofile_status pc_check_attribute(const pprofile_attribute *attribute) {
    PC_ENSURE_GIVEN(attribute);
    PC_ENSURE(check_text(attribute->key, "key"));
    PC_ENSURE(check_text(attribute->unit, "unit"));
    return check_value(&attribute->value, 0);
}

pprofile_status pc_check_function(const pprofile_function *function) {
    PC_ENSURE_GIVEN(function);
    PC_ENSURE(check_text(function->name, "name"));
    PC_ENSURE(check_text(function->system_name, "system_name"));
    return check_text(function->filename, "filename");
}

pprofile_status pc_check_mapping(const pc_batch *batch, const pprofile_mapping *mapping) {
    PC_ENSURE_GIVEN(mapping);
    PC_ENSURE(check_text(mapping->filename, "filename"));
    return check_attribute_ids(batch, mapping->attributes);
}

pprofile_status pc_check_location(const pc_batch *batch, const pprofile_location *location) {
    PC_ENSURE_GIVEN(location);
    PC_ENSURE(pc_check_id(location->mapping, batch->mappings.count, "mapping"));
    PC_ENSURE(check_list(location->lines.at, location->lines.count, "lines"));
    PC_EACH (line, location->lines) PC_ENSURE(pc_check_id(line->function, batch->functions.count, "function"));
    return check_attribute_ids(batch, location->attributes);
}

pprofile_status pc_check_stack(const pc_batch *batch, const pprofile_stack *stack) {
    PC_ENSURE_GIVEN(stack);
    PC_ENSURE(check_list(stack->locations.at, stack->locations.count, "locations"));
    PC_EACH (id, stack->locations) PC_ENSURE(pc_check_id(*id, batch->locations.count, "location"));
    return PPROFILE_OK;
}

static pprofile_status check_entity_ref(const pprofile_entity_ref *entity) {
    PC_ENSURE(check_text(entity->schema_url, "the schema_url of an entity"));
    PC_ENSURE(check_text(entity->type, "the type of an entity"));
    PC_ENSURE(check_keys(entity->id_keys, "id_keys"));
    return check_keys(entity->description_keys, "description_keys");
}

pprofile_status pc_check_resource(const pprofile_resource *resource) {
    PC_ENSURE_GIVEN(resource);
    PC_ENSURE(check_text(resource->schema_url, "schema_url"));
    PC_ENSURE(check_list(resource->entity_refs.at, resource->entity_refs.count, "entity_refs"));
    PC_EACH (entity, resource->entity_refs) PC_ENSURE(check_entity_ref(entity));
    return check_pairs(resource->attributes, 0, "attributes");
}

pprofile_status pc_check_scope(const pprofile_scope *scope) {
    PC_ENSURE_GIVEN(scope);
    PC_ENSURE(check_text(scope->name, "name"));
    PC_ENSURE(check_text(scope->version, "version"));
    PC_ENSURE(check_text(scope->schema_url, "schema_url"));
    return check_pairs(scope->attributes, 0, "attributes");
}

pprofile_status pc_check_profile(const pc_batch *batch, const pprofile_profile *profile) {
    PC_ENSURE_GIVEN(profile);
    PC_ENSURE(check_text(profile->sample_type.type, "sample_type.type"));
    PC_ENSURE(check_text(profile->sample_type.unit, "sample_type.unit"));
    PC_ENSURE(check_text(profile->period_type.type, "period_type.type"));
    PC_ENSURE(check_text(profile->period_type.unit, "period_type.unit"));
    PC_ENSURE(check_text(profile->original_payload_format, "original_payload_format"));
    PC_ENSURE(check_list(profile->original_payload.at, profile->original_payload.size, "original_payload"));
    return check_attribute_ids(batch, profile->attributes);
}

/* Keys go by their text, since a sender's string table may repeat one. */
static pprofile_status find_repeated_key(const pc_batch *batch, pprofile_ids attributes, pc_index *seen) {
    PC_EACH (id, attributes) {
        pc_str key = pc_attribute_key(batch, *id);
        uint64_t hash = pc_hash(0, key.at, key.size);
        for (pc_probe probe = pc_index_probe(seen, hash); pc_probe_next(&probe);)
            if (pc_str_equal(pc_attribute_key(batch, probe.row), key))
                return pc_refuse(PPROFILE_INVALID, "the sample has the key \"%.*s\" twice", PC_STR_ARG(key));
        if (!pc_index_add(seen, hash, *id)) return pc_refuse_nomem();
    }
    return PPROFILE_OK;
}

static pprofile_status check_keys_differ(const pc_batch *batch, pprofile_ids attributes) {
    if (attributes.count < 2) return PPROFILE_OK;
    pc_index seen = {0};
    pprofile_status status = find_repeated_key(batch, attributes, &seen);
    pc_index_free(&seen);
    return status;
}

static pprofile_status check_shape(uint32_t values, uint32_t timestamps) {
    if (values == 0 && timestamps == 0)
        return pc_refuse(PPROFILE_INVALID, "the sample has neither values nor timestamps");
    if (values != 0 && timestamps != 0 && values != timestamps)
        return pc_refuse(PPROFILE_INVALID, "the sample has %u values for %u timestamps", values, timestamps);
    return PPROFILE_OK;
}

pprofile_status pc_check_sample(const pc_batch *batch, const pprofile_sample *sample) {
    PC_ENSURE_GIVEN(sample);
    PC_ENSURE(pc_check_id(sample->stack, batch->stacks.count, "stack"));
    PC_ENSURE(pc_check_id(sample->link, batch->links.count, "link"));
    PC_ENSURE(check_list(sample->values.at, sample->values.count, "values"));
    PC_ENSURE(check_list(sample->timestamps_unix_nano.at, sample->timestamps_unix_nano.count, "timestamps_unix_nano"));
    PC_ENSURE(check_shape(sample->values.count, sample->timestamps_unix_nano.count));
    PC_ENSURE(check_attribute_ids(batch, sample->attributes));
    return check_keys_differ(batch, sample->attributes);
}
