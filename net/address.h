/* net/address.h: `host:port` endpoints, and listening on them. Resolving blocks, so it belongs to start-up. */
#pragma once

#include <netdb.h>

#include "base/status.h"
#include "base/str.h"
#include "config/option.h"

typedef struct {
    char text[NI_MAXHOST + NI_MAXSERV + 4]; /* numeric, such as 127.0.0.1:4317 or [::1]:4317 */
} pc_address;

/* The host comes without brackets, and may be empty. False if `endpoint` does not end in a port number. */
bool pc_endpoint_split(pc_str endpoint, pc_str *host, unsigned *port);

bool pc_host_is_loopback(pc_str host);

/* An endpoint to listen on, as text. */
extern const pc_option_type pc_listen_option;

/* Listens as Go does: on a name's first IPv4 address, or for an empty or unspecified host on all addresses of both
 * families. Port 0 takes a free one. The socket does not block. */
pc_status pc_listen(const char *endpoint, int *fd, pc_address *bound, pc_error *err);

pc_address pc_address_of(const struct sockaddr *address);

/* How long a server that is stopping waits for a peer that is in the middle of sending or receiving. */
#define PC_STOP_GRACE_MS 2000
