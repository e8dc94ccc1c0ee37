#include "net/http_client.h"

static const pc_option keepalive_options[] = {
    {PC_FIELD(pc_http_client_keepalive, enabled), .preset = "true", .doc = "Off, each request has a new connection."},
    {PC_FIELD(pc_http_client_keepalive, idle_conn_timeout), .preset = "90s",
     .doc = "A connection idle for longer is closed; 0 is no limit."},
    {PC_FIELD(pc_http_client_keepalive, max_idle_conns), .preset = "100",
     .doc = "Connections kept open; 0 is no limit."},
    {PC_FIELD(pc_http_client_keepalive, max_idle_conns_per_host), .preset = "0",
     .doc = "The same, as an exporter has one host. The lower limit counts."},
    {0},
};
static const pc_schema keepalive_schema = {.options = keepalive_options, .size = sizeof(pc_http_client_keepalive)};

static const pc_option cookies_options[] = {
    {PC_FIELD(pc_http_cookies_config, enabled), .preset = "true", .doc = "Off, the section counts for nothing."},
    {0},
};
static const pc_schema cookies_schema = {.options = cookies_options, .size = sizeof(pc_http_cookies_config)};

/* Older Collectors have these outside the section. They come after it in the table, so that they override it. */
#define OLD_PLACE(member, option_type)                                                                                 \
    .key = #member, .offset = offsetof(pc_http_client_config, keepalive.member), .type = &(option_type),               \
    .doc = "The older place of `keepalive." #member "`."

static const pc_option options[] = {
    {PC_FIELD(pc_http_client_config, timeout), .preset = "30s", .doc = "For each attempt; 0 is none."},
    {PC_FIELD_AS(pc_http_client_config, headers, &pc_headers_option), .secret = true,
     .doc = "Sent with every request. `User-Agent` and `Host` replace the usual ones."},
    {PC_SECTION(pc_http_client_config, auth, pc_client_auth_schema), .presence = PC_IF_NOT_NULL},
    {PC_SECTION(pc_http_client_config, tls, pc_tls_client_schema), .doc = "For `https://` URLs."},
    {PC_FIELD(pc_http_client_config, proxy_url), .secret = true,
     .doc = "In place of what [the environment](connections.md#proxies) says."},
    {PC_SECTION(pc_http_client_config, cookies, cookies_schema), .presence = PC_IF_NOT_NULL,
     .doc = "Sends back the cookies that the backend sets."},
    {PC_FIELD(pc_http_client_config, max_conns_per_host), .preset = "0", .doc = "Connections at once; 0 is no limit."},
    {PC_SECTION(pc_http_client_config, keepalive, keepalive_schema)},
    {OLD_PLACE(idle_conn_timeout, pc_duration_option)},
    {OLD_PLACE(max_idle_conns, pc_uint32_option)},
    {OLD_PLACE(max_idle_conns_per_host, pc_uint32_option)},
    {PC_FIELD(pc_http_client_config, disable_keep_alives), .doc = "The older way to say `keepalive.enabled: false`."},
    {PC_FIELD(pc_http_client_config, force_attempt_http2), .preset = "true", .doc = "Offers HTTP/2 over TLS."},
    {PC_FIELD(pc_http_client_config, http2_read_idle_timeout), .preset = "0s",
     .doc = "Silence after which TCP probes the connection; 0 is 30s."},
    {PC_FIELD(pc_http_client_config, http2_ping_timeout), .preset = "0s",
     .doc = "With the former: without an answer by then, the connection is closed; 0 is 15s."},
    {PC_TUNING("read_buffer_size")},
    {PC_TUNING("write_buffer_size")},
    {PC_UNSUPPORTED("middlewares"), .doc = "no extension is a middleware"},
    {PC_UNSUPPORTED("dialer_middleware"), .doc = "no extension is a middleware"},
    {0},
};

static void warn_of_overrides(const pc_check *check) {
    const pc_node *section = pc_check_node(check, "keepalive");
    PC_EACH_CHILD (setting, section)
        if (!setting->is_default && pc_node_get(check->node, setting->key))
            pc_warn(check->reading, setting, "has no effect beside the same key outside the section");
}

static pc_status check_options(void *settings, const pc_check *check) {
    static const char *const computed[] = {"Content-Length", "Content-Encoding", "Transfer-Encoding"};
    pc_http_client_config *config = settings;
    for (size_t i = 0; i < PC_COUNT(computed); i++)
        if (pc_headers_find(config->headers, computed[i]))
            return pc_check_fail(check, "headers", "%s follows from the body, and cannot be set", computed[i]);
    warn_of_overrides(check);
    config->keepalive.enabled &= !config->disable_keep_alives;
    pc_error err;
    if (config->proxy_url && pc_proxy_parse(config->proxy_url, &check->reading->arena, &config->proxy, &err) != PC_OK)
        return pc_check_fail(check, "proxy_url", "%s", err.text);
    return PC_OK;
}

const pc_schema pc_http_client_schema = {
    .options = options, .size = sizeof(pc_http_client_config), .check = check_options};
