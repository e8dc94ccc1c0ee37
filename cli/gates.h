/* cli/gates.h: the Collector's feature gates. All are accepted, so that its command line keeps working. */
#pragma once

#include "config/option.h"

#define PC_GATE_APPEND_LISTS "confmap.enableMergeAppendOption"

/* `lists` are the values of --feature-gates, each like "a,+b,-c". The last mention of a gate counts. */
bool pc_gate_is_enabled(pc_texts lists, const char *id);

/* Warns of each enabled gate that profcol does not follow. */
void pc_gates_check(pc_texts lists, pc_reading *reading);

/* The `featuregate` command: a table of the gates that profcol follows, or just the one that `ids` names. */
pc_status pc_gates_describe(pc_texts ids, pc_reading *reading, pc_buf *out);
