#include "net/grpc_port.h"

#include <grpc/grpc_security.h>
#include <unistd.h>

#include "base/number.h"
#include "net/grpc_accept_hook.h"

enum { SECOND_MS = 1000, USUAL_PING_AFTER_MS = 7200000, USUAL_PING_WAIT_MS = 20000, USUAL_PING_GAP_MS = 300000 };
enum { NEVER_MS = INT32_MAX };

static int ms_or(pc_duration duration, int otherwise) {
    return duration.ns ? (int)PC_MIN(pc_duration_ms(duration), (uint64_t)NEVER_MS) : otherwise;
}

static grpc_server *create_server(const pc_grpc_server_config *config, size_t max_message_bytes, grpc_arg hook) {
    uint32_t streams = config->max_concurrent_streams ? config->max_concurrent_streams : INT32_MAX;
    const pc_grpc_server_parameters *own = &config->keepalive.server_parameters;
    const pc_grpc_ping_policy *policy = &config->keepalive.enforcement_policy;
    int ping_after_ms = ms_or(own->time, USUAL_PING_AFTER_MS);
    grpc_arg args[] = {
        hook,
        pc_grpc_quota_arg(max_message_bytes),
        pc_grpc_int_arg(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1), /* gRPC would look only once it holds all of it */
        pc_grpc_int_arg(GRPC_ARG_MAX_METADATA_SIZE, (int)config->max_header_bytes),
        pc_grpc_int_arg(GRPC_ARG_MAX_CONCURRENT_STREAMS, (int)streams),
        pc_grpc_int_arg(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        pc_grpc_int_arg(GRPC_ARG_ENABLE_CHANNELZ, 0),
        pc_grpc_int_arg(GRPC_ARG_HTTP2_BDP_PROBE, 0), /* it would widen the windows of calls that are to wait */
        pc_grpc_int_arg(GRPC_ARG_ALLOW_REUSEPORT, 0), /* or a second daemon would silently take half the calls */
        pc_grpc_int_arg(GRPC_ARG_MAX_CONNECTION_IDLE_MS, ms_or(own->max_connection_idle, NEVER_MS)),
        pc_grpc_int_arg(GRPC_ARG_MAX_CONNECTION_AGE_MS, ms_or(own->max_connection_age, NEVER_MS)),
        pc_grpc_int_arg(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, ms_or(own->max_connection_age_grace, NEVER_MS)),
        pc_grpc_int_arg(GRPC_ARG_KEEPALIVE_TIME_MS, PC_MAX(ping_after_ms, SECOND_MS)),
        pc_grpc_int_arg(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, ms_or(own->timeout, USUAL_PING_WAIT_MS)),
        pc_grpc_int_arg(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
        pc_grpc_int_arg(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                        ms_or(policy->min_time, USUAL_PING_GAP_MS)),
        /* One switch is for the pings of both sides, and the server's are there to find dead peers that are idle. */
        pc_grpc_int_arg(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, policy->permit_without_stream || own->time.ns),
    };
    return grpc_server_create(&(grpc_channel_args){PC_COUNT(args), args}, NULL);
}

static pc_status offer(void *context, const pc_tls_material *material, pc_error *err) {
    (void)err;
    pc_grpc_port *port = context;
    grpc_ssl_pem_key_cert_pair identity = {material->key.at, material->certificate.at};
    /* gRPC aborts without authorities, even if it is to ask no client for a certificate. */
    const char *authorities = material->authorities.at ? material->authorities.at : material->certificate.at;
    grpc_ssl_server_certificate_config *fresh = grpc_ssl_server_certificate_config_create(authorities, &identity, 1);
    grpc_ssl_server_certificate_config_destroy(atomic_exchange(&port->fresh, fresh));
    return PC_OK;
}

/* gRPC asks before each handshake, on any of its threads. */
static grpc_ssl_certificate_config_reload_status take_offer(void *port, grpc_ssl_server_certificate_config **out) {
    *out = atomic_exchange(&((pc_grpc_port *)port)->fresh, NULL);
    return *out ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
}

static pc_status load_certificates(pc_grpc_port *port, uv_loop_t *loop, const pc_tls_server_config *config,
                                   pc_error *err) {
    PC_TRY(pc_tls_store_for_server(loop, config, (pc_tls_user){offer, port}, &port->certificates, err));
    pc_tls_material material = pc_tls_store_material(port->certificates);
    return offer(port, &material, err);
}

static grpc_server_credentials *credentials_for(pc_grpc_port *port, const pc_tls_server_config *config) {
    if (!config->enabled) return grpc_insecure_server_credentials_create();
    grpc_ssl_client_certificate_request_type request = config->client_ca_file
                                                           ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                                           : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, take_offer, port));
}

