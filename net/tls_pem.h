/* net/tls_pem.h: reading and checking PEM. These block. Threads: any. */
#pragma once

#include "base/buf.h"

/* A file or inline text, or neither. */
typedef struct {
    const char *path, *text;
} pc_pem_source;

/* Adds it to `out`, with a NUL after it. */
pc_status pc_pem_read(pc_pem_source source, pc_buf *out, pc_error *err);

/* These check what was read from `source`, and pass if that is nothing. gRPC itself skips all from a damaged authority
 * on, and quietly stays with its old files if it cannot use new ones; so what passes here must be fit for it. */
pc_status pc_pem_check_identity(pc_pem_source source, pc_str certificates, pc_str key, pc_error *err);
pc_status pc_pem_check_authorities(pc_pem_source source, pc_str certificates, pc_error *err);

/* The file that SSL_CERT_FILE names, or NULL; and that or else the system's own. */
const char *pc_pem_named_authorities(void);
pc_status pc_pem_add_system_authorities(pc_buf *out, pc_error *err);
