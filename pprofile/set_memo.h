/* pprofile/set_memo.h: remembers what became of the attribute lists of one batch. Few of its samples' lists differ,
 * but equal ones may lie in different spans.
 * It may forget: a list takes the place of any other with its hash. So lists chosen to collide cost no more than
 * having no memo, and the hash needs no seed.
 * Ownership: the batch outlives the memo. A zeroed memo may be freed. Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "pprofile/batch.h"

typedef struct {
    pc_span list, outcome;
} pc_set_note;

typedef struct {
    const uint32_t *indices; /* the batch's attribute_indices */
    pc_set_note *notes;
    unsigned shift; /* from a hash to a place in `notes` */
} pc_set_memo;

bool pc_set_memo_start(pc_set_memo *memo, const pc_batch *batch); /* false when memory runs out */
void pc_set_memo_free(pc_set_memo *memo);

/* Whether `*note` is about a list like this one, which must not be empty. If not, the caller may write it. */
static inline bool pc_set_memo_recall(const pc_set_memo *memo, pc_span list, pc_set_note **note) {
    pc_index_list wanted = {memo->indices + list.start, list.count};
    uint64_t hash = 0;
    for (uint32_t i = 0; i < wanted.count; i++) hash = (hash + wanted.at[i]) * PC_GOLDEN_RATIO;
    *note = &memo->notes[hash >> memo->shift];
    if (pc_spans_equal(list, (*note)->list)) return true;
    return pc_index_lists_equal(wanted, (pc_index_list){memo->indices + (*note)->list.start, (*note)->list.count});
}
