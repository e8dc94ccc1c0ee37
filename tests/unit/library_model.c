#include "tests/unit/library_model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

static const char *finished(pc_buf *buf) {
    const char *text = c_string(pc_buf_str(buf));
    pc_buf_free(buf);
    return text;
}

static void add_text(pc_buf *buf, pprofile_text text) {
    pc_buf_add_quoted(buf, (pc_str){text.at, text.size});
}

static void add_pairs(pc_buf *buf, pprofile_pairs pairs);

static void add_value(pc_buf *buf, pprofile_value value) {
    pc_buf_printf(buf, "=%d:", (int)value.type);
    if (value.type == PPROFILE_STRING) add_text(buf, value.as.text);
    if (value.type == PPROFILE_BYTES) pc_buf_add_hex(buf, value.as.text.at, value.as.text.size);
    if (value.type == PPROFILE_BOOL) pc_buf_printf(buf, "%d", value.as.boolean);
    if (value.type == PPROFILE_INT) pc_buf_printf(buf, "%" PRId64, value.as.integer);
    if (value.type == PPROFILE_DOUBLE) pc_buf_printf(buf, "%a", value.as.real);
    if (value.type == PPROFILE_ARRAY || value.type == PPROFILE_MAP) add_pairs(buf, value.as.items);
}

static void add_pairs(pc_buf *buf, pprofile_pairs pairs) {
    pc_buf_add_char(buf, '{');
    PC_EACH (pair, pairs) {
        add_text(buf, pair->key);
        add_value(buf, pair->value);
    }
    pc_buf_add_char(buf, '}');
}

static pprofile_ids copy_of(pprofile_ids ids) {
    pprofile_id *copy = allocate(ids.count, sizeof *copy);
    for (uint32_t i = 0; i < ids.count; i++) copy[i] = ids.at[i];
    return (pprofile_ids){copy, ids.count};
}

static pprofile_ids just(pprofile_id id) {
    return copy_of((pprofile_ids){&id, 1});
}

item item_of_attribute(const pprofile_attribute *attribute) {
    pc_buf buf = {0};
    add_text(&buf, attribute->key);
    add_value(&buf, attribute->value);
    add_text(&buf, attribute->unit);
    return (item){.fields = finished(&buf)};
}

item item_of_function(const pprofile_function *function) {
    pc_buf buf = {0};
    add_text(&buf, function->name);
    add_text(&buf, function->system_name);
    add_text(&buf, function->filename);
    pc_buf_printf(&buf, "%" PRId64, function->start_line);
    return (item){.fields = finished(&buf)};
}

item item_of_mapping(const pprofile_mapping *mapping) {
    pc_buf buf = {0};
    add_text(&buf, mapping->filename);
    pc_buf_printf(&buf, "%" PRIu64 "-%" PRIu64 "+%" PRIu64, mapping->memory_start, mapping->memory_limit,
                  mapping->file_offset);
    return (item){.fields = finished(&buf), .refers_to[PPROFILE_ATTRIBUTES] = copy_of(mapping->attributes)};
}

item item_of_location(const pprofile_location *location) {
    pc_buf buf = {0};
    pprofile_id *functions = allocate(location->lines.count, sizeof *functions);
    pc_buf_printf(&buf, "@%" PRIu64, location->address);
    PC_EACH (line, location->lines) {
        pc_buf_printf(&buf, " %" PRId64 ":%" PRId64, line->line, line->column);
        functions[line - location->lines.at] = line->function;
    }
    return (item){.fields = finished(&buf),
                  .refers_to = {[PPROFILE_ATTRIBUTES] = copy_of(location->attributes),
                                [PPROFILE_FUNCTIONS] = {functions, location->lines.count},
                                [PPROFILE_MAPPINGS] = just(location->mapping)}};
}

item item_of_stack(const pprofile_stack *stack) {
    return (item){.fields = "stack", .refers_to[PPROFILE_LOCATIONS] = copy_of(stack->locations)};
}

item item_of_link(const pprofile_link *link) {
    pc_buf buf = {0};
    pc_buf_add_hex(&buf, link, sizeof *link);
    return (item){.fields = finished(&buf)};
}

item item_of_resource(const pprofile_resource *resource) {
    pc_buf buf = {0};
    add_text(&buf, resource->schema_url);
    add_pairs(&buf, resource->attributes);
    pc_buf_printf(&buf, "%u", resource->dropped_attributes_count);
    PC_EACH (entity, resource->entity_refs) {
        add_text(&buf, entity->schema_url);
        add_text(&buf, entity->type);
        add_pairs(&buf, entity->id_keys);
        add_pairs(&buf, entity->description_keys);
    }
    return (item){.fields = finished(&buf)};
}

item item_of_scope(const pprofile_scope *scope) {
    pc_buf buf = {0};
    add_text(&buf, scope->name);
    add_text(&buf, scope->version);
    add_text(&buf, scope->schema_url);
    add_pairs(&buf, scope->attributes);
    pc_buf_printf(&buf, "%u", scope->dropped_attributes_count);
    return (item){.fields = finished(&buf)};
}

item item_of_profile(const pprofile_profile *profile) {
    pc_buf buf = {0}, payload = {0};
    add_text(&buf, profile->sample_type.type);
    add_text(&buf, profile->sample_type.unit);
    add_text(&buf, profile->period_type.type);
    add_text(&buf, profile->period_type.unit);
    pc_buf_printf(&buf, "%" PRId64 " %" PRIu64 "+%" PRIu64 " %u ", profile->period, profile->time_unix_nano,
                  profile->duration_nano, profile->dropped_attributes_count);
    pc_buf_add_hex(&buf, &profile->profile_id, sizeof profile->profile_id);
    pc_buf_add(&payload, (pc_str){profile->original_payload_format.at, profile->original_payload_format.size});
    pc_buf_add_hex(&payload, profile->original_payload.at, profile->original_payload.size);
    return (item){finished(&buf), finished(&payload), .refers_to[PPROFILE_ATTRIBUTES] = copy_of(profile->attributes)};
}

