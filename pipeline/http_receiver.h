/* pipeline/http_receiver.h: the HTTP server of a receiver. It sees to limits, Content-Encoding, metadata and refusals,
 * and leaves to a protocol what a request means and how an answer looks.
 * Ownership: a zeroed one is safe to drain and to stop. It stays put from its start on. Threads: the loop's. */
#pragma once

#include "net/http_server.h"
#include "pipeline/reception.h"

typedef struct {
    int64_t max_request_body_size;
    struct {
        unsigned *at; /* indices into the option's choices */
        size_t count;
    } compression_algorithms;
    bool include_metadata;
    pc_http_server_config server;
} pc_http_receiver_config;

extern const pc_schema pc_http_receiver_schema; /* all but the endpoint, as each receiver has its own default */

typedef struct {
    /* The status that turns a request down by its headers, or 0. */
    unsigned (*find_fault)(const pc_stage *stage, const pc_http_request *request, pc_error *why);
    /* Says how to read the body that is in the envelope. */
    pc_status (*address)(const pc_stage *stage, const pc_http_request *request, pc_envelope *envelope, pc_error *err);
    pc_http_response (*success)(const pc_http_request *request);
    /* Gives the media type of what it wrote, or NULL for plain text instead. So does leaving it out. */
    const char *(*write_refusal)(const pc_http_request *request, const pc_refusal *refusal, pc_buf *body);
} pc_http_protocol;

typedef struct {
    const pc_stage *stage;
    const pc_http_receiver_config *config;
    const pc_http_protocol *protocol;
    pc_http_server *server;
    size_t max_bytes;
    pc_log_limit refusal_log;
} pc_http_receiver;

/* Set the first three members before. */
pc_status pc_http_receiver_start(pc_http_receiver *receiver, const char *endpoint, pc_error *err);
bool pc_http_receiver_drain(pc_http_receiver *receiver);
void pc_http_receiver_stop(pc_http_receiver *receiver);

/* For protocols: 405, or 0 for a POST. */
unsigned pc_http_require_post(const pc_http_request *request, pc_error *why);
