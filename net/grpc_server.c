#include "net/grpc_server.h"

#include <grpc/byte_buffer.h>
#include <grpc/grpc_security.h>
#include <grpc/support/alloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "net/grpc_bridge.h"

enum { DOORS = 4, FIRST_READS = 2 };

static const pc_option options[] = {
    {PC_FIELD(pc_grpc_server_config, max_concurrent_streams), .preset = "0", .max = "2147483647",
     .doc = "Calls at once on each connection; 0 is no limit."},
    {PC_FIELD(pc_grpc_server_config, max_concurrent_reads), .preset = "8", .min = "1",
     .doc = "Messages being received at once; fewer if they are large. Flow control holds back the other senders."},
    {PC_FIELD(pc_grpc_server_config, max_waiting_calls), .preset = "1024", .min = "1",
     .doc = "Calls that wait for their turn. Further ones get UNAVAILABLE."},
    {PC_FIELD(pc_grpc_server_config, read_timeout), .preset = "30s",
     .doc = "For a message, once its turn has come; 0 is none."},
    {PC_FIELD(pc_grpc_server_config, max_header_bytes), .preset = "65536", .min = "4096", .max = "16777216",
     .doc = "Of a call's metadata."},
    {PC_TUNING("read_buffer_size")},
    {PC_TUNING("write_buffer_size")},
    {PC_TUNING("dialer"), .doc = "a server does not dial"},
    {PC_UNSUPPORTED("transport"), .choices = PC_NAMES("tcp")},
    {PC_UNSUPPORTED("tls")},
    {PC_UNSUPPORTED("auth")},
    {PC_UNSUPPORTED("keepalive")},
    {PC_UNSUPPORTED("middlewares")},
    {0},
};

const pc_schema pc_grpc_server_schema = {.options = options, .size = sizeof(pc_grpc_server_config)};

/* What gRPC fills in when a call arrives. */
typedef struct {
    grpc_call *handle;
    grpc_call_details details;
    grpc_metadata_array headers;
} arrival;

/* A standing request for the next call. */
typedef struct {
    pc_grpc_tag tag;
    pc_grpc_server *server;
    arrival arrived;
} door;

struct pc_grpc_call {
    TAILQ_ENTRY(pc_grpc_call) link; /* in `waiting`, and then in `reading` */
    pc_grpc_server *server;
    arrival arrived;
    pc_grpc_tag read, replied, closed;
    unsigned endings_to_come; /* `replied` and `closed` */
    int cancelled;
    bool answered;
    uint64_t read_deadline_ms;
    grpc_byte_buffer *message; /* the request, and then the reply */
    grpc_slice status_text;
    grpc_metadata status_details;
};

TAILQ_HEAD(calls, pc_grpc_call);

struct pc_grpc_server {
    const pc_grpc_server_config *config;
    pc_grpc_handler handler;
    uv_loop_t *loop;
    grpc_server *handle;
    pc_address address;
    door doors[DOORS];
    struct calls waiting, reading; /* oldest first */
    size_t open_doors, live_calls, unanswered_calls, waiting_calls, reading_calls;
    size_t large_message_bytes; /* the largest of late; 0 before the first */
    pc_timer *read_timer;
    pc_grpc_tag shutdown;
    uint64_t last_reply_ms;
    uint64_t grace_ends_ms; /* 0 until draining */
    bool is_shut_down, has_hung_up;
};

static void forget(arrival *arrived) {
    if (arrived->handle) grpc_call_unref(arrived->handle);
    grpc_call_details_destroy(&arrived->details);
    grpc_metadata_array_destroy(&arrived->headers);
}

static void note_ending(pc_grpc_call *call) {
    if (--call->endings_to_come) return;
    call->server->live_calls--;
    grpc_byte_buffer_destroy(call->message);
    grpc_slice_unref(call->status_text);
    grpc_slice_unref(call->status_details.value);
    forget(&call->arrived);
    pc_free(call);
}

static void on_replied(pc_grpc_tag *tag, bool success) {
    (void)success;
    note_ending(PC_CONTAINER_OF(tag, pc_grpc_call, replied));
}

static void on_closed(pc_grpc_tag *tag, bool success) {
    (void)success;
    note_ending(PC_CONTAINER_OF(tag, pc_grpc_call, closed));
}

