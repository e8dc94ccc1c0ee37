/* proto/relay.h: requests of traces, metrics and logs, which stay the bytes that they came as. Threads: any. */
#pragma once

#include "pprofile/batch.h"
#include "proto/revision.h"
#include "proto/signal.h"

typedef struct {
    uint64_t resources, items;
    uint64_t metrics; /* which hold the data points */
} pc_relay_counts;

/* Fails only if the bytes are no request at all. Below the resources it counts what it can, and judges nothing. */
pc_status pc_relay_skim(pc_signal signal, pc_encoding encoding, pc_str request, pc_relay_counts *out, pc_error *err);

/* The request's resources, as a batch with no scopes. It may retain `request`, and point into it. */
pc_status pc_relay_read_resources(pc_signal signal, pc_encoding encoding, pc_blob *request, pc_batch **out,
                                  pc_error *err);

/* Adds a protobuf request to `out`, with the attributes of `edited` for those of `original`, which was read from it.
 * Entity references follow, as in pprofile/entities.h. Every other field keeps its bytes, and so does every attribute
 * that is still there. */
pc_status pc_relay_write_resources(pc_str request, const pc_batch *original, const pc_batch *edited, pc_buf *out,
                                   pc_error *err);
