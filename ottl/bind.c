/* The second step of compiling: gives the names in a tree their meaning, and finds what is wrong whatever the data. */
#include <ctype.h>

#include "ottl/advice.h"
#include "ottl/evaluate.h"
#include "ottl/function.h"
#include "ottl/paths.h"

typedef struct {
    const pc_ottl_source *source;
    pc_arena *arena;
    pc_ottl_run run;                           /* for literals; it has no batch */
    pc_ottl_node *locals[PC_OTTL_MOST_LOCALS]; /* the parameters of the lambdas around */
    uint32_t local_count;
} binder;

#define fail_at(b, node, ...)                                                                                          \
    (pc_error_set((b)->run.err, __VA_ARGS__), pc_ottl_blame((b)->source, (node)->offset, (b)->run.err))

static pc_status blame(binder *b, const pc_ottl_node *node, pc_status status) {
    return status == PC_OK || status == PC_NOMEM ? status : pc_ottl_blame(b->source, node->offset, b->run.err);
}

static pc_status bind_value(binder *b, pc_ottl_node *node);

static pc_status bind_each(binder *b, pc_ottl_node *parent, pc_ottl_node *first) {
    for (pc_ottl_node *node = first; node; node = node->next) {
        PC_TRY(bind_value(b, node));
        parent->uses |= node->uses;
    }
    return PC_OK;
}

static pc_status bind_keys(binder *b, pc_ottl_node *node) {
    PC_TRY(bind_each(b, node, node->keys));
    for (const pc_ottl_node *key = node->keys; key; key = key->next)
        if (key->kind <= PC_OTTL_MAP && key->value.type != PC_VALUE_STRING && key->value.type != PC_VALUE_INT)
            return fail_at(b, key, "a key is a string or an int");
    return PC_OK;
}

static pc_status bind_path(binder *b, pc_ottl_node *node) {
    for (node->slot = b->local_count; node->slot--;) {
        pc_ottl_node *parameter = b->locals[node->slot];
        if (!pc_str_equal(parameter->name, node->name) || pc_str_equal(node->name, PC_STR("_"))) continue;
        node->kind = PC_OTTL_LOCAL;
        node->uses = parameter->uses = PC_USES_LOCAL;
        return bind_keys(b, node);
    }
    PC_TRY(blame(b, node, pc_ottl_find_path(b->source, node->name, &node->path, b->run.err)));
    node->uses = node->path->uses;
    if (node->keys && node->path->type != PC_VALUE_MAP && node->path->type != PC_VALUE_ARRAY)
        return fail_at(b, node->keys, "%.*s is %s, and takes no key", PC_STR_ARG(node->name),
                       pc_ottl_type_name(node->path->type));
    return bind_keys(b, node);
}

/* A list or map of literals becomes one. */
static pc_status bind_collection(binder *b, pc_ottl_node *node) {
    PC_TRY(bind_each(b, node, node->first));
    for (const pc_ottl_node *item = node->first; item; item = item->next)
        if (item->kind != PC_OTTL_LITERAL) return PC_OK;
    PC_TRY(blame(b, node, pc_ottl_evaluate(&b->run, node, &node->value)));
    node->kind = PC_OTTL_LITERAL;
    return pc_value_move(&node->value, b->arena) ? PC_OK : pc_fail_nomem(b->run.err);
}

static pc_status bind_lambda(binder *b, pc_ottl_node *node, unsigned parameter_count) {
    if (node->kind != PC_OTTL_LAMBDA || node->count != parameter_count)
        return fail_at(b, node, "expected a lambda with %u parameters, such as %s", parameter_count,
                       parameter_count == 0   ? "() => true"
                       : parameter_count == 2 ? "(_, v) => v"
                                              : "(sum, _, v) => v");
    node->slot = b->local_count;
    pc_ottl_node *part = node->first;
    for (; part->next; part = part->next) {
        if (b->local_count == PC_OTTL_MOST_LOCALS) return fail_at(b, part, "lambdas are nested too deep");
        for (uint32_t i = node->slot; i < b->local_count; i++)
            if (pc_str_equal(b->locals[i]->name, part->name) && !pc_str_equal(part->name, PC_STR("_")))
                return fail_at(b, part, "there already is a parameter of this name");
        b->locals[b->local_count++] = part;
    }
    PC_TRY(bind_value(b, part));
    b->local_count = node->slot;
    node->uses = node->slot == 0 ? part->uses & ~(unsigned)PC_USES_LOCAL : part->uses;
    return PC_OK;
}