/* gRPC reads an address as a URI. */
static const char *write_uri(pc_network network, const char *address, pc_buf *out) {
    bool is_abstract = network == PC_UNIX && *address == '@';
    if (network == PC_UNIX) pc_buf_add(out, is_abstract ? PC_STR("unix-abstract:") : PC_STR("unix:"));
    for (const char *c = address + is_abstract; *c; c++) pc_buf_add(out, *c == '%' ? PC_STR("%25") : (pc_str){c, 1});
    return pc_buf_c_str(out);
}

static pc_status bind_to(pc_grpc_port *port, const pc_address *address, const pc_grpc_server_config *config,
                         pc_error *err) {
    pc_buf uri = {0};
    const char *target = write_uri(config->transport, address->text, &uri);
    if (uri.failed) {
        pc_buf_free(&uri);
        return pc_fail_nomem(err);
    }
    grpc_server_credentials *credentials = credentials_for(port, &config->tls);
    bool is_bound = grpc_server_add_http2_port(port->handle, target, credentials);
    grpc_server_credentials_release(credentials);
    pc_buf_free(&uri);
    if (is_bound) return PC_OK;
    return pc_fail(err, PC_IO, "cannot listen on %s%s", address->text,
                   config->tls.enabled ? " with these certificates" : "");
}

/* gRPC gives no reason when it cannot listen, is content with any one address of a name, and would replace a Unix
 * socket that is in use. So we try first. At its end it removes whatever socket has the path that it was given, which
 * may by then be a successor's. So it is given another. */
static pc_status listen_on(pc_grpc_port *port, const char *endpoint, const pc_grpc_server_config *config,
                           pc_error *err) {
    PC_TRY(pc_listen(config->transport, endpoint, &port->place, err));
    pc_address draft;
    bool has_draft = pc_listener_draft_path(&port->place, &draft);
    pc_listener_unlink(&port->place);
    close(port->place.fd);
    PC_TRY(bind_to(port, has_draft ? &draft : &port->place.address, config, err));
    return has_draft ? pc_listener_replace_file(&port->place, &draft, err) : PC_OK;
}

pc_status pc_grpc_port_open(pc_grpc_port *port, uv_loop_t *loop, const char *endpoint,
                            const pc_grpc_server_config *config, size_t max_message_bytes, pc_error *err) {
    if (config->tls.enabled) PC_TRY_AT(load_certificates(port, loop, &config->tls, err), err, "tls");
    pc_grpc_connections_start(&port->connections, loop, config->max_connections, config->tls.enabled);
    PC_TRY(pc_grpc_hold(loop, err));
    grpc_arg hook;
    if (!pc_grpc_accept_hook(pc_grpc_connections_accept, &port->connections, &hook)) {
        pc_grpc_let_go();
        return pc_fail_nomem(err);
    }
    port->handle = create_server(config, max_message_bytes, hook);
    pc_grpc_accept_hook_drop(hook);
    grpc_server_register_completion_queue(port->handle, pc_grpc_queue(), NULL);
    return listen_on(port, endpoint, config, err);
}

void pc_grpc_port_close(pc_grpc_port *port) {
    pc_tls_store_close(&port->certificates);
    pc_grpc_connections_close(&port->connections);
    if (port->handle) {
        grpc_server_destroy(port->handle);
        pc_grpc_quota_let_go();
        pc_grpc_let_go();
    }
    grpc_ssl_server_certificate_config_destroy(port->fresh);
}
