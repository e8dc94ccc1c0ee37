/* formats/text.h: a report for a terminal, laid out as async-profiler's: totals, the heaviest stacks, and a flat
 * table of self values. The function is a pc_format's. */
#pragma once

#include "base/file.h"
#include "formats/quantity.h"

pc_status pc_text_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);