static pc_status bind_converter_name(binder *b, pc_ottl_node *node) {
    if (node->kind != PC_OTTL_NAME) return fail_at(b, node, "expected the name of a converter, such as SHA256");
    PC_TRY(blame(b, node, pc_ottl_find_function(node->name, false, &node->function, b->run.err)));
    const pc_ottl_parameter *parameters = node->function->parameters;
    bool takes_more = parameters[1].name && !(parameters[1].takes & PC_ARG_OPTIONAL);
    bool takes_string = (parameters->takes & PC_ARG_KIND) == PC_ARG_STRING || (parameters->takes & PC_ARG_CONVERTED);
    return takes_string && !takes_more ? PC_OK : fail_at(b, node, "expected a converter that takes one string");
}

static pc_status fit_literal(binder *b, pc_ottl_node *call, pc_ottl_node *literal, unsigned takes) {
    PC_TRY(pc_ottl_fit_argument(&b->run, takes, &literal->value));
    if (!pc_value_move(&literal->value, b->arena)) return pc_fail_nomem(b->run.err);
    if ((takes & PC_ARG_KIND) != PC_ARG_REGEX && (takes & PC_ARG_KIND) != PC_ARG_GLOB) return PC_OK;
    return pc_ottl_compile_pattern(&b->run, b->arena, takes, literal->value.text, &call->regex);
}

static pc_status bind_argument(binder *b, pc_ottl_node *call, pc_ottl_node *node, const pc_ottl_parameter *parameter) {
    unsigned kind = parameter->takes & PC_ARG_KIND;
    if (kind >= PC_ARG_LAMBDA) return bind_lambda(b, node, kind - PC_ARG_LAMBDA);
    if (kind == PC_ARG_CONVERTER) return bind_converter_name(b, node);
    PC_TRY(bind_value(b, node));
    pc_status status = PC_OK;
    if (node->kind == PC_OTTL_LITERAL)
        status = fit_literal(b, call, node, parameter->takes);
    else if (parameter->takes & PC_ARG_LITERAL)
        status = pc_ottl_fail(&b->run, "must be a literal");
    if (status != PC_OK) pc_error_prepend(b->run.err, "%s of %s", parameter->name, call->function->name);
    return blame(b, node, status);
}

/* As in the Collector, replacement_format and replacementFormat are one name. */
static bool is_label_of(pc_str label, const char *name) {
    for (size_t i = 0; i < label.size; i++) {
        name += *name == '_';
        if (label.at[i] != '_' && (!*name || tolower((unsigned char)label.at[i]) != *name++)) return false;
    }
    return !*name;
}

static pc_status find_parameter(binder *b, const pc_ottl_function *function, const pc_ottl_node *node, size_t *at) {
    pc_advice advice = {.wrong = node->label};
    for (*at = 0; *at < PC_OTTL_MOST_ARGUMENTS && function->parameters[*at].name; ++*at) {
        if (is_label_of(node->label, function->parameters[*at].name)) return PC_OK;
        pc_advice_compare(&advice, function->parameters[*at].name);
    }
    return fail_at(b, node, "%s has no parameter \"%.*s\"; did you mean \"%s\"?", function->name,
                   PC_STR_ARG(node->label), advice.nearest);
}

