/* ottl/parser.h: what the parser's two files share. parser.c has the operators, and terms.c what they join. */
#pragma once

#include "ottl/lexer.h"
#include "ottl/statement.h"

typedef struct {
    const pc_ottl_source *source;
    pc_arena *arena;
    pc_error *err;
    pc_token token; /* the next one */
    pc_str rest;    /* what follows that */
    unsigned depth;
    pc_buf text;
} pc_parser;

#define pc_parser_fail(p, offset, ...)                                                                                 \
    (pc_error_set((p)->err, __VA_ARGS__), pc_ottl_blame((p)->source, offset, (p)->err))

static inline size_t pc_parser_offset(const pc_parser *p) {
    return (size_t)(p->token.text.at - p->source->text.at);
}

static inline void pc_parser_advance(pc_parser *p) {
    p->token = pc_token_take(&p->rest);
}

/* Takes the next token if it is `text`. */
bool pc_parser_accept(pc_parser *p, const char *text);
pc_status pc_parser_expect(pc_parser *p, const char *sign);

#define pc_parser_fail_expecting(p, expected) (pc_parser_complain(p, expected), PC_INVALID)
void pc_parser_complain(pc_parser *p, const char *expected);

pc_status pc_parser_make_node(pc_parser *p, pc_ottl_kind kind, pc_ottl_node **out); /* at the next token */

typedef pc_status pc_parser_rule(pc_parser *p, pc_ottl_node **out);
pc_parser_rule pc_parse_expression; /* a value or a condition */
pc_parser_rule pc_parse_value, pc_parse_term, pc_parse_call;
