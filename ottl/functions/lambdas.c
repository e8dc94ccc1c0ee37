/* Converters that take a lambda. For each item it gets the index or the key, and the value. */
#include "ottl/evaluate.h"

static pc_value key_of(const pc_value *source, const pc_pair *item) {
    return source->type == PC_VALUE_MAP ? pc_string_value(item->key) : pc_ottl_int(item - source->items.at);
}

static pc_status expect_source(pc_ottl_call *call) {
    return pc_ottl_is_collection(call->args) ? PC_OK : pc_ottl_fail_type(call->run, "a list or a map", call->args);
}

static pc_status call_on(pc_ottl_call *call, size_t lambda, const pc_pair *item, pc_value *out) {
    pc_value arguments[] = {key_of(call->args, item), item->value};
    return pc_ottl_call_lambda(call->run, call->nodes[lambda], arguments, out);
}

static pc_status test(pc_ottl_call *call, const pc_pair *item, bool *out) {
    pc_value arguments[] = {key_of(call->args, item), item->value};
    return pc_ottl_call_predicate(call->run, call->nodes[0], call->nodes[1], arguments, out);
}

/* NULL if the predicate gives `wanted` for none. */
static pc_status find_first(pc_ottl_call *call, bool wanted, const pc_pair **out) {
    PC_TRY(expect_source(call));
    *out = NULL;
    PC_EACH (item, call->args[0].items) {
        bool verdict;
        PC_TRY(test(call, item, &verdict));
        if (verdict != wanted) continue;
        *out = item;
        break;
    }
    return PC_OK;
}

enum { ALL, ANY };

static pc_status any_or_all(pc_ottl_call *call, pc_value *out) {
    const pc_pair *decisive;
    bool is_any = call->function->variant == ANY;
    PC_TRY(find_first(call, is_any, &decisive));
    *out = pc_ottl_bool((decisive != NULL) == is_any);
    return PC_OK;
}

static pc_status find(pc_ottl_call *call, pc_value *out) {
    const pc_pair *found;
    PC_TRY(find_first(call, true, &found));
    if (found) *out = found->value;
    return found && call->nodes[2] ? call_on(call, 2, found, out) : PC_OK;
}

static pc_status filter(pc_ottl_call *call, pc_value *out) {
    PC_TRY(expect_source(call));
    pc_ottl_items kept = {.type = call->args[0].type};
    PC_EACH (item, call->args[0].items) {
        bool is_kept;
        PC_TRY(test(call, item, &is_kept));
        if (is_kept) PC_TRY(pc_ottl_add(call->run, &kept, *item));
    }
    *out = pc_ottl_finish(&kept);
    return PC_OK;
}

static pc_status map_each(pc_ottl_call *call, pc_value *out) {
    PC_TRY(expect_source(call));
    pc_ottl_items mapped = {.type = call->args[0].type};
    PC_EACH (item, call->args[0].items) {
        PC_TRY(call_on(call, 1, item, out));
        PC_TRY(pc_ottl_add(call->run, &mapped, (pc_pair){item->key, *out}));
    }
    *out = pc_ottl_finish(&mapped);
    return pc_ottl_check_growth(call->run, out);
}

static pc_status map_keys(pc_ottl_call *call, pc_value *out) {
    pc_ottl_items mapped = {.type = PC_VALUE_MAP};
    PC_EACH (item, call->args[0].items) {
        PC_TRY(call_on(call, 1, item, out));
        PC_TRY(pc_ottl_expect(call->run, out, PC_VALUE_STRING));
        PC_TRY(pc_ottl_put(call->run, &mapped, (pc_pair){out->text, item->value}));
    }
    *out = pc_ottl_finish(&mapped);
    return PC_OK;
}

static pc_status reduce(pc_ottl_call *call, pc_value *out) {
    PC_TRY(expect_source(call));
    *out = call->args[1];
    PC_EACH (item, call->args[0].items) {
        pc_value arguments[] = {*out, key_of(call->args, item), item->value};
        PC_TRY(pc_ottl_call_lambda(call->run, call->nodes[2], arguments, out));
    }
    return PC_OK;
}

static pc_status when(pc_ottl_call *call, pc_value *out) {
    PC_TRY(pc_ottl_call_lambda(call->run, call->nodes[0], NULL, out));
    PC_TRY(pc_ottl_expect(call->run, out, PC_VALUE_BOOL));
    return pc_ottl_evaluate(call->run, call->nodes[out->boolean ? 1 : 2], out);
}

enum { OF_ITEM = PC_ARG_LAMBDA + 2 };

const pc_ottl_function pc_ottl_lambda_functions[] = {
    {"All", any_or_all, .variant = ALL, .parameters = {{"source", PC_ARG_ANY}, {"predicate", OF_ITEM}}},
    {"Any", any_or_all, .variant = ANY, .parameters = {{"source", PC_ARG_ANY}, {"predicate", OF_ITEM}}},
    {"Filter", filter, .parameters = {{"source", PC_ARG_ANY}, {"predicate", OF_ITEM}}},
    {"Find", find,
     .parameters = {{"source", PC_ARG_ANY}, {"predicate", OF_ITEM}, {"mapper", OF_ITEM | PC_ARG_OPTIONAL}}},
    {"MapEach", map_each, .parameters = {{"source", PC_ARG_ANY}, {"mapper", OF_ITEM}}},
    {"MapKeys", map_keys, .parameters = {{"source", PC_ARG_MAP}, {"key_mapper", OF_ITEM}}},
    {"Reduce", reduce,
     .parameters = {{"source", PC_ARG_ANY}, {"seed", PC_ARG_ANY}, {"accumulator", PC_ARG_LAMBDA + 3}}},
    {"When", when,
     .parameters = {{"condition", PC_ARG_LAMBDA}, {"true_value", PC_ARG_LAZY}, {"false_value", PC_ARG_LAZY}}},
    {0},
};
