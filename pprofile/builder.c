/* The builder's life, and its resources, scopes and profiles. The dictionary is in intern.c. */
#include "pprofile/builder.h"

static pc_status start(pc_builder *builder, pc_batch *batch, pc_error *err) {
    *builder = (pc_builder){.batch = batch, .failed = !batch};
    return pc_builder_status(builder, err);
}

static pc_status add_zero_rows(pc_builder *builder, pc_error *err) {
    pc_batch *batch = builder->batch;
    pc_builder_check(builder,
                     PC_TABLE_APPEND(&batch->strings, NULL, 1) && PC_TABLE_APPEND(&batch->links, NULL, 1) &&
                         PC_TABLE_APPEND(&batch->attributes, NULL, 1) && PC_TABLE_APPEND(&batch->functions, NULL, 1) &&
                         PC_TABLE_APPEND(&batch->mappings, NULL, 1) && PC_TABLE_APPEND(&batch->locations, NULL, 1) &&
                         PC_TABLE_APPEND(&batch->stacks, NULL, 1));
    return pc_builder_status(builder, err);
}

pc_status pc_builder_start_borrowing(pc_builder *builder, const pc_batch *lender_of_all_text, pc_error *err) {
    PC_TRY(start(builder, pc_batch_create(lender_of_all_text), err));
    builder->borrows = lender_of_all_text != NULL;
    return add_zero_rows(builder, err);
}

pc_status pc_builder_start_in_place(pc_builder *builder, pc_batch *readers_own, pc_error *err) {
    *builder = (pc_builder){.batch = pc_batch_retain(readers_own), .borrows = true};
    return readers_own->strings.count ? PC_OK : add_zero_rows(builder, err);
}

pc_status pc_builder_start(pc_builder *builder, pc_error *err) {
    return pc_builder_start_borrowing(builder, NULL, err);
}

pc_status pc_builder_start_edit(pc_builder *builder, const pc_batch *original, pc_error *err) {
    return start(builder, pc_batch_fork(original), err);
}

#define ROOM_FOR(table, rows) ((rows) <= (table).count || PC_TABLE_RESERVE(&(table), (rows) - (table).count))
#define EXPECT_POOL(table) ROOM_FOR(builder->batch->table, like->table.count)
#define EXPECT_ENTRIES(table) (EXPECT_POOL(table) && pc_index_reserve(&builder->table.index, like->table.count))

void pc_builder_expect(pc_builder *builder, const pc_batch *like) {
    pc_builder_check(builder, EXPECT_ENTRIES(strings) && EXPECT_ENTRIES(attributes) && EXPECT_ENTRIES(functions) &&
                                  EXPECT_ENTRIES(locations) && EXPECT_ENTRIES(stacks) && EXPECT_POOL(lines) &&
                                  EXPECT_POOL(location_indices) && EXPECT_POOL(values) && EXPECT_POOL(timestamps));
}

pc_status pc_builder_finish_edit(pc_builder *builder, pc_status status, bool changed, pc_batch **out, pc_error *err) {
    if (status == PC_OK) status = pc_builder_status(builder, err);
    if (status == PC_OK && changed) *out = pc_batch_retain(builder->batch);
    pc_builder_free(builder);
    return status;
}

pc_status pc_builder_finish(pc_builder *builder, pc_batch **out, pc_error *err) {
    return pc_builder_finish_edit(builder, PC_OK, true, out, err);
}

/* Interning indexes the rows again when it next needs them. */
static void clear_finders(pc_builder *builder) {
    pc_row_finder *finders[] = {&builder->strings,  &builder->attributes,    &builder->functions,
                                &builder->mappings, &builder->locations,     &builder->stacks,
                                &builder->links,    &builder->attribute_sets};
    for (size_t i = 0; i < PC_COUNT(finders); i++) {
        pc_index_free(&finders[i]->index);
        finders[i]->rows_seen = 0;
    }
}

void pc_builder_free(pc_builder *builder) {
    clear_finders(builder);
    PC_TABLE_RELEASE(&builder->sets);
    PC_TABLE_RELEASE(&builder->sorted);
    pc_batch_release(&builder->batch);
}

/* Interning only appends, so the row counts are all there is to take back. */
typedef struct {
    uint32_t *at[PC_COUNT((pc_builder_mark){0}.row_counts)];
} row_counts;

static row_counts row_counts_of(pc_builder *builder) {
    pc_batch *b = builder->batch;
    return (row_counts){{&b->strings.count, &b->attributes.count, &b->functions.count, &b->mappings.count,
                         &b->locations.count, &b->stacks.count, &b->links.count, &b->attribute_indices.count,
                         &b->location_indices.count, &b->lines.count, &b->values.count, &b->timestamps.count,
                         &builder->sets.count}};
}

pc_builder_mark pc_builder_mark_now(pc_builder *builder) {
    pc_builder_mark mark;
    row_counts counts = row_counts_of(builder);
    for (size_t i = 0; i < PC_COUNT(counts.at); i++) mark.row_counts[i] = *counts.at[i];
    return mark;
}

void pc_builder_roll_back(pc_builder *builder, const pc_builder_mark *mark) {
    row_counts counts = row_counts_of(builder);
    for (size_t i = 0; i < PC_COUNT(counts.at); i++) *counts.at[i] = mark->row_counts[i];
    clear_finders(builder);
    builder->failed = false;
}

pc_span pc_builder_add_value(pc_builder *builder, int64_t value) {
    pc_span span = {builder->batch->values.count, 1};
    return pc_builder_check(builder, PC_TABLE_PUSH(&builder->batch->values, value)) ? span : (pc_span){0};
}

