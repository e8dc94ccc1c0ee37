/* processors/cumulativetodelta/points.h: the cumulative profiles of a batch as points, and the batch with their deltas.
 * Ownership: a zeroed set is empty. It holds indices into the batch, and no pointers. Threads: one at a time. */
#pragma once

#include "pprofile/builder.h"
#include "pprofile/rows.h"
#include "processors/cumulativetodelta/stream.h"

typedef struct {
    pc_point point;
    uint32_t profile; /* the first of those that make it */
} pc_batch_point;

typedef struct {
    PC_TABLE(pc_batch_point) all; /* those of a stream in order of time */
    PC_TABLE(pc_count) counts;    /* of all points */
    PC_TABLE(pc_cell) cells;      /* for each count, the first sample that is in it */
} pc_points;

/* `is_cumulative` has a mark for each profile. Those that have no time get `now_ns`. */
pc_status pc_points_find(pc_points *points, const pc_batch *batch, const bool *is_cumulative, uint64_t now_ns,
                         pc_error *err);

/* Once they are entered: gives the first profile of each point that has deltas those, and clears its mark. The profiles
 * that stay marked are removed. */
void pc_points_write(const pc_points *points, const pc_batch *batch, bool *is_cumulative, pc_builder *edit);

void pc_points_free(pc_points *points);
