#include "ottl/values.h"

#include <math.h>

#include "base/number.h"

enum { MOST_KEYS_UNINDEXED = 32 };

const char *pc_ottl_type_name(pc_value_type type) {
    static const char *const names[] = {"nil",   "a string", "a bool", "an int",     "a double",    "a list",
                                        "a map", "bytes",    "a time", "a duration", "the samples", "a value type"};
    return names[type];
}

typedef struct {
    size_t bytes;
    pc_value_type highest_type;
} tally;

static pc_status weigh(pc_ottl_run *run, const pc_value *value, unsigned depth, tally *t) {
    t->highest_type = PC_MAX(t->highest_type, value->type);
    if (value->type == PC_VALUE_STRING || value->type == PC_VALUE_BYTES) t->bytes += value->text.size;
    if (!pc_ottl_is_collection(value)) return pc_ottl_check_size(run, t->bytes);
    if (depth > PC_OTTL_MOST_DEPTH)
        return pc_fail(run->err, PC_TOO_LARGE, "a value would be nested more than %d deep", PC_OTTL_MOST_DEPTH);
    PC_TRY(pc_ottl_spend(run, value->items.count * sizeof(pc_pair)));
    PC_EACH (item, value->items) {
        t->bytes += sizeof *item + item->key.size;
        PC_TRY(weigh(run, &item->value, depth + 1, t));
    }
    return pc_ottl_check_size(run, t->bytes);
}

pc_status pc_ottl_check_growth(pc_ottl_run *run, const pc_value *value) {
    return weigh(run, value, 0, &(tally){0});
}

pc_status pc_ottl_check_storable(pc_ottl_run *run, const pc_value *value) {
    tally t = {0};
    PC_TRY(weigh(run, value, 0, &t));
    if (t.highest_type <= PC_VALUE_BYTES) return pc_ottl_spend(run, t.bytes);
    return pc_ottl_fail(run, "a map cannot hold %s", pc_ottl_type_name(t.highest_type));
}

static bool same_items(pc_ottl_run *run, pc_pairs a, pc_pairs b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count && a.at != b.at; i++) {
        bool is_in_place = pc_str_equal(a.at[i].key, b.at[i].key);
        if (pc_ottl_spend(run, (is_in_place ? 1 : b.count) * (a.at[i].key.size + 8)) != PC_OK) return false;
        const pc_value *other = is_in_place ? &b.at[i].value : pc_pairs_find(b, a.at[i].key);
        if (!other || !pc_ottl_same(run, &a.at[i].value, other)) return false;
        if (!is_in_place && !pc_pairs_find(a, b.at[i].key)) return false; /* a sender may have repeated a key */
    }
    return true;
}

bool pc_ottl_same(pc_ottl_run *run, const pc_value *a, const pc_value *b) {
    if (a->type != b->type) return false;
    if (pc_ottl_is_collection(a) || a->type == PC_OTTL_VALUE_TYPE) return same_items(run, a->items, b->items);
    return a->type > PC_VALUE_BYTES ? a->integer == b->integer : pc_value_equal(a, b);
}

typedef enum { BELOW, EQUAL, ABOVE, ALIKE, UNRELATED } order; /* what is ALIKE is equal, but has no order */

#define ORDER_OF(a, b) ((a) < (b) ? BELOW : (a) > (b) ? ABOVE : EQUAL)

static order order_of(pc_ottl_run *run, const pc_value *a, const pc_value *b) {
    if (pc_ottl_is_number(a) && pc_ottl_is_number(b) && (a->type == PC_VALUE_DOUBLE || b->type == PC_VALUE_DOUBLE)) {
        double left = pc_ottl_real(a), right = pc_ottl_real(b);
        return isunordered(left, right) ? UNRELATED : ORDER_OF(left, right);
    }
    if (a->type != b->type) return UNRELATED;
    if (a->type == PC_VALUE_EMPTY) return EQUAL;
    if (a->type == PC_VALUE_BOOL) return ORDER_OF(a->boolean, b->boolean);
    if (a->type == PC_VALUE_INT || a->type == PC_OTTL_TIME || a->type == PC_OTTL_DURATION)
        return ORDER_OF(a->integer, b->integer);
    if (a->type != PC_VALUE_STRING && a->type != PC_VALUE_BYTES) return pc_ottl_same(run, a, b) ? ALIKE : UNRELATED;
    run->effort_left -= (int64_t)PC_MIN(a->text.size, b->text.size);
    int difference = pc_str_compare(a->text, b->text);
    return ORDER_OF(difference, 0);
}

bool pc_ottl_compare(pc_ottl_run *run, const pc_value *a, const char *sign, const pc_value *b) {
    order found = order_of(run, a, b);
    if (*sign == '=' || *sign == '!') return (found == EQUAL || found == ALIKE) == (*sign == '=');
    return found == (*sign == '<' ? BELOW : ABOVE) || (found == EQUAL && sign[1] == '=');
}

pc_status pc_ottl_reserve(pc_ottl_run *run, pc_ottl_items *items, size_t more) {
    if (items->at && more <= items->capacity - items->count) return PC_OK;
    size_t capacity = items->count + PC_MAX(more, items->count / 2);
    pc_pair *moved;
    PC_TRY(pc_ottl_allocate(run, capacity, sizeof *moved, &moved));
    if (items->at) memcpy(moved, items->at, items->count * sizeof *moved);
    items->at = moved;
    items->capacity = (uint32_t)capacity;
    return PC_OK;
}

pc_status pc_ottl_add(pc_ottl_run *run, pc_ottl_items *items, pc_pair item) {
    if (!items->at || items->count == items->capacity) PC_TRY(pc_ottl_reserve(run, items, 4));
    items->at[items->count++] = item;
    return PC_OK;
}

pc_status pc_ottl_add_value(pc_ottl_run *run, pc_ottl_items *list, pc_value value) {
    return pc_ottl_add(run, list, (pc_pair){.value = value});
}

pc_value *pc_ottl_find(const pc_ottl_items *map, pc_str key) {
    if (!map->index) return (pc_value *)pc_pairs_find((pc_pairs){map->at, map->count}, key);
    pc_probe probe = pc_index_probe(map->index, pc_hash(0, key.at, key.size));
    while (pc_probe_next(&probe))
        if (pc_str_equal(map->at[probe.row].key, key)) return &map->at[probe.row].value;
    return NULL;
}

static void free_index(void *index) {
    pc_index_free(index);
}

static pc_status index_new_keys(pc_ottl_run *run, pc_ottl_items *map) {
    if (!map->index) {
        PC_TRY(pc_ottl_allocate(run, 1, sizeof *map->index, &map->index));
        if (!pc_arena_adopt(&run->scratch, map->index, free_index)) return pc_fail_nomem(run->err);
    }
    for (uint32_t i = map->index->count; i < map->count; i++)
        if (!pc_index_add(map->index, pc_hash(0, map->at[i].key.at, map->at[i].key.size), i))
            return pc_fail_nomem(run->err);
    return PC_OK;
}

pc_status pc_ottl_put(pc_ottl_run *run, pc_ottl_items *map, pc_pair item) {
    PC_TRY(pc_ottl_spend(run, item.key.size));
    pc_value *known = pc_ottl_find(map, item.key);
    if (known) {
        *known = item.value;
        return PC_OK;
    }
    PC_TRY(pc_ottl_add(run, map, item));
    return map->count > MOST_KEYS_UNINDEXED ? index_new_keys(run, map) : PC_OK;
}
