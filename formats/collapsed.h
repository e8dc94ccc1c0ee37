/* formats/collapsed.h: one line a stack, root first, as flame graph tools read it: `main;serve;parse 42`. */
#pragma once

#include "pprofile/selector.h"

/* Lines are sorted, and stacks whose total is 0 are left out. For the selector, see formats/quantity.h. */
pc_status pc_collapsed_write(const pc_batch *batch, const pc_selector *selector, pc_buf *out, pc_error *err);
