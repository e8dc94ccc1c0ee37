/* formats/pyroscope/pyroscope.h: the two kinds of request that Pyroscope's SDKs send. docs/receivers.md has the rules.
 * `max_bytes` bounds what all the gzip inside a request may unpack to, with a copy of the labels for each recording.
 * `*out` is left alone if there is no profile.
 * Ownership: a batch keeps nothing of the request. Threads: any. */
#pragma once

#include "pprofile/batch.h"
#include "proto/revision.h"

/* What comes with the body of a POST to /ingest, as it was written. What is absent is empty. */
typedef struct {
    pc_str content_type;
    pc_str name, format, from, until, sample_rate, units, aggregation_type;
    uint64_t arrival_ns;
} pc_ingest_head;

/* The member for a query parameter, or NULL if that means nothing here. */
pc_str *pc_ingest_parameter(pc_ingest_head *head, pc_str name);

pc_status pc_ingest_decode(const pc_ingest_head *head, pc_str body, size_t max_bytes, pc_batch **out, pc_error *err);

/* A PushRequest. */
pc_status pc_push_decode(pc_str message, pc_encoding encoding, uint64_t arrival_ns, size_t max_bytes, pc_batch **out,
                         pc_error *err);
