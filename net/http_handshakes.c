/* libmicrohttpd takes a connection in mid-handshake for ready until that ends, and would spin for each round trip, or
 * for as long as a peer stalls. So between runs such a connection is suspended, and its socket watched from here. */
#include <sys/epoll.h>

#include "net/http_connection.h"

static gnutls_session_t session_of(const pc_http_request *request) {
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

static void give_turn(pc_http_request *request) {
    LIST_INSERT_HEAD(&request->server->shaking_hands, request, handshake_link);
    request->is_shaking_hands = true;
}

int pc_http_handshakes_open(pc_http_server *server, int daemon_events) {
    server->handshakes = epoll_create1(EPOLL_CLOEXEC);
    bool is_watched =
        epoll_ctl(server->handshakes, EPOLL_CTL_ADD, daemon_events, &(struct epoll_event){.events = EPOLLIN}) == 0;
    return is_watched ? server->handshakes : -1;
}

bool pc_http_handshake_begin(pc_http_request *request) {
    give_turn(request);
    return pc_http_tls_begin(request->server->tls, session_of(request), &request->tls);
}

void pc_http_handshake_forget(pc_http_request *request) {
    if (request->is_shaking_hands) LIST_REMOVE(request, handshake_link);
    request->is_shaking_hands = false;
}

void pc_http_handshakes_park(pc_http_server *server) {
    for (pc_http_request *request; (request = LIST_FIRST(&server->shaking_hands));) {
        pc_http_handshake_forget(request);
        if (request->tls.has_shaken_hands) continue;
        struct epoll_event awaited = {gnutls_record_get_direction(session_of(request)) ? EPOLLOUT : EPOLLIN, {request}};
        if (epoll_ctl(server->handshakes, EPOLL_CTL_ADD, pc_http_socket(request), &awaited) == 0)
            pc_http_suspend(request);
    }
}

void pc_http_handshakes_wake(pc_http_server *server) {
    struct epoll_event events[16]; /* a handshake takes milliseconds, and the loop has other work */
    for (int i = epoll_wait(server->handshakes, events, PC_COUNT(events), 0); i-- > 0;) {
        pc_http_request *request = events[i].data.ptr;
        if (!request) continue;
        epoll_ctl(server->handshakes, EPOLL_CTL_DEL, pc_http_socket(request), NULL);
        pc_http_resume(request);
        give_turn(request);
    }
}
