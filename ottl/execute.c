/* Writes what an editor computed to its target. */
#include "ottl/evaluate.h"
#include "ottl/paths.h"

static pc_status place(pc_ottl_run *run, pc_value *whole, const pc_ottl_node *keys, const pc_value *part);

/* Where a sender repeated the key, only the first stays. */
static pc_status place_in_map(pc_ottl_run *run, pc_value *map, pc_str key, const pc_ottl_node *deeper,
                              const pc_value *part) {
    pc_ottl_items copy = {.type = PC_VALUE_MAP};
    pc_pair *slot = NULL;
    PC_TRY(pc_ottl_reserve(run, &copy, (size_t)map->items.count + 1));
    PC_EACH (item, map->items) {
        bool is_wanted = pc_str_equal(item->key, key);
        if (is_wanted && slot) continue;
        if (is_wanted) slot = &copy.at[copy.count];
        copy.at[copy.count++] = *item;
    }
    if (!slot) slot = &copy.at[copy.count++];
    slot->key = key;
    *map = pc_ottl_finish(&copy);
    return place(run, &slot->value, deeper, part);
}

/* Nil becomes a map, or a list that is just long enough. */
static pc_status make_room(pc_ottl_run *run, const pc_value *key, pc_value *nil) {
    if (key->type == PC_VALUE_STRING) *nil = (pc_value){.type = PC_VALUE_MAP};
    if (key->type != PC_VALUE_INT || key->integer < 0) return PC_OK;
    pc_ottl_items nils = {.type = PC_VALUE_ARRAY};
    PC_TRY(pc_ottl_reserve(run, &nils, (size_t)key->integer + 1));
    nils.count = nils.capacity;
    *nil = pc_ottl_finish(&nils);
    return PC_OK;
}

/* Makes `*whole` a version of itself that has `part` where the keys lead. */
static pc_status place(pc_ottl_run *run, pc_value *whole, const pc_ottl_node *keys, const pc_value *part) {
    if (!keys) {
        *whole = *part;
        return PC_OK;
    }
    pc_value key;
    PC_TRY(pc_ottl_evaluate(run, keys, &key));
    if (whole->type == PC_VALUE_EMPTY) PC_TRY(make_room(run, &key, whole));
    PC_TRY(pc_ottl_check_key(run, whole, &key));
    if (whole->type == PC_VALUE_MAP) return place_in_map(run, whole, key.text, keys->next, part);
    pc_pair *copy;
    PC_TRY(pc_ottl_allocate(run, whole->items.count, sizeof *copy, &copy));
    whole->items.at = memcpy(copy, whole->items.at, whole->items.count * sizeof *copy);
    return place(run, &copy[key.integer].value, keys->next, part);
}

static pc_status write_to(pc_ottl_run *run, const pc_ottl_node *target, const pc_value *part) {
    const pc_ottl_path *path = target->path;
    pc_value before;
    PC_TRY(path->get(run, path, &before));
    pc_value after = before;
    PC_TRY(place(run, &after, target->keys, part));
    if (after.type == PC_VALUE_EMPTY && (pc_ottl_is_collection(&before) || path->type == PC_OTTL_SAMPLES))
        after = (pc_value){.type = path->type};
    PC_TRY(pc_ottl_expect(run, &after, path->type));
    if (pc_ottl_same(run, &before, &after)) return PC_OK;
    if (after.type == PC_VALUE_MAP) PC_TRY(pc_ottl_check_storable(run, &after));
    PC_TRY(path->set(run, path, &after));
    run->changed |= path->uses != PC_USES_CACHE;
    return pc_builder_status(&run->out, run->err);
}

pc_status pc_ottl_execute(pc_ottl_run *run, const pc_ottl_statement *statement) {
    bool applies = true;
    if (statement->condition) PC_TRY(pc_ottl_holds(run, statement->condition, &applies));
    if (!applies) return PC_OK;
    pc_ottl_call call = {0};
    pc_value result;
    PC_TRY(pc_ottl_invoke(run, statement->editor, &call, &result));
    if (call.keeps_target) return PC_OK;
    const pc_ottl_node *target = statement->editor->arguments[0];
    PC_TRY_AT(write_to(run, target, &result), run->err, "writing %.*s", PC_STR_ARG(target->name));
    return PC_OK;
}
