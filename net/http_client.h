/* net/http_client.h: POST requests to one URL, over kept-alive connections, driven by the loop.
 * Ownership: the config and the URL outlive the client. Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/headers.h"
#include "net/tls.h"

typedef struct {
    pc_duration timeout, idle_conn_timeout;
    pc_headers headers;
    pc_tls_client_config tls;
    const char *proxy_url;
    uint32_t max_idle_conns, max_conns_per_host;
    bool disable_keep_alives, force_attempt_http2;
} pc_http_client_config;

extern const pc_schema pc_http_client_schema;

/* An http:// or https:// URL, as text. */
extern const pc_option_type pc_url_option;

typedef struct pc_http_client pc_http_client;

typedef struct {
    unsigned status;     /* 0 if there was no reply */
    const char *failure; /* and then why not */
    const char *content_type;
    pc_str body; /* its first 64 KiB */
    uint64_t retry_after_ms;
} pc_http_result;

typedef struct {
    pc_blob *body;
    const char *content_type, *content_encoding;               /* the second may be "" */
    void (*done)(void *context, const pc_http_result *result); /* called once, perhaps before pc_http_post returns */
    void *context;
} pc_http_post_request;

/* Close `*out` whether or not this succeeds. */
pc_status pc_http_client_start(uv_loop_t *loop, const char *url, const pc_http_client_config *config,
                               pc_http_client **out, pc_error *err);
void pc_http_post(pc_http_client *client, const pc_http_post_request *request);
void pc_http_client_cancel(pc_http_client *client);  /* fails every request under way */
void pc_http_client_close(pc_http_client **closing); /* with none under way; clears *closing, which may be NULL */