item item_of_sample(const pprofile_sample *sample) {
    pc_buf buf = {0};
    PC_EACH (value, sample->values) pc_buf_printf(&buf, " %" PRId64, *value);
    PC_EACH (timestamp, sample->timestamps_unix_nano) pc_buf_printf(&buf, " t%" PRIu64, *timestamp);
    return (item){.fields = finished(&buf),
                  .refers_to = {[PPROFILE_ATTRIBUTES] = copy_of(sample->attributes),
                                [PPROFILE_STACKS] = just(sample->stack),
                                [PPROFILE_LINKS] = just(sample->link)}};
}

void add_child(item *parent, item child) {
    item *children = allocate(parent->count + 1, sizeof *children);
    for (uint32_t i = 0; i < parent->count; i++) children[i] = parent->children[i];
    children[parent->count++] = child;
    parent->children = children;
}

item *item_at(model *m, pprofile_path path) {
    item *it = &m->root;
    for (uint32_t i = 0; i < path.depth; i++) it = &it->children[path.index[i]];
    return it;
}

#define GOT(kind, data, where) (assert_done(pprofile_get_##kind(data, where, &got.kind)), item_of_##kind(&got.kind))

static item get_entry(const pprofile_data *data, pprofile_table table, pprofile_id id) {
    union {
        pprofile_attribute attribute;
        pprofile_function function;
        pprofile_mapping mapping;
        pprofile_location location;
        pprofile_stack stack;
        pprofile_link link;
    } got;
    switch (table) {
    case PPROFILE_ATTRIBUTES: return GOT(attribute, data, id);
    case PPROFILE_FUNCTIONS: return GOT(function, data, id);
    case PPROFILE_MAPPINGS: return GOT(mapping, data, id);
    case PPROFILE_LOCATIONS: return GOT(location, data, id);
    case PPROFILE_STACKS: return GOT(stack, data, id);
    default: return GOT(link, data, id);
    }
}

static item get_fields(const pprofile_data *data, pprofile_path path) {
    union {
        pprofile_resource resource;
        pprofile_scope scope;
        pprofile_profile profile;
        pprofile_sample sample;
    } got;
    switch (path.depth) {
    case 0: return (item){.fields = "root"};
    case 1: return GOT(resource, data, path);
    case 2: return GOT(scope, data, path);
    case 3: return GOT(profile, data, path);
    default: return GOT(sample, data, path);
    }
}

static item get_row(const pprofile_data *data, pprofile_path path, uint64_t *samples) {
    item it = get_fields(data, path);
    *samples += path.depth == 4;
    it.count = pprofile_count(data, path);
    it.children = allocate(it.count, sizeof(item));
    for (uint32_t i = 0; i < it.count; i++) it.children[i] = get_row(data, pprofile_child(path, i), samples);
    return it;
}

model model_of(const pprofile_data *data) {
    uint64_t samples = 0;
    model m = {.root = get_row(data, pprofile_root(), &samples)};
    assert_int_equal(pprofile_sample_count(data), samples);
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        item *entries = &m.tables[table];
        *entries = (item){.fields = "table", .count = pprofile_entry_count(data, table)};
        entries->children = allocate(entries->count, sizeof(item));
        for (pprofile_id id = 0; id < entries->count; id++) entries->children[id] = get_entry(data, table, id);
    }
    return m;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_attribute_set(pc_buf *buf, const model *m, pprofile_ids ids) {
    const char **sorted = allocate(ids.count, sizeof *sorted);
    for (uint32_t i = 0; i < ids.count; i++) sorted[i] = m->tables[PPROFILE_ATTRIBUTES].children[ids.at[i]].fields;
    qsort(sorted, ids.count, sizeof *sorted, compare_strings);
    for (uint32_t i = 0; i < ids.count; i++)
        if (i == 0 || strcmp(sorted[i], sorted[i - 1]) != 0) pc_buf_printf(buf, " [%s]", sorted[i]);
}

static void add_item(pc_buf *buf, const model *m, const item *it) {
    pc_buf_printf(buf, "(%s %s", it->fields, it->payload ? it->payload : "");
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        PC_EACH (id, it->refers_to[table]) {
            require(*id < m->tables[table].count);
            if (table != PPROFILE_ATTRIBUTES) add_item(buf, m, &m->tables[table].children[*id]);
        }
    add_attribute_set(buf, m, it->refers_to[PPROFILE_ATTRIBUTES]);
    for (uint32_t i = 0; i < it->count; i++) {
        pc_buf_add_char(buf, '\n');
        add_item(buf, m, &it->children[i]);
    }
    pc_buf_add_char(buf, ')');
}

const char *item_meaning(const model *m, const item *it) {
    pc_buf buf = {0};
    add_item(&buf, m, it);
    return finished(&buf);
}

const char *meaning(const pprofile_data *data) {
    model m = model_of(data);
    return item_meaning(&m, &m.root);
}

const char *model_state(const model *m) {
    pc_buf buf = {0};
    add_item(&buf, m, &m->root);
    for (unsigned table = 0; table < TABLE_COUNT; table++) add_item(&buf, m, &m->tables[table]);
    return finished(&buf);
}

const char *state_of(const pprofile_data *data) {
    model m = model_of(data);
    return model_state(&m);
}
