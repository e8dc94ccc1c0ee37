#include "net/grpc_client.h"

#include <grpc/byte_buffer.h>
#include <grpc/grpc_security.h>
#include <grpc/support/time.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/table.h"
#include "net/grpc_bridge.h"
#include "net/tls_store.h"

enum { LONGEST_RESPONSE_BYTES = 1 << 20, LONGEST_RECONNECT_WAIT_MS = 5000 };

typedef struct call {
    LIST_ENTRY(call) link;
    pc_grpc_tag tag;
    pc_grpc_request request;
    grpc_call *handle;
    grpc_byte_buffer *sent, *received;
    grpc_metadata_array response_headers, trailers;
    grpc_status_code code;
    grpc_slice status_text;
    grpc_metadata headers[];
} call;

struct pc_grpc_client {
    const pc_grpc_client_config *config;
    grpc_channel *channel;
    LIST_HEAD(, call) calls;
};

static pc_str find_trailer(const call *c, pc_str key) {
    for (size_t i = 0; i < c->trailers.count; i++)
        if (pc_str_equal(pc_grpc_str(&c->trailers.metadata[i].key), key))
            return pc_grpc_str(&c->trailers.metadata[i].value);
    return PC_STR("");
}

/* The status has already said whether the data was taken, so a response that cannot be read counts as empty. */
static void read_response(const grpc_byte_buffer *received, pc_buf *out) {
    pc_buf packed = {0};
    pc_error ignored;
    pc_compression compression = pc_grpc_flatten(received, &packed);
    if (pc_decompress(compression, pc_buf_str(&packed), LONGEST_RESPONSE_BYTES, out, NULL, &ignored) != PC_OK)
        out->size = 0;
    pc_buf_free(&packed);
}

static void on_finished(pc_grpc_tag *tag, bool success) {
    call *c = PC_CONTAINER_OF(tag, call, tag);
    LIST_REMOVE(c, link);
    grpc_byte_buffer_destroy(c->sent);
    pc_buf response = {0};
    if (c->received) read_response(c->received, &response);
    pc_grpc_result result = {success ? c->code : GRPC_STATUS_INTERNAL, pc_grpc_str(&c->status_text),
                             find_trailer(c, PC_STR(PC_GRPC_DETAILS_KEY)), pc_buf_str(&response)};
    c->request.done(c->request.context, &result);
    pc_buf_free(&response);
    grpc_byte_buffer_destroy(c->received);
    grpc_metadata_array_destroy(&c->response_headers);
    grpc_metadata_array_destroy(&c->trailers);
    grpc_slice_unref(c->status_text);
    grpc_call_unref(c->handle);
    pc_free(c);
}

static void release_blob(void *blob) {
    pc_blob_release(&(pc_blob *){blob});
}

static grpc_byte_buffer *wrap(pc_blob *message, bool is_gzipped) {
    grpc_slice slice = grpc_slice_new_with_user_data((void *)message->bytes.at, message->bytes.size, release_blob,
                                                     pc_blob_retain(message));
    grpc_byte_buffer *buffer =
        grpc_raw_compressed_byte_buffer_create(&slice, 1, is_gzipped ? GRPC_COMPRESS_GZIP : GRPC_COMPRESS_NONE);
    grpc_slice_unref(slice);
    return buffer;
}

static grpc_metadata metadata(const char *key, const char *value) {
    return (grpc_metadata){.key = grpc_slice_from_static_string(key), .value = grpc_slice_from_static_string(value)};
}

static size_t list_headers(call *c, pc_headers configured) {
    size_t count = 0;
    PC_EACH (header, configured) c->headers[count++] = metadata(header->name, header->value);
    /* This is what makes gRPC announce the encoding of a message that is already compressed. */
    if (c->request.is_gzipped) c->headers[count++] = metadata(GRPC_COMPRESSION_REQUEST_ALGORITHM_MD_KEY, "gzip");
    return count;
}

static gpr_timespec deadline_after(pc_duration timeout) {
    if (timeout.ns == 0) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos((int64_t)timeout.ns, GPR_TIMESPAN));
}

