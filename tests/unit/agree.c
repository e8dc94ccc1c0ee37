#include "tests/unit/messages.h"

typedef struct {
    const Pb__R10__ProfilesDictionary *theirs;
    const pc_batch *ours;
} sides;

/* An absent message, like row 0 of an absent table, reads as one with no fields. */
#define OR_EMPTY(message) ((message) ? (message) : allocate(1, sizeof(__typeof__(*(message)))))
#define THEIR_ROW(s, table, index) OR_EMPTY((s).theirs->n_##table ? (s).theirs->table[index] : NULL)

static pc_str text_of(ProtobufCBinaryData bytes) {
    return (pc_str){(const char *)bytes.data, bytes.len};
}

static pc_str their_string(sides s, int32_t index) {
    return index ? text_of(s.theirs->string_table[index]) : PC_STR("");
}

static void agree_on_string(sides s, int32_t theirs, uint32_t ours) {
    assert_same_bytes(their_string(s, theirs), s.ours->strings.at[ours]);
}

static void agree_on_id(ProtobufCBinaryData theirs, const uint8_t *ours, size_t size) {
    require(theirs.len ? theirs.len == size && memcmp(theirs.data, ours, size) == 0 : pc_is_all_zero(ours, size));
}

static void agree_on_pairs(sides s, Pb__KeyValue *const *theirs, size_t count, pc_pairs ours);

static void agree_on_value(sides s, const Pb__AnyValue *theirs, const pc_value *ours) {
    static const pc_value_type types[] = {PC_VALUE_EMPTY, PC_VALUE_STRING, PC_VALUE_BOOL,
                                          PC_VALUE_INT,   PC_VALUE_DOUBLE, PC_VALUE_ARRAY,
                                          PC_VALUE_MAP,   PC_VALUE_BYTES,  PC_VALUE_STRING};
    theirs = OR_EMPTY(theirs);
    require(ours->type == types[theirs->value_case]);
    switch (theirs->value_case) {
    case PB__ANY_VALUE__VALUE_STRING_VALUE:
    case PB__ANY_VALUE__VALUE_BYTES_VALUE: assert_same_bytes(text_of(theirs->bytes_value), ours->text); break;
    case PB__ANY_VALUE__VALUE_BOOL_VALUE: assert_int_equal(theirs->bool_value, ours->boolean); break;
    case PB__ANY_VALUE__VALUE_INT_VALUE: assert_int_equal(theirs->int_value, ours->integer); break;
    case PB__ANY_VALUE__VALUE_DOUBLE_VALUE: assert_memory_equal(&theirs->double_value, &ours->real, 8); break;
    case PB__ANY_VALUE__VALUE_STRING_VALUE_STRINDEX:
        assert_same_bytes(their_string(s, theirs->string_value_strindex), ours->text);
        break;
    case PB__ANY_VALUE__VALUE_KVLIST_VALUE:
        agree_on_pairs(s, theirs->kvlist_value->values, theirs->kvlist_value->n_values, ours->items);
        break;
    case PB__ANY_VALUE__VALUE_ARRAY_VALUE:
        require(theirs->array_value->n_values == ours->items.count);
        for (uint32_t i = 0; i < ours->items.count; i++)
            agree_on_value(s, theirs->array_value->values[i], &ours->items.at[i].value);
        break;
    default: break;
    }
}

static void agree_on_pairs(sides s, Pb__KeyValue *const *theirs, size_t count, pc_pairs ours) {
    require(count == ours.count);
    for (size_t i = 0; i < count; i++) {
        pc_str key = theirs[i]->key.len ? text_of(theirs[i]->key) : their_string(s, theirs[i]->key_strindex);
        assert_same_bytes(key, ours.at[i].key);
        agree_on_value(s, theirs[i]->value, &ours.at[i].value);
    }
}

static void agree_on_attribute(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__R10__KeyValueAndUnit *theirs = THEIR_ROW(s, attribute_table, their_index);
    const pc_attribute *ours = &s.ours->attributes.at[our_index];
    agree_on_string(s, theirs->key_strindex, ours->key);
    agree_on_string(s, theirs->unit_strindex, ours->unit);
    agree_on_value(s, theirs->value, &ours->value);
}

static void agree_on_attributes(sides s, const int32_t *theirs, size_t count, pc_span ours) {
    require(count == ours.count);
    for (size_t i = 0; i < count; i++) agree_on_attribute(s, theirs[i], s.ours->attribute_indices.at[ours.start + i]);
}

static void agree_on_function(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__R10__Function *theirs = THEIR_ROW(s, function_table, their_index);
    const pc_function *ours = &s.ours->functions.at[our_index];
    agree_on_string(s, theirs->name_strindex, ours->name);
    agree_on_string(s, theirs->system_name_strindex, ours->system_name);
    agree_on_string(s, theirs->filename_strindex, ours->filename);
    assert_int_equal(theirs->start_line, ours->start_line);
}

