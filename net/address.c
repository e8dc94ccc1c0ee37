#include "net/address.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>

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

pc_address pc_address_of(const struct sockaddr *address) {
    pc_address named = {""};
    if (address->sa_family == AF_UNIX) return named;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    socklen_t size = address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    getnameinfo(address, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    /* A socket for both families shows an IPv4 peer as ::ffff:127.0.0.1. */
    const char *plain = strchr(host, '.') ? pc_str_without_prefix(pc_str_of(host), PC_STR("::ffff:")).at : host;
    snprintf(named.text, sizeof named.text, strchr(plain, ':') ? "[%s]:%s" : "%s:%s", plain, port);
    return named;
}