/* gRPC rejects a batch only for misuse, and takes all of these even on a call that the peer has cancelled. */
static void start_batch(pc_grpc_call *call, const grpc_op *ops, size_t count, pc_grpc_tag *tag) {
    if (grpc_call_start_batch(call->arrived.handle, ops, count, tag, NULL) != GRPC_CALL_OK) abort();
}

void pc_grpc_reply(pc_grpc_call *call, unsigned code, const char *message, pc_str details) {
    pc_buf text = {0};
    pc_buf_add_utf8(&text, pc_str_of(message));
    call->status_text = grpc_slice_from_copied_buffer(text.at, text.size);
    pc_buf_free(&text);
    call->status_details.key = grpc_slice_from_static_string(PC_GRPC_DETAILS_KEY);
    call->status_details.value = grpc_slice_from_copied_buffer(details.at, details.size);
    call->message = grpc_raw_byte_buffer_create(NULL, 0);
    call->answered = true;
    call->server->unanswered_calls--;
    call->server->last_reply_ms = uv_now(call->server->loop);
    const grpc_op ops[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data.send_status_from_server = {details.size > 0, &call->status_details, (grpc_status_code)code,
                                          &call->status_text}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = call->message},
    };
    start_batch(call, ops, code == GRPC_STATUS_OK ? 3 : 2, &call->replied);
}

static void refuse(pc_grpc_call *call, pc_status status, const pc_error *why) {
    call->server->handler.refuse(call->server->handler.context, call, status, why);
}

/* All reads get the same time, so only the oldest needs the timer. */
static void watch_reads(void *context) {
    pc_grpc_server *server = context;
    uint64_t now = uv_now(server->loop);
    pc_grpc_call *call;
    TAILQ_FOREACH (call, &server->reading, link) {
        uint64_t deadline = server->grace_ends_ms ? server->grace_ends_ms : call->read_deadline_ms;
        if (deadline > now) {
            pc_timer_start(server->read_timer, deadline - now);
            return;
        }
        grpc_call_cancel_with_status(call->arrived.handle, GRPC_STATUS_UNAVAILABLE, "the message came too slowly",
                                     NULL);
    }
    pc_timer_stop(server->read_timer);
}

/* Past its quota gRPC resets streams, which senders take for "too large" and drop their data. It tells a message's
 * size only once it holds all of it, so the earlier ones say how many fit. Connections need the other half. */
static size_t most_reads(const pc_grpc_server *server) {
    size_t fit = server->large_message_bytes ? pc_grpc_quota_bytes() / 2 / server->large_message_bytes : FIRST_READS;
    size_t at_least_one = PC_MAX(fit, 1);
    return PC_MIN(at_least_one, server->config->max_concurrent_reads);
}

static void note_size(pc_grpc_server *server, size_t bytes) {
    size_t faded = server->large_message_bytes - server->large_message_bytes / 16;
    server->large_message_bytes = PC_MAX(bytes + 1, faded);
}

static void start_reads(pc_grpc_server *server) {
    while (server->waiting_calls && server->reading_calls < most_reads(server)) {
        pc_grpc_call *call = TAILQ_FIRST(&server->waiting);
        TAILQ_REMOVE(&server->waiting, call, link);
        server->waiting_calls--;
        pc_error why;
        if (!pc_memory_can_take_in(1)) {
            refuse(call, pc_fail_nomem(&why), &why);
            continue;
        }
        uint64_t timeout_ms = pc_duration_ms(server->config->read_timeout);
        call->read_deadline_ms = timeout_ms ? uv_now(server->loop) + timeout_ms : UINT64_MAX;
        TAILQ_INSERT_TAIL(&server->reading, call, link);
        server->reading_calls++;
        start_batch(call, &(grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message = {&call->message}}, 1,
                    &call->read);
    }
    watch_reads(server);
}

static void serve(pc_grpc_call *call, const grpc_byte_buffer *message) {
    pc_error why;
    size_t size = message->data.raw.slice_buffer.length;
    note_size(call->server, size);
    pc_status status = pc_memory_admit(0, size, &why);
    if (status != PC_OK) {
        refuse(call, status, &why);
        return;
    }
    pc_buf bytes = {0};
    pc_compression compression = pc_grpc_flatten(message, &bytes);
    pc_blob *blob = pc_blob_take(&bytes);
    if (blob)
        call->server->handler.serve(call->server->handler.context, call, blob, compression);
    else
        refuse(call, pc_fail_nomem(&why), &why);
}

