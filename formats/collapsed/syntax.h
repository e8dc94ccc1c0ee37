/* formats/collapsed/syntax.h: the lines and words of collapsed text, on which its reader and its writer must agree.
 * Ownership: all results point into the text that they are of. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/str.h"

/* Walks the lines that have a stack: for (pc_stack_lines line = {.rest = text}; pc_stack_lines_next(&line);) ... */
typedef struct {
    pc_str rest;
    pc_str text; /* without a byte-order mark, and without white space at its end */
    uint64_t number;
    bool is_open; /* no line end follows */
} pc_stack_lines;

bool pc_stack_lines_next(pc_stack_lines *line);

static inline bool pc_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* A text, split at its last run of spaces and tabs. If it has none, all of it is the word. */
typedef struct {
    pc_str before, gap, word;
} pc_last_word;

pc_last_word pc_last_word_of(pc_str text);

/* Whether the text ends in a gap and a number, however large. */
bool pc_ends_in_number(pc_str text);

/* Whether a name that ends like `text`, a space, and `value` could be meant as one number, such as 1 234. */
bool pc_could_be_one_number(pc_str text, pc_str value);

/* Whether the text starts as only JSON does, with a brace and a quote. */
bool pc_starts_like_json(pc_str text);
