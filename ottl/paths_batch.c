/* The paths of resources, scopes and profiles. */
#include "base/digits.h"
#include "ottl/paths.h"
#include "pprofile/entities.h"

#define FIELD(type) (*(const type *)pc_ottl_field(run, path))

static pc_status store(pc_ottl_run *run, const pc_ottl_path *path, const void *content, size_t size) {
    void *field = pc_ottl_edit_field(run, path);
    if (!field) return pc_fail_nomem(run->err);
    memcpy(field, content, size);
    return PC_OK;
}

/* For text and maps that a row points at, outside the dictionary. */
static pc_status get_inline(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = path->type == PC_VALUE_MAP ? (pc_value){path->type, .items = FIELD(pc_pairs)}
                                      : (pc_value){path->type, .text = FIELD(pc_str)};
    return PC_OK;
}

static pc_status set_inline(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    pc_value kept = *value;
    if (!pc_value_move(&kept, &run->out.batch->store->arena)) return pc_fail_nomem(run->err);
    return kept.type == PC_VALUE_MAP ? store(run, path, &kept.items, sizeof kept.items)
                                     : store(run, path, &kept.text, sizeof kept.text);
}

static pc_status set_resource_attributes(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    pc_resource before = run->out.batch->resources.at[run->resource];
    PC_EACH (entity, before.entities)
        PC_TRY(pc_ottl_spend(run, sizeof *entity + sizeof(pc_pair) * entity->id_keys.count +
                                      sizeof(pc_pair) * entity->description_keys.count));
    PC_TRY(set_inline(run, path, value));
    pc_builder_prune_entities(&run->out, run->resource, before.attributes);
    return PC_OK;
}

static pc_status get_count(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = pc_ottl_int(FIELD(uint32_t));
    return PC_OK;
}

static pc_status set_count(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    uint32_t count = (uint32_t)value->integer;
    if (count != value->integer) return pc_ottl_fail(run, "a count is from 0 to %u", UINT32_MAX);
    return store(run, path, &count, sizeof count);
}

static pc_status get_number(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = (pc_value){.type = path->type, .integer = FIELD(int64_t)};
    return PC_OK;
}

static pc_status set_number(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    return store(run, path, &value->integer, sizeof value->integer);
}

static pc_status set_unsigned(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    return value->integer < 0 ? pc_ottl_fail(run, "it cannot be negative") : set_number(run, path, value);
}

static pc_status get_interned(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = pc_string_value(run->out.batch->strings.at[FIELD(uint32_t)]);
    return PC_OK;
}

static pc_status set_interned(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    uint32_t string = pc_intern_string(&run->out, value->text);
    return store(run, path, &string, sizeof string);
}

static pc_status get_value_type(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    pc_ottl_items parts = {.type = PC_OTTL_VALUE_TYPE};
    const pc_str *strings = run->out.batch->strings.at;
    PC_TRY(pc_ottl_add_value(run, &parts, pc_string_value(strings[FIELD(pc_quantity_type).type])));
    PC_TRY(pc_ottl_add_value(run, &parts, pc_string_value(strings[FIELD(pc_quantity_type).unit])));
    *out = pc_ottl_finish(&parts);
    return PC_OK;
}

static pc_status set_value_type(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    pc_quantity_type type = {0};
    if (value->items.count) {
        type.type = pc_intern_string(&run->out, value->items.at[0].value.text);
        type.unit = pc_intern_string(&run->out, value->items.at[1].value.text);
    }
    return store(run, path, &type, sizeof type);
}

enum { ID_BYTES = sizeof((pc_profile){0}.id) };

static pc_status get_id(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    size_t start = run->text.size;
    if (path->type == PC_VALUE_STRING) {
        pc_buf_add_hex(&run->text, pc_ottl_field(run, path), ID_BYTES);
        return pc_ottl_take_text(run, start, out);
    }
    char *copy; /* as the row may be written while the value is in the cache */
    PC_TRY(pc_ottl_allocate(run, ID_BYTES, 1, &copy));
    *out = (pc_value){.type = PC_VALUE_BYTES, .text = {memcpy(copy, pc_ottl_field(run, path), ID_BYTES), ID_BYTES}};
    return PC_OK;
}

static pc_status set_id(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    uint8_t id[ID_BYTES];
    if (path->type == PC_VALUE_BYTES && value->text.size == sizeof id)
        memcpy(id, value->text.at, sizeof id);
    else if (path->type == PC_VALUE_BYTES || value->text.size != 2 * sizeof id || !pc_hex_decode(value->text, id))
        return pc_ottl_fail(run, "an id is 16 bytes, and as a string 32 hex digits");
    if (pc_is_all_zero(id, sizeof id)) return pc_ottl_fail(run, "an id cannot be all zeros");
    return store(run, path, id, sizeof id);
}

