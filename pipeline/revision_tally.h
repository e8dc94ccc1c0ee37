/* pipeline/revision_tally.h: counts a receiver's requests by revision, and tells the operator what it finds.
 * Ownership: a zeroed tally is empty. Threads: the loop's. */
#pragma once

#include "base/log.h"
#include "proto/otlp.h"

typedef struct {
    uint64_t requests[PC_CURRENT_REVISION + 1], ambiguous;
    bool has_skipped_key;
    pc_log_limit ambiguity_log;
} pc_revision_tally;

/* Logs the first request of each revision, those that are ambiguous, and the first with an unknown JSON key. One
 * without samples fits any revision, and is not counted. */
void pc_revision_tally_add(pc_revision_tally *tally, const char *receiver, const pc_findings *found, uint64_t samples);

/* Logs the counts, if there are any. */
void pc_revision_tally_log(const pc_revision_tally *tally, const char *receiver);
