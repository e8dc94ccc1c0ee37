/* ottl/lexer.h: the words and signs of a statement. Tokens borrow from its text. */
#pragma once

#include "base/buf.h"

typedef enum {
    PC_TOKEN_END,
    PC_TOKEN_WORD,
    PC_TOKEN_INT,
    PC_TOKEN_FLOAT,
    PC_TOKEN_BYTES,
    PC_TOKEN_STRING, /* with its quotes */
    PC_TOKEN_SIGN,
    PC_TOKEN_STRAY, /* a character that the language lacks, or a string without an end */
} pc_token_kind;

typedef struct {
    pc_token_kind kind;
    pc_str text;
} pc_token;

/* The first token of `*rest`, which moves past it. */
pc_token pc_token_take(pc_str *rest);

static inline bool pc_token_is(pc_token token, const char *text) {
    return pc_str_equal(token.text, pc_str_of(text));
}

/* Adds what a string token stands for. False if it has an escape that Go lacks. */
bool pc_token_unquote(pc_token token, pc_buf *out);
