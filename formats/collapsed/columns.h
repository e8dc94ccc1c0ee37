/* formats/collapsed/columns.h: how many numbers at the end of a line are values. Names may end in numbers too, as
 * `thread 12` does, so only the whole text can tell. Threads: any. */
#pragma once

#include "base/status.h"
#include "base/str.h"

enum { PC_MOST_COLUMNS = 2 };

/* Gives 1 or 2, or fails, with the line, where another reading is as likely. It passes over lines without a value. */
pc_status pc_collapsed_count_columns(pc_str text, unsigned *out, pc_error *err);
