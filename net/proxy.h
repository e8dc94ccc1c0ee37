/* net/proxy.h: which proxy leads to a host, by Go's rules, which neither libcurl nor gRPC's C core follows.
 * Threads: any, as long as none changes the environment. */
#pragma once

#include "base/arena.h"
#include "base/status.h"

/* A zeroed one is no proxy. */
typedef struct {
    const char *url;     /* for libcurl */
    const char *address; /* host:port */
    const char *login;   /* user:password, or NULL */
    bool is_plain_http;
} pc_proxy;

/* Errors do not quote the URL, which may hold a password. Texts go into `arena`. */
pc_status pc_proxy_parse(const char *url, pc_arena *arena, pc_proxy *out, pc_error *err);

/* What HTTP_PROXY, or for `is_https` HTTPS_PROXY, and NO_PROXY say. A host comes without brackets. */
pc_status pc_proxy_from_environment(bool is_https, pc_str host, unsigned port, pc_arena *arena, pc_proxy *out,
                                    pc_error *err);

bool pc_proxy_is_bypassed(pc_str no_proxy, pc_str host, unsigned port);
