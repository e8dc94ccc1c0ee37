#include "net/grpc_client_channel.h"

#include <grpc/grpc_security.h>
#include <limits.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/number.h"
#include "net/address.h"
#include "net/grpc_bridge.h"
#include "net/proxy.h"
#include "net/url.h"

/* What the C core's own choice of a proxy leaves for the handshake. That choice cannot be made to follow Go's rules. */
#define ARG_CONNECT_TO "grpc.http_connect_server"
#define ARG_CONNECT_HEADERS "grpc.http_connect_headers"

enum { LONGEST_RECONNECT_WAIT_MS = 5000, MOST_ARGS = 20 };

typedef struct {
    const char *target, *authority;
    grpc_arg args[MOST_ARGS];
    size_t count;
    pc_arena arena;
    pc_buf proxy_login;
    char loopback[sizeof "ipv6:[::ffff:127.0.0.1]:65535,[::1]:65535"];
} plan;

static void provide_certificates(grpc_tls_credentials_options *options, pc_tls_material material) {
    const char *authorities = material.authorities.at;
    grpc_tls_identity_pairs *identity = material.key.size ? grpc_tls_identity_pairs_create() : NULL;
    if (!authorities && !identity) return; /* gRPC then trusts the system's */
    if (authorities) grpc_tls_credentials_options_watch_root_certs(options);
    if (identity) {
        grpc_tls_identity_pairs_add_pair(identity, material.key.at, material.certificate.at);
        grpc_tls_credentials_options_watch_identity_key_cert_pairs(options);
    }
    grpc_tls_certificate_provider *provider = grpc_tls_certificate_provider_static_data_create(authorities, identity);
    grpc_tls_credentials_options_set_certificate_provider(options, provider);
    grpc_tls_certificate_provider_release(provider);
}

static grpc_channel_credentials *credentials_for(const pc_grpc_client_config *config, pc_tls_material material) {
    if (!config->uses_tls) return grpc_insecure_credentials_create();
    bool verify = !config->tls.insecure_skip_verify;
    grpc_tls_credentials_options *options = grpc_tls_credentials_options_create();
    provide_certificates(options, material);
    grpc_tls_certificate_verifier *verifier =
        verify ? grpc_tls_certificate_verifier_host_name_create() : grpc_tls_certificate_verifier_no_op_create();
    grpc_tls_credentials_options_set_certificate_verifier(options, verifier);
    grpc_tls_certificate_verifier_release(verifier);
    grpc_tls_credentials_options_set_verify_server_cert(options, verify);
    grpc_tls_credentials_options_set_check_call_host(options, false); /* `authority` need not be in the certificate */
    return grpc_tls_credentials_create(options);
}

static void add_number(plan *p, const char *key, uint64_t value) {
    p->args[p->count++] = pc_grpc_int_arg(key, (int)PC_MIN(value, INT_MAX));
}

static void add_text(plan *p, const char *key, const char *value) {
    if (value) p->args[p->count++] = pc_grpc_text_arg(key, value);
}

static void plan_keepalive(plan *p, const pc_grpc_client_keepalive *keepalive) {
    if (!keepalive->enabled) return;
    add_number(p, GRPC_ARG_KEEPALIVE_TIME_MS, pc_duration_ms(keepalive->time));
    add_number(p, GRPC_ARG_KEEPALIVE_TIMEOUT_MS, pc_duration_ms(keepalive->timeout));
    add_number(p, GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, keepalive->permit_without_stream);
    add_number(p, GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0); /* or they stop after two */
}

/* As in Go, HTTPS_PROXY counts with or without TLS, and the proxy looks up the name. */
static pc_status plan_proxy(plan *p, const char *address, pc_error *err) {
    pc_str host;
    unsigned port;
    pc_proxy proxy;
    if (!pc_endpoint_split(pc_str_of(address), &host, &port)) return PC_OK;
    PC_TRY(pc_proxy_from_environment(true, host, port, &p->arena, &proxy, err));
    if (!proxy.url) return PC_OK;
    if (!proxy.is_plain_http) return pc_fail(err, PC_INVALID, "HTTPS_PROXY: gRPC can only use an http:// proxy");
    p->target = pc_url_join("dns", ":///", proxy.address, &p->arena);
    if (!p->authority) p->authority = address;
    add_text(p, ARG_CONNECT_TO, address);
    if (proxy.login) {
        pc_buf_add(&p->proxy_login, PC_STR("Proxy-Authorization:Basic "));
        pc_buf_add_base64(&p->proxy_login, pc_str_of(proxy.login));
        add_text(p, ARG_CONNECT_HEADERS, pc_buf_c_str(&p->proxy_login));
    }
    return p->target ? pc_buf_status(&p->proxy_login, err) : pc_fail_nomem(err);
}

/* gRPC's resolver, c-ares 1.18, leaks each time it looks up this one name. It does that every 30 seconds for as long as
 * one of the addresses is down, which is for good if the backend listens on only one. */
static void plan_localhost(plan *p, const char *address) {
    pc_str host;
    unsigned port;
    if (!pc_endpoint_split(pc_str_without_prefix(pc_str_of(p->target), PC_STR("dns:///")), &host, &port)) return;
    if (!address || !pc_str_equal_any_case(host, PC_STR("localhost"))) return;
    snprintf(p->loopback, sizeof p->loopback, "ipv6:[::ffff:127.0.0.1]:%hu,[::1]:%hu", (uint16_t)port, (uint16_t)port);
    p->target = p->loopback;
    if (!p->authority) p->authority = address;
}

static pc_status plan_channel(plan *p, const pc_grpc_client_config *config, pc_error *err) {
    PC_TRY(plan_proxy(p, config->address, err));
    plan_localhost(p, config->address);
    plan_keepalive(p, &config->keepalive);
    add_number(p, GRPC_ARG_ENABLE_HTTP_PROXY, false);
    add_number(p, GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, false);
    add_number(p, GRPC_ARG_ENABLE_CHANNELZ, false);
    add_number(p, GRPC_ARG_HTTP2_BDP_PROBE, false); /* its pings find the window for large replies, and none come */
    add_number(p, GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, PC_GRPC_LONGEST_RESPONSE_BYTES);
    add_number(p, GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, LONGEST_RECONNECT_WAIT_MS);
    add_number(p, GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, true);
    add_text(p, GRPC_ARG_LB_POLICY_NAME, config->balancer_name == PC_ROUND_ROBIN ? "round_robin" : "pick_first");
    add_text(p, GRPC_ARG_PRIMARY_USER_AGENT_STRING, config->user_agent);
    add_text(p, GRPC_ARG_DEFAULT_AUTHORITY, p->authority || config->address ? p->authority : "localhost");
    if (config->uses_tls) add_text(p, GRPC_SSL_TARGET_NAME_OVERRIDE_ARG, config->tls.server_name_override);
    return PC_OK;
}

pc_status pc_grpc_channel_open(const pc_grpc_client_config *config, pc_tls_material material, grpc_channel **out,
                               pc_error *err) {
    plan p = {.target = config->target, .authority = config->authority};
    pc_status status = plan_channel(&p, config, err);
    if (status == PC_OK) {
        grpc_channel_credentials *credentials = credentials_for(config, material);
        *out = grpc_channel_create(p.target, credentials, &(grpc_channel_args){p.count, p.args});
        grpc_channel_credentials_release(credentials);
    }
    pc_buf_free(&p.proxy_login);
    pc_arena_free(&p.arena);
    return status;
}
