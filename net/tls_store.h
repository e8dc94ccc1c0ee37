/* net/tls_store.h: the certificates that TLS settings name, kept fresh. Files are read again off the loop, and one that
 * is missing, half-written or does not fit its key leaves the old material in use, with a warning.
 * Ownership: a store copies what it needs of the config. Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/tls.h"

/* As PEM, each with a NUL after it. What is not configured is empty, and its `at` is NULL. */
typedef struct {
    pc_str authorities; /* of the peer: for a server, those of `client_ca_file` */
    pc_str certificate, key;
} pc_tls_material;

/* Called when files have changed, but not for the first material. A failure keeps the old. */
typedef struct {
    pc_status (*adopt)(void *context, const pc_tls_material *fresh, pc_error *err); /* or NULL */
    void *context;
} pc_tls_user;

typedef struct pc_tls_store pc_tls_store;

/* These read and check the files, so that a bad one is an error at start. Close `*out` whether or not they succeed.
 * A client that TLS `is_used` by also gets the system's authorities, where its library would not find them. */
pc_status pc_tls_store_for_client(uv_loop_t *loop, const pc_tls_client_config *config, bool is_used, pc_tls_user user,
                                  pc_tls_store **out, pc_error *err);
pc_status pc_tls_store_for_server(uv_loop_t *loop, const pc_tls_server_config *config, pc_tls_user user,
                                  pc_tls_store **out, pc_error *err);

pc_tls_material pc_tls_store_material(const pc_tls_store *store); /* lent until the loop's next turn */
void pc_tls_store_close(pc_tls_store **closing); /* clears *closing; does nothing if it is already NULL */
