#include "net/grpc_client.h"

#include <ctype.h>
#include <sys/un.h>

#include "base/table.h"
#include "base/version.h"
#include "net/address.h"

/* Go's. Its servers hang up on a client that pings too often. */
static const pc_duration shortest_keepalive_time = {UINT64_C(10000000000)},
                         usual_ping_timeout = {UINT64_C(20000000000)};

static const pc_option keepalive_options[] = {
    {PC_FIELD(pc_grpc_client_keepalive, enabled), .preset = "true", .doc = "Off, the section counts for nothing."},
    {PC_FIELD(pc_grpc_client_keepalive, time), .preset = "10s",
     .doc = "Silence after which a ping goes out; 10s at least."},
    {PC_FIELD(pc_grpc_client_keepalive, timeout), .preset = "20s",
     .doc = "Without an answer by then, the connection is closed."},
    {PC_FIELD(pc_grpc_client_keepalive, permit_without_stream), .preset = "false",
     .doc = "Pings also while there is no call."},
    {0},
};

static pc_status check_keepalive(void *settings, const pc_check *check) {
    pc_grpc_client_keepalive *config = settings;
    if (!config->timeout.ns) config->timeout = usual_ping_timeout;
    if (config->time.ns >= shortest_keepalive_time.ns) return PC_OK;
    if (config->time.ns) pc_warn(check->reading, pc_check_node(check, "time"), "is raised to 10s, as in the Collector");
    config->time = shortest_keepalive_time;
    return PC_OK;
}

static const pc_schema keepalive_schema = {keepalive_options, sizeof(pc_grpc_client_keepalive),
                                           .check = check_keepalive};

static const pc_option options[] = {
    {PC_FIELD(pc_grpc_client_config, endpoint), .required = true,
     .doc = "`host:port`, alone or after `http://`, `https://`, `dns:///`, `dns://server/` or `passthrough:///`; or "
            "`unix:///path`."},
    {PC_SECTION(pc_grpc_client_config, tls, pc_tls_client_schema),
     .doc = "TLS is on, even for `http://`, unless `tls.insecure` is set."},
    {PC_FIELD(pc_grpc_client_config, timeout), .preset = "5s", .doc = "For each attempt; 0 is none."},
    {PC_FIELD_AS(pc_grpc_client_config, headers, &pc_headers_option), .secret = true, .doc = "Sent with every call."},
    {PC_FIELD(pc_grpc_client_config, authority), .doc = "In place of the endpoint, in the `:authority` header."},
    {PC_FIELD(pc_grpc_client_config, user_agent), .doc = "In place of `profcol/VERSION`."},
    {PC_CHOICE(pc_grpc_client_config, balancer_name, PC_NAMES("round_robin", "pick_first", "")),
     .preset = "round_robin", .doc = "How calls spread over the addresses of a name."},
    {PC_FIELD(pc_grpc_client_config, wait_for_ready), .preset = "false",
     .doc = "While there is no connection, an attempt waits for one instead of failing."},
    {PC_SECTION(pc_grpc_client_config, keepalive, keepalive_schema), .presence = PC_IF_NOT_NULL,
     .doc = "Pings that find a dead connection."},
    {PC_SECTION(pc_grpc_client_config, auth, pc_client_auth_schema), .presence = PC_IF_NOT_NULL, .doc = "Needs TLS."},
    {PC_TUNING("read_buffer_size")},
    {PC_TUNING("write_buffer_size")},
    {PC_UNSUPPORTED("middlewares"), .doc = "no extension is a middleware"},
    {PC_UNSUPPORTED("dialer_middleware"), .doc = "no extension is a middleware"},
    {0},
};

static bool skip_prefix(pc_str *text, pc_str prefix) {
    bool has_it = pc_str_starts_with(*text, prefix);
    if (has_it) *text = pc_str_after(*text, prefix.size);
    return has_it;
}

static pc_status check_socket_path(pc_str path, const pc_check *check) {
    bool has_slashes = skip_prefix(&path, PC_STR("//"));
    if (!path.size || (has_slashes && path.at[0] != '/'))
        return pc_check_fail(check, "endpoint", "expected unix:///absolute/path or unix:relative/path");
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (path.size <= longest) return PC_OK;
    return pc_check_fail(check, "endpoint", "the path of a socket has at most %zu bytes", longest);
}

static pc_status check_endpoint(pc_grpc_client_config *config, const pc_check *check) {
    pc_str rest = pc_str_of(config->endpoint), host, name_server = PC_STR("");
    bool is_https = skip_prefix(&rest, PC_STR("https://"));
    config->uses_tls = is_https || !config->tls.insecure || config->tls.shared.ca_file || config->tls.shared.ca_pem;
    config->target = rest.at;
    if (skip_prefix(&rest, PC_STR("unix:"))) return check_socket_path(rest, check);

    if (skip_prefix(&rest, PC_STR("dns://")))
        name_server = pc_str_cut(&rest, '/');
    else if (skip_prefix(&rest, PC_STR("passthrough:///")))
        config->balancer_name = PC_PICK_FIRST;
    else
        skip_prefix(&rest, PC_STR("http://"));
    if (rest.size && rest.at[rest.size - 1] == '/') rest.size--;
    unsigned port;
    if (!pc_endpoint_split(rest, &host, &port))
        return pc_check_fail(check, "endpoint", "expected host:port, such as backend:4317");

    pc_buf target = {0};
    pc_buf_printf(&target, "dns://%.*s/%s", PC_STR_ARG(name_server), rest.at[0] == ':' ? "localhost" : "");
    pc_buf_add(&target, rest);
    config->target = target.failed ? NULL : pc_arena_copy(&check->reading->arena, pc_buf_str(&target));
    pc_buf_free(&target);
    if (!config->target) return pc_reject_nomem(check->reading);
    config->address = strrchr(config->target, '/') + 1;
    return PC_OK;
}

pc_status pc_grpc_adapt_header(pc_header *header, pc_arena *arena, pc_error *err) {
    char *name = pc_arena_copy(arena, pc_str_of(header->name));
    if (!name) return pc_fail_nomem(err);
    header->name = name;
    for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
    bool is_reserved = strncmp(name, "grpc-", 5) == 0 || strcmp(name, "content-type") == 0 || strcmp(name, "te") == 0;
    if (is_reserved || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
        return pc_fail(err, PC_INVALID, "gRPC does not allow the name \"%s\"", name);
    for (const char *c = header->value; *c; c++)
        if (!isprint((unsigned char)*c)) return pc_fail(err, PC_INVALID, "gRPC allows only ASCII in \"%s\"", name);
    return PC_OK;
}

static pc_status check_options(void *settings, const pc_check *check) {
    pc_grpc_client_config *config = settings;
    pc_error err;
    PC_EACH (header, config->headers)
        if (pc_grpc_adapt_header(header, &check->reading->arena, &err) != PC_OK)
            return pc_check_fail(check, "headers", "%s", err.text);
    if (!config->user_agent) config->user_agent = pc_headers_find(config->headers, "user-agent");
    if (!config->user_agent) config->user_agent = PC_USER_AGENT;
    PC_TRY(pc_tls_check_for_grpc(&config->tls.shared, check));
    return check_endpoint(config, check);
}

const pc_schema pc_grpc_client_schema = {
    .options = options, .size = sizeof(pc_grpc_client_config), .check = check_options};
