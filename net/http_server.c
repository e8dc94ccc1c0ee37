/* libmicrohttpd does the protocol and has one epoll descriptor, which the loop watches. */
#include "net/http_server.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

/* A client that is cut off in mid-upload often misses the reply, so a refused body is read, up to this much extra. */
#define DISCARD_BYTES (128 * PC_MIB)
#define GROWTH_TOWARDS_DECLARED 16 /* steep, as each step may copy the body */

static const pc_option options[] = {
    {PC_FIELD(pc_http_server_config, read_header_timeout), .preset = "10s",
     .doc = "For the headers of a connection's first request. In each time-out, 0 is none."},
    {PC_FIELD(pc_http_server_config, read_timeout), .preset = "60s", .doc = "For a request's body."},
    {PC_FIELD(pc_http_server_config, write_timeout), .preset = "30s", .doc = "For sending the reply."},
    {PC_FIELD(pc_http_server_config, idle_timeout), .preset = "2m",
     .doc = "From a reply to the next request's headers."},
    {PC_FIELD(pc_http_server_config, max_connections), .preset = "1024", .min = "1", .max = "1000000",
     .doc = "Further connections wait to be accepted."},
    {PC_FIELD(pc_http_server_config, max_header_bytes), .preset = "65536", .min = "4096", .max = "16777216",
     .doc = "Each connection's buffer. Headers that do not fit get 431."},
    {PC_FIELD(pc_http_server_config, keep_alives_enabled), .preset = "true",
     .doc = "Whether a connection serves several requests."},
    {PC_FIELD_AS(pc_http_server_config, response_headers, &pc_headers_option), .secret = true,
     .doc = "Added to every reply."},
    {PC_UNSUPPORTED("transport"), .choices = PC_NAMES("tcp")},
    {PC_UNSUPPORTED("tls")},
    {PC_UNSUPPORTED("auth")},
    {PC_UNSUPPORTED("cors")},
    {PC_UNSUPPORTED("middlewares")},
    {0},
};

const pc_schema pc_http_server_schema = {.options = options, .size = sizeof(pc_http_server_config)};

/* A connection has one request at a time, so this is both. */
struct pc_http_request {
    LIST_ENTRY(pc_http_request) link;
    pc_http_server *server;
    struct MHD_Connection *connection;
    pc_timer *deadline;
    struct exchange {
        bool started, suspended, answered;
        const char *method, *path;
        size_t declared_bytes, received_bytes;
        pc_buf body;
        unsigned status;
        struct MHD_Response *response;
    } now;
};

struct pc_http_server {
    const pc_http_server_config *config;
    pc_http_handler handler;
    uv_loop_t *loop;
    struct MHD_Daemon *daemon;
    uv_poll_t events;
    uv_idle_t again; /* runs the daemon when it has work that no descriptor announces */
    int hang_ups;    /* an epoll set that is ready for each connection whose peer has stopped sending */
    unsigned open_handles;
    pc_address address;
    LIST_HEAD(, pc_http_request) connections;
    size_t requests_under_way;
    bool draining;
};

static void run_daemon(pc_http_server *server);

static void on_again(uv_idle_t *handle) {
    run_daemon(handle->data);
}

static void on_events(uv_poll_t *handle, int status, int events) {
    (void)status, (void)events;
    run_daemon(handle->data);
}

/* The daemon misses an end of input that comes with the last bytes, and would keep half a request until its time-out.
 * Shutting the socket's input, which has ended anyway, announces that again. */
static void announce_hang_ups(const pc_http_server *server) {
    struct epoll_event events[64];
    for (int i = epoll_wait(server->hang_ups, events, PC_COUNT(events), 0); i-- > 0;) {
        int fd = events[i].data.fd, unread = 0;
        if (ioctl(fd, FIONREAD, &unread) == 0 && unread) continue;
        epoll_ctl(server->hang_ups, EPOLL_CTL_DEL, fd, NULL);
        shutdown(fd, SHUT_RD);
    }
}

static void run_daemon(pc_http_server *server) {
    uv_idle_stop(&server->again);
    MHD_run(server->daemon);
    announce_hang_ups(server);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES) uv_idle_start(&server->again, on_again);
}