bool pc_resource_move(pc_resource *resource, pc_arena *arena) {
    pc_entity *entities = PC_ARENA_NEW(arena, pc_entity, resource->entities.count);
    if (!entities) return false;
    for (uint32_t i = 0; i < resource->entities.count; i++) {
        pc_entity *entity = &entities[i];
        *entity = resource->entities.at[i];
        if (!pc_str_move(&entity->schema_url, arena) || !pc_str_move(&entity->type, arena)) return false;
        if (!pc_pairs_move(&entity->id_keys, arena) || !pc_pairs_move(&entity->description_keys, arena)) return false;
    }
    resource->entities.at = entities;
    return pc_str_move(&resource->schema_url, arena) && pc_pairs_move(&resource->attributes, arena);
}

bool pc_scope_move(pc_scope *scope, pc_arena *arena) {
    return pc_str_move(&scope->name, arena) && pc_str_move(&scope->version, arena) &&
           pc_str_move(&scope->schema_url, arena) && pc_pairs_move(&scope->attributes, arena);
}

bool pc_profile_move(pc_profile *profile, pc_arena *arena) {
    return pc_str_move(&profile->original_format, arena) && pc_str_move(&profile->original_payload, arena);
}

void pc_builder_add_resource(pc_builder *builder, pc_resource resource) {
    bool kept = builder->borrows || pc_resource_move(&resource, &builder->batch->store->arena);
    pc_builder_check(builder, kept && PC_TABLE_PUSH(&builder->batch->resources, resource));
}

void pc_builder_add_scope(pc_builder *builder, pc_scope scope) {
    scope.resource = builder->batch->resources.count - 1;
    bool kept = builder->borrows || pc_scope_move(&scope, &builder->batch->store->arena);
    pc_builder_check(builder, kept && PC_TABLE_PUSH(&builder->batch->scopes, scope));
}

void pc_builder_add_profile(pc_builder *builder, pc_profile profile) {
    profile.scope = builder->batch->scopes.count - 1;
    bool kept = builder->borrows || pc_profile_move(&profile, &builder->batch->store->arena);
    if (kept && PC_TABLE_PUSH(&builder->batch->profiles, profile)) return;
    builder->failed = true;
    PC_TABLE_RELEASE(&profile.samples);
}

/* The table of profiles is never shared, so writing to it needs no copy and cannot fail. */
pc_profile *pc_builder_edit_profile(pc_builder *builder, uint32_t profile) {
    return &builder->batch->profiles.writable[profile];
}

pc_sample *pc_builder_edit_samples(pc_builder *builder, uint32_t profile) {
    pc_sample *samples = PC_TABLE_EDIT(&pc_builder_edit_profile(builder, profile)->samples);
    return pc_builder_check(builder, samples != NULL) ? samples : NULL;
}

void pc_builder_set_resource_attributes(pc_builder *builder, uint32_t resource, pc_pairs attributes) {
    pc_resource *resources = PC_TABLE_EDIT(&builder->batch->resources);
    bool kept = builder->borrows || pc_pairs_move(&attributes, &builder->batch->store->arena);
    if (pc_builder_check(builder, resources && kept)) resources[resource].attributes = attributes;
}

void pc_builder_filter_profiles(pc_builder *builder, bool (*keep)(const void *context, uint32_t profile),
                                const void *context) {
    pc_batch *batch = builder->batch;
    pc_resource *resources = PC_TABLE_EDIT(&batch->resources);
    pc_scope *scopes = PC_TABLE_EDIT(&batch->scopes);
    if (!pc_builder_check(builder, resources && scopes)) return;

    /* Rows only move down, onto rows that have been read. */
    uint32_t profile_count = batch->profiles.count, last_scope = UINT32_MAX, last_resource = UINT32_MAX;
    batch->resources.count = batch->scopes.count = batch->profiles.count = 0;
    for (uint32_t i = 0; i < profile_count; i++) {
        pc_profile profile = batch->profiles.at[i];
        if (!keep(context, i)) {
            PC_TABLE_RELEASE(&profile.samples);
            continue;
        }
        if (profile.scope != last_scope) {
            pc_scope scope = scopes[last_scope = profile.scope];
            if (scope.resource != last_resource) resources[batch->resources.count++] = resources[scope.resource];
            last_resource = scope.resource;
            scope.resource = batch->resources.count - 1;
            scopes[batch->scopes.count++] = scope;
        }
        profile.scope = batch->scopes.count - 1;
        *pc_builder_edit_profile(builder, batch->profiles.count++) = profile;
    }
}

void pc_builder_drop_stacks(pc_builder *builder, const pc_batch *original) {
    pc_batch *batch = builder->batch;
    batch->locations.count = batch->stacks.count = 1;
    batch->lines.count = batch->location_indices.count = 0;
    clear_finders(builder);
    pc_builder_check(builder, PC_TABLE_RESERVE(&batch->locations, original->functions.count) &&
                                  PC_TABLE_RESERVE(&batch->lines, original->functions.count) &&
                                  PC_TABLE_RESERVE(&batch->stacks, original->stacks.count) &&
                                  PC_TABLE_RESERVE(&batch->location_indices, original->location_indices.count) &&
                                  pc_index_reserve(&builder->locations.index, original->functions.count) &&
                                  pc_index_reserve(&builder->stacks.index, original->stacks.count));
}

bool pc_builder_drop_original_payloads(pc_builder *builder) {
    bool dropped = false;
    for (uint32_t i = 0; i < builder->batch->profiles.count; i++) {
        pc_profile *profile = pc_builder_edit_profile(builder, i);
        if (profile->original_payload.size == 0) continue;
        profile->original_payload = profile->original_format = (pc_str){0};
        dropped = true;
    }
    return dropped;
}
