#include "base/tuples.h"

#include <string.h>

uint32_t pc_tuples_number(pc_tuples *tuples, const uint64_t *words, size_t width) {
    uint64_t hash = pc_hash(0, words, width * sizeof *words);
    pc_probe probe = pc_index_probe(&tuples->index, hash);
    while (pc_probe_next(&probe))
        if (memcmp(tuples->words.at + probe.row * width, words, width * sizeof *words) == 0) return probe.row;

    uint32_t number = pc_tuples_count(tuples);
    tuples->failed =
        tuples->failed || !PC_TABLE_APPEND(&tuples->words, words, width) || !pc_index_add(&tuples->index, hash, number);
    return tuples->failed ? 0 : number;
}

void pc_tuples_free(pc_tuples *tuples) {
    PC_TABLE_RELEASE(&tuples->words);
    pc_index_free(&tuples->index);
    tuples->failed = false;
}
