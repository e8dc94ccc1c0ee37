/* proto/revision.h: the forms that OTLP profiles take on the wire. A revision is named after the release of
 * opentelemetry-proto that brought it; docs/revisions.md says how they differ. Threads: any. */
#pragma once

#include "base/status.h"
#include "base/str.h"

/* From the oldest to the newest. Without a choice, a reader detects the revision and a writer takes the current one. */
typedef enum {
    PC_ANY_REVISION,
    PC_REVISION_1_3,
    PC_REVISION_1_4,
    PC_REVISION_1_5,
    PC_REVISION_1_7,
    PC_REVISION_1_8,
    PC_REVISION_1_9,
    PC_REVISION_1_10,
} pc_revision;

#define PC_CURRENT_REVISION PC_REVISION_1_10

typedef enum { PC_PROTOBUF, PC_JSON } pc_encoding;

typedef struct {
    pc_encoding encoding;
    pc_revision revision;
} pc_dialect;

#define PC_OTLP_GRPC_METHOD "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
#define PC_OTLP_GRPC_METHOD_1_3 "/opentelemetry.proto.collector.profiles.v1experimental.ProfilesService/Export"
#define PC_OTLP_HTTP_PATH "/v1development/profiles" /* the Collector's, also for 1.3 */
#define PC_OTLP_HTTP_PATH_1_3 "/v1experimental/profiles"
#define PC_OTLP_PROTOBUF_TYPE "application/x-protobuf"
#define PC_OTLP_JSON_TYPE "application/json"

extern const char *const pc_revision_names[]; /* "auto", and on in the order of the enum, then NULL */

/* Also knows 1.11, which is 1.10 under a later name. `auto` is an error unless `may_detect`. */
pc_status pc_revision_parse(pc_str name, bool may_detect, pc_revision *out, pc_error *err);

/* Of its ProfilesData. */
const struct ProtobufCMessageDescriptor *pc_revision_schema(pc_revision revision);

static inline pc_revision pc_revision_or_current(pc_revision revision) {
    return revision == PC_ANY_REVISION ? PC_CURRENT_REVISION : revision;
}

static inline const char *pc_revision_grpc_method(pc_revision revision) {
    return revision == PC_REVISION_1_3 ? PC_OTLP_GRPC_METHOD_1_3 : PC_OTLP_GRPC_METHOD;
}

static inline const char *pc_encoding_media_type(pc_encoding encoding) {
    return encoding == PC_JSON ? PC_OTLP_JSON_TYPE : PC_OTLP_PROTOBUF_TYPE;
}
