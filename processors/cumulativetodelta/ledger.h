/* processors/cumulativetodelta/ledger.h: the streams that one processor knows. All ledgers together stay within a
 * quarter of the memory for requests, by forgetting streams.
 * Ownership: it is cargo, so that it can outlive a reload. Threads: any, once it is open. */
#pragma once

#include "config/option.h"
#include "pipeline/envelope.h"
#include "processors/cumulativetodelta/stream.h"

typedef struct pc_ledger pc_ledger;

/* Takes over the legacy, if there is one. `id` is for the log, and lasts until the ledger is left. NULL when memory
 * runs out. */
pc_ledger *pc_ledger_open(pc_cargo *legacy, const char *id, pc_duration max_staleness);
pc_cargo *pc_ledger_leave(pc_ledger *ledger); /* to destroy it, or to open it again */

/* As pc_stream_enter and pc_stream_take_back, for the point's stream. */
pc_status pc_ledger_enter(pc_ledger *ledger, pc_point *point, pc_error *err);
void pc_ledger_take_back(pc_ledger *ledger, const pc_point *point);