static pc_status get_samples(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = (pc_value){.type = PC_OTTL_SAMPLES, .integer = FIELD(pc_samples).count};
    return PC_OK;
}

/* No other samples can be had than its own, so what differs from those is none. */
static pc_status clear_samples(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    (void)path, (void)value;
    PC_TABLE_RELEASE(&pc_builder_edit_profile(&run->out, run->profile)->samples);
    return PC_OK;
}

static pc_status get_kind(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    *out = pc_string_value(pc_str_of(pc_kind_names[run->columns.at[run->profile].kind]));
    return PC_OK;
}

#define RESOURCE(member) .context = PC_OTTL_RESOURCE, .offset = offsetof(pc_resource, member), .uses = PC_USES_RESOURCE
#define SCOPE(member) .context = PC_OTTL_SCOPE, .offset = offsetof(pc_scope, member), .uses = PC_USES_SCOPE
#define PROFILE(member) .context = PC_OTTL_PROFILE, .offset = offsetof(pc_profile, member), .uses = PC_USES_PROFILE

const pc_ottl_path pc_ottl_batch_paths[] = {
    {"attributes", PC_VALUE_MAP, get_inline, set_resource_attributes, RESOURCE(attributes)},
    {"dropped_attributes_count", PC_VALUE_INT, get_count, set_count, RESOURCE(dropped_attributes)},
    {"schema_url", PC_VALUE_STRING, get_inline, set_inline, RESOURCE(schema_url)},

    {"name", PC_VALUE_STRING, get_inline, set_inline, SCOPE(name)},
    {"version", PC_VALUE_STRING, get_inline, set_inline, SCOPE(version)},
    {"attributes", PC_VALUE_MAP, get_inline, set_inline, SCOPE(attributes)},
    {"dropped_attributes_count", PC_VALUE_INT, get_count, set_count, SCOPE(dropped_attributes)},
    {"schema_url", PC_VALUE_STRING, get_inline, set_inline, SCOPE(schema_url)},

    {"attributes", PC_VALUE_MAP, pc_ottl_get_attributes, pc_ottl_set_attributes,
     PROFILE(attributes) | PC_USES_PROFILE_ATTRIBUTES},
    {"attribute_indices", PC_VALUE_ARRAY, pc_ottl_get_attribute_indices, pc_ottl_set_attribute_indices,
     PROFILE(attributes) | PC_USES_PROFILE_ATTRIBUTES},
    {"dropped_attributes_count", PC_VALUE_INT, get_count, set_count, PROFILE(dropped_attributes)},
    {"sample", PC_OTTL_SAMPLES, get_samples, clear_samples, PROFILE(samples)},
    {"sample_type", PC_OTTL_VALUE_TYPE, get_value_type, set_value_type, PROFILE(sample_type)},
    {"sample_type.type", PC_VALUE_STRING, get_interned, set_interned, PROFILE(sample_type.type)},
    {"sample_type.unit", PC_VALUE_STRING, get_interned, set_interned, PROFILE(sample_type.unit)},
    {"period_type", PC_OTTL_VALUE_TYPE, get_value_type, set_value_type, PROFILE(period_type)},
    {"period_type.type", PC_VALUE_STRING, get_interned, set_interned, PROFILE(period_type.type)},
    {"period_type.unit", PC_VALUE_STRING, get_interned, set_interned, PROFILE(period_type.unit)},
    {"period", PC_VALUE_INT, get_number, set_number, PROFILE(period)},
    {"time_unix_nano", PC_VALUE_INT, get_number, set_unsigned, PROFILE(time_ns)},
    {"time", PC_OTTL_TIME, get_number, set_unsigned, PROFILE(time_ns)},
    {"duration_unix_nano", PC_VALUE_INT, get_number, set_unsigned, PROFILE(duration_ns)},
    {"duration", PC_VALUE_INT, get_number, set_unsigned, PROFILE(duration_ns)},
    {"profile_id", PC_VALUE_BYTES, get_id, set_id, PROFILE(id)},
    {"profile_id.string", PC_VALUE_STRING, get_id, set_id, PROFILE(id)},
    {"original_payload_format", PC_VALUE_STRING, get_inline, set_inline, PROFILE(original_format)},
    {"original_payload", PC_VALUE_BYTES, get_inline, set_inline, PROFILE(original_payload)},
    {"kind", PC_VALUE_STRING, get_kind, .context = PC_OTTL_PROFILE, .uses = PC_USES_PROFILE | PC_USES_KIND},
    {0},
};