static int socket_of(const pc_http_request *request) {
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

bool pc_http_has_hung_up(const pc_http_request *request) {
    return poll(&(struct pollfd){.fd = socket_of(request), .events = POLLRDHUP}, 1, 0) > 0;
}

/* The daemon takes a shut socket for a peer that has gone, and cleans up as usual. */
static void on_deadline(void *context) {
    shutdown(socket_of(context), SHUT_RDWR);
}

static void set_deadline(pc_http_request *request, pc_duration timeout) {
    if (request->server->draining)
        pc_timer_start(request->deadline, PC_STOP_GRACE_MS);
    else if (timeout.ns)
        pc_timer_start(request->deadline, pc_duration_ms(timeout));
    else
        pc_timer_stop(request->deadline);
}

static pc_http_request *track(pc_http_server *server, struct MHD_Connection *connection) {
    pc_http_request *request = PC_NEW(pc_http_request);
    pc_timer *deadline = request ? pc_timer_create(server->loop, on_deadline, request) : NULL;
    if (!deadline) {
        pc_free(request);
        on_deadline(&(pc_http_request){.connection = connection});
        return NULL;
    }
    *request = (pc_http_request){.server = server, .connection = connection, .deadline = deadline};
    LIST_INSERT_HEAD(&server->connections, request, link);
    int fd = socket_of(request);
    epoll_ctl(server->hang_ups, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLRDHUP, {.fd = fd}});
    set_deadline(request, server->config->read_header_timeout);
    return request;
}

static void on_connection(void *server, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    pc_http_request *request = *context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = track(server, connection);
    } else if (request) {
        /* A daemon that was at its connection limit starts to accept again only in its next run. */
        uv_idle_start(&request->server->again, on_again);
        LIST_REMOVE(request, link);
        pc_timer_close(&request->deadline);
        pc_free(request);
    }
}

static void on_request_end(void *unused, struct MHD_Connection *connection, void **context,
                           enum MHD_RequestTerminationCode reason) {
    (void)unused, (void)connection, (void)reason;
    pc_http_request *request = *context;
    if (!request) return;
    pc_buf_free(&request->now.body);
    if (request->now.response) MHD_destroy_response(request->now.response);
    request->now = (struct exchange){0};
    request->server->requests_under_way--;
    set_deadline(request, request->server->config->idle_timeout);
}

static void refuse(pc_http_request *request, pc_status status, const pc_error *why) {
    pc_buf_free(&request->now.body);
    request->server->handler.refuse(request->server->handler.context, request, status, why);
}

static pc_status check_size(const pc_http_request *request, size_t bytes, pc_error *err) {
    size_t max_bytes = request->server->handler.max_body_bytes, held = request->now.body.capacity;
    if (bytes > max_bytes)
        return pc_fail(err, PC_TOO_LARGE, "the request is larger than the limit of %zu bytes", max_bytes);
    return bytes > held ? pc_memory_admit(held, bytes - held, err) : PC_OK;
}

/* The buffer stays in proportion to what has arrived, or idle clients could claim the budget with headers alone. */
static pc_status add_to_body(pc_http_request *request, pc_str data, pc_error *err) {
    pc_buf *body = &request->now.body;
    size_t needed = body->size + data.size, declared = request->now.declared_bytes;
    if (needed > body->capacity) {
        PC_TRY(check_size(request, needed, err));
        size_t roomy = declared ? PC_MIN(GROWTH_TOWARDS_DECLARED * needed, declared)
                                : PC_MIN(2 * needed, request->server->handler.max_body_bytes);
        pc_buf_resize(body, pc_memory_can_take_in(roomy - body->capacity) ? roomy : needed);
    }
    pc_buf_add(body, data);
    return pc_buf_status(body, err);
}

typedef struct {
    unsigned lengths;
    bool bad_name;
} framing;