static void on_read(pc_grpc_tag *tag, bool success) {
    pc_grpc_call *call = PC_CONTAINER_OF(tag, pc_grpc_call, read);
    pc_grpc_server *server = call->server;
    TAILQ_REMOVE(&server->reading, call, link);
    server->reading_calls--;
    grpc_byte_buffer *message = call->message;
    call->message = NULL;
    pc_error why;
    if (success && message)
        serve(call, message);
    else
        refuse(call, pc_fail(&why, PC_INVALID, "no whole message within the size and time limits arrived"), &why);
    grpc_byte_buffer_destroy(message);
    start_reads(server);
}

static void take_call(pc_grpc_server *server, arrival arrived) {
    pc_grpc_call *call = PC_NEW(pc_grpc_call);
    if (!call) {
        grpc_call_cancel_with_status(arrived.handle, GRPC_STATUS_UNAVAILABLE, "out of memory", NULL);
        forget(&arrived);
        return;
    }
    *call = (pc_grpc_call){.server = server, .arrived = arrived, .endings_to_come = 2};
    call->read.done = on_read;
    call->replied.done = on_replied;
    call->closed.done = on_closed;
    server->live_calls++;
    server->unanswered_calls++;
    grpc_op watch = {.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data.recv_close_on_server = {&call->cancelled}};
    start_batch(call, &watch, 1, &call->closed);

    server->handler.admit(server->handler.context, call);
    pc_error why;
    if (!call->answered && server->waiting_calls >= server->config->max_waiting_calls)
        refuse(call, pc_fail(&why, PC_RETRY, "too many calls are waiting"), &why);
    if (call->answered) return;
    TAILQ_INSERT_TAIL(&server->waiting, call, link);
    server->waiting_calls++;
    start_reads(server);
}

static void open_door(door *d) {
    d->arrived.handle = NULL;
    grpc_call_details_init(&d->arrived.details);
    grpc_metadata_array_init(&d->arrived.headers);
    d->server->open_doors +=
        grpc_server_request_call(d->server->handle, &d->arrived.handle, &d->arrived.details, &d->arrived.headers,
                                 pc_grpc_queue(), pc_grpc_queue(), &d->tag) == GRPC_CALL_OK;
}

static void on_arrival(pc_grpc_tag *tag, bool success) {
    door *d = PC_CONTAINER_OF(tag, door, tag);
    d->server->open_doors--;
    if (success)
        take_call(d->server, d->arrived);
    else
        forget(&d->arrived);
    if (!d->server->grace_ends_ms) open_door(d);
}

pc_str pc_grpc_method(const pc_grpc_call *call) {
    return pc_grpc_str(&call->arrived.details.method);
}

void pc_grpc_each_header(const pc_grpc_call *call, pc_header_fn *visit, void *context) {
    const grpc_metadata_array *headers = &call->arrived.headers;
    for (size_t i = 0; i < headers->count; i++)
        visit(context, pc_grpc_str(&headers->metadata[i].key), pc_grpc_str(&headers->metadata[i].value));
}

/* Before the reply, nothing else closes a call. */
bool pc_grpc_is_cancelled(const pc_grpc_call *call) {
    return call->endings_to_come == 1;
}

/* gRPC gives a URI: ipv4:127.0.0.1:80, or ipv6:%5B::1%5D:80. */
pc_address pc_grpc_peer(const pc_grpc_call *call) {
    char *uri = grpc_call_get_peer(call->arrived.handle);
    pc_str rest = pc_str_of(uri);
    pc_str_cut(&rest, ':');
    const char *bracket = strstr(rest.at, "%5D");
    pc_address peer;
    if (bracket && pc_str_starts_with(rest, PC_STR("%5B")))
        snprintf(peer.text, sizeof peer.text, "[%.*s]%s", (int)(bracket - rest.at - 3), rest.at + 3, bracket + 3);
    else
        snprintf(peer.text, sizeof peer.text, "%s", rest.at);
    gpr_free(uri);
    return peer;
}

