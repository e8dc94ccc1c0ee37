/* pprofile/reach.h: the stacks, locations and functions that the samples of a batch lead to.
 * Ownership: it holds indices into the batch, and no pointers. A zeroed one may be freed. Threads: any may read. */
#pragma once

#include "pprofile/batch.h"

/* Each list has a row once, in the order of first use. */
typedef struct {
    pc_index_list stacks, locations, functions;
    void *storage;
} pc_reach;

bool pc_reach_find(pc_reach *reach, const pc_batch *batch); /* false when memory runs out */
void pc_reach_free(pc_reach *reach);

/* For prefetching: the row that comes `distance` after the one at `position`, or the last. */
static inline uint32_t pc_row_ahead(pc_index_list rows, uint32_t position, uint32_t distance) {
    return rows.at[position + distance < rows.count ? position + distance : rows.count - 1];
}
