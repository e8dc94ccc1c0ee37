/* formats/pprof/columns.h: the sample types of a file that is to hold all profiles of a merge, and their order.
 * Ownership: a zeroed layout is safe to free. Threads: any. */
#pragma once

#include "pprofile/selector.h"

#define PC_PPROF_NO_COLUMN UINT32_MAX

enum { PC_PPROF_MOST_COLUMNS = 100 }; /* as every row has a value for each */

typedef struct {
    pc_str type, unit;
    pc_kind kind;
    uint32_t place; /* in the file, or PC_PPROF_NO_COLUMN */
} pc_pprof_column;

/* Where the values of a profile go: as they are to the column of its type, and times `factor` to that of a total.
 * Either may be PC_PPROF_NO_COLUMN. */
typedef struct {
    uint32_t own, total;
    int64_t factor;
} pc_pprof_share;

/* A column goes by its index in `columns`. */
typedef struct {
    pc_columns kinds;
    PC_TABLE(pc_pprof_column) columns;
    PC_TABLE(pc_pprof_share) shares; /* one for each profile */
    pc_indices order;                /* the columns of the file */
    uint32_t shown;                  /* the one that pprof is to open with */
    bool is_shown_by_name;           /* in the data */
    pc_quantity_type period_type;
    int64_t period;
} pc_pprof_layout;

/* `selector` is the one that chose the profiles, or NULL. Free the layout whether or not this succeeds. */
pc_status pc_pprof_lay_out(pc_pprof_layout *layout, const pc_batch *merged, const pc_selector *selector, pc_error *err);
void pc_pprof_layout_free(pc_pprof_layout *layout);

static inline uint32_t pc_pprof_place(const pc_pprof_layout *layout, uint32_t column) {
    return column == PC_PPROF_NO_COLUMN ? column : layout->columns.at[column].place;
}

/* totals.c: a step of laying out. */
pc_status pc_pprof_add_totals(pc_pprof_layout *layout, const pc_batch *merged, const pc_selector *selector,
                              pc_error *err);

/* Whether the profile counts samples of another period than the file states. */
bool pc_pprof_loses_period(const pc_pprof_layout *layout, const pc_batch *merged, uint32_t profile);
