/* ottl/memo.h: what a pass made of each distinct sample, where only the parts that it uses tell samples apart.
 * Ownership: zeroed but for `uses`, a memo is empty. Threads: one. */
#pragma once

#include "ottl/run.h"

typedef struct {
    uint32_t owner; /* the lowest of its profile, scope and resource that is used */
    bool is_met;    /* whether a condition held */
    pc_sample before, after;
} pc_ottl_outcome;

typedef struct {
    unsigned uses;
    PC_TABLE(pc_ottl_outcome) outcomes;
    pc_index index;

    /* Of the last sample that was not found: */
    pc_ottl_outcome missed;
    uint64_t missed_hash;
} pc_ottl_memo;

/* If a sample like the run's was seen, does the same to this one, and is true. */
bool pc_ottl_memo_recall(pc_ottl_memo *memo, pc_ottl_run *run, bool *is_met);

/* Notes what has become of the run's sample since it was not found. */
pc_status pc_ottl_memo_note(pc_ottl_memo *memo, const pc_ottl_run *run, bool is_met);

void pc_ottl_memo_free(pc_ottl_memo *memo);
