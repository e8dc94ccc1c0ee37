#include "pprofile/entities.h"

#define NONE UINT32_MAX

static uint32_t find_key(const pc_lost_keys *lost, pc_str key) {
    for (pc_probe probe = pc_index_probe(&lost->index, pc_hash(0, key.at, key.size)); pc_probe_next(&probe);)
        if (pc_str_equal(lost->keys.at[probe.row], key)) return probe.row;
    return NONE;
}

static bool add_keys(pc_lost_keys *lost, pc_pairs attributes) {
    PC_EACH (pair, attributes) {
        if (find_key(lost, pair->key) != NONE) continue;
        if (!PC_TABLE_PUSH(&lost->keys, pair->key)) return false;
        if (!pc_index_add(&lost->index, pc_hash(0, pair->key.at, pair->key.size), lost->keys.count - 1)) return false;
    }
    return true;
}

bool pc_lost_keys_find(pc_lost_keys *lost, pc_pairs before, pc_pairs after) {
    pc_lost_keys_free(lost);
    if (!add_keys(lost, after)) return false;
    lost->first_lost = lost->keys.count;
    return add_keys(lost, before);
}

bool pc_lost_keys_include(const pc_lost_keys *lost, pc_str key) {
    uint32_t row = find_key(lost, key);
    return row != NONE && row >= lost->first_lost;
}

void pc_lost_keys_free(pc_lost_keys *lost) {
    PC_TABLE_RELEASE(&lost->keys);
    pc_index_free(&lost->index);
}

static bool include_any(const pc_lost_keys *lost, pc_pairs keys) {
    PC_EACH (each, keys)
        if (pc_lost_keys_include(lost, each->key)) return true;
    return false;
}

static bool prune_keys(pc_pairs *keys, const pc_lost_keys *lost, pc_arena *arena) {
    pc_pair *kept = PC_ARENA_NEW(arena, pc_pair, keys->count);
    if (!kept) return false;
    uint32_t count = 0;
    PC_EACH (each, *keys)
        if (!pc_lost_keys_include(lost, each->key)) kept[count++] = *each;
    *keys = (pc_pairs){kept, count};
    return true;
}

static bool prune_entities(pc_resource *resource, const pc_lost_keys *lost, pc_arena *arena) {
    pc_entity *kept = PC_ARENA_NEW(arena, pc_entity, resource->entities.count);
    if (!kept) return false;
    uint32_t count = 0;
    PC_EACH (entity, resource->entities) {
        if (include_any(lost, entity->id_keys)) continue;
        kept[count] = *entity;
        if (!prune_keys(&kept[count++].description_keys, lost, arena)) return false;
    }
    resource->entities.at = kept;
    resource->entities.count = count;
    return true;
}

void pc_builder_prune_entities(pc_builder *builder, uint32_t resource, pc_pairs before) {
    pc_batch *batch = builder->batch;
    if (batch->resources.at[resource].entities.count == 0) return;
    pc_resource *resources = PC_TABLE_EDIT(&batch->resources);
    pc_lost_keys lost = {0};
    pc_builder_check(builder, resources && pc_lost_keys_find(&lost, before, resources[resource].attributes) &&
                                  prune_entities(&resources[resource], &lost, &batch->store->arena));
    pc_lost_keys_free(&lost);
}
