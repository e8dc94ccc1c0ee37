#include "net/tls_pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define LONGEST_PEM_BYTES (4 * PC_MIB)

static pc_status load(pc_pem_source source, pc_buf *out, pc_error *err) {
    if (source.path) PC_TRY(pc_file_read(source.path, LONGEST_PEM_BYTES, out, err));
    if (source.path && out->size == 0) return pc_fail(err, PC_INVALID, "%s is empty", source.path);
    pc_buf_add(out, pc_str_of(source.text));
    if (out->size) pc_buf_c_str(out);
    return pc_buf_status(out, err);
}

static size_t count_of(const pc_buf *pem, const char *marker) {
    size_t count = 0;
    for (const char *at = strstr(pem->at, marker); at; at = strstr(at + 1, marker)) count++;
    return count;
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

static pc_status check_certificates(const char *name, const pc_buf *pem, const pc_buf *key, pc_error *err) {
    if (pem->size == 0) return PC_OK;
    if (count_of(pem, "-----BEGIN CERTIFICATE") > count_of(pem, "-----END CERTIFICATE-----"))
        return pc_fail(err, PC_INVALID, "%s ends in the middle of a certificate", name);
    X509 *certificate = parse_certificate(pem);
    pc_status status = certificate ? PC_OK : pc_fail(err, PC_INVALID, "%s holds no PEM certificate", name);
    if (certificate && key && !is_key_of(certificate, key))
        status = pc_fail(err, PC_INVALID, "the key is not the unencrypted PEM key of %s", name);
    X509_free(certificate);
    ERR_clear_error();
    return status;
}

pc_status pc_pem_load_identity(pc_pem_source certificate, pc_pem_source key, pc_buf *certificate_out, pc_buf *key_out,
                               pc_error *err) {
    PC_TRY(load(certificate, certificate_out, err));
    PC_TRY(load(key, key_out, err));
    return check_certificates(certificate.path ? certificate.path : "cert_pem", certificate_out, key_out, err);
}

pc_status pc_pem_load_authorities(pc_pem_source source, pc_buf *out, pc_error *err) {
    PC_TRY(load(source, out, err));
    return check_certificates(source.path ? source.path : "ca_pem", out, NULL, err);
}

const char *pc_pem_named_authorities(void) {
    const char *named = getenv("SSL_CERT_FILE");
    return named && access(named, R_OK) == 0 ? named : NULL;
}

pc_status pc_pem_add_system_authorities(pc_buf *out, pc_error *err) {
    const char *named = pc_pem_named_authorities();
    pc_buf_add_char(out, '\n');
    return load((pc_pem_source){.path = named ? named : X509_get_default_cert_file()}, out, err);
}
