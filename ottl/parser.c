/* Operators, from the one that binds least:  or  and  not  == != < <= > >=  + -  * /  signs */
#include "ottl/parser.h"

#include <stdio.h>

#include "base/text.h"

void pc_ottl_prepend_place(const pc_ottl_source *source, size_t offset, pc_error *err) {
    size_t characters = 1;
    for (size_t i = 0; i < offset; i++) characters += !pc_utf8_is_continuation(source->text.at[i]);
    pc_error_prepend(err, "at character %zu", characters);
}

/* A string is never quoted, as it may be a secret. */
void pc_parser_complain(pc_parser *p, const char *expected) {
    pc_str found = p->token.text;
    if (p->token.kind == PC_TOKEN_END)
        pc_error_set(p->err, "expected %s, but the text ends", expected);
    else if (*found.at != '"')
        pc_error_set(p->err, "expected %s, but found \"%.*s\"", expected, PC_STR_ARG(found));
    else if (p->token.kind == PC_TOKEN_STRING)
        pc_error_set(p->err, "expected %s, but found a string", expected);
    else
        pc_error_set(p->err, "this string has no closing quote");
    pc_ottl_prepend_place(p->source, pc_parser_offset(p), p->err);
}

bool pc_parser_accept(pc_parser *p, const char *text) {
    if (!pc_token_is(p->token, text)) return false;
    pc_parser_advance(p);
    return true;
}

pc_status pc_parser_expect(pc_parser *p, const char *sign) {
    if (pc_parser_accept(p, sign)) return PC_OK;
    char quoted[8];
    snprintf(quoted, sizeof quoted, "\"%s\"", sign);
    return pc_parser_fail_expecting(p, quoted);
}

pc_status pc_parser_make_node(pc_parser *p, pc_ottl_kind kind, pc_ottl_node **out) {
    *out = PC_ARENA_NEW(p->arena, pc_ottl_node, 1);
    if (!*out) return pc_fail_nomem(p->err);
    **out = (pc_ottl_node){.kind = kind, .offset = pc_parser_offset(p)};
    return PC_OK;
}

static pc_status require_value(pc_parser *p, const pc_ottl_node *node) {
    if (node->kind < PC_OTTL_COMPARISON) return PC_OK;
    return pc_parser_fail(p, node->offset, "expected a value, but this is a condition");
}

static pc_status require_condition(pc_parser *p, const pc_ottl_node *node) {
    if (node->kind >= PC_OTTL_COMPARISON || node->kind == PC_OTTL_CALL || node->value.type == PC_VALUE_BOOL)
        return PC_OK;
    return pc_parser_fail(p, node->offset, "expected a condition, but this is a value; compare it with something");
}

static bool is_number(const pc_ottl_node *node) {
    return node->value.type == PC_VALUE_INT || node->value.type == PC_VALUE_DOUBLE;
}

static pc_status require_quantity(pc_parser *p, const pc_ottl_node *node) {
    PC_TRY(require_value(p, node));
    if (node->kind > PC_OTTL_MAP || is_number(node)) return PC_OK;
    return pc_parser_fail(p, node->offset, "arithmetic takes numbers, times and durations; Concat joins strings");
}

/* Operands of equal rank become siblings, so that a long chain makes no deep tree. */
typedef struct {
    pc_ottl_kind kind;
    const char *operators[7];
    pc_parser_rule *parse_operand;
    pc_status (*require)(pc_parser *p, const pc_ottl_node *operand);
} rank;

static const char *accept_operator(pc_parser *p, const rank *r) {
    const char *const *each = r->operators;
    while (*each && !pc_parser_accept(p, *each)) each++;
    return *each;
}

static pc_status parse_chain(pc_parser *p, const rank *r, pc_ottl_node **out) {
    PC_TRY(r->parse_operand(p, out));
    pc_ottl_node *last = *out;
    const char *sign = accept_operator(p, r);
    if (!sign) return PC_OK;
    PC_TRY(r->require(p, last));
    PC_TRY(pc_parser_make_node(p, r->kind, out));
    (*out)->first = last;
    (*out)->offset = last->offset;
    for (; sign; sign = r->kind == PC_OTTL_COMPARISON ? NULL : accept_operator(p, r)) {
        PC_TRY(r->parse_operand(p, &last->next));
        last = last->next;
        snprintf(last->joined_by, sizeof last->joined_by, "%s", sign);
        PC_TRY(r->require(p, last));
    }
    return PC_OK;
}

