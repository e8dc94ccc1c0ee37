/* pprofile/selector.h: chooses sample types by kind, by metric or by name.
 * Ownership: a selector borrows its text. Threads: any. */
#pragma once

#include "pprofile/kind.h"

typedef struct {
    pc_str literal;         /* if not empty, the other two are unused */
    pc_kind kind;           /* of a kind, or of a metric */
    pc_dimension dimension; /* of a metric, which is one column of each recording */
} pc_selector;

typedef struct {
    pc_selector *at;
    size_t count;
} pc_selectors;

#define PC_CPU_TIME ((pc_selector){.kind = PC_KIND_CPU, .dimension = PC_MEASURES_TIME})
#define PC_ALLOCATION_BYTES ((pc_selector){.kind = PC_KIND_HEAP_ALLOC, .dimension = PC_MEASURES_BYTES})

extern const char *const pc_metric_names[]; /* then NULL */

/* What people call the metric of that kind and dimension, such as "CPU time"; or NULL if there is none. */
const char *pc_metric_label(pc_kind kind, pc_dimension dimension);

/* Whatever names no kind and no metric, in any letter case, is a literal. */
pc_selector pc_selector_parse(pc_str text);

/* Each sets `selected` in every column, and says whether it is true in any. The second leaves at most one type in each
 * recording, the one with a unit if there is one, so that nothing is counted twice. */
bool pc_columns_select(pc_columns *columns, pc_selector selector);
bool pc_columns_select_one(pc_columns *columns, pc_selector selector);

/* Sets `marks`, one for each column, to `verdict` wherever one of the selectors chooses. */
void pc_columns_mark(pc_columns *columns, pc_selectors selectors, bool *marks, bool verdict);

/* The batch with only the selected profiles and, as after any filter, no original payloads.
 * Leaves `*out` alone if there is nothing to remove. */
pc_status pc_batch_select(const pc_batch *batch, pc_selector selector, pc_batch **out, pc_error *err);
