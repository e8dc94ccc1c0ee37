#include "net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

bool pc_endpoint_split(pc_str endpoint, pc_str *host, unsigned *port) {
    const char *colon = endpoint.size ? memrchr(endpoint.at, ':', endpoint.size) : NULL;
    if (!colon) return false;
    *host = (pc_str){endpoint.at, (size_t)(colon - endpoint.at)};
    pc_str digits = pc_str_after(endpoint, host->size + 1);
    *port = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.at[i] < '0' || digits.at[i] > '9' || *port > UINT16_MAX) return false;
        *port = *port * 10 + (unsigned)(digits.at[i] - '0');
    }
    if (host->size >= 2 && host->at[0] == '[' && colon[-1] == ']')
        *host = (pc_str){host->at + 1, host->size - 2};
    else if (memchr(host->at, ':', host->size) || memchr(host->at, '/', host->size))
        return false;
    return digits.size > 0 && *port <= UINT16_MAX && host->size < NI_MAXHOST;
}

bool pc_host_is_loopback(pc_str host) {
    char text[NI_MAXHOST];
    struct in_addr ipv4;
    snprintf(text, sizeof text, "%.*s", PC_STR_ARG(host));
    if (inet_pton(AF_INET, text, &ipv4) == 1) return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return pc_str_equal_any_case(host, PC_STR("localhost")) || strcmp(text, "::1") == 0 || strcmp(text, "[::1]") == 0;
}

static pc_status read_listen(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    pc_str host;
    unsigned port;
    if (node->type == PC_NODE_STRING && pc_endpoint_split(pc_str_of(node->text), &host, &port))
        return pc_read_text(reading, node, field);
    return pc_reject(reading, node, "expected host:port, such as localhost:4317, with a port up to 65535");
}

const pc_option_type pc_listen_option = {"host:port", read_listen};

pc_address pc_address_of(const struct sockaddr *address) {
    bool is_ipv6 = address->sa_family == AF_INET6;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address, is_ipv6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    pc_address named;
    snprintf(named.text, sizeof named.text, is_ipv6 ? "[%s]:%s" : "%s:%s", host, port);
    return named;
}

/* Returns the socket, or -1 with errno set. */
static int listen_at(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static const struct addrinfo *prefer(const struct addrinfo *addresses, int family) {
    for (const struct addrinfo *each = addresses; each; each = each->ai_next)
        if (each->ai_family == family) return each;
    return addresses;
}

pc_status pc_listen(const char *endpoint, int *fd, pc_address *bound, pc_error *err) {
    pc_str host;
    unsigned port;
    if (!pc_endpoint_split(pc_str_of(endpoint), &host, &port))
        return pc_fail(err, PC_INVALID, "bad endpoint %s", endpoint);
    char name[NI_MAXHOST], service[NI_MAXSERV];
    snprintf(name, sizeof name, "%.*s", (int)host.size, host.at);
    snprintf(service, sizeof service, "%u", port);
    bool everywhere = !*name || strcmp(name, "0.0.0.0") == 0 || strcmp(name, "::") == 0;

    struct addrinfo *found, hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(everywhere ? NULL : name, service, &hints, &found);
    if (failure) return pc_fail(err, PC_IO, "cannot listen on %s: %s", endpoint, gai_strerror(failure));
    *fd = listen_at(prefer(found, everywhere ? AF_INET6 : AF_INET));
    if (*fd < 0 && everywhere && errno != EADDRINUSE) *fd = listen_at(prefer(found, AF_INET)); /* IPv6 is off */
    pc_status status = *fd < 0 ? pc_fail_errno(err, "cannot listen on %s", endpoint) : PC_OK;
    freeaddrinfo(found);
    PC_TRY(status);

    struct sockaddr_storage own = {0};
    getsockname(*fd, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    *bound = pc_address_of((struct sockaddr *)&own);
    return PC_OK;
}
