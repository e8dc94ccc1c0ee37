/* Attributes that lie in the dictionary, as those of profiles and samples do. */
#include <inttypes.h>

#include "ottl/paths.h"

static pc_index_list indices_of(const pc_ottl_run *run, const pc_ottl_path *path) {
    return pc_attributes_in(run->out.batch, *(const pc_span *)pc_ottl_field(run, path));
}

pc_status pc_ottl_get_attributes(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    const pc_batch *batch = run->out.batch;
    pc_index_list indices = indices_of(run, path);
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    PC_TRY(pc_ottl_reserve(run, &map, indices.count));
    PC_EACH (index, indices)
        map.at[map.count++] = (pc_pair){pc_attribute_key(batch, *index), batch->attributes.at[*index].value};
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

pc_status pc_ottl_get_attribute_indices(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    pc_index_list indices = indices_of(run, path);
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    PC_EACH (index, indices) PC_TRY(pc_ottl_add_value(run, &list, pc_ottl_int(*index)));
    *out = pc_ottl_finish(&list);
    return PC_OK;
}

/* Not interned as a set, which would sort it: `limit` and `Keys` go by the order. */
static pc_status store_indices(pc_ottl_run *run, const pc_ottl_path *path, const pc_ottl_items *index_by_key) {
    pc_indices *pool = &run->out.batch->attribute_indices;
    pc_span *field = pc_ottl_edit_field(run, path);
    if (!field || !PC_TABLE_RESERVE(pool, index_by_key->count)) return pc_fail_nomem(run->err);
    *field = (pc_span){pool->count, index_by_key->count};
    PC_EACH (item, *index_by_key) pool->writable[pool->count++] = (uint32_t)item->value.integer;
    return PC_OK;
}

static pc_status put_index(pc_ottl_run *run, pc_ottl_items *index_by_key, uint32_t index) {
    return pc_ottl_put(run, index_by_key, (pc_pair){pc_attribute_key(run->out.batch, index), pc_ottl_int(index)});
}

pc_status pc_ottl_set_attribute_indices(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    uint32_t rows = run->out.batch->attributes.count;
    pc_ottl_items index_by_key = {.type = PC_VALUE_MAP};
    PC_EACH (item, value->items) {
        PC_TRY(pc_ottl_expect(run, &item->value, PC_VALUE_INT));
        int64_t index = item->value.integer;
        if (index < 0 || index >= rows) return pc_ottl_fail(run, "an index is outside a table of %" PRIu32, rows);
        PC_TRY(put_index(run, &index_by_key, (uint32_t)index));
    }
    return store_indices(run, path, &index_by_key);
}

/* A map has no units. A value that appears under a new key while it vanishes under an old one was renamed. */
static pc_status find_renamed_unit(pc_ottl_run *run, pc_index_list old, pc_pairs new, pc_attribute *attribute) {
    PC_TRY(pc_ottl_spend(run, old.count));
    PC_EACH (index, old) {
        const pc_attribute *before = &run->out.batch->attributes.at[*index];
        if (!before->unit || !pc_ottl_same(run, &before->value, &attribute->value)) continue;
        PC_TRY(pc_ottl_spend(run, new.count * sizeof *new.at));
        if (!pc_pairs_find(new, pc_attribute_key(run->out.batch, *index))) attribute->unit = before->unit;
    }
    return PC_OK;
}

/* A new value under an old key keeps its unit. One that stays needs no interning. */
static uint32_t overwrite(pc_ottl_run *run, uint32_t index, const pc_value *value) {
    pc_attribute attribute = run->out.batch->attributes.at[index];
    if (pc_value_equal(&attribute.value, value)) return index;
    attribute.value = *value;
    return pc_intern_attribute(&run->out, attribute);
}

pc_status pc_ottl_set_attributes(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    pc_index_list old = indices_of(run, path);
    pc_ottl_items before = {.type = PC_VALUE_MAP}, after = {.type = PC_VALUE_MAP};
    bool has_units = false;
    PC_EACH (index, old) {
        PC_TRY(put_index(run, &before, *index));
        has_units |= run->out.batch->attributes.at[*index].unit != 0;
    }
    PC_EACH (item, value->items) {
        const pc_value *known = pc_ottl_find(&before, item->key);
        if (known) {
            PC_TRY(put_index(run, &after, overwrite(run, (uint32_t)known->integer, &item->value)));
            continue;
        }
        pc_attribute attribute = {.key = pc_intern_string(&run->out, item->key), .value = item->value};
        if (has_units) PC_TRY(find_renamed_unit(run, old, value->items, &attribute));
        PC_TRY(put_index(run, &after, pc_intern_attribute(&run->out, attribute)));
    }
    return store_indices(run, path, &after);
}
