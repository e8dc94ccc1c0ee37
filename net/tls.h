/* net/tls.h: a client's TLS settings, and the certificates that they name. */
#pragma once

#include "config/option.h"

typedef struct {
    bool insecure, insecure_skip_verify, include_system_ca_certs_pool;
    const char *ca_file, *ca_pem, *cert_file, *cert_pem, *key_file, *key_pem, *server_name_override;
} pc_tls_client_config;

extern const pc_schema pc_tls_client_schema;

/* As PEM. What is not configured is empty. */
typedef struct {
    pc_buf authorities, certificate, key;
} pc_tls_material;

/* Reads and checks the files, so that a bad one is an error at start; the system's, which are large, only if TLS
 * `is_used`. Free `out` whether or not this succeeds. */
pc_status pc_tls_load(const pc_tls_client_config *config, bool is_used, pc_tls_material *out, pc_error *err);
void pc_tls_material_free(pc_tls_material *material);
