/* formats/jfr/naming.h: the part of a plan that says which type each profile reads back as. That is its measure's,
 * wherever the name means the same, and otherwise its own. Threads: any. */
#pragma once

#include "formats/jfr/plan.h"
#include "pprofile/kind.h"

pc_status pc_jfr_plan_names(pc_jfr_plan *plan, const pc_batch *batch, const pc_columns *columns, pc_error *err);

/* One of the two columns of a collapsed file. */
static inline bool pc_jfr_is_side_of_diff(const pc_column *column) {
    return pc_column_fits(column, PC_STR("before")) || pc_column_fits(column, PC_STR("after"));
}
