#include "net/grpc_client.h"

#include <ctype.h>

#include "base/table.h"
#include "base/version.h"
#include "net/address.h"

static const pc_option options[] = {
    {PC_FIELD(pc_grpc_client_config, endpoint), .required = true,
     .doc = "`host:port`, alone or after `http://`, `https://` or `dns:///`; or `unix:///path`."},
    {PC_SECTION(pc_grpc_client_config, tls, pc_tls_client_schema),
     .doc = "TLS is on, even for `http://`, unless `tls.insecure` is set."},
    {PC_FIELD(pc_grpc_client_config, timeout), .preset = "5s", .doc = "For each attempt; 0 is none."},
    {PC_FIELD_AS(pc_grpc_client_config, headers, &pc_headers_option), .secret = true, .doc = "Sent with every call."},
    {PC_FIELD(pc_grpc_client_config, authority), .doc = "In place of the endpoint, in the `:authority` header."},
    {PC_FIELD(pc_grpc_client_config, user_agent), .doc = "In place of `profcol/VERSION`."},
    {PC_CHOICE(pc_grpc_client_config, balancer_name, PC_NAMES("round_robin", "pick_first")), .preset = "round_robin",
     .doc = "How calls spread over the addresses of a name."},
    {PC_FIELD(pc_grpc_client_config, wait_for_ready), .preset = "false",
     .doc = "While there is no connection, an attempt waits for one instead of failing."},
    {PC_TUNING("read_buffer_size")},
    {PC_TUNING("write_buffer_size")},
    {PC_UNSUPPORTED("keepalive")},
    {PC_UNSUPPORTED("auth")},
    {PC_UNSUPPORTED("middlewares")},
    {0},
};

static bool skip_prefix(pc_str *text, pc_str prefix) {
    bool has_it = pc_str_starts_with(*text, prefix);
    if (has_it) *text = pc_str_after(*text, prefix.size);
    return has_it;
}

static pc_status check_endpoint(pc_grpc_client_config *config, const pc_check *check) {
    pc_str rest = pc_str_of(config->endpoint), host;
    bool is_https = skip_prefix(&rest, PC_STR("https://"));
    config->uses_tls = is_https || !config->tls.insecure || config->tls.shared.ca_file || config->tls.shared.ca_pem;
    config->target = config->endpoint;
    config->is_local = pc_str_starts_with(rest, PC_STR("unix:"));
    if (config->is_local) return PC_OK;

    bool is_dns = skip_prefix(&rest, PC_STR("dns://"));
    if (is_dns) pc_str_cut(&rest, '/'); /* the name server, if any */
    skip_prefix(&rest, PC_STR("http://"));
    if (rest.size && rest.at[rest.size - 1] == '/') rest.size--;
    unsigned port;
    if (!pc_endpoint_split(rest, &host, &port) || host.size == 0)
        return pc_check_fail(check, "endpoint", "expected host:port, such as backend:4317");
    config->is_local = pc_host_is_loopback(host);
    if (!is_dns) config->target = pc_arena_copy(&check->reading->arena, rest);
    return config->target ? PC_OK : pc_reject_nomem(check->reading);
}

/* gRPC is stricter than HTTP, and wants names in lower case. */
static pc_status check_header(pc_header *header, const pc_check *check) {
    char *name = pc_arena_copy(&check->reading->arena, pc_str_of(header->name));
    if (!name) return pc_reject_nomem(check->reading);
    header->name = name;
    for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
    bool is_reserved = strncmp(name, "grpc-", 5) == 0 || strcmp(name, "content-type") == 0 || strcmp(name, "te") == 0;
    if (is_reserved || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
        return pc_check_fail(check, "headers", "gRPC does not allow the name \"%s\"", name);
    for (const char *c = header->value; *c; c++)
        if (!isprint((unsigned char)*c))
            return pc_check_fail(check, "headers", "gRPC allows only ASCII in \"%s\"", name);
    return PC_OK;
}

static pc_status check_options(void *settings, const pc_check *check) {
    pc_grpc_client_config *config = settings;
    PC_EACH (header, config->headers) PC_TRY(check_header(header, check));
    if (!config->user_agent) config->user_agent = pc_headers_find(config->headers, "user-agent");
    if (!config->user_agent) config->user_agent = PC_USER_AGENT;
    PC_TRY(pc_tls_check_for_grpc(&config->tls.shared, check));
    return check_endpoint(config, check);
}

const pc_schema pc_grpc_client_schema = {
    .options = options, .size = sizeof(pc_grpc_client_config), .check = check_options};
