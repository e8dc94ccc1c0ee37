/* formats/pprof/columns.h: the sample types of a file that is to hold all profiles of a merge, and their order.
 * Ownership: a zeroed layout is safe to free. Threads: any. */
#pragma once

#include "pprofile/kind.h"

typedef struct {
    uint32_t profile; /* the first that has it */
    bool is_namesake; /* another has its name, but measures something else */
} pc_pprof_column;

typedef struct {
    pc_columns kinds;
    PC_TABLE(pc_pprof_column) columns; /* in the order of the file */
    pc_indices of_profiles;            /* the column of each */
    uint32_t shown;                    /* the column that pprof is to open with */
    bool names_default;                /* as it is not the last, or as the data names it */
} pc_pprof_layout;

/* Free the layout whether or not this succeeds. */
pc_status pc_pprof_lay_out(pc_pprof_layout *layout, const pc_batch *merged, pc_error *err);
void pc_pprof_layout_free(pc_pprof_layout *layout);
