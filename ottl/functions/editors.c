/* Editors of any value, and of lists. */
#include "ottl/function.h"

static pc_status set(pc_ottl_call *call, pc_value *out) {
    *out = call->args[1];
    return PC_OK;
}

static pc_status clear(pc_ottl_call *call, pc_value *out) {
    *out = (pc_value){.type = call->args[0].type};
    return PC_OK;
}

static pc_status add_all(pc_ottl_run *run, pc_ottl_items *list, pc_pairs items) {
    PC_TRY(pc_ottl_reserve(run, list, items.count));
    PC_EACH (item, items) PC_TRY(pc_ottl_add(run, list, *item));
    return PC_OK;
}

static pc_status check_append(pc_ottl_call *call) {
    return call->nodes[1] || call->nodes[2] ? PC_OK : pc_ottl_fail(call->run, "needs a value, or values");
}

static pc_status append(pc_ottl_call *call, pc_value *out) {
    const pc_value *target = &call->args[0];
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    if (target->type == PC_VALUE_ARRAY)
        PC_TRY(add_all(call->run, &list, target->items));
    else if (target->type != PC_VALUE_EMPTY)
        PC_TRY(pc_ottl_add_value(call->run, &list, *target));
    if (call->nodes[1]) PC_TRY(pc_ottl_add_value(call->run, &list, call->args[1]));
    PC_TRY(add_all(call->run, &list, call->args[2].items));
    *out = pc_ottl_finish(&list);
    return PC_OK;
}

static pc_status delete_index(pc_ottl_call *call, pc_value *out) {
    pc_pairs items = call->args[0].items;
    int64_t start = call->args[1].integer, end = call->nodes[2] ? call->args[2].integer : start + (start < INT64_MAX);
    bool is_all = start == 0 && end == items.count;
    if (!is_all && (start < 0 || start >= items.count || end < start || end > items.count))
        return pc_ottl_fail(call->run, "the range is outside a list of %u", items.count);
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    for (uint32_t i = 0; i < items.count; i++)
        if (i < start || i >= end) PC_TRY(pc_ottl_add(call->run, &list, items.at[i]));
    *out = pc_ottl_finish(&list);
    return PC_OK;
}

const pc_ottl_function pc_ottl_editors[] = {
    {"set", set, .parameters = {{"target", PC_ARG_LAZY}, {"value", PC_ARG_ANY}}},
    {"clear", clear, .parameters = {{"target", PC_ARG_ANY}}},
    {"append", append, check_append,
     .parameters = {{"target", PC_ARG_ANY},
                    {"value", PC_ARG_ANY | PC_ARG_OPTIONAL},
                    {"values", PC_ARG_LIST | PC_ARG_OPTIONAL}}},
    {"delete_index", delete_index,
     .parameters = {{"target", PC_ARG_LIST}, {"start_index", PC_ARG_INT}, {"end_index", PC_ARG_INT | PC_ARG_OPTIONAL}}},
    {0},
};