static pc_status bind_arguments(binder *b, pc_ottl_node *call) {
    const pc_ottl_function *function = call->function;
    size_t position = 0;
    bool has_labels = false;
    for (pc_ottl_node *node = call->first; node; node = node->next, position++) {
        if (position == PC_OTTL_MOST_ARGUMENTS || !function->parameters[position].name)
            return fail_at(b, node, "too many arguments: %s takes %zu", function->name, position);
        if (has_labels && !node->label.size) return fail_at(b, node, "an argument after a named one needs a name");
        has_labels = node->label.size != 0;
        size_t at = position;
        if (has_labels) PC_TRY(find_parameter(b, function, node, &at));
        if (call->arguments[at]) return fail_at(b, node, "%s is given twice", function->parameters[at].name);
        PC_TRY(bind_argument(b, call, node, &function->parameters[at]));
        call->arguments[at] = node;
        call->uses |= node->uses;
    }
    return PC_OK;
}

static pc_status bind_call(binder *b, pc_ottl_node *node, bool is_editor) {
    PC_TRY(blame(b, node, pc_ottl_find_function(node->name, is_editor, &node->function, b->run.err)));
    const pc_ottl_function *function = node->function;
    node->uses = function->uses;
    PC_TRY(bind_arguments(b, node));
    pc_ottl_call call = {.run = &b->run, .function = function, .nodes = node->arguments, .regex = node->regex};
    for (size_t i = 0; i < PC_OTTL_MOST_ARGUMENTS && function->parameters[i].name; i++) {
        if (node->arguments[i])
            call.args[i] = node->arguments[i]->value;
        else if (!(function->parameters[i].takes & PC_ARG_OPTIONAL))
            return fail_at(b, node, "%s lacks its argument \"%s\"", function->name, function->parameters[i].name);
    }
    pc_status status = function->check ? function->check(&call) : PC_OK;
    if (status != PC_OK) pc_error_prepend(b->run.err, "%s", function->name);
    PC_TRY(blame(b, node, status));
    return bind_keys(b, node);
}

static pc_status bind_value(binder *b, pc_ottl_node *node) {
    switch (node->kind) {
    case PC_OTTL_PATH: return bind_path(b, node);
    case PC_OTTL_CALL: return bind_call(b, node, false);
    case PC_OTTL_LIST:
    case PC_OTTL_MAP: return bind_collection(b, node);
    case PC_OTTL_LAMBDA: return fail_at(b, node, "this argument cannot be a lambda");
    case PC_OTTL_NAME:
        return fail_at(b, node, "profiles have no enum %.*s; a string needs quotes, and a call parentheses",
                       PC_STR_ARG(node->name));
    default: return bind_each(b, node, node->first);
    }
}

static pc_status bind_statement(binder *b, pc_ottl_statement *statement) {
    if (statement->editor) {
        PC_TRY(bind_call(b, statement->editor, true));
        const pc_ottl_node *target = statement->editor->arguments[0];
        if (target->kind != PC_OTTL_PATH) return fail_at(b, target, "an editor needs a path to write to");
        bool is_being_walked = target->path->type == PC_OTTL_SAMPLES && b->source->context == PC_OTTL_SAMPLE;
        if (!target->path->set || is_being_walked)
            return fail_at(b, target, "%.*s is read-only%s", PC_STR_ARG(target->name), is_being_walked ? " here" : "");
        statement->uses = statement->editor->uses;
        statement->writes = target->path->uses;
    }
    if (!statement->condition) return PC_OK;
    PC_TRY(bind_value(b, statement->condition));
    statement->uses |= statement->condition->uses;
    return PC_OK;
}

pc_status pc_ottl_compile(pc_arena *arena, const pc_ottl_source *source, pc_ottl_statement *out, pc_error *err) {
    PC_TRY(pc_ottl_parse(arena, source, out, err));
    binder b = {.source = source, .arena = arena, .run.err = err};
    pc_ottl_set_bounds(&b.run, 1, source->text.size);
    pc_status status = bind_statement(&b, out);
    pc_ottl_run_free(&b.run);
    return status;
}
