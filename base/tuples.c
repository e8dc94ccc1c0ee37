#include "base/tuples.h"

bool pc_tuples_find_one(const pc_tuples *tuples, uint64_t word, uint32_t *number) {
    for (pc_probe probe = pc_index_probe(&tuples->index, pc_hash_pair(0, word, 0)); pc_probe_next(&probe);) {
        *number = probe.row;
        if (tuples->words.at[probe.row] == word) return true;
    }
    return false;
}

void pc_tuples_free(pc_tuples *tuples) {
    PC_TABLE_RELEASE(&tuples->words);
    pc_index_free(&tuples->index);
    tuples->failed = false;
}
