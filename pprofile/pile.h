/* pprofile/pile.h: batches that wait to be merged into one.
 * Ownership: a zeroed pile is empty. It holds a reference to each part. Threads: one at a time. */
#pragma once

#include "pprofile/compact.h"

typedef pc_batch *pc_batch_ref;

typedef struct {
    PC_TABLE(pc_batch_ref) parts; /* after a merge, the first is its result */
    size_t bytes;
} pc_pile;

/* After a failure of any of these, the piles are as they were. */
pc_status pc_pile_add(pc_pile *pile, const pc_batch *part, pc_error *err);
pc_status pc_pile_absorb(pc_pile *pile, pc_pile *emptied, pc_error *err);
pc_status pc_pile_merge(pc_pile *pile, pc_sample_grouping grouping, pc_error *err); /* see pprofile/merge.h */

void pc_pile_free(pc_pile *pile); /* leaves it empty, and fit for use */
