/* config/node.h: a configuration as a tree that remembers where each part was written, and the mistakes found in it.
 * Ownership: nodes, and all that is read from them, live in the reading's arena. Threads: one. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"

typedef enum {
    PC_NODE_NULL,
    PC_NODE_STRING,
    PC_NODE_BOOL,
    PC_NODE_INT,
    PC_NODE_FLOAT,
    PC_NODE_LIST,
    PC_NODE_MAP,
} pc_node_type;

typedef struct {
    const char *source;
    size_t line;
} pc_place;

typedef struct pc_node {
    pc_node_type type;
    const char *key;        /* in a map */
    const char *text;       /* of a scalar; never NULL */
    const char *referenced; /* if the value was one ${...}: the text that it stood for */
    bool secret;            /* with all below it; so is whatever was not understood, which may be a misspelt secret */
    bool is_default;        /* the user left it out */
    pc_place place;
    struct pc_node *parent, *first, *last, *next;
} pc_node;

#define PC_EACH_CHILD(child, node) for (pc_node *child = (node)->first; child; (child) = (child)->next)

/* Reading goes on after a mistake, so that one run reports them all. A zeroed value is ready for use. */
typedef struct {
    pc_arena arena;
    pc_buf mistakes, warnings; /* a line each: "file:line: key.path: what" */
    size_t nodes, references;  /* so far; both are bounded, as aliases and references can multiply */
    bool checks_files;         /* also load those that a start would, as a reload must know of bad ones beforehand */
} pc_reading;

void pc_reading_free(pc_reading *reading);

static inline pc_status pc_reading_status(const pc_reading *reading) {
    return reading->mistakes.size || reading->mistakes.failed ? PC_INVALID : PC_OK;
}

/* The end of a complaint about `text`, if it holds a no-break space, which nobody can see; else "". */
const char *pc_no_break_space_hint(pc_str text);

/* Records a mistake at `node`, which may be NULL, and is worth PC_INVALID. */
#define pc_reject(reading, node, ...) (pc_remark(&(reading)->mistakes, node, __VA_ARGS__), PC_INVALID)
#define pc_reject_nomem(reading) pc_reject(reading, NULL, "out of memory")
#define pc_warn(reading, node, ...) pc_remark(&(reading)->warnings, node, __VA_ARGS__)
void pc_remark(pc_buf *remarks, const pc_node *node, const char *format, ...) PC_PRINTF(3, 4);

/* The names that would have been right. */
typedef struct {
    const char *at[64];
    size_t count;
} pc_names;

void pc_names_add(pc_names *names, const char *name);
void pc_names_add_all(pc_names *names, const char *const *until_null);
const char *pc_names_nearest(const pc_names *names, pc_str wrong); /* NULL if there are none */

/* Rejects `wrong` as an unknown `what`, with the nearest of the valid names and then all of them. */
pc_status pc_reject_name(pc_reading *reading, const pc_node *node, const char *what, pc_str wrong,
                         const pc_names *valid);

/* These record a mistake when they fail. */
pc_status pc_node_create(pc_reading *reading, pc_node_type type, pc_place place, pc_node **out);
pc_status pc_node_clone(pc_reading *reading, const pc_node *original, pc_node **out);

void pc_node_append(pc_node *parent, const char *key, pc_node *child);
void pc_node_become(pc_node *node, pc_node *value); /* takes the type, text and children; keeps the key and place */

/* Maps merge at every depth; anything else in `overlay`, null too, replaces what was there. Uses up `overlay`. */
void pc_node_merge(pc_node *base, pc_node *overlay);

pc_node *pc_node_get(const pc_node *map, const char *key); /* NULL if `map` is NULL or lacks the key */
size_t pc_node_count(const pc_node *node);
const char *pc_node_describe(const pc_node *node); /* "a list", "a number" */

/* What an unquoted YAML scalar is, and its value. */
pc_node_type pc_scalar_type(const char *text);
bool pc_scalar_integer(const char *text, int64_t *out);
bool pc_scalar_real(const char *text, double *out);
bool pc_scalar_is_true(const char *text);
