/* Converters of lists and maps. */
#include <stdlib.h>

#include "ottl/convert.h"
#include "ottl/evaluate.h"

static pc_status length(pc_ottl_call *call, pc_value *out) {
    const pc_value *target = &call->args[0];
    if (target->type == PC_VALUE_STRING || target->type == PC_VALUE_BYTES)
        *out = pc_ottl_int((int64_t)target->text.size);
    else if (pc_ottl_is_collection(target))
        *out = pc_ottl_int(target->items.count);
    else if (target->type == PC_OTTL_SAMPLES)
        *out = pc_ottl_int(target->integer);
    else
        return pc_ottl_fail_type(call->run, "a string, a list or a map", target);
    return PC_OK;
}

enum { KEYS, VALUES };

static pc_status list_of_map(pc_ottl_call *call, pc_value *out) {
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    bool of_keys = call->function->variant == KEYS;
    PC_EACH (item, call->args[0].items)
        PC_TRY(pc_ottl_add_value(call->run, &list, of_keys ? pc_string_value(item->key) : item->value));
    *out = pc_ottl_finish(&list);
    return PC_OK;
}

static int64_t position_in_list(pc_ottl_call *call) {
    PC_EACH (item, call->args[0].items) {
        if (call->run->effort_left < 0) break;
        if (pc_ottl_compare(call->run, &item->value, "==", &call->args[1])) return item - call->args[0].items.at;
    }
    return -1;
}

static pc_status contains_value(pc_ottl_call *call, pc_value *out) {
    *out = pc_ottl_bool(position_in_list(call) >= 0);
    return pc_ottl_spend(call->run, 0);
}

static pc_status index_of(pc_ottl_call *call, pc_value *out) {
    if (call->args[0].type == PC_VALUE_ARRAY) {
        *out = pc_ottl_int(position_in_list(call));
        return pc_ottl_spend(call->run, 0);
    }
    PC_TRY(pc_ottl_expect(call->run, &call->args[0], PC_VALUE_STRING));
    PC_TRY(pc_ottl_expect(call->run, &call->args[1], PC_VALUE_STRING));
    pc_str text = call->args[0].text, part = call->args[1].text;
    const char *found = text.size && part.size ? memmem(text.at, text.size, part.at, part.size) : NULL;
    *out = pc_ottl_int(found ? found - text.at : part.size ? -1 : 0);
    return PC_OK;
}

static pc_status check_coalesce(pc_ottl_call *call) {
    if (call->nodes[0]->kind == PC_OTTL_LIST || (call->args[0].type == PC_VALUE_ARRAY && call->args[0].items.count))
        return PC_OK;
    return pc_ottl_fail(call->run, "expected one or more values in square brackets");
}

/* What follows the first that is not nil is not evaluated, and so cannot fail. */
static pc_status coalesce(pc_ottl_call *call, pc_value *out) {
    for (const pc_ottl_node *each = call->nodes[0]->first; each && out->type == PC_VALUE_EMPTY; each = each->next)
        PC_TRY(pc_ottl_evaluate(call->run, each, out));
    return PC_OK;
}

/* While a list is sorted as text, each item's key holds its text. */
static int compare_texts(const void *a, const void *b) {
    return pc_str_compare(((const pc_pair *)a)->key, ((const pc_pair *)b)->key);
}

static int compare_numbers(const void *a, const void *b) {
    const pc_value *left = &((const pc_pair *)a)->value, *right = &((const pc_pair *)b)->value;
    if (left->type == PC_VALUE_INT && right->type == PC_VALUE_INT)
        return (left->integer > right->integer) - (left->integer < right->integer);
    return (pc_ottl_real(left) > pc_ottl_real(right)) - (pc_ottl_real(left) < pc_ottl_real(right));
}

static pc_status check_order(pc_ottl_call *call) {
    return call->nodes[1] ? pc_ottl_choose(call, 1, (const char *const[]){"asc", "desc", NULL}, &(size_t){0}) : PC_OK;
}

/* Numbers are sorted as such, and a mix with strings or bools as text. A list with anything else stays as it is. */
static pc_status sort(pc_ottl_call *call, pc_value *out) {
    pc_pairs items = call->args[0].items;
    bool is_numeric = true, descends = pc_str_equal(call->args[1].text, PC_STR("desc"));
    *out = call->args[0];
    PC_EACH (item, items) {
        if (item->value.type == PC_VALUE_EMPTY || item->value.type > PC_VALUE_DOUBLE) return PC_OK;
        is_numeric &= pc_ottl_is_number(&item->value);
    }
    pc_pair *sorted, *result;
    PC_TRY(pc_ottl_allocate(call->run, items.count, sizeof *sorted, &sorted));
    PC_TRY(pc_ottl_allocate(call->run, items.count, sizeof *result, &result));
    for (uint32_t i = 0; i < items.count; i++) {
        pc_value text = sorted[i].value = items.at[i].value;
        if (is_numeric) continue;
        PC_TRY(pc_ottl_convert(call->run, &text, PC_VALUE_STRING));
        PC_TRY(pc_ottl_spend(call->run, text.text.size));
        sorted[i].key = text.text;
    }
    qsort(sorted, items.count, sizeof *sorted, is_numeric ? compare_numbers : compare_texts);
    for (uint32_t i = 0; i < items.count; i++) result[i].value = sorted[descends ? items.count - 1 - i : i].value;
    out->items.at = result;
    return PC_OK;
}

const pc_ottl_function pc_ottl_list_functions[] = {
    {"Len", length, .parameters = {{"target", PC_ARG_ANY}}},
    {"Keys", list_of_map, .variant = KEYS, .parameters = {{"target", PC_ARG_MAP}}},
    {"Values", list_of_map, .variant = VALUES, .parameters = {{"target", PC_ARG_MAP}}},
    {"ContainsValue", contains_value, .parameters = {{"target", PC_ARG_LIST}, {"item", PC_ARG_ANY}}},
    {"Index", index_of, .parameters = {{"target", PC_ARG_ANY}, {"value", PC_ARG_ANY}}},
    {"Coalesce", coalesce, check_coalesce, .parameters = {{"values", PC_ARG_LAZY}}},
    {"Sort", sort, check_order,
     .parameters = {{"target", PC_ARG_LIST}, {"order", PC_ARG_STRING | PC_ARG_LITERAL | PC_ARG_OPTIONAL}}},
    {0},
};
