/* receivers/otlp/otlp.h: what the OTLP receiver's two transports share. */
#pragma once

#include "net/grpc_server.h"
#include "pipeline/http_receiver.h"

typedef struct {
    bool enabled, include_metadata;
    const char *endpoint;
    uint64_t max_recv_msg_size_mib;
    pc_grpc_server_config server;
} pc_otlp_grpc_config;

typedef struct {
    bool enabled;
    const char *endpoint, *traces_url_path, *metrics_url_path, *logs_url_path;
    pc_http_receiver_config receiver;
} pc_otlp_http_config;

typedef struct {
    pc_otlp_grpc_config grpc;
    pc_otlp_http_config http;
} pc_otlp_protocols;

typedef struct {
    pc_otlp_protocols protocols;
    pc_revision revision;
    uint32_t max_nesting_depth;
} pc_otlp_config;

typedef struct {
    pc_stage *stage;
    const pc_otlp_config *config;
    pc_grpc_server *grpc;
    pc_limits grpc_limits;
    pc_log_limit grpc_refusal_log;
    pc_http_receiver http;
} pc_otlp_state;

extern const pc_schema pc_otlp_grpc_schema, pc_otlp_http_schema;

pc_status pc_otlp_start_grpc(pc_otlp_state *receiver, pc_error *err);
pc_status pc_otlp_start_http(pc_otlp_state *receiver, pc_error *err);

/* A sender of profiles whose schema is newer than all of ours says so in a header, and its bytes might parse with
 * another meaning. This pc_header_fn then sets the pc_outcome, which starts zeroed, to a failure. */
void pc_otlp_check_version(void *outcome, pc_str name, pc_str value);
