/* pprofile/rows.h: a batch seen as tables, one for each recording (pprofile/kind.h). A column is a sample type, and a
 * row has at most one sample of each, all with one stack, attribute set and link, whatever their indices. A column that
 * repeats these starts further rows.
 * Recordings and rows are in the order in which they first occur.
 * Ownership: it holds indices into the batch, and no pointers. Threads: any may read. */
#pragma once

#include "pprofile/batch.h"

typedef struct {
    uint32_t profile, sample;
} pc_cell;

typedef struct {
    pc_span rows;
    pc_span heads;  /* in `profiles`: the first profile of each column */
    pc_span blanks; /* in `profiles`: those with no samples */
} pc_recording;

typedef struct {
    PC_TABLE(pc_recording) recordings;
    pc_indices profiles;
    PC_TABLE(pc_cell) cells; /* every sample, row by row */
    pc_indices row_starts;   /* in `cells`, and then the end of the last row */
} pc_rows;

/* Call pc_rows_free whether or not this succeeds. */
pc_status pc_rows_find(pc_rows *rows, const pc_batch *batch, pc_error *err);
void pc_rows_free(pc_rows *rows);
