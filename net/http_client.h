/* net/http_client.h: requests to one server, over kept-alive connections, driven by the loop.
 * Ownership: the config and the authenticator outlive the client. Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/client_auth.h"
#include "net/proxy.h"
#include "net/tls.h"

typedef struct {
    bool enabled;
    pc_duration idle_conn_timeout;
    uint32_t max_idle_conns, max_idle_conns_per_host;
} pc_http_client_keepalive;

typedef struct {
    bool enabled;
} pc_http_cookies_config;

typedef struct {
    pc_duration timeout, http2_read_idle_timeout, http2_ping_timeout;
    pc_headers headers;
    pc_client_auth_config auth;
    pc_tls_client_config tls;
    pc_http_client_keepalive keepalive;
    pc_http_cookies_config cookies;
    const char *proxy_url;
    uint32_t max_conns_per_host;
    bool disable_keep_alives, force_attempt_http2;

    pc_proxy proxy; /* from proxy_url */
} pc_http_client_config;

extern const pc_schema pc_http_client_schema;

typedef struct pc_http_client pc_http_client;

typedef struct {
    unsigned status;          /* 0 if there was no reply */
    const char *failure;      /* and then why not */
    const char *content_type; /* after a POST */
    pc_str body;              /* after a POST, its first 64 KiB */
    pc_blob *download;        /* after a GET with a status, all of the body; retain it to keep it */
    uint64_t retry_after_ms;
} pc_http_result;

typedef struct {
    pc_blob *body;
    const char *content_type, *content_encoding;               /* the second may be "" */
    void (*done)(void *context, const pc_http_result *result); /* called once, perhaps before pc_http_post returns */
    void *context;
} pc_http_post_request;

typedef struct {
    const char *url;  /* relative to the client's, or NULL for that */
    size_t max_bytes; /* a longer reply counts as none */
    uint64_t wait_ms; /* that the server is meant to take, and that the time-out comes on top of */
    void (*done)(void *context, const pc_http_result *result); /* as for a POST */
    void *context;
} pc_http_get_request;

/* `authenticator` may be NULL. Close `*out` whether or not this succeeds. */
pc_status pc_http_client_start(uv_loop_t *loop, const char *url, const pc_http_client_config *config,
                               pc_authenticator *authenticator, pc_http_client **out, pc_error *err);
void pc_http_post(pc_http_client *client, const pc_http_post_request *request);
void pc_http_get(pc_http_client *client, const pc_http_get_request *request);
void pc_http_client_cancel(pc_http_client *client);  /* fails every request under way */
void pc_http_client_close(pc_http_client **closing); /* with none under way; clears *closing, which may be NULL */