static grpc_server *create_server(const pc_grpc_server_config *config, size_t max_message_bytes) {
    uint32_t streams = config->max_concurrent_streams ? config->max_concurrent_streams : INT32_MAX;
    grpc_arg args[] = {
        pc_grpc_quota_arg(max_message_bytes),
        pc_grpc_int_arg(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, (int)PC_MIN(max_message_bytes, (size_t)INT32_MAX)),
        pc_grpc_int_arg(GRPC_ARG_MAX_METADATA_SIZE, (int)config->max_header_bytes),
        pc_grpc_int_arg(GRPC_ARG_MAX_CONCURRENT_STREAMS, (int)streams),
        pc_grpc_int_arg(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        pc_grpc_int_arg(GRPC_ARG_HTTP2_BDP_PROBE, 0), /* it would widen the windows of calls that are to wait */
        pc_grpc_int_arg(GRPC_ARG_ALLOW_REUSEPORT, 0), /* or a second daemon would silently take half the calls */
    };
    return grpc_server_create(&(grpc_channel_args){PC_COUNT(args), args}, NULL);
}

/* gRPC gives no reason when it cannot listen, and is content with any one address of a name. So we try first. */
static pc_status listen_on(pc_grpc_server *server, const char *endpoint, pc_error *err) {
    int trial;
    PC_TRY(pc_listen(endpoint, &trial, &server->address, err));
    close(trial);
    grpc_server_credentials *plain = grpc_insecure_server_credentials_create();
    int port = grpc_server_add_http2_port(server->handle, server->address.text, plain);
    grpc_server_credentials_release(plain);
    return port ? PC_OK : pc_fail(err, PC_IO, "cannot listen on %s", endpoint);
}

static void on_shutdown(pc_grpc_tag *tag, bool success) {
    (void)success;
    PC_CONTAINER_OF(tag, pc_grpc_server, shutdown)->is_shut_down = true;
}

pc_status pc_grpc_server_start(uv_loop_t *loop, const char *endpoint, const pc_grpc_server_config *config,
                               pc_grpc_handler handler, pc_grpc_server **out, pc_error *err) {
    pc_grpc_server *server = *out = PC_NEW(pc_grpc_server);
    if (!server) return pc_fail_nomem(err);
    *server = (pc_grpc_server){.config = config, .handler = handler, .loop = loop, .shutdown.done = on_shutdown};
    TAILQ_INIT(&server->waiting);
    TAILQ_INIT(&server->reading);
    server->read_timer = pc_timer_create(loop, watch_reads, server);
    if (!server->read_timer) return pc_fail_nomem(err);
    PC_TRY(pc_grpc_hold(loop, err));
    server->handle = create_server(config, handler.max_message_bytes);
    grpc_server_register_completion_queue(server->handle, pc_grpc_queue(), NULL);
    PC_TRY(listen_on(server, endpoint, err));
    grpc_server_start(server->handle);
    for (door *d = server->doors; d < server->doors + DOORS; d++) {
        *d = (door){.tag.done = on_arrival, .server = server};
        open_door(d);
    }
    return PC_OK;
}

const char *pc_grpc_server_address(const pc_grpc_server *server) {
    return server->address.text;
}

bool pc_grpc_server_drain(pc_grpc_server *server) {
    if (!server->handle) return true;
    if (!server->grace_ends_ms) {
        server->grace_ends_ms = uv_now(server->loop) + PC_STOP_GRACE_MS;
        grpc_server_shutdown_and_notify(server->handle, pc_grpc_queue(), &server->shutdown);
        watch_reads(server);
    }
    /* gRPC would wait for idle peers to confirm the shutdown, which some do only at their next call. */
    bool is_quiet = server->open_doors == 0 && server->unanswered_calls == 0 &&
                    (server->live_calls == 0 || uv_now(server->loop) > server->last_reply_ms + PC_STOP_GRACE_MS);
    if (is_quiet && !server->has_hung_up) grpc_server_cancel_all_calls(server->handle);
    server->has_hung_up |= is_quiet;
    return server->has_hung_up && server->live_calls == 0 && server->is_shut_down;
}

void pc_grpc_server_close(pc_grpc_server **closing) {
    pc_grpc_server *server = *closing;
    *closing = NULL;
    if (!server) return;
    if (server->handle) {
        grpc_server_destroy(server->handle);
        pc_grpc_let_go();
    }
    pc_timer_close(&server->read_timer);
    pc_free(server);
}
