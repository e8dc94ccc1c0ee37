/* net/http_client_route.h: where a request goes and how it gets there, at first and after each redirect.
 * Ownership: a route lives in the arena that it was made with. Threads: one at a time. */
#pragma once

#include "net/http_client.h"
#include "net/url.h"

typedef struct {
    CURLU *url;
    const char *host, *port;
    bool is_https;
    bool is_home; /* it has not left the configured host, so credentials and the configured headers may go along */
    pc_proxy proxy;

    /* libcurl checks a certificate against the name in the URL. So `server_name_override` goes there, and the real host
     * into the other two, which are otherwise NULL. */
    const char *curl_url, *host_header;
    struct curl_slist *connect_to;
} pc_http_route;

/* With a route `from`, `url` is the location that it was redirected to. */
pc_status pc_http_route_plan(const pc_http_client_config *config, const pc_http_route *from, const char *url,
                             pc_arena *arena, pc_http_route *out, pc_error *err);
