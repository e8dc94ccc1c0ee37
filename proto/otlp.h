/* proto/otlp.h: OTLP profiles of every revision, as protobuf or JSON, to and from the model. Threads: any. */
#pragma once

#include "pprofile/batch.h"
#include "proto/revision.h"

enum { PC_USUAL_MAX_DEPTH = 32 };

/* What reading a request showed. */
typedef struct {
    pc_revision revision;
    pc_revision rival;    /* an older revision that it is as valid in, with another meaning; else PC_ANY_REVISION */
    bool can_pass_on;     /* nothing needed repair, so that its bytes may stand for the batch */
    char skipped_key[64]; /* the start of the first JSON key that no revision knows, or "" */
} pc_findings;

/* Checks all that pprofile/batch.h promises, and that no sample repeats an attribute key. Attribute values may nest
 * `max_depth` arrays or maps deep. The batch may retain `request`, and point into it. `findings` may be NULL.
 *
 * These are repaired, and mark the batch as edited: bad UTF-8, a missing or non-zero row 0, references to the string
 * table from attributes, and a message that comes in several parts. */
pc_status pc_otlp_read(pc_blob *request, pc_dialect dialect, uint32_t max_depth, pc_batch **out, pc_findings *findings,
                       pc_error *err);

/* Adds the batch to `out`, compacted if it is edited. JSON is one line, without a line end. */
pc_status pc_otlp_write(const pc_batch *batch, pc_dialect dialect, pc_buf *out, pc_error *err);
