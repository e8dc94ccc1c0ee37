#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define LONGEST_PEM_BYTES (4 * PC_MIB)
#define FIXED_BY_LIBRARY "gRPC's C core cannot choose TLS versions or ciphers"

static const pc_option client_options[] = {
    {PC_FIELD(pc_tls_client_config, insecure), .preset = "false",
     .doc =
         "gRPC without TLS, unless a CA is given or the endpoint starts with `https://`. For HTTP the scheme decides."},
    {PC_FIELD(pc_tls_client_config, insecure_skip_verify), .preset = "false", .doc = "Accepts any server certificate."},
    {PC_FIELD(pc_tls_client_config, ca_file),
     .doc = "The authorities to trust, in place of the system's or those in `SSL_CERT_FILE`."},
    {PC_FIELD(pc_tls_client_config, ca_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_client_config, include_system_ca_certs_pool), .preset = "false",
     .doc = "Trusts the system's authorities as well."},
    {PC_FIELD(pc_tls_client_config, cert_file), .doc = "The client's certificate, for mutual TLS."},
    {PC_FIELD(pc_tls_client_config, cert_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_client_config, key_file), .doc = "Its private key."},
    {PC_FIELD(pc_tls_client_config, key_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_client_config, server_name_override), .doc = "The name to expect in the server's certificate."},
    {PC_UNSUPPORTED("min_version"), .choices = PC_NAMES("1.2"), .doc = FIXED_BY_LIBRARY},
    {PC_UNSUPPORTED("max_version"), .choices = PC_NAMES("1.3"), .doc = FIXED_BY_LIBRARY},
    {PC_UNSUPPORTED("cipher_suites"), .doc = FIXED_BY_LIBRARY},
    {PC_UNSUPPORTED("include_insecure_cipher_suites"), .choices = PC_NAMES("false"), .doc = FIXED_BY_LIBRARY},
    {PC_UNSUPPORTED("curve_preferences"), .doc = FIXED_BY_LIBRARY},
    {PC_UNSUPPORTED("reload_interval"), .choices = PC_NAMES("0s", "0")},
    {PC_UNSUPPORTED("tpm")},
    {0},
};

static pc_status check_client(void *settings, const pc_check *check) {
    const pc_tls_client_config *c = settings;
    if (c->ca_file && c->ca_pem) return pc_check_fail(check, "ca_pem", "give ca_file or ca_pem, not both");
    if (c->cert_file && c->cert_pem) return pc_check_fail(check, "cert_pem", "give cert_file or cert_pem, not both");
    if (c->key_file && c->key_pem) return pc_check_fail(check, "key_pem", "give key_file or key_pem, not both");
    if ((c->cert_file || c->cert_pem) != (c->key_file || c->key_pem))
        return pc_check_fail(check, NULL, "a certificate and its key go together: give both or neither");
    return PC_OK;
}

const pc_schema pc_tls_client_schema = {client_options, sizeof(pc_tls_client_config), check_client, "tls"};

static pc_status load(const char *path, const char *inline_pem, pc_buf *out, pc_error *err) {
    if (path) PC_TRY(pc_file_read(path, LONGEST_PEM_BYTES, out, err));
    if (path && out->size == 0) return pc_fail(err, PC_INVALID, "%s is empty", path);
    pc_buf_add(out, pc_str_of(inline_pem));
    return pc_buf_status(out, err);
}

static X509 *parse_certificate(const pc_buf *pem) {
    BIO *input = BIO_new_mem_buf(pem->at, (int)pem->size);
    X509 *certificate = input ? PEM_read_bio_X509(input, NULL, NULL, NULL) : NULL;
    BIO_free(input);
    return certificate;
}

static bool is_key_of(const X509 *certificate, const pc_buf *pem) {
    BIO *input = BIO_new_mem_buf(pem->at, (int)pem->size);
    EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, "" /* never ask for a password */) : NULL;
    bool fits = key && X509_check_private_key(certificate, key) == 1;
    EVP_PKEY_free(key);
    BIO_free(input);
    return fits;
}

static pc_status check_pem(const char *name, const pc_buf *pem, const pc_buf *key, pc_error *err) {
    if (pem->size == 0) return PC_OK;
    X509 *certificate = parse_certificate(pem);
    pc_status status = certificate ? PC_OK : pc_fail(err, PC_INVALID, "%s holds no PEM certificate", name);
    if (certificate && key && !is_key_of(certificate, key))
        status = pc_fail(err, PC_INVALID, "the key is not the unencrypted PEM key of %s", name);
    X509_free(certificate);
    ERR_clear_error();
    return status;
}

/* With no authorities, gRPC and libcurl find the system's by themselves; but unlike Go, not through SSL_CERT_FILE. */
static pc_status add_system_authorities(const pc_tls_client_config *config, pc_buf *authorities, pc_error *err) {
    const char *named = getenv("SSL_CERT_FILE");
    bool is_named = named && access(named, R_OK) == 0;
    if (authorities->size ? !config->include_system_ca_certs_pool : !is_named) return PC_OK;
    pc_buf_add_char(authorities, '\n');
    return load(is_named ? named : X509_get_default_cert_file(), NULL, authorities, err);
}

pc_status pc_tls_load(const pc_tls_client_config *config, bool is_used, pc_tls_material *out, pc_error *err) {
    PC_TRY(load(config->ca_file, config->ca_pem, &out->authorities, err));
    PC_TRY(load(config->cert_file, config->cert_pem, &out->certificate, err));
    PC_TRY(load(config->key_file, config->key_pem, &out->key, err));
    PC_TRY(check_pem(config->ca_file ? config->ca_file : "ca_pem", &out->authorities, NULL, err));
    PC_TRY(check_pem(config->cert_file ? config->cert_file : "cert_pem", &out->certificate, &out->key, err));
    return is_used ? add_system_authorities(config, &out->authorities, err) : PC_OK;
}

void pc_tls_material_free(pc_tls_material *material) {
    pc_buf_free(&material->authorities);
    pc_buf_free(&material->certificate);
    pc_buf_free(&material->key);
}
