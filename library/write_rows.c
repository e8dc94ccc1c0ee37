/* Setting and appending resources, scopes, profiles and samples. */
#include "library/data.h"

/* Each keep_ function makes a field of a row say what is given, with a copy in the data's own memory. A field that was
 * got and is set again is left alone, so that changing another costs nothing for it. Failure shows in the builder. */

static pc_arena *arena_of(pprofile_data *data) {
    return &data->contents->builder.batch->store->arena;
}

static void keep_text(pprofile_data *data, pc_str *field, pprofile_text given) {
    if (field->at == given.at && field->size == given.size) return;
    *field = PC_AS(pc_str, given);
    pc_builder_check(&data->contents->builder, pc_str_move(field, arena_of(data)));
}

static void keep_pairs(pprofile_data *data, pc_pairs *field, pprofile_pairs given) {
    if ((const void *)field->at == given.at && field->count == given.count) return;
    *field = PC_AS(pc_pairs, given);
    pc_builder_check(&data->contents->builder, pc_pairs_move(field, arena_of(data)));
}

static void keep_keys(pprofile_data *data, pc_pairs *field, pprofile_pairs given) {
    pc_pair *keys = PC_ARENA_NEW(arena_of(data), pc_pair, given.count);
    if (!pc_builder_check(&data->contents->builder, keys != NULL)) return;
    for (uint32_t i = 0; i < given.count; i++) keep_text(data, &keys[i].key, given.at[i].key);
    *field = (pc_pairs){keys, given.count};
}

static void keep_entities(pprofile_data *data, pc_resource *row, pprofile_entity_refs given) {
    if ((const void *)row->entities.at == given.at && row->entities.count == given.count) return;
    pc_entity *entities = PC_ARENA_NEW(arena_of(data), pc_entity, given.count);
    if (!pc_builder_check(&data->contents->builder, entities != NULL)) return;
    for (uint32_t i = 0; i < given.count; i++) {
        keep_text(data, &entities[i].schema_url, given.at[i].schema_url);
        keep_text(data, &entities[i].type, given.at[i].type);
        keep_keys(data, &entities[i].id_keys, given.at[i].id_keys);
        keep_keys(data, &entities[i].description_keys, given.at[i].description_keys);
    }
    row->entities.at = entities;
    row->entities.count = given.count;
}

/* For values and timestamps alike. */
static void keep_numbers(pprofile_data *data, pc_span *field, pc_table *pool, const void *given, uint32_t count) {
    if (field->count == count && (count == 0 || given == (const uint64_t *)pool->at + field->start)) return;
    *field = (pc_span){pool->count, count};
    if (pc_contents_reserve(data->contents, pool, count, sizeof(uint64_t)))
        pc_table_append(pool, given, count, sizeof(uint64_t));
}

static void keep_type(pprofile_data *data, pc_quantity_type *field, pprofile_value_type given) {
    field->type = pc_data_intern_string(data, given.type);
    field->unit = pc_data_intern_string(data, given.unit);
}

/* Each fill_ function checks what is given, and writes it over a row that is not yet in the tree. */
typedef pprofile_status fill_fn(pprofile_data *data, pc_branch *branch, const void *given);

static pprofile_status fill_resource(pprofile_data *data, pc_branch *branch, const void *given) {
    const pprofile_resource *resource = given;
    PC_ENSURE(pc_check_resource(resource));
    pc_resource *row = &branch->resource;
    keep_text(data, &row->schema_url, resource->schema_url);
    keep_pairs(data, &row->attributes, resource->attributes);
    keep_entities(data, row, resource->entity_refs);
    row->dropped_attributes = resource->dropped_attributes_count;
    return PPROFILE_OK;
}

static pprofile_status fill_scope(pprofile_data *data, pc_branch *branch, const void *given) {
    const pprofile_scope *scope = given;
    PC_ENSURE(pc_check_scope(scope));
    pc_scope *row = &branch->scope;
    keep_text(data, &row->name, scope->name);
    keep_text(data, &row->version, scope->version);
    keep_text(data, &row->schema_url, scope->schema_url);
    keep_pairs(data, &row->attributes, scope->attributes);
    row->dropped_attributes = scope->dropped_attributes_count;
    return PPROFILE_OK;
}

static pprofile_status fill_profile(pprofile_data *data, pc_branch *branch, const void *given) {
    const pprofile_profile *profile = given;
    PC_ENSURE(pc_check_profile(pc_data_batch(data), profile));
    pc_profile *row = &branch->profile;
    keep_type(data, &row->sample_type, profile->sample_type);
    keep_type(data, &row->period_type, profile->period_type);
    row->period = profile->period;
    row->time_ns = profile->time_unix_nano;
    row->duration_ns = profile->duration_nano;
    memcpy(row->id, profile->profile_id.bytes, sizeof row->id);
    row->attributes = pc_data_intern_set(data, profile->attributes);
    row->dropped_attributes = profile->dropped_attributes_count;
    keep_text(data, &row->original_format, profile->original_payload_format);
    keep_text(data, &row->original_payload, profile->original_payload);
    data->contents->may_have_payloads |= row->original_payload.size > 0;
    return PPROFILE_OK;
}

