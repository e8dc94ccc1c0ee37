/* proto/json/score.h: how well a JSON request fits each revision. Threads: any. */
#pragma once

#include "proto/json/scanner.h"
#include "proto/revision.h"

/* How many of the document's keys a revision knows in their place, with a value of the right shape. */
typedef struct {
    size_t of[PC_CURRENT_REVISION + 1];
} pc_json_scores;

/* A document with bad syntax is scored up to the fault. Fails only if memory runs out. */
pc_status pc_json_score(const pc_json_document *document, pc_json_scores *out, pc_error *err);
