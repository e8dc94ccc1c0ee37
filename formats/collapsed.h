/* formats/collapsed.h: one line a stack, root first, as flame graph tools read it: `main;serve;parse 42`. */
#pragma once

#include "base/file.h"
#include "formats/quantity.h"

/* Lines are sorted, and stacks whose total is 0 are left out. The text can be hundreds of times the size of the batch,
 * so it goes to the sink in pieces, and is never held whole. */
pc_status pc_collapsed_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);
