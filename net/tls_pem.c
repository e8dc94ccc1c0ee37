#include "net/tls_pem.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define LONGEST_PEM_BYTES (4 * PC_MIB)
#define NO_PASSWORD "" /* with NULL, OpenSSL would ask the terminal */

typedef STACK_OF(X509) certificate_list;

pc_status pc_pem_read(pc_pem_source source, pc_buf *out, pc_error *err) {
    if (source.path) PC_TRY(pc_file_read(source.path, LONGEST_PEM_BYTES, out, err));
    if (source.path && out->size == 0) return pc_fail(err, PC_INVALID, "%s is empty", source.path);
    pc_buf_add(out, pc_str_of(source.text));
    if (out->size) pc_buf_c_str(out);
    return pc_buf_status(out, err);
}

/* Up to a NUL, which is as far as gRPC reads. */
static BIO *open_text(pc_str pem) {
    return BIO_new_mem_buf(pem.size ? pem.at : "", (int)(pem.size ? strnlen(pem.at, pem.size) : 0));
}

static pc_status parse_certificates(const char *name, BIO *input, certificate_list *out, pc_error *err) {
    for (X509 *next; (next = PEM_read_bio_X509(input, NULL, NULL, NO_PASSWORD));) {
        if (sk_X509_push(out, next) > 0) continue;
        X509_free(next);
        return pc_fail_nomem(err);
    }
    int ending = ERR_GET_REASON(ERR_peek_last_error()), count = sk_X509_num(out);
    if (ending == PEM_R_BAD_END_LINE) return pc_fail(err, PC_INVALID, "%s ends in the middle of a certificate", name);
    if (ending != PEM_R_NO_START_LINE)
        return pc_fail(err, PC_INVALID, "%s: certificate %d is damaged", name, count + 1);
    return count ? PC_OK : pc_fail(err, PC_INVALID, "%s holds no PEM certificate", name);
}

static bool is_key_of(const X509 *certificate, pc_str pem) {
    BIO *input = open_text(pem);
    EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, NO_PASSWORD) : NULL;
    bool fits = key && X509_check_private_key(certificate, key) == 1;
    EVP_PKEY_free(key);
    BIO_free(input);
    return fits;
}

/* OpenSSL shows no certificate whose key or signature is weaker than the system's policy allows. */
static pc_status check_strength(const char *name, const certificate_list *chain, pc_error *err) {
    SSL_CTX *trial = SSL_CTX_new(TLS_method());
    if (!trial) return pc_fail_nomem(err);
    bool is_usable = SSL_CTX_use_certificate(trial, sk_X509_value(chain, 0));
    for (int i = 1; is_usable && i < sk_X509_num(chain); i++)
        is_usable = SSL_CTX_add1_chain_cert(trial, sk_X509_value(chain, i));
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    SSL_CTX_free(trial);
    return is_usable ? PC_OK : pc_fail(err, PC_INVALID, "OpenSSL refuses %s: %s", name, reason ? reason : "no reason");
}

static pc_status check_chain(const char *name, const certificate_list *chain, pc_str key, pc_error *err) {
    if (is_key_of(sk_X509_value(chain, 0), key)) return check_strength(name, chain, err);
    return pc_fail(err, PC_INVALID, "the key is not the unencrypted PEM key of %s", name);
}

/* Authorities have no `key`. */
static pc_status check(const char *name, pc_str pem, const pc_str *key, pc_error *err) {
    if (!pem.size) return PC_OK;
    BIO *input = open_text(pem);
    certificate_list *parsed = sk_X509_new_null();
    pc_status status = input && parsed ? parse_certificates(name, input, parsed, err) : pc_fail_nomem(err);
    if (status == PC_OK && key) status = check_chain(name, parsed, *key, err);
    sk_X509_pop_free(parsed, X509_free);
    BIO_free(input);
    ERR_clear_error();
    return status;
}

pc_status pc_pem_check_identity(pc_pem_source source, pc_str certificates, pc_str key, pc_error *err) {
    return check(source.path ? source.path : "cert_pem", certificates, &key, err);
}

pc_status pc_pem_check_authorities(pc_pem_source source, pc_str certificates, pc_error *err) {
    return check(source.path ? source.path : "ca_pem", certificates, NULL, err);
}

const char *pc_pem_named_authorities(void) {
    const char *named = getenv("SSL_CERT_FILE");
    return named && access(named, R_OK) == 0 ? named : NULL;
}

pc_status pc_pem_add_system_authorities(pc_buf *out, pc_error *err) {
    const char *named = pc_pem_named_authorities();
    pc_buf_add_char(out, '\n');
    return pc_pem_read((pc_pem_source){.path = named ? named : X509_get_default_cert_file()}, out, err);
}
