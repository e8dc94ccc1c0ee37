#include "pprofile/set_memo.h"

#include "base/memory.h"
#include "base/number.h"

enum { MOST_BITS = 10, NOTES_PER_ATTRIBUTE = 16 };

bool pc_set_memo_start(pc_set_memo *memo, const pc_batch *batch) {
    size_t wanted = PC_MIN(pc_batch_sample_count(batch), (size_t)batch->attributes.count * NOTES_PER_ATTRIBUTE);
    unsigned bits = 1;
    while (bits < MOST_BITS && wanted >> bits) bits++;
    *memo =
        (pc_set_memo){batch->attribute_indices.at, pc_alloc_zeroed((size_t)1 << bits, sizeof(pc_set_note)), 64 - bits};
    return memo->notes != NULL;
}

void pc_set_memo_free(pc_set_memo *memo) {
    pc_free(memo->notes);
    *memo = (pc_set_memo){0};
}