static void note_framing(void *context, pc_str name, pc_str value) {
    (void)value;
    framing *seen = context;
    seen->lengths += pc_str_equal_any_case(name, PC_STR(MHD_HTTP_HEADER_CONTENT_LENGTH)) ||
                     pc_str_equal_any_case(name, PC_STR(MHD_HTTP_HEADER_TRANSFER_ENCODING));
    seen->bad_name |= !pc_is_header_name(name);
}

/* libmicrohttpd lets these through, but a proxy before us may see the end of such a request elsewhere. */
static pc_status check_framing(const pc_http_request *request, pc_error *err) {
    framing seen = {0};
    pc_http_each_header(request, note_framing, &seen);
    const char *coding = pc_http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    if (seen.bad_name) return pc_fail(err, PC_INVALID, "a header's name is malformed");
    if (seen.lengths > 1) return pc_fail(err, PC_INVALID, "more than one Content-Length or Transfer-Encoding header");
    if (*coding && strcasecmp(coding, "chunked") != 0) return pc_fail(err, PC_INVALID, "unsupported Transfer-Encoding");
    return PC_OK;
}

static enum MHD_Result send_response(pc_http_request *request) {
    if (!request->now.response) return MHD_NO;
    set_deadline(request, request->server->config->write_timeout);
    return MHD_queue_response(request->connection, request->now.status, request->now.response);
}

static bool is_worth_discarding(const pc_http_request *request, size_t bytes) {
    return bytes <= request->server->handler.max_body_bytes + DISCARD_BYTES;
}

/* A response that is sent from here closes the connection. */
static enum MHD_Result on_headers(pc_http_request *request) {
    pc_http_server *server = request->server;
    server->requests_under_way++;
    set_deadline(request, server->config->read_timeout);
    pc_error why;
    if (check_framing(request, &why) != PC_OK) {
        refuse(request, PC_INVALID, &why);
        return send_response(request);
    }
    size_t declared = request->now.declared_bytes =
        strtoull(pc_http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10);
    server->handler.admit(server->handler.context, request);
    pc_status status = request->now.answered ? PC_OK : check_size(request, declared, &why);
    if (status != PC_OK) refuse(request, status, &why);
    bool waits_for_us = *pc_http_header(request, MHD_HTTP_HEADER_EXPECT);
    bool answer_now = request->now.answered && (waits_for_us || !is_worth_discarding(request, declared));
    return answer_now ? send_response(request) : MHD_YES;
}

static enum MHD_Result on_data(pc_http_request *request, pc_str data) {
    size_t received = request->now.received_bytes += data.size;
    pc_error why;
    pc_status status = request->now.answered ? PC_OK : add_to_body(request, data, &why);
    if (status != PC_OK) refuse(request, status, &why);
    return is_worth_discarding(request, received) ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_complete(pc_http_request *request) {
    if (request->now.answered) return send_response(request);
    pc_timer_stop(request->deadline);
    pc_blob *body = pc_blob_take(&request->now.body);
    pc_error why;
    if (body)
        request->server->handler.serve(request->server->handler.context, request, body);
    else
        refuse(request, pc_fail_nomem(&why), &why);
    if (request->now.answered) return send_response(request);
    request->now.suspended = true; /* which also keeps the daemon from ending the request */
    MHD_suspend_connection(request->connection);
    return MHD_YES;
}

static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path, const char *method,
                                  const char *version, const char *data, size_t *data_size, void **context) {
    (void)unused, (void)version;
    pc_http_request *request = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!request) return MHD_NO;
    if (!request->now.started) {
        request->now = (struct exchange){.started = true, .method = method, .path = path};
        *context = request;
        return on_headers(request);
    }
    pc_str received = {data, *data_size};
    *data_size = 0;
    return received.size ? on_data(request, received) : on_complete(request);
}

static struct MHD_Response *create_response(const pc_http_response *reply) {
    void *body = (void *)reply->body.at;
    if (!reply->loan.end) return MHD_create_response_from_buffer(reply->body.size, body, MHD_RESPMEM_MUST_COPY);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        reply->body.size, body, reply->loan.end, reply->loan.context);
    if (!response) reply->loan.end(reply->loan.context);
    return response;
}

