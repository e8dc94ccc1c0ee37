/* proto/otlp.h: OTLP profiles, revision 1.10, between protobuf and the model. Threads: any. */
#pragma once

#include "pprofile/batch.h"

#define PC_OTLP_GRPC_METHOD "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
#define PC_OTLP_HTTP_PATH "/v1development/profiles"
#define PC_OTLP_CONTENT_TYPE "application/x-protobuf"

/* Checks all that pprofile/batch.h promises, and that no sample repeats an attribute key. Attribute values may nest
 * `max_depth` arrays or maps deep. The batch retains `request`, and points into it.
 *
 * These are repaired, and mark the batch as edited: bad UTF-8, a missing or non-zero row 0, references to the string
 * table from attributes, and a dictionary, resource, scope or value that comes in several parts. */
pc_status pc_otlp_decode(pc_blob *request, uint32_t max_depth, pc_batch **out, pc_error *err);

/* Adds the batch to `out` row for row, so compact an edited one first. */
pc_status pc_otlp_encode(const pc_batch *batch, pc_buf *out, pc_error *err);
