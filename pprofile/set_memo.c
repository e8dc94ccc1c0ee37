#include "pprofile/set_memo.h"

#include "base/memory.h"

enum { MOST_BITS = 11 };

bool pc_set_memo_start(pc_set_memo *memo, const pc_batch *batch) {
    unsigned bits = 1;
    while (bits < MOST_BITS && batch->attribute_indices.count >> bits) bits++;
    *memo =
        (pc_set_memo){batch->attribute_indices.at, pc_alloc_zeroed((size_t)1 << bits, sizeof(pc_set_note)), 64 - bits};
    return memo->notes != NULL;
}

void pc_set_memo_free(pc_set_memo *memo) {
    pc_free(memo->notes);
    *memo = (pc_set_memo){0};
}
