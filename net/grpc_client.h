/* net/grpc_client.h: unary gRPC calls as bytes, to one endpoint.
 * Ownership: the config outlives the client. Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/headers.h"
#include "net/tls.h"

typedef enum { PC_ROUND_ROBIN, PC_PICK_FIRST } pc_balancer;

typedef struct {
    const char *endpoint, *authority, *user_agent;
    pc_duration timeout;
    pc_headers headers;
    pc_tls_client_config tls;
    pc_balancer balancer_name;
    bool wait_for_ready;

    const char *target; /* these follow from the endpoint */
    bool uses_tls, is_local;
} pc_grpc_client_config;

extern const pc_schema pc_grpc_client_schema;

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

/* Does not wait for a connection. Close `*out` whether or not this succeeds. */
pc_status pc_grpc_client_start(uv_loop_t *loop, const pc_grpc_client_config *config, pc_grpc_client **out,
                               pc_error *err);
void pc_grpc_send(pc_grpc_client *client, const pc_grpc_request *request);
void pc_grpc_client_cancel(pc_grpc_client *client); /* every call under way fails soon after */
void pc_grpc_client_close(pc_grpc_client **client); /* with none under way; clears *client, which may be NULL */
