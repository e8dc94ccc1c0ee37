/* receivers/otlp/otlp.h: what the OTLP receiver's two transports share. */
#pragma once

#include "base/log.h"
#include "net/grpc_server.h"
#include "net/http_server.h"
#include "pipeline/component.h"

typedef struct {
    bool enabled, include_metadata;
    const char *endpoint;
    uint64_t max_recv_msg_size_mib;
    pc_grpc_server_config server;
} pc_otlp_grpc_config;

typedef struct {
    bool enabled, include_metadata;
    const char *endpoint, *traces_url_path, *metrics_url_path, *logs_url_path;
    int64_t max_request_body_size;
    struct {
        unsigned *at; /* indices into the option's choices */
        size_t count;
    } compression_algorithms;
    pc_http_server_config server;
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
    pc_http_server *http;
    pc_limits grpc_limits, http_limits;
    pc_log_limit refusal_log;
} pc_otlp_state;

extern const pc_schema pc_otlp_grpc_schema, pc_otlp_http_schema;

pc_status pc_otlp_start_grpc(pc_otlp_state *receiver, pc_error *err);
pc_status pc_otlp_start_http(pc_otlp_state *receiver, pc_error *err);

/* The limits for a transport whose setting `key` asks for `bytes`, or for the default with 0. */
pc_limits pc_otlp_limits(const pc_otlp_state *receiver, const char *key, uint64_t bytes);

/* What to tell a sender of a failure. It has a retry delay if, and only if, the sender should try again. */
pc_refusal pc_otlp_refusal(const pc_outcome *outcome);

/* A sender of profiles whose schema is newer than all of ours says so in a header, and its bytes might parse with
 * another meaning. This pc_header_fn then sets the pc_outcome, which starts zeroed, to a failure. */
void pc_otlp_check_version(void *outcome, pc_str name, pc_str value);

/* Logs and counts a request that never reaches the pipelines. */
void pc_otlp_note_refusal(pc_otlp_state *receiver, pc_transport transport, const pc_refusal *refusal);

/* A request's metadata: its peer, and then the authenticator's attributes. The second is a pc_header_fn. */
pc_buf pc_otlp_begin_metadata(pc_address peer);
void pc_otlp_add_attribute(void *entries, pc_str name, pc_str value);

/* Takes over the envelope and `metadata`. */
void pc_otlp_forward(pc_otlp_state *receiver, pc_envelope envelope, pc_buf *metadata);
