#include "ottl/evaluate.h"

#include "ottl/paths.h"

enum { EFFORT_OF_A_CALL = 16 };

pc_status pc_ottl_check_key(pc_ottl_run *run, const pc_value *collection, const pc_value *key) {
    if (!pc_ottl_is_collection(collection))
        return pc_ottl_fail(run, "%s takes no key", pc_ottl_type_name(collection->type));
    bool is_map = collection->type == PC_VALUE_MAP;
    if (key->type != (is_map ? PC_VALUE_STRING : PC_VALUE_INT))
        return pc_ottl_fail_type(run, is_map ? "a string as the key of a map" : "an int as the index of a list", key);
    if (is_map) return pc_ottl_spend(run, collection->items.count);
    if (key->integer >= 0 && key->integer < collection->items.count) return PC_OK;
    return pc_ottl_fail(run, "the index is outside a list of %u", collection->items.count);
}

static const pc_value *find_item(const pc_ottl_node *node, const pc_value *collection, const pc_value *key) {
    if (collection->type == PC_VALUE_ARRAY) return &collection->items.at[key->integer].value;
    if (!node->path || !node->path->has_caseless_keys) return pc_pairs_find(collection->items, key->text);
    PC_EACH (item, collection->items)
        if (pc_str_equal_any_case(item->key, key->text)) return &item->value;
    return NULL;
}

/* A key that is missing gives nil after a path, and is an error after anything else. */
static pc_status follow_keys(pc_ottl_run *run, const pc_ottl_node *node, pc_value *value) {
    for (const pc_ottl_node *each = node->keys; each; each = each->next) {
        pc_value key;
        PC_TRY(pc_ottl_evaluate(run, each, &key));
        PC_TRY(pc_ottl_check_key(run, value, &key));
        const pc_value *item = find_item(node, value, &key);
        *value = item ? *item : (pc_value){0};
        if (!item) return node->path ? PC_OK : pc_ottl_fail(run, "the map lacks this key");
    }
    return PC_OK;
}

static pc_status evaluate_collection(pc_ottl_run *run, const pc_ottl_node *node, pc_value *out) {
    pc_ottl_items items = {.type = node->kind == PC_OTTL_MAP ? PC_VALUE_MAP : PC_VALUE_ARRAY};
    for (const pc_ottl_node *each = node->first; each; each = each->next) {
        pc_value key = {0}, value;
        if (node->kind == PC_OTTL_MAP) {
            PC_TRY(pc_ottl_evaluate(run, each, &key));
            if (key.type != PC_VALUE_STRING) return pc_ottl_fail_type(run, "a string as the key of a map", &key);
            each = each->next;
        }
        PC_TRY(pc_ottl_evaluate(run, each, &value));
        PC_TRY((node->kind == PC_OTTL_MAP ? pc_ottl_put : pc_ottl_add)(run, &items, (pc_pair){key.text, value}));
    }
    *out = pc_ottl_finish(&items);
    return pc_ottl_check_growth(run, out);
}

static pc_status evaluate_arithmetic(pc_ottl_run *run, const pc_ottl_node *node, pc_value *out) {
    PC_TRY(pc_ottl_evaluate(run, node->first, out));
    if (node->kind == PC_OTTL_NEGATIVE)
        return pc_ottl_is_number(out) ? pc_ottl_calculate(run, out, '*', &(pc_value){PC_VALUE_INT, .integer = -1})
                                      : pc_ottl_fail_type(run, "a number after the minus", out);
    for (const pc_ottl_node *each = node->first->next; each; each = each->next) {
        pc_value operand;
        PC_TRY(pc_ottl_evaluate(run, each, &operand));
        PC_TRY(pc_ottl_calculate(run, out, *each->joined_by, &operand));
    }
    return PC_OK;
}

/* About what it takes to read the value once, at its top level. */
static size_t effort_for(const pc_value *value) {
    bool has_text = value->type == PC_VALUE_STRING || value->type == PC_VALUE_BYTES;
    return EFFORT_OF_A_CALL + (has_text ? value->text.size : pc_ottl_is_collection(value) ? value->items.count : 0);
}

static pc_status prepare_argument(pc_ottl_call *call, size_t i, pc_arena *patterns) {
    pc_ottl_run *run = call->run;
    unsigned takes = call->function->parameters[i].takes, kind = takes & PC_ARG_KIND;
    PC_TRY(pc_ottl_evaluate(run, call->nodes[i], &call->args[i]));
    PC_TRY(pc_ottl_spend(run, effort_for(&call->args[i])));
    PC_TRY(pc_ottl_fit_argument(run, takes, &call->args[i]));
    if (call->regex || (kind != PC_ARG_REGEX && kind != PC_ARG_GLOB)) return PC_OK;
    return pc_ottl_compile_pattern(run, patterns, takes, call->args[i].text, &call->regex);
}

static pc_status compute(pc_ottl_call *call, pc_arena *patterns, pc_value *out) {
    const pc_ottl_function *function = call->function;
    for (size_t i = 0; i < PC_OTTL_MOST_ARGUMENTS; i++)
        if (call->nodes[i] && (function->parameters[i].takes & PC_ARG_KIND) < PC_ARG_LAZY)
            PC_TRY_AT(prepare_argument(call, i, patterns), call->run->err, "%s of %s", function->parameters[i].name,
                      function->name);
    PC_TRY_AT(function->compute(call, out), call->run->err, "%s", function->name);
    return PC_OK;
}

