/* pprofile/value.h: the values that attributes hold.
 * Ownership: a value borrows its text and its items, usually from a batch, and never changes. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"

typedef enum {
    PC_VALUE_EMPTY,
    PC_VALUE_STRING,
    PC_VALUE_BOOL,
    PC_VALUE_INT,
    PC_VALUE_DOUBLE,
    PC_VALUE_ARRAY,
    PC_VALUE_MAP,
    PC_VALUE_BYTES,
} pc_value_type;

typedef struct pc_pair pc_pair;

typedef struct {
    const pc_pair *at;
    uint32_t count;
} pc_pairs;

typedef struct {
    pc_value_type type;
    union {
        pc_str text; /* STRING, always valid UTF-8, and BYTES */
        bool boolean;
        int64_t integer;
        double real;
        pc_pairs items; /* MAP, and ARRAY with empty keys */
    };
} pc_value;

struct pc_pair {
    pc_str key;
    pc_value value;
};

static inline pc_value pc_string_value(pc_str text) {
    return (pc_value){.type = PC_VALUE_STRING, .text = text};
}

/* "" unless there is a value, and it is a string. */
static inline pc_str pc_value_text(const pc_value *value) {
    return value && value->type == PC_VALUE_STRING ? value->text : PC_STR("");
}

/* Doubles compare by their bits, so that NaN equals itself. */
bool pc_value_equal(const pc_value *a, const pc_value *b);
uint64_t pc_value_hash(uint64_t so_far, const pc_value *value);

const pc_value *pc_pairs_find(pc_pairs pairs, pc_str key); /* or NULL */
pc_str pc_pairs_text(pc_pairs pairs, pc_str key);          /* "" unless its value is a string */

/* These move all that their argument borrows into `arena`. False when memory runs out. */
bool pc_str_move(pc_str *text, pc_arena *arena);
bool pc_utf8_move(pc_str *text, pc_arena *arena); /* with U+FFFD for each ill-formed sequence */
bool pc_value_move(pc_value *value, pc_arena *arena);
bool pc_pairs_move(pc_pairs *pairs, pc_arena *arena);

/* A string as it is, bytes as hex, and the rest as JSON. */
void pc_buf_add_value(pc_buf *buf, const pc_value *value);
