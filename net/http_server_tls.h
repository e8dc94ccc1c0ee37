/* net/http_server_tls.h: sets up the GnuTLS session that libmicrohttpd makes for each connection.
 * Ownership: a connection keeps the certificates that it began with. Threads: the loop's. */
#pragma once

#include <gnutls/gnutls.h>

#include "net/tls_store.h"

typedef struct pc_http_tls pc_http_tls;

/* Embed one in the connection. A zeroed one is safe to end. */
typedef struct {
    struct pc_http_keyring *keyring;
    bool has_shaken_hands;
} pc_http_tls_session;

/* `config` outlives it, and it outlives its sessions. Close `*out` whether or not this succeeds. */
pc_status pc_http_tls_open(uv_loop_t *loop, const pc_tls_server_config *config, pc_http_tls **out, pc_error *err);
void pc_http_tls_close(pc_http_tls **closing); /* clears *closing; does nothing if it is already NULL */

bool pc_http_tls_begin(pc_http_tls *tls, gnutls_session_t handle, pc_http_tls_session *session);
void pc_http_tls_end(pc_http_tls_session *session);
