/* ottl/statement.h: one statement or condition of the OpenTelemetry Transformation Language, from text to a tree.
 * Ownership: a tree lives in the arena that it was compiled in, and does not borrow from its text.
 * Threads: a tree never changes, so any number may evaluate it at once. */
#pragma once

#include "base/regex.h"
#include "pprofile/value.h"

/* What a statement runs once for. Each context sees those before it. */
typedef enum { PC_OTTL_REQUEST, PC_OTTL_RESOURCE, PC_OTTL_SCOPE, PC_OTTL_PROFILE, PC_OTTL_SAMPLE } pc_ottl_context;

/* What an expression depends on, which decides how often it has to run. */
enum {
    PC_USES_RESOURCE = 1 << 0,
    PC_USES_SCOPE = 1 << 1,
    PC_USES_PROFILE = 1 << 2,
    PC_USES_KIND = 1 << 3,
    PC_USES_PROFILE_ATTRIBUTES = 1 << 4,
    PC_USES_SAMPLE_ATTRIBUTES = 1 << 5,
    PC_USES_STACK = 1 << 6,
    PC_USES_LINK = 1 << 7,
    PC_USES_VALUES = 1 << 8,
    PC_USES_TIMESTAMPS = 1 << 9,
    PC_USES_CACHE = 1 << 10,
    PC_USES_LOCAL = 1 << 11,  /* a parameter of a lambda around it */
    PC_USES_CHANCE = 1 << 12, /* the clock, or random numbers */
};

enum { PC_OTTL_MOST_DEPTH = 32, PC_OTTL_MOST_ARGUMENTS = 6, PC_OTTL_MOST_LOCALS = 16 };

typedef enum {
    PC_OTTL_LITERAL,
    PC_OTTL_LIST,
    PC_OTTL_MAP, /* keys and values take turns */
    PC_OTTL_PATH,
    PC_OTTL_LOCAL,
    PC_OTTL_CALL,
    PC_OTTL_NAME,   /* of a converter that is passed as an argument */
    PC_OTTL_LAMBDA, /* its parameters, then its body */
    PC_OTTL_ARITHMETIC,
    PC_OTTL_NEGATIVE,
    PC_OTTL_COMPARISON, /* this and those below are conditions, and no values */
    PC_OTTL_NOT,
    PC_OTTL_AND,
    PC_OTTL_OR,
} pc_ottl_kind;

typedef struct pc_ottl_node {
    pc_ottl_kind kind;
    size_t offset;              /* in the text */
    char joined_by[4];          /* the operator between it and the operand before it */
    pc_str name, label;         /* the second is that of a named argument */
    pc_value value;             /* of a literal */
    struct pc_ottl_node *first; /* its items, operands or arguments */
    struct pc_ottl_node *keys;  /* what follows in square brackets */
    struct pc_ottl_node *next;
    uint32_t count; /* of those from `first` on */

    /* Known once it is bound: */
    unsigned uses; /* of a lambda's parameter, 0 if nothing reads it */
    uint32_t slot; /* of a local, or of a lambda's first parameter */
    const struct pc_ottl_path *path;
    const struct pc_ottl_function *function;
    const struct pc_ottl_node *arguments[PC_OTTL_MOST_ARGUMENTS]; /* in the function's order; NULL if left out */
    const pc_regex *regex;                                        /* if the call's pattern is a literal */
} pc_ottl_node;

typedef struct {
    pc_ottl_node *editor;    /* NULL in a condition */
    pc_ottl_node *condition; /* NULL in a statement without `where` */
    unsigned uses, writes;
} pc_ottl_statement;

typedef struct {
    pc_str text;
    bool is_condition;
    pc_ottl_context context;
    bool needs_prefixes; /* as the context was inferred from them */
} pc_ottl_source;

/* The lowest context that a path in `text` starts with. */
pc_ottl_context pc_ottl_infer_context(pc_str text);

/* Takes any bytes as text. A mistake is PC_INVALID, and its message starts with its place. */
pc_status pc_ottl_compile(pc_arena *arena, const pc_ottl_source *source, pc_ottl_statement *out, pc_error *err);

/* The first step of compiling, which knows no path or function. */
pc_status pc_ottl_parse(pc_arena *arena, const pc_ottl_source *source, pc_ottl_statement *out, pc_error *err);

/* Puts the place before the message in `err`, and is worth PC_INVALID. */
#define pc_ottl_blame(source, offset, err) (pc_ottl_prepend_place(source, offset, err), PC_INVALID)
void pc_ottl_prepend_place(const pc_ottl_source *source, size_t offset, pc_error *err);