void pc_grpc_send(pc_grpc_client *client, const pc_grpc_request *request) {
    const pc_grpc_client_config *config = client->config;
    call *c = pc_alloc_zeroed(1, sizeof *c + (config->headers.count + 1) * sizeof *c->headers);
    if (!c) {
        request->done(request->context,
                      &(pc_grpc_result){.code = GRPC_STATUS_UNAVAILABLE, .message = PC_STR("out of memory")});
        return;
    }
    LIST_INSERT_HEAD(&client->calls, c, link);
    c->tag.done = on_finished;
    c->request = *request;
    c->sent = wrap(request->message, request->is_gzipped);
    c->handle = grpc_channel_create_call(client->channel, NULL, GRPC_PROPAGATE_DEFAULTS, pc_grpc_queue(),
                                         grpc_slice_from_static_string(request->method), NULL,
                                         deadline_after(config->timeout), NULL);
    const grpc_op ops[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA,
         .flags = config->wait_for_ready ? GRPC_INITIAL_METADATA_WAIT_FOR_READY : 0,
         .data.send_initial_metadata = {.count = list_headers(c, config->headers), .metadata = c->headers}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message = {c->sent}},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data.recv_initial_metadata = {&c->response_headers}},
        {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&c->received}},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {&c->trailers, &c->code, &c->status_text, NULL}},
    };
    if (grpc_call_start_batch(c->handle, ops, PC_COUNT(ops), &c->tag, NULL) != GRPC_CALL_OK)
        on_finished(&c->tag, false);
}

void pc_grpc_client_cancel(pc_grpc_client *client) {
    call *c;
    LIST_FOREACH (c, &client->calls, link) grpc_call_cancel(c->handle, NULL);
}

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

/* The C core would fall back on `http_proxy`, which in Go is for plain HTTP alone. */
static bool uses_proxy(const pc_grpc_client_config *config) {
    return !config->is_local && (getenv("https_proxy") || getenv("grpc_proxy"));
}

static grpc_channel *create_channel(const pc_grpc_client_config *config, pc_tls_material material) {
    grpc_arg args[9] = {
        pc_grpc_int_arg(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        pc_grpc_int_arg(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, LONGEST_RESPONSE_BYTES),
        pc_grpc_int_arg(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, LONGEST_RECONNECT_WAIT_MS),
        pc_grpc_int_arg(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
        pc_grpc_int_arg(GRPC_ARG_ENABLE_HTTP_PROXY, uses_proxy(config)),
        pc_grpc_text_arg(GRPC_ARG_LB_POLICY_NAME,
                         config->balancer_name == PC_PICK_FIRST ? "pick_first" : "round_robin"),
        pc_grpc_text_arg(GRPC_ARG_PRIMARY_USER_AGENT_STRING, config->user_agent),
    };
    grpc_channel_args used = {PC_COUNT(args) - 2, args};
    if (config->authority) args[used.num_args++] = pc_grpc_text_arg(GRPC_ARG_DEFAULT_AUTHORITY, config->authority);
    if (config->tls.server_name_override && config->uses_tls)
        args[used.num_args++] = pc_grpc_text_arg(GRPC_SSL_TARGET_NAME_OVERRIDE_ARG, config->tls.server_name_override);
    grpc_channel_credentials *credentials = credentials_for(config, material);
    grpc_channel *channel = grpc_channel_create(config->target, credentials, &used);
    grpc_channel_credentials_release(credentials);
    return channel;
}

pc_status pc_grpc_client_start(uv_loop_t *loop, const pc_grpc_client_config *config, pc_grpc_client **out,
                               pc_error *err) {
    pc_grpc_client *client = *out = PC_NEW(pc_grpc_client);
    if (!client) return pc_fail_nomem(err);
    client->config = config;
    pc_tls_store *store;
    pc_status status = pc_tls_store_for_client(loop, &config->tls, config->uses_tls, (pc_tls_user){0}, &store, err);
    status = status == PC_OK ? pc_grpc_hold(loop, err) : pc_wrap(err, status, "tls");
    if (status == PC_OK) client->channel = create_channel(config, pc_tls_store_material(store));
    pc_tls_store_close(&store);
    return status;
}

void pc_grpc_client_close(pc_grpc_client **client) {
    if (*client && (*client)->channel) {
        grpc_channel_destroy((*client)->channel);
        pc_grpc_let_go();
    }
    pc_free(*client);
    *client = NULL;
}