static pc_status parse_signed(pc_parser *p, pc_ottl_node **out) {
    if (!pc_token_is(p->token, "-") && !pc_token_is(p->token, "+")) return pc_parse_term(p, out);
    bool is_negative = pc_token_is(p->token, "-");
    PC_TRY(pc_parser_make_node(p, PC_OTTL_NEGATIVE, out));
    pc_parser_advance(p);
    PC_TRY(pc_parse_term(p, &(*out)->first));
    pc_ottl_node *operand = (*out)->first;
    PC_TRY(require_quantity(p, operand));
    if (is_negative && operand->value.type == PC_VALUE_INT) operand->value.integer *= -1;
    if (is_negative && operand->value.type == PC_VALUE_DOUBLE) operand->value.real *= -1;
    if (!is_negative || is_number(operand)) *out = operand;
    return PC_OK;
}

static pc_status parse_product(pc_parser *p, pc_ottl_node **out) {
    static const rank product = {PC_OTTL_ARITHMETIC, {"*", "/"}, parse_signed, require_quantity};
    return parse_chain(p, &product, out);
}

static pc_status parse_sum(pc_parser *p, pc_ottl_node **out) {
    static const rank sum = {PC_OTTL_ARITHMETIC, {"+", "-"}, parse_product, require_quantity};
    return parse_chain(p, &sum, out);
}

static pc_status parse_not(pc_parser *p, pc_ottl_node **out) {
    static const rank comparison = {PC_OTTL_COMPARISON, {"==", "!=", "<", "<=", ">", ">="}, parse_sum, require_value};
    if (!pc_token_is(p->token, "not")) return parse_chain(p, &comparison, out);
    PC_TRY(pc_parser_make_node(p, PC_OTTL_NOT, out));
    pc_parser_advance(p);
    PC_TRY(parse_chain(p, &comparison, &(*out)->first));
    return require_condition(p, (*out)->first);
}

static pc_status parse_and(pc_parser *p, pc_ottl_node **out) {
    static const rank all = {PC_OTTL_AND, {"and"}, parse_not, require_condition};
    return parse_chain(p, &all, out);
}

/* Every way to recurse leads through here. */
pc_status pc_parse_expression(pc_parser *p, pc_ottl_node **out) {
    static const rank any = {PC_OTTL_OR, {"or"}, parse_and, require_condition};
    if (++p->depth > PC_OTTL_MOST_DEPTH)
        return pc_parser_fail(p, pc_parser_offset(p), "this is nested more than %d deep", PC_OTTL_MOST_DEPTH);
    PC_TRY(parse_chain(p, &any, out));
    p->depth--;
    return PC_OK;
}

pc_status pc_parse_value(pc_parser *p, pc_ottl_node **out) {
    PC_TRY(pc_parse_expression(p, out));
    return require_value(p, *out);
}

static pc_status parse_statement(pc_parser *p, pc_ottl_statement *out) {
    pc_parser_advance(p);
    if (!p->source->is_condition) {
        if (p->token.kind != PC_TOKEN_WORD) return pc_parser_fail_expecting(p, "an editor, such as set");
        PC_TRY(pc_parse_call(p, &out->editor));
        if (p->token.kind == PC_TOKEN_END) return PC_OK;
        if (!pc_parser_accept(p, "where")) return pc_parser_fail_expecting(p, "\"where\" or the end");
    }
    PC_TRY(pc_parse_expression(p, &out->condition));
    if (p->token.kind != PC_TOKEN_END) return pc_parser_fail_expecting(p, "an operator or the end");
    return require_condition(p, out->condition);
}

pc_status pc_ottl_parse(pc_arena *arena, const pc_ottl_source *source, pc_ottl_statement *out, pc_error *err) {
    *out = (pc_ottl_statement){0};
    if (source->text.size == 0) return pc_fail(err, PC_INVALID, "must not be empty");
    pc_parser p = {.source = source, .arena = arena, .err = err, .rest = source->text};
    pc_status status = parse_statement(&p, out);
    pc_buf_free(&p.text);
    return status;
}
