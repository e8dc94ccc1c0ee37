/* net/grpc_client.h: unary gRPC calls as bytes, to one endpoint.
 * Ownership: the config and the authenticator outlive the client. Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/client_auth.h"
#include "net/tls.h"

typedef enum { PC_ROUND_ROBIN, PC_PICK_FIRST, PC_UNNAMED_BALANCER /* which picks the first too */ } pc_balancer;

typedef struct {
    bool enabled, permit_without_stream;
    pc_duration time, timeout;
} pc_grpc_client_keepalive;

typedef struct {
    const char *endpoint, *authority, *user_agent;
    pc_duration timeout;
    pc_headers headers;
    pc_client_auth_config auth;
    pc_tls_client_config tls;
    pc_grpc_client_keepalive keepalive;
    pc_balancer balancer_name;
    bool wait_for_ready;

    const char *target, *address; /* these follow from the endpoint; the second is host:port, or NULL for a socket */
    bool uses_tls;
} pc_grpc_client_config;

extern const pc_schema pc_grpc_client_schema;

/* gRPC is stricter than HTTP. This puts the name into lower case, in `arena`, and checks it and the value. */
pc_status pc_grpc_adapt_header(pc_header *header, pc_arena *arena, pc_error *err);

typedef struct pc_grpc_client pc_grpc_client;

typedef struct {
    unsigned code;
    pc_str message, details; /* of the status; the second is a google.rpc.Status, or empty */
    pc_str response;
} pc_grpc_result;

typedef struct {
    const char *method; /* a constant */
    pc_blob *message;
    bool is_gzipped;
    void (*done)(void *context, const pc_grpc_result *result); /* called once, perhaps before pc_grpc_send returns */
    void *context;
} pc_grpc_request;

/* Does not wait for a connection. `authenticator` may be NULL. Close `*out` whether or not this succeeds. */
pc_status pc_grpc_client_start(uv_loop_t *loop, const pc_grpc_client_config *config, pc_authenticator *authenticator,
                               pc_grpc_client **out, pc_error *err);
void pc_grpc_send(pc_grpc_client *client, const pc_grpc_request *request);
void pc_grpc_client_cancel(pc_grpc_client *client);  /* every call under way fails soon after */
void pc_grpc_client_close(pc_grpc_client **closing); /* with none under way; clears *closing, which may be NULL */