pc_status pc_ottl_invoke(pc_ottl_run *run, const pc_ottl_node *node, pc_ottl_call *call, pc_value *out) {
    call->run = run;
    call->function = node->function;
    call->nodes = node->arguments;
    call->regex = node->regex;
    pc_arena patterns = {0}; /* for one that the data gives */
    *out = (pc_value){0};
    pc_status status = compute(call, &patterns, out);
    pc_arena_free(&patterns);
    return status;
}

/* Returns the body. */
static const pc_ottl_node *pass_arguments(pc_ottl_run *run, const pc_ottl_node *lambda, const pc_value *arguments) {
    const pc_ottl_node *part = lambda->first;
    for (uint32_t i = 0; i < lambda->count; i++, part = part->next) run->locals[lambda->slot + i] = arguments[i];
    return part;
}

pc_status pc_ottl_call_lambda(pc_ottl_run *run, const pc_ottl_node *lambda, const pc_value *arguments, pc_value *out) {
    PC_TRY(pc_ottl_spend(run, EFFORT_OF_A_CALL));
    return pc_ottl_evaluate(run, pass_arguments(run, lambda, arguments), out);
}

static pc_status evaluate_condition(pc_ottl_run *run, const pc_ottl_node *node, bool *out) {
    if (node->kind == PC_OTTL_COMPARISON) {
        pc_value left, right;
        PC_TRY(pc_ottl_evaluate(run, node->first, &left));
        PC_TRY(pc_ottl_evaluate(run, node->first->next, &right));
        *out = pc_ottl_compare(run, &left, node->first->next->joined_by, &right);
        return pc_ottl_spend(run, 0);
    }
    for (const pc_ottl_node *each = node->first; each; each = each->next) {
        PC_TRY(pc_ottl_holds(run, each, out));
        if (*out == (node->kind == PC_OTTL_OR)) break;
    }
    if (node->kind == PC_OTTL_NOT) *out = !*out;
    return PC_OK;
}

pc_status pc_ottl_evaluate(pc_ottl_run *run, const pc_ottl_node *node, pc_value *out) {
    switch (node->kind) {
    case PC_OTTL_LITERAL: *out = node->value; break;
    case PC_OTTL_LOCAL: *out = run->locals[node->slot]; break;
    case PC_OTTL_PATH: PC_TRY(node->path->get(run, node->path, out)); break;
    case PC_OTTL_CALL: PC_TRY(pc_ottl_invoke(run, node, &(pc_ottl_call){0}, out)); break;
    case PC_OTTL_LIST:
    case PC_OTTL_MAP: return evaluate_collection(run, node, out);
    case PC_OTTL_ARITHMETIC:
    case PC_OTTL_NEGATIVE: return evaluate_arithmetic(run, node, out);
    default: *out = pc_ottl_bool(false); return evaluate_condition(run, node, &out->boolean);
    }
    PC_TRY_AT(follow_keys(run, node, out), run->err, "%.*s", PC_STR_ARG(node->name));
    return PC_OK;
}

static pc_status evaluate_truth(pc_ottl_run *run, const pc_ottl_node *condition, bool *out) {
    pc_value value;
    PC_TRY(pc_ottl_evaluate(run, condition, &value));
    if (value.type != PC_VALUE_BOOL) return pc_ottl_fail_type(run, "a bool as the condition", &value);
    *out = value.boolean;
    return PC_OK;
}

/* Evaluates a condition unless it has been asked about the same subject, which two numbers stand for. */
static pc_status ask_once(pc_ottl_run *run, const pc_ottl_node *condition, uint64_t first, uint64_t second, bool *out) {
    enum { UNKNOWN, NO, YES };
    uint32_t question = PC_TUPLE_NUMBER(&run->questions, (uintptr_t)condition, first, second);
    if (run->questions.failed || (question == run->answers.count && !PC_TABLE_PUSH(&run->answers, UNKNOWN)))
        return pc_fail_nomem(run->err);
    *out = run->answers.at[question] == YES;
    if (run->answers.at[question] != UNKNOWN) return PC_OK;
    PC_TRY(evaluate_truth(run, condition, out));
    run->answers.writable[question] = *out ? YES : NO;
    return PC_OK;
}

/* Frames cost the most, so what asks about them alone runs once for a stack, whatever stands around it. */
pc_status pc_ottl_holds(pc_ottl_run *run, const pc_ottl_node *condition, bool *out) {
    if (condition->uses == PC_USES_STACK) return ask_once(run, condition, run->sample.stack, 0, out);
    return evaluate_truth(run, condition, out);
}

/* Whether the predicate depends on nothing but the name of a frame. */
static bool judges_names(const pc_ottl_node *source, const pc_ottl_node *predicate) {
    bool is_frames = source->kind == PC_OTTL_PATH && source->path->uses == PC_USES_STACK;
    const pc_ottl_node *index = predicate->first;
    return is_frames && !predicate->uses && !index->uses;
}

pc_status pc_ottl_call_predicate(pc_ottl_run *run, const pc_ottl_node *source, const pc_ottl_node *predicate,
                                 const pc_value arguments[2], bool *out) {
    PC_TRY(pc_ottl_spend(run, EFFORT_OF_A_CALL));
    const pc_ottl_node *body = pass_arguments(run, predicate, arguments);
    if (!judges_names(source, predicate)) return evaluate_truth(run, body, out);
    return ask_once(run, body, (uintptr_t)arguments[1].text.at, arguments[1].text.size, out);
}
