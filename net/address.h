/* net/address.h: `host:port` endpoints and addresses. */
#pragma once

#include <netdb.h>

#include "base/str.h"

typedef struct {
    char text[NI_MAXHOST + NI_MAXSERV + 4]; /* numeric, such as 127.0.0.1:4317 or [::1]:4317 */
} pc_address;

/* The host comes without brackets, and may be empty. False if `endpoint` does not end in a port number. */
bool pc_endpoint_split(pc_str endpoint, pc_str *host, unsigned *port);

bool pc_host_is_loopback(pc_str host);

pc_address pc_address_of(const struct sockaddr *address); /* empty for a Unix socket */
