#include "net/http_server_tls.h"

#include <gnutls/x509.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/table.h"

/* As in Go: forward secrecy only, and elliptic curves only. */
#define USUAL_PRIORITIES "NORMAL:-RSA:-DHE-RSA:-AES-128-CCM:-AES-256-CCM:-GROUP-DH-ALL"

/* What follows from one reading of the files. */
typedef struct pc_http_keyring {
    pc_http_tls *tls;
    unsigned holders;
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t usual, listed; /* the second is for TLS 1.2 and older, if any of `cipher_suites` fits */
} keyring;

struct pc_http_tls {
    const pc_tls_server_config *config;
    pc_tls_store *store;
    keyring *current;
    pc_log_limit refusal_log;
};

typedef struct {
    gnutls_kx_algorithm_t exchange;
    gnutls_cipher_algorithm_t cipher;
    gnutls_mac_algorithm_t mac;
} suite_parts;

static bool find_parts(const pc_tls_suite *suite, suite_parts *out) {
    unsigned char id[2];
    for (size_t i = 0; gnutls_cipher_suite_info(i, id, &out->exchange, &out->cipher, &out->mac, NULL); i++)
        if ((id[0] << 8 | id[1]) == suite->id) return true;
    return false;
}

static bool has_rsa_key(const keyring *ring) {
    gnutls_x509_privkey_t key;
    if (gnutls_certificate_get_x509_key(ring->credentials, 0, &key) != 0) return false;
    int algorithm = gnutls_x509_privkey_get_pk_algorithm(key);
    gnutls_x509_privkey_deinit(key);
    return algorithm == GNUTLS_PK_RSA || algorithm == GNUTLS_PK_RSA_PSS;
}

/* GnuTLS takes the parts of suites, and allows every mix of them. So those for another kind of key stay out, and
 * `on_finished` turns down the few mixes that are left. */
static bool add_listed_suites(const keyring *ring, pc_buf *text) {
    const pc_tls_config *config = &ring->tls->config->shared;
    bool is_rsa = has_rsa_key(ring), has_any = false;
    pc_buf_add(text, PC_STR(":-KX-ALL:-CIPHER-ALL:-MAC-ALL"));
    PC_EACH (suite, config->cipher_suites) {
        suite_parts parts;
        if (!find_parts(suite, &parts) || (parts.exchange == GNUTLS_KX_ECDHE_ECDSA) == is_rsa) continue;
        pc_buf_printf(text, ":+%s:+%s:+%s", gnutls_kx_get_name(parts.exchange), gnutls_cipher_get_name(parts.cipher),
                      gnutls_mac_get_name(parts.mac));
        has_any = true;
    }
    return has_any;
}

static pc_status compile(pc_buf *text, gnutls_priority_t *out, pc_error *err) {
    const char *priorities = pc_buf_c_str(text);
    PC_TRY(pc_buf_status(text, err));
    int failure = gnutls_priority_init(out, priorities, NULL);
    return failure ? pc_fail(err, PC_INVALID, "GnuTLS refuses %s: %s", priorities, gnutls_strerror(failure)) : PC_OK;
}

static pc_status set_priorities(keyring *ring, pc_buf *text, pc_error *err) {
    const pc_tls_config *config = &ring->tls->config->shared;
    pc_buf_add(text, PC_STR(USUAL_PRIORITIES ":-VERS-ALL"));
    for (int minor = (int)config->newest; minor >= (int)config->oldest; minor--)
        pc_buf_printf(text, ":+VERS-TLS1.%d", minor);
    if (config->curve_preferences.count) pc_buf_add(text, PC_STR(":-GROUP-ALL"));
    PC_EACH (curve, config->curve_preferences) pc_buf_printf(text, ":+%s", curve->gnutls_name);
    PC_TRY(compile(text, &ring->usual, err));
    if (!config->cipher_suites.count) return PC_OK;
    if (add_listed_suites(ring, text)) return compile(text, &ring->listed, err);
    if (config->newest == PC_TLS_1_3) return PC_OK;
    return pc_fail(err, PC_INVALID, "none of cipher_suites fits the certificate's kind of key");
}

static gnutls_datum_t datum_of(pc_str pem) {
    return (gnutls_datum_t){(unsigned char *)pem.at, (unsigned)pem.size};
}

