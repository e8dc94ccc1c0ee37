/* net/tls_pem.h: reading and checking PEM. These block. Threads: any. */
#pragma once

#include "base/buf.h"

/* A file or inline text, or neither. */
typedef struct {
    const char *path, *text;
} pc_pem_source;

/* These add to their buffers. Free those whether or not they succeed. */
pc_status pc_pem_load_identity(pc_pem_source certificate, pc_pem_source key, pc_buf *certificate_out, pc_buf *key_out,
                               pc_error *err);
pc_status pc_pem_load_authorities(pc_pem_source source, pc_buf *out, pc_error *err);

/* The file that SSL_CERT_FILE names, or NULL; and that or else the system's own. */
const char *pc_pem_named_authorities(void);
pc_status pc_pem_add_system_authorities(pc_buf *out, pc_error *err);