void pc_http_reply(pc_http_request *request, const pc_http_response *reply) {
    pc_http_server *server = request->server;
    struct MHD_Response *response = create_response(reply);
    if (response) {
        pc_headers configured = server->config->response_headers;
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
        for (const pc_header *own = reply->headers; own < reply->headers + PC_COUNT(reply->headers); own++)
            if (own->name) MHD_add_response_header(response, own->name, own->value);
        for (size_t i = 0; i < configured.count; i++)
            MHD_add_response_header(response, configured.at[i].name, configured.at[i].value);
        if (server->draining || !server->config->keep_alives_enabled)
            MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    request->now.answered = true;
    request->now.status = reply->status;
    request->now.response = response;
    if (!request->now.suspended) return;
    request->now.suspended = false;
    MHD_resume_connection(request->connection);
    uv_idle_start(&server->again, on_again);
}

const char *pc_http_method(const pc_http_request *request) {
    return request->now.method;
}

const char *pc_http_path(const pc_http_request *request) {
    return request->now.path;
}

const char *pc_http_header(const pc_http_request *request, const char *name) {
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

typedef struct {
    pc_header_fn *visit;
    void *context;
} pair_visitor;

static enum MHD_Result visit_pair(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                                  const char *value, size_t value_size) {
    (void)kind;
    const pair_visitor *visitor = context;
    visitor->visit(visitor->context, (pc_str){name, name_size}, (pc_str){value, value_size});
    return MHD_YES;
}

void pc_http_each_header(const pc_http_request *request, pc_header_fn *visit, void *context) {
    MHD_get_connection_values_n(request->connection, MHD_HEADER_KIND, visit_pair, &(pair_visitor){visit, context});
}

void pc_http_each_parameter(const pc_http_request *request, pc_header_fn *visit, void *context) {
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, visit_pair,
                                &(pair_visitor){visit, context});
}

pc_address pc_http_peer(const pc_http_request *request) {
    return pc_address_of(MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

pc_status pc_http_server_start(uv_loop_t *loop, const char *endpoint, const pc_http_server_config *config,
                               pc_http_handler handler, pc_http_server **out, pc_error *err) {
    pc_http_server *server = *out = PC_NEW(pc_http_server);
    if (!server) return pc_fail_nomem(err);
    *server = (pc_http_server){.config = config, .handler = handler, .loop = loop, .open_handles = 1};
    uv_idle_init(loop, &server->again);
    server->again.data = server->events.data = server;
    server->hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (server->hang_ups < 0) return pc_fail_errno(err, "cannot watch the HTTP server");

    int listener;
    PC_TRY(pc_listen(endpoint, &listener, &server->address, err));
    /* clang-format off */
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)config->max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)config->max_header_bytes,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon) return pc_fail_errno(err, "cannot start the HTTP server on %s", endpoint);
    int failure =
        uv_poll_init(loop, &server->events, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    if (failure) return pc_fail(err, PC_IO, "cannot watch the HTTP server: %s", uv_strerror(failure));
    server->open_handles++;
    uv_poll_start(&server->events, UV_READABLE, on_events);
    return PC_OK;
}

const char *pc_http_server_address(const pc_http_server *server) {
    return server->address.text;
}

bool pc_http_server_drain(pc_http_server *server) {
    if (!server->draining && server->daemon) {
        close(MHD_quiesce_daemon(server->daemon));
        server->draining = true;
        pc_http_request *request;
        LIST_FOREACH (request, &server->connections, link)
            if (!request->now.suspended) set_deadline(request, (pc_duration){0});
    }
    return server->requests_under_way == 0;
}

static void on_closed(uv_handle_t *handle) {
    pc_http_server *server = handle->data;
    if (--server->open_handles == 0) pc_free(server);
}

void pc_http_server_close(pc_http_server **closing) {
    pc_http_server *server = *closing;
    *closing = NULL;
    if (!server) return;
    if (server->open_handles == 2) uv_close((uv_handle_t *)&server->events, on_closed);
    if (server->daemon) MHD_stop_daemon(server->daemon);
    if (server->hang_ups >= 0) close(server->hang_ups);
    uv_close((uv_handle_t *)&server->again, on_closed);
}
