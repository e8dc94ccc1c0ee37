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

static inline uint32_t pc_tuples_count(const pc_tuples *tuples) {
    return tuples->index.count;
}

/* All tuples of one set have the same width. It is inline, so that a constant width leaves no loops and no calls. */
static inline uint32_t pc_tuples_number(pc_tuples *tuples, const uint64_t *words, size_t width) {
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i += 2) hash = pc_hash_pair(hash, words[i], i + 1 < width ? words[i + 1] : 0);
    pc_probe probe = pc_index_probe(&tuples->index, hash);
    while (pc_probe_next(&probe))
        if (memcmp(tuples->words.at + probe.row * width, words, width * sizeof *words) == 0) return probe.row;

    uint32_t number = pc_tuples_count(tuples);
    if (!tuples->failed && PC_TABLE_APPEND(&tuples->words, words, width) &&
        pc_index_add_after(&tuples->index, &probe, number))
        return number;
    tuples->failed = true;
    return 0;
}

/* In a set of single integers: the number of one, if it has been shown. */
bool pc_tuples_find_one(const pc_tuples *tuples, uint64_t word, uint32_t *number);

#define PC_TUPLE_NUMBER(tuples, ...)                                                                                   \
    pc_tuples_number(tuples, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

void pc_tuples_free(pc_tuples *tuples);
