/* formats/jfr/clock.h: the part of a plan that fits CPU and wall profiles to one period each. Threads: any. */
#pragma once

#include "formats/jfr/plan.h"
#include "pprofile/kind.h"

/* Weighs such parts, and leaves the standard event to one column of each recording. */
pc_status pc_jfr_plan_clocks(pc_jfr_plan *plan, const pc_batch *batch, const pc_columns *columns, pc_error *err);