static pprofile_status fill_sample(pprofile_data *data, pc_sample *row, const pprofile_sample *sample) {
    pc_batch *batch = data->contents->builder.batch;
    PC_ENSURE(pc_check_sample(batch, sample));
    pprofile_timestamps timestamps = sample->timestamps_unix_nano;
    row->stack = sample->stack;
    row->link = sample->link;
    row->attributes = pc_data_intern_set(data, sample->attributes);
    keep_numbers(data, &row->values, &batch->values.untyped, sample->values.at, sample->values.count);
    keep_numbers(data, &row->timestamps, &batch->timestamps.untyped, timestamps.at, timestamps.count);
    return PPROFILE_OK;
}

static pprofile_status set_branch(pprofile_data *data, pprofile_path path, pc_depth depth, fill_fn *fill,
                                  const void *given) {
    pc_branch *branch;
    PC_ENSURE(pc_data_begin(data));
    PC_ENSURE(pc_data_find(data, path, depth, &branch));
    pc_branch changed = *branch;
    PC_ENSURE(fill(data, &changed, given));
    PC_ENSURE(pc_data_commit(data));
    *branch = changed;
    return PPROFILE_OK;
}

pprofile_status pprofile_set_resource(pprofile_data *data, pprofile_path path, const pprofile_resource *resource) {
    return set_branch(data, path, PC_RESOURCE_DEPTH, fill_resource, resource);
}

pprofile_status pprofile_set_scope(pprofile_data *data, pprofile_path path, const pprofile_scope *scope) {
    return set_branch(data, path, PC_SCOPE_DEPTH, fill_scope, scope);
}

pprofile_status pprofile_set_profile(pprofile_data *data, pprofile_path path, const pprofile_profile *profile) {
    return set_branch(data, path, PC_PROFILE_DEPTH, fill_profile, profile);
}

pprofile_status pprofile_set_sample(pprofile_data *data, pprofile_path path, const pprofile_sample *sample) {
    pc_branch *branch;
    PC_ENSURE(pc_data_begin(data));
    PC_ENSURE(pc_data_find(data, path, PC_SAMPLE_DEPTH, &branch));
    pc_samples *samples = &branch->profile.samples;
    pc_sample changed = samples->at[path.index[PC_PROFILE_DEPTH]];
    PC_ENSURE(fill_sample(data, &changed, sample));
    pc_builder_check(&data->contents->builder, PC_TABLE_RESERVE(samples, 0));
    PC_ENSURE(pc_data_commit(data));
    samples->writable[path.index[PC_PROFILE_DEPTH]] = changed;
    pc_contents_note_samples(data->contents, 0);
    pc_contents_drop_original_payloads(data->contents);
    return PPROFILE_OK;
}

static pprofile_status append_child(pprofile_data *data, pc_branch *parent, pprofile_path path, const void *child,
                                    pprofile_path *added) {
    pc_table *children = pc_branch_children(parent);
    pc_builder_check(&data->contents->builder, pc_table_reserve(children, 1, pc_branch_child_bytes(parent)));
    PC_ENSURE(pc_data_commit(data));
    if (added) *added = pprofile_child(path, children->count);
    pc_table_append(children, child, 1, pc_branch_child_bytes(parent));
    return PPROFILE_OK;
}

static pprofile_status append_branch(pprofile_data *data, pprofile_path path, pc_depth depth, fill_fn *fill,
                                     const void *given, pprofile_path *added) {
    pc_branch *parent, child = {.depth = depth + 1};
    PC_ENSURE(pc_data_begin(data));
    PC_ENSURE(pc_data_find(data, path, depth, &parent));
    PC_ENSURE(fill(data, &child, given));
    return append_child(data, parent, path, &child, added);
}

pprofile_status pprofile_append_resource(pprofile_data *data, const pprofile_resource *resource, pprofile_path *added) {
    return append_branch(data, pprofile_root(), PC_ROOT_DEPTH, fill_resource, resource, added);
}

pprofile_status pprofile_append_scope(pprofile_data *data, pprofile_path resource, const pprofile_scope *scope,
                                      pprofile_path *added) {
    return append_branch(data, resource, PC_RESOURCE_DEPTH, fill_scope, scope, added);
}

pprofile_status pprofile_append_profile(pprofile_data *data, pprofile_path scope, const pprofile_profile *profile,
                                        pprofile_path *added) {
    return append_branch(data, scope, PC_SCOPE_DEPTH, fill_profile, profile, added);
}

pprofile_status pprofile_append_sample(pprofile_data *data, pprofile_path profile, const pprofile_sample *sample,
                                       pprofile_path *added) {
    pc_branch *parent;
    pc_sample row = {0};
    PC_ENSURE(pc_data_begin(data));
    PC_ENSURE(pc_data_find(data, profile, PC_PROFILE_DEPTH, &parent));
    PC_ENSURE(fill_sample(data, &row, sample));
    PC_ENSURE(append_child(data, parent, profile, &row, added));
    pc_contents_note_samples(data->contents, 1);
    return PPROFILE_OK;
}
