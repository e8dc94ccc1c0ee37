/* base/tuples.h: numbers the distinct tuples of integers that it is shown, from 0 in order of first sight.
 * Ownership: a zeroed set is empty. Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "base/table.h"

typedef struct {
    PC_TABLE(uint64_t) words;
    pc_index index;
    bool failed; /* memory ran out, and some tuple got 0 in place of its number */
} pc_tuples;

/* All tuples of one set have the same width. */
uint32_t pc_tuples_number(pc_tuples *tuples, const uint64_t *words, size_t width);
#define PC_TUPLE_NUMBER(tuples, ...)                                                                                   \
    pc_tuples_number(tuples, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static inline uint32_t pc_tuples_count(const pc_tuples *tuples) {
    return tuples->index.count;
}

void pc_tuples_free(pc_tuples *tuples);
