/* Editors of maps. */
#include <math.h>

#include "base/digits.h"
#include "base/text.h"
#include "ottl/convert.h"
#include "ottl/function.h"

static pc_status make_key_set(pc_ottl_run *run, pc_pairs keys, pc_ottl_items *set) {
    *set = (pc_ottl_items){.type = PC_VALUE_MAP};
    PC_EACH (key, keys) PC_TRY(pc_ottl_put(run, set, (pc_pair){.key = key->value.text}));
    return PC_OK;
}

enum { DELETES, KEEPS };

/* The second argument names keys: it is one, a list of them, or a pattern. */
static pc_status select_keys(pc_ottl_call *call, pc_value *out) {
    pc_ottl_items named, kept = {.type = PC_VALUE_MAP};
    const pc_value *names = &call->args[1];
    pc_pair only = {.value = *names};
    PC_TRY(make_key_set(call->run, names->type == PC_VALUE_ARRAY ? names->items : (pc_pairs){&only, 1}, &named));
    PC_EACH (item, call->args[0].items) {
        bool is_named = pc_ottl_find(&named, item->key) != NULL;
        if (call->regex) PC_TRY(pc_ottl_matches(call, item->key, &is_named));
        if (is_named == (call->function->variant == KEEPS)) PC_TRY(pc_ottl_add(call->run, &kept, *item));
    }
    *out = pc_ottl_finish(&kept);
    return PC_OK;
}

static pc_status check_limit(pc_ottl_call *call) {
    if (call->args[1].integer >= call->args[2].items.count) return PC_OK;
    return pc_ottl_fail(call->run, "limit cannot be negative, or less than the number of priority keys");
}

static pc_status limit(pc_ottl_call *call, pc_value *out) {
    pc_ottl_items priority, kept = {.type = PC_VALUE_MAP};
    PC_TRY(make_key_set(call->run, call->args[2].items, &priority));
    int64_t room = call->args[1].integer;
    PC_EACH (item, call->args[0].items) room -= pc_ottl_find(&priority, item->key) != NULL;
    PC_EACH (item, call->args[0].items)
        if (pc_ottl_find(&priority, item->key) || room-- > 0) PC_TRY(pc_ottl_add(call->run, &kept, *item));
    *out = pc_ottl_finish(&kept);
    return PC_OK;
}

enum { INSERT, UPDATE };
static const char *const strategies[] = {"insert", "update", "upsert", NULL};

static pc_status check_merge(pc_ottl_call *call) {
    return pc_ottl_choose(call, 2, strategies, &(size_t){0});
}

static pc_status merge_maps(pc_ottl_call *call, pc_value *out) {
    size_t strategy;
    PC_TRY(pc_ottl_choose(call, 2, strategies, &strategy));
    pc_ottl_items merged = {.type = PC_VALUE_MAP};
    PC_EACH (item, call->args[0].items) PC_TRY(pc_ottl_put(call->run, &merged, *item));
    PC_EACH (item, call->args[1].items)
        if (strategy != (pc_ottl_find(&merged, item->key) ? INSERT : UPDATE))
            PC_TRY(pc_ottl_put(call->run, &merged, *item));
    *out = pc_ottl_finish(&merged);
    return PC_OK;
}

