#include "tests/unit/invariants.h"

#include "base/text.h"
#include "tests/unit/support.h"

#define assert_index(index, table) require((index) < (table).count)
#define assert_span(span, table) require((uint64_t)(span).start + (span).count <= (table).count)
#define assert_utf8(text) require(pc_utf8_is_valid(text))

static void check_pairs(pc_pairs pairs);

static void check_value(const pc_value *value) {
    require(value->type <= PC_VALUE_BYTES);
    if (value->type == PC_VALUE_STRING) assert_utf8(value->text);
    if (value->type == PC_VALUE_ARRAY || value->type == PC_VALUE_MAP) check_pairs(value->items);
}

static void check_pairs(pc_pairs pairs) {
    PC_EACH (pair, pairs) {
        assert_utf8(pair->key);
        check_value(&pair->value);
    }
}

static void check_zero_rows(const pc_batch *b) {
    require(b->strings.count && b->strings.at->size == 0);
    require(b->stacks.count && b->stacks.at->count == 0);
    require(b->links.count && pc_is_all_zero(b->links.at, sizeof(pc_link)));
    require(b->attributes.count && b->functions.count && b->mappings.count && b->locations.count);
    const pc_attribute *a = b->attributes.at;
    const pc_function *f = b->functions.at;
    const pc_mapping *m = b->mappings.at;
    const pc_location *l = b->locations.at;
    require(!a->key && !a->unit && a->value.type == PC_VALUE_EMPTY);
    require(!f->name && !f->system_name && !f->filename && !f->start_line);
    require(!m->memory_start && !m->memory_limit && !m->file_offset && !m->filename && !m->attributes.count);
    require(!l->address && !l->mapping && !l->lines.count && !l->attributes.count);
}

static void check_dictionary(const pc_batch *b) {
    PC_EACH (string, b->strings) assert_utf8(*string);
    PC_EACH (index, b->attribute_indices) assert_index(*index, b->attributes);
    PC_EACH (index, b->location_indices) assert_index(*index, b->locations);
    PC_EACH (stack, b->stacks) assert_span(*stack, b->location_indices);
    PC_EACH (line, b->lines) require(line->function < b->functions.count && line->padding == 0);
    PC_EACH (attribute, b->attributes) {
        assert_index(attribute->key, b->strings);
        assert_index(attribute->unit, b->strings);
        check_value(&attribute->value);
    }
    PC_EACH (function, b->functions) {
        assert_index(function->name, b->strings);
        assert_index(function->system_name, b->strings);
        assert_index(function->filename, b->strings);
    }
    PC_EACH (mapping, b->mappings) {
        assert_index(mapping->filename, b->strings);
        assert_span(mapping->attributes, b->attribute_indices);
    }
    PC_EACH (location, b->locations) {
        assert_index(location->mapping, b->mappings);
        assert_span(location->lines, b->lines);
        assert_span(location->attributes, b->attribute_indices);
    }
}

static void check_sample(const pc_batch *b, const pc_sample *sample) {
    assert_index(sample->stack, b->stacks);
    assert_index(sample->link, b->links);
    assert_span(sample->attributes, b->attribute_indices);
    assert_span(sample->values, b->values);
    assert_span(sample->timestamps, b->timestamps);
    uint32_t values = sample->values.count, timestamps = sample->timestamps.count;
    require(values ? timestamps == 0 || timestamps == values : timestamps > 0);
}

static void check_profile(const pc_batch *b, const pc_profile *profile) {
    assert_index(profile->scope, b->scopes);
    require(profile == b->profiles.at || profile[-1].scope <= profile->scope);
    assert_index(profile->sample_type.type, b->strings);
    assert_index(profile->sample_type.unit, b->strings);
    assert_index(profile->period_type.type, b->strings);
    assert_index(profile->period_type.unit, b->strings);
    assert_span(profile->attributes, b->attribute_indices);
    assert_utf8(profile->original_format);
    PC_EACH (sample, profile->samples) check_sample(b, sample);
}

static void check_scope(const pc_batch *b, const pc_scope *scope) {
    assert_index(scope->resource, b->resources);
    require(scope == b->scopes.at || scope[-1].resource <= scope->resource);
    assert_utf8(scope->name);
    assert_utf8(scope->version);
    assert_utf8(scope->schema_url);
    check_pairs(scope->attributes);
}

static void check_resource(const pc_resource *resource) {
    assert_utf8(resource->schema_url);
    check_pairs(resource->attributes);
    PC_EACH (entity, resource->entities) {
        assert_utf8(entity->schema_url);
        assert_utf8(entity->type);
        check_pairs(entity->id_keys);
        check_pairs(entity->description_keys);
    }
}

void assert_invariants(const pc_batch *batch) {
    check_zero_rows(batch);
    check_dictionary(batch);
    PC_EACH (resource, batch->resources) check_resource(resource);
    PC_EACH (scope, batch->scopes) check_scope(batch, scope);
    PC_EACH (profile, batch->profiles) check_profile(batch, profile);
}