static void agree_on_mapping(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__R10__Mapping *theirs = THEIR_ROW(s, mapping_table, their_index);
    const pc_mapping *ours = &s.ours->mappings.at[our_index];
    assert_int_equal(theirs->memory_start, ours->memory_start);
    assert_int_equal(theirs->memory_limit, ours->memory_limit);
    assert_int_equal(theirs->file_offset, ours->file_offset);
    agree_on_string(s, theirs->filename_strindex, ours->filename);
    agree_on_attributes(s, theirs->attribute_indices, theirs->n_attribute_indices, ours->attributes);
}

static void agree_on_location(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__R10__Location *theirs = THEIR_ROW(s, location_table, their_index);
    const pc_location *ours = &s.ours->locations.at[our_index];
    assert_int_equal(theirs->address, ours->address);
    if (our_index == 0) /* no location, which has no mapping even if the sender has one at index 0 */
        assert_int_equal(theirs->mapping_index, 0);
    else
        agree_on_mapping(s, theirs->mapping_index, ours->mapping);
    agree_on_attributes(s, theirs->attribute_indices, theirs->n_attribute_indices, ours->attributes);
    require(theirs->n_lines == ours->lines.count);
    for (size_t i = 0; i < theirs->n_lines; i++) {
        const pc_line *line = &s.ours->lines.at[ours->lines.start + i];
        agree_on_function(s, theirs->lines[i]->function_index, line->function);
        assert_int_equal(theirs->lines[i]->line, line->line);
        assert_int_equal(theirs->lines[i]->column, line->column);
    }
}

/* Where both sides have the same index, the row is compared with the rest of the dictionary. */
#define FOLLOW(agree, s, theirs, ours) ((theirs) && (uint32_t)(theirs) == (ours) ? (void)0 : agree(s, theirs, ours))

static void agree_on_stack(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__R10__Stack *theirs = THEIR_ROW(s, stack_table, their_index);
    pc_index_list ours = pc_stack_locations(s.ours, our_index);
    require(theirs->n_location_indices == ours.count);
    for (size_t i = 0; i < ours.count; i++) FOLLOW(agree_on_location, s, theirs->location_indices[i], ours.at[i]);
}

static void agree_on_link(sides s, int32_t their_index, uint32_t our_index) {
    const Pb__Link *theirs = THEIR_ROW(s, link_table, their_index);
    const pc_link *ours = &s.ours->links.at[our_index];
    agree_on_id(theirs->trace_id, ours->trace_id, sizeof ours->trace_id);
    agree_on_id(theirs->span_id, ours->span_id, sizeof ours->span_id);
}

static void agree_on_sample(sides s, const Pb__R10__Sample *theirs, const pc_sample *ours) {
    FOLLOW(agree_on_stack, s, theirs->stack_index, ours->stack);
    FOLLOW(agree_on_link, s, theirs->link_index, ours->link);
    agree_on_attributes(s, theirs->attribute_indices, theirs->n_attribute_indices, ours->attributes);
    require(theirs->n_values == ours->values.count && theirs->n_timestamps_unix_nano == ours->timestamps.count);
    for (size_t i = 0; i < theirs->n_values; i++)
        assert_int_equal(theirs->values[i], s.ours->values.at[ours->values.start + i]);
    for (size_t i = 0; i < theirs->n_timestamps_unix_nano; i++)
        assert_int_equal(theirs->timestamps_unix_nano[i], s.ours->timestamps.at[ours->timestamps.start + i]);
}

/* The one place where string 0 means what the sender put there is the type of a value that has a unit. */
static void agree_on_type(sides s, const Pb__R10__ValueType *theirs, pc_quantity_type ours) {
    theirs = OR_EMPTY(theirs);
    agree_on_string(s, theirs->unit_strindex, ours.unit);
    if (theirs->unit_strindex)
        assert_same_bytes(text_of(s.theirs->string_table[theirs->type_strindex]), s.ours->strings.at[ours.type]);
    else
        agree_on_string(s, theirs->type_strindex, ours.type);
}

