/* net/tls.h: the `tls` settings of servers and clients. net/tls_store.h loads the certificates that they name. */
#pragma once

#include "config/option.h"

typedef enum { PC_TLS_1_0, PC_TLS_1_1, PC_TLS_1_2, PC_TLS_1_3 } pc_tls_version;

typedef struct {
    const char *name, *openssl_name; /* the first is IANA's */
    uint16_t id;
    bool is_insecure;
} pc_tls_suite;

typedef struct {
    const char *name, *openssl_name, *gnutls_name;
} pc_tls_curve;

/* What both sides have. */
typedef struct {
    const char *ca_file, *ca_pem, *cert_file, *cert_pem, *key_file, *key_pem, *min_version, *max_version;
    bool include_system_ca_certs_pool, include_insecure_cipher_suites;
    pc_duration reload_interval;
    /* An empty list leaves the choice to the library. No suite is of TLS 1.3, whose own are always on, as in Go. */
    struct {
        pc_tls_suite *at;
        size_t count;
    } cipher_suites;
    struct {
        pc_tls_curve *at;
        size_t count;
    } curve_preferences;
    pc_tls_version oldest, newest; /* from min_version and max_version */
} pc_tls_config;

typedef struct {
    pc_tls_config shared;
    bool insecure, insecure_skip_verify;
    const char *server_name_override;
} pc_tls_client_config;

typedef struct {
    pc_tls_config shared;
    const char *client_ca_file;
    bool enabled, client_ca_file_reload;
} pc_tls_server_config;

extern const pc_schema pc_tls_client_schema, pc_tls_server_schema;

/* For the check of a map whose `tls` is for gRPC: rejects what its C core cannot choose. */
pc_status pc_tls_check_for_grpc(const pc_tls_config *config, const pc_check *check);

/* These add the lists as OpenSSL takes them, or nothing for an empty one. */
void pc_tls_add_openssl_suites(const pc_tls_config *config, pc_buf *out);
void pc_tls_add_openssl_curves(const pc_tls_config *config, pc_buf *out);
