#include "net/http_client_route.h"

#include <strings.h>

#include "net/address.h"

static pc_status locate(pc_http_route *route, pc_arena *arena, pc_error *err) {
    pc_str scheme = pc_str_of(pc_url_part(route->url, CURLUPART_SCHEME, 0, arena));
    route->is_https = pc_str_equal(scheme, PC_STR("https"));
    if (scheme.size && !route->is_https && !pc_str_equal(scheme, PC_STR("http")))
        return pc_fail(err, PC_INVALID, "is neither HTTP nor HTTPS");
    route->host = pc_url_part(route->url, CURLUPART_HOST, 0, arena);
    route->port = pc_url_part(route->url, CURLUPART_PORT, CURLU_DEFAULT_PORT, arena);
    route->curl_url = pc_url_part(route->url, CURLUPART_URL, 0, arena);
    return scheme.size && route->host && route->port && route->curl_url ? PC_OK : pc_fail_nomem(err);
}

/* Another port may be another's server, but for the usual step up from HTTP to HTTPS. */
static bool is_same_server(const pc_http_route *from, const pc_http_route *to) {
    bool is_step_up = to->is_https && strcmp(from->port, "80") == 0 && strcmp(to->port, "443") == 0;
    return strcasecmp(from->host, to->host) == 0 && (strcmp(from->port, to->port) == 0 || is_step_up);
}

static pc_status override_name(pc_http_route *route, const char *name, const char *address, pc_arena *arena,
                               pc_error *err) {
    CURLU *url;
    PC_TRY(pc_url_parse(NULL, route->curl_url, arena, &url, err));
    if (curl_url_set(url, CURLUPART_HOST, name, 0))
        return pc_fail(err, PC_INVALID, "cannot take tls.server_name_override for its host");
    route->host_header = address;
    route->curl_url = pc_url_part(url, CURLUPART_URL, 0, arena);
    route->connect_to = PC_ARENA_NEW(arena, struct curl_slist, 1);
    if (route->connect_to) route->connect_to->data = (char *)pc_url_join(name, "::", address, arena);
    return route->curl_url && route->connect_to && route->connect_to->data ? PC_OK : pc_fail_nomem(err);
}

static pc_status choose_proxy(pc_http_route *route, const char *address, pc_arena *arena, pc_error *err) {
    pc_str host;
    unsigned port;
    if (route->proxy.url || !pc_endpoint_split(pc_str_of(address), &host, &port)) return PC_OK;
    return pc_proxy_from_environment(route->is_https, host, port, arena, &route->proxy, err);
}

pc_status pc_http_route_plan(const pc_http_client_config *config, const pc_http_route *from, const char *url,
                             pc_arena *arena, pc_http_route *out, pc_error *err) {
    pc_http_route route = {.proxy = config->proxy};
    PC_TRY(pc_url_parse(from ? from->url : NULL, url, arena, &route.url, err));
    PC_TRY(locate(&route, arena, err));
    if (from && from->is_https && !route.is_https) return pc_fail(err, PC_INVALID, "leads from HTTPS to plain HTTP");
    route.is_home = !from || (from->is_home && is_same_server(from, &route));

    const char *address = pc_url_join(route.host, ":", route.port, arena), *name = config->tls.server_name_override;
    if (!address) return pc_fail_nomem(err);
    PC_TRY(choose_proxy(&route, address, arena, err));
    if (name && route.is_https && route.is_home) PC_TRY(override_name(&route, name, address, arena, err));
    *out = route;
    return PC_OK;
}