static void agree_on_profile(sides s, const Pb__R10__Profile *theirs, const pc_profile *ours) {
    agree_on_type(s, theirs->sample_type, ours->sample_type);
    agree_on_type(s, theirs->period_type, ours->period_type);
    assert_int_equal(theirs->time_unix_nano, ours->time_ns);
    assert_int_equal(theirs->duration_nano, ours->duration_ns);
    assert_int_equal(theirs->period, ours->period);
    assert_int_equal(theirs->dropped_attributes_count, ours->dropped_attributes);
    agree_on_id(theirs->profile_id, ours->id, sizeof ours->id);
    assert_same_bytes(text_of(theirs->original_payload_format), ours->original_format);
    assert_same_bytes(text_of(theirs->original_payload), ours->original_payload);
    agree_on_attributes(s, theirs->attribute_indices, theirs->n_attribute_indices, ours->attributes);
    require(theirs->n_samples == ours->samples.count);
    for (size_t i = 0; i < theirs->n_samples; i++) agree_on_sample(s, theirs->samples[i], &ours->samples.at[i]);
}

static void agree_on_scope(sides s, const Pb__R10__ScopeProfiles *theirs, uint32_t index) {
    const Pb__InstrumentationScope *scope = OR_EMPTY(theirs->scope);
    const pc_scope *ours = &s.ours->scopes.at[index];
    assert_same_bytes(text_of(theirs->schema_url), ours->schema_url);
    assert_same_bytes(text_of(scope->name), ours->name);
    assert_same_bytes(text_of(scope->version), ours->version);
    assert_int_equal(scope->dropped_attributes_count, ours->dropped_attributes);
    agree_on_pairs(s, scope->attributes, scope->n_attributes, ours->attributes);
    size_t seen = 0;
    PC_EACH (profile, s.ours->profiles) {
        if (profile->scope != index) continue;
        require(seen < theirs->n_profiles);
        agree_on_profile(s, theirs->profiles[seen++], profile);
    }
    assert_int_equal(seen, theirs->n_profiles);
}

static void agree_on_keys(const ProtobufCBinaryData *theirs, size_t count, pc_pairs ours) {
    require(count == ours.count);
    for (size_t i = 0; i < count; i++) assert_same_bytes(text_of(theirs[i]), ours.at[i].key);
}

static void agree_on_entity(const Pb__EntityRef *theirs, const pc_entity *ours) {
    assert_same_bytes(text_of(theirs->schema_url), ours->schema_url);
    assert_same_bytes(text_of(theirs->type), ours->type);
    agree_on_keys(theirs->id_keys, theirs->n_id_keys, ours->id_keys);
    agree_on_keys(theirs->description_keys, theirs->n_description_keys, ours->description_keys);
}

static void agree_on_resource(sides s, const Pb__R10__ResourceProfiles *theirs, uint32_t index) {
    const Pb__Resource *resource = OR_EMPTY(theirs->resource);
    const pc_resource *ours = &s.ours->resources.at[index];
    assert_same_bytes(text_of(theirs->schema_url), ours->schema_url);
    assert_int_equal(resource->dropped_attributes_count, ours->dropped_attributes);
    agree_on_pairs(s, resource->attributes, resource->n_attributes, ours->attributes);
    require(resource->n_entity_refs == ours->entities.count);
    for (size_t i = 0; i < ours->entities.count; i++) agree_on_entity(resource->entity_refs[i], &ours->entities.at[i]);
    size_t seen = 0;
    for (uint32_t scope = 0; scope < s.ours->scopes.count; scope++) {
        if (s.ours->scopes.at[scope].resource != index) continue;
        require(seen < theirs->n_scope_profiles);
        agree_on_scope(s, theirs->scope_profiles[seen++], scope);
    }
    assert_int_equal(seen, theirs->n_scope_profiles);
}

/* Rows from 1 on stay where they are. We may have one more: a row 0 that was missing, or the data that was there. */
static void agree_on_table(sides s, size_t their_rows, uint32_t our_rows, void (*agree)(sides, int32_t, uint32_t)) {
    require(our_rows == their_rows || (s.ours->edited && our_rows == their_rows + 1));
    for (uint32_t i = 1; i < their_rows; i++) agree(s, (int32_t)i, i);
}

void assert_agree(const request_message *message, const pc_batch *batch) {
    sides s = {OR_EMPTY(message->dictionary), batch};
    agree_on_table(s, s.theirs->n_string_table, batch->strings.count, agree_on_string);
    agree_on_table(s, s.theirs->n_attribute_table, batch->attributes.count, agree_on_attribute);
    agree_on_table(s, s.theirs->n_function_table, batch->functions.count, agree_on_function);
    agree_on_table(s, s.theirs->n_mapping_table, batch->mappings.count, agree_on_mapping);
    agree_on_table(s, s.theirs->n_location_table, batch->locations.count, agree_on_location);
    agree_on_table(s, s.theirs->n_stack_table, batch->stacks.count, agree_on_stack);
    agree_on_table(s, s.theirs->n_link_table, batch->links.count, agree_on_link);
    require(message->n_resource_profiles == batch->resources.count);
    for (uint32_t i = 0; i < batch->resources.count; i++) agree_on_resource(s, message->resource_profiles[i], i);
}