static pc_status set_credentials(keyring *ring, const pc_tls_material *material, pc_error *err) {
    gnutls_datum_t certificate = datum_of(material->certificate), key = datum_of(material->key),
                   authorities = datum_of(material->authorities);
    if (gnutls_certificate_allocate_credentials(&ring->credentials) != 0) return pc_fail_nomem(err);
    int result = gnutls_certificate_set_x509_key_mem(ring->credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
    if (result < 0) return pc_fail(err, PC_INVALID, "the certificate or its key: %s", gnutls_strerror(result));
    if (authorities.size)
        result = gnutls_certificate_set_x509_trust_mem(ring->credentials, &authorities, GNUTLS_X509_FMT_PEM);
    return result < 0 ? pc_fail(err, PC_INVALID, "client_ca_file: %s", gnutls_strerror(result)) : PC_OK;
}

static void release(keyring *ring) {
    if (!ring || --ring->holders) return;
    if (ring->credentials) gnutls_certificate_free_credentials(ring->credentials);
    if (ring->usual) gnutls_priority_deinit(ring->usual);
    if (ring->listed) gnutls_priority_deinit(ring->listed);
    pc_free(ring);
}

static pc_status adopt(void *context, const pc_tls_material *material, pc_error *err) {
    pc_http_tls *tls = context;
    keyring *ring = PC_NEW(keyring);
    if (!ring) return pc_fail_nomem(err);
    *ring = (keyring){.tls = tls, .holders = 1};
    pc_buf text = {0};
    pc_status status = set_credentials(ring, material, err);
    if (status == PC_OK) status = set_priorities(ring, &text, err);
    pc_buf_free(&text);
    release(status == PC_OK ? tls->current : ring);
    if (status == PC_OK) tls->current = ring;
    return status;
}

pc_status pc_http_tls_open(uv_loop_t *loop, const pc_tls_server_config *config, pc_http_tls **out, pc_error *err) {
    pc_http_tls *tls = *out = PC_NEW(pc_http_tls);
    if (!tls) return pc_fail_nomem(err);
    tls->config = config;
    PC_TRY(pc_tls_store_for_server(loop, config, (pc_tls_user){adopt, tls}, &tls->store, err));
    pc_tls_material material = pc_tls_store_material(tls->store);
    return adopt(tls, &material, err);
}

void pc_http_tls_close(pc_http_tls **closing) {
    pc_http_tls *tls = *closing;
    *closing = NULL;
    if (!tls) return;
    pc_tls_store_close(&tls->store);
    release(tls->current);
    pc_free(tls);
}

static const keyring *keyring_of(gnutls_session_t handle) {
    return ((const pc_http_tls_session *)gnutls_session_get_ptr(handle))->keyring;
}

static bool is_bound_to_list(gnutls_session_t handle) {
    return keyring_of(handle)->tls->config->shared.cipher_suites.count &&
           gnutls_protocol_get_version(handle) != GNUTLS_TLS1_3;
}

/* The version is settled by now, and the suite is not. */
static int on_hello(gnutls_session_t handle) {
    if (!is_bound_to_list(handle)) return 0;
    gnutls_priority_t listed = keyring_of(handle)->listed;
    return listed ? gnutls_priority_set(handle, listed) : GNUTLS_E_NO_CIPHER_SUITES;
}

static bool uses_listed_suite(gnutls_session_t handle) {
    suite_parts parts;
    PC_EACH (suite, keyring_of(handle)->tls->config->shared.cipher_suites)
        if (find_parts(suite, &parts) && parts.exchange == gnutls_kx_get(handle) &&
            parts.cipher == gnutls_cipher_get(handle) && parts.mac == gnutls_mac_get(handle))
            return true;
    return false;
}

static int on_finished(gnutls_session_t handle, unsigned type, unsigned when, unsigned is_incoming,
                       const gnutls_datum_t *message) {
    (void)type, (void)when, (void)message;
    if (!is_incoming) return 0;
    if (is_bound_to_list(handle) && !uses_listed_suite(handle)) return GNUTLS_E_NO_CIPHER_SUITES;
    ((pc_http_tls_session *)gnutls_session_get_ptr(handle))->has_shaken_hands = true;
    return 0;
}

static int verify_client(gnutls_session_t handle) {
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned faults = GNUTLS_CERT_INVALID;
    if (gnutls_certificate_verify_peers(handle, &purpose, 1, &faults) == 0 && faults == 0) return 0;
    gnutls_datum_t why = {0};
    gnutls_certificate_verification_status_print(faults, GNUTLS_CRT_X509, &why, 0);
    pc_str reason = pc_str_trim((pc_str){(const char *)why.data, why.size});
    pc_log_limited(&keyring_of(handle)->tls->refusal_log, PC_LOG_WARN, NULL, "TLS: refused a client: %.*s",
                   PC_STR_ARG(reason));
    gnutls_free(why.data);
    gnutls_alert_send(handle, GNUTLS_AL_FATAL, GNUTLS_A_BAD_CERTIFICATE); /* libmicrohttpd would only hang up */
    return GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR;
}

bool pc_http_tls_begin(pc_http_tls *tls, gnutls_session_t handle, pc_http_tls_session *session) {
    keyring *ring = session->keyring = tls->current;
    ring->holders++;
    gnutls_session_set_ptr(handle, session);
    gnutls_handshake_set_post_client_hello_function(handle, on_hello);
    gnutls_handshake_set_hook_function(handle, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST, on_finished);
    if (tls->config->client_ca_file) {
        gnutls_certificate_server_set_request(handle, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_function(handle, verify_client);
        /* The names of all the system's authorities would swell every handshake. */
        gnutls_certificate_send_x509_rdn_sequence(handle, tls->config->shared.include_system_ca_certs_pool);
    }
    return gnutls_priority_set(handle, ring->usual) == 0 &&
           gnutls_credentials_set(handle, GNUTLS_CRD_CERTIFICATE, ring->credentials) == 0;
}

void pc_http_tls_end(pc_http_tls_session *session) {
    release(session->keyring);
    session->keyring = NULL;
}