static pc_status edit_values(pc_ottl_call *call, pc_status (*edit)(pc_ottl_call *, pc_value *), pc_value *out) {
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    PC_EACH (item, call->args[0].items) {
        pc_pair edited = *item;
        PC_TRY(edit(call, &edited.value));
        PC_TRY(pc_ottl_add(call->run, &map, edited));
    }
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

static pc_status check_truncate(pc_ottl_call *call) {
    if (call->args[1].integer >= (int64_t)call->args[3].text.size) return PC_OK;
    return pc_ottl_fail(call->run, "limit cannot be negative, or less than the size of the marker");
}

static pc_status truncate_one(pc_ottl_call *call, pc_value *value) {
    size_t most = (size_t)call->args[1].integer, start = call->run->text.size;
    if (value->type != PC_VALUE_STRING || value->text.size <= most) return PC_OK;
    pc_str marker = call->args[3].text, kept = {value->text.at, most - marker.size};
    bool keeps_characters = !call->nodes[2] || call->args[2].boolean;
    while (keeps_characters && pc_utf8_is_continuation(kept.at[kept.size])) kept.size--;
    pc_buf_add(&call->run->text, kept);
    pc_buf_add(&call->run->text, marker);
    return pc_ottl_take_text(call->run, start, value);
}

static pc_status truncate_all(pc_ottl_call *call, pc_value *out) {
    return edit_values(call, truncate_one, out);
}

/* This is not what String does: bytes are in base64, and nil is "". */
static pc_status stringify_one(pc_ottl_call *call, pc_value *value) {
    pc_buf *text = &call->run->text;
    size_t start = text->size;
    if (value->type == PC_VALUE_STRING) return PC_OK;
    if (value->type == PC_VALUE_BYTES)
        pc_buf_add_base64(text, value->text);
    else if (value->type == PC_VALUE_DOUBLE && !isfinite(value->real))
        pc_buf_add(text, pc_str_of(isnan(value->real) ? "NaN" : value->real > 0 ? "Infinity" : "-Infinity"));
    else if (value->type != PC_VALUE_EMPTY)
        PC_TRY(pc_ottl_add_json(call->run, value, PC_JSON_PLAIN));
    return pc_ottl_take_text(call->run, start, value);
}

static pc_status stringify_all(pc_ottl_call *call, pc_value *out) {
    return edit_values(call, stringify_one, out);
}

typedef struct {
    pc_ottl_run *run;
    int64_t most_depth;
    bool resolves_conflicts;
    pc_ottl_items flat, conflicts; /* the second counts them for each key */
} flattening;

/* `key` is NULL for an item of a list, which goes by its number. */
static pc_status extend_key(pc_ottl_run *run, pc_str *prefix, const pc_str *key, int64_t number) {
    size_t start = run->text.size;
    pc_buf_add(&run->text, *prefix);
    if (prefix->size) pc_buf_add_char(&run->text, '.');
    pc_buf_add_value(&run->text,
                     key ? &(pc_value){PC_VALUE_STRING, .text = *key} : &(pc_value){PC_VALUE_INT, .integer = number});
    pc_value joined;
    PC_TRY(pc_ottl_take_text(run, start, &joined));
    *prefix = joined.text;
    return PC_OK;
}

static pc_status add_leaf(flattening *f, pc_pair leaf) {
    if (f->resolves_conflicts && pc_ottl_find(&f->flat, leaf.key)) {
        const pc_value *counted = pc_ottl_find(&f->conflicts, leaf.key);
        int64_t earlier = counted ? counted->integer : 0;
        PC_TRY(pc_ottl_put(f->run, &f->conflicts, (pc_pair){leaf.key, pc_ottl_int(earlier + 1)}));
        PC_TRY(extend_key(f->run, &leaf.key, NULL, earlier));
    }
    return pc_ottl_put(f->run, &f->flat, leaf);
}

/* When conflicts are resolved, the leaves of a list all ask for the list's own key. */
static pc_status flatten_items(flattening *f, const pc_value *collection, pc_str prefix, int64_t depth) {
    bool is_list = collection->type == PC_VALUE_ARRAY;
    PC_EACH (item, collection->items) {
        bool is_leaf = !pc_ottl_is_collection(&item->value) || depth >= f->most_depth;
        pc_str key = prefix;
        if (!is_list || !is_leaf || !f->resolves_conflicts)
            PC_TRY(extend_key(f->run, &key, is_list ? NULL : &item->key, item - collection->items.at));
        PC_TRY(is_leaf ? add_leaf(f, (pc_pair){key, item->value}) : flatten_items(f, &item->value, key, depth + 1));
    }
    return PC_OK;
}

static pc_status check_flatten(pc_ottl_call *call) {
    return !call->nodes[2] || call->args[2].integer > 0 ? PC_OK : pc_ottl_fail(call->run, "depth must be at least 1");
}

static pc_status flatten(pc_ottl_call *call, pc_value *out) {
    flattening f = {.run = call->run,
                    .most_depth = call->nodes[2] ? call->args[2].integer : INT64_MAX,
                    .resolves_conflicts = call->args[3].boolean,
                    .flat.type = PC_VALUE_MAP};
    PC_TRY(flatten_items(&f, &call->args[0], call->args[1].text, 0));
    *out = pc_ottl_finish(&f.flat);
    return PC_OK;
}

#define TARGET                                                                                                         \
    { "target", PC_ARG_MAP }
#define SETTING(type) ((type) | PC_ARG_LITERAL | PC_ARG_OPTIONAL)

const pc_ottl_function pc_ottl_map_editors[] = {
    {"delete_key", select_keys, .variant = DELETES, .parameters = {TARGET, {"key", PC_ARG_STRING}}},
    {"delete_matching_keys", select_keys, .variant = DELETES, .parameters = {TARGET, {"pattern", PC_ARG_REGEX}}},
    {"keep_keys", select_keys, .variant = KEEPS, .parameters = {TARGET, {"keys", PC_ARG_STRINGS}}},
    {"keep_matching_keys", select_keys, .variant = KEEPS, .parameters = {TARGET, {"pattern", PC_ARG_REGEX}}},
    {"limit", limit, check_limit,
     .parameters = {TARGET,
                    {"limit", PC_ARG_INT | PC_ARG_LITERAL},
                    {"priority_keys", PC_ARG_STRINGS | PC_ARG_LITERAL}}},
    {"merge_maps", merge_maps, check_merge,
     .parameters = {TARGET, {"source", PC_ARG_MAP}, {"strategy", PC_ARG_STRING | PC_ARG_LITERAL}}},
    {"truncate_all", truncate_all, check_truncate,
     .parameters = {TARGET,
                    {"limit", PC_ARG_INT | PC_ARG_LITERAL},
                    {"utf8_safe", SETTING(PC_ARG_BOOL)},
                    {"truncation_marker", SETTING(PC_ARG_STRING)}}},
    {"stringify_all", stringify_all, .parameters = {TARGET}},
    {"flatten", flatten, check_flatten,
     .parameters = {TARGET,
                    {"prefix", SETTING(PC_ARG_STRING)},
                    {"depth", SETTING(PC_ARG_INT)},
                    {"resolve_conflicts", SETTING(PC_ARG_BOOL)}}},
    {0},
};
