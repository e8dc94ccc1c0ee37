#include <poll.h>
#include <sys/ioctl.h>

#include "base/table.h"
#include "net/http_connection.h"

void *pc_http_context(const pc_http_request *request) {
    return request->server->handler.context;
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

bool pc_http_has_type(const pc_http_request *request, const char *media_type) {
    pc_str value = pc_str_of(pc_http_header(request, MHD_HTTP_HEADER_CONTENT_TYPE));
    return pc_str_equal_any_case(pc_str_trim(pc_str_cut(&value, ';')), pc_str_of(media_type));
}

typedef struct {
    pc_header_fn *visit;
    void *context;
    pc_texts hidden;
} pair_visitor;

static enum MHD_Result visit_pair(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                                  const char *value, size_t value_size) {
    (void)kind;
    const pair_visitor *visitor = context;
    PC_EACH (hidden, visitor->hidden)
        if (pc_str_equal_any_case(pc_str_of(*hidden), (pc_str){name, name_size})) return MHD_YES;
    visitor->visit(visitor->context, (pc_str){name, name_size}, (pc_str){value, value_size});
    return MHD_YES;
}

void pc_http_each_header(const pc_http_request *request, pc_header_fn *visit, void *context) {
    MHD_get_connection_values_n(request->connection, MHD_HEADER_KIND, visit_pair, &(pair_visitor){visit, context, {0}});
}

void pc_http_each_parameter(const pc_http_request *request, pc_header_fn *visit, void *context) {
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, visit_pair,
                                &(pair_visitor){visit, context, request->server->config->auth.request_params});
}

pc_address pc_http_peer(const pc_http_request *request) {
    return pc_address_of(MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

int pc_http_socket(const pc_http_request *request) {
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

bool pc_http_has_unread_bytes(int socket_fd) {
    int unread = 0;
    return ioctl(socket_fd, FIONREAD, &unread) == 0 && unread > 0;
}

bool pc_http_has_hung_up(const pc_http_request *request) {
    return poll(&(struct pollfd){.fd = pc_http_socket(request), .events = POLLRDHUP}, 1, 0) > 0;
}

void pc_http_each_attribute(const pc_http_request *request, pc_header_fn *visit, void *context) {
    pc_verdict_each_attribute(&request->now.verdict, visit, context);
}

static pc_str look_up(const pc_http_request *request, enum MHD_ValueKind kind, const char *name) {
    pc_str value = {0};
    MHD_lookup_connection_value_n(request->connection, kind, name, strlen(name), &value.at, &value.size);
    return value;
}

pc_str pc_http_credentials(const pc_http_request *request) {
    const char *header = request->server->handler.authenticator->header;
    PC_EACH (name, request->server->config->auth.request_params) {
        if (!pc_str_equal_any_case(pc_str_of(*name), pc_str_of(header))) continue;
        pc_str parameter = look_up(request, MHD_GET_ARGUMENT_KIND, header);
        if (parameter.at) return parameter;
    }
    pc_str value = look_up(request, MHD_HEADER_KIND, header);
    return value.size ? pc_str_trim(value) : value;
}

pc_cors_request pc_http_cors_request(const pc_http_request *request) {
    return (pc_cors_request){request->now.method, pc_http_header(request, "Origin"),
                             pc_http_header(request, "Access-Control-Request-Method"),
                             pc_http_header(request, "Access-Control-Request-Headers")};
}
