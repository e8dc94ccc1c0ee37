#include "net/http_client_setup.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>

#include "base/number.h"

enum { USUAL_SILENCE_S = 30, USUAL_PING_TIMEOUT_S = 15, LONGEST_PROBE_WAIT_S = 32767 /* Linux takes no more */ };

static long or_unlimited(uint64_t limit) {
    return (long)(limit ? PC_MIN(limit, INT32_MAX) : INT32_MAX);
}

static uint64_t whole_seconds(pc_duration duration) {
    return (pc_duration_ms(duration) + 999) / 1000;
}

void pc_http_setup_pool(CURLM *multi, const pc_http_client_config *config) {
    long in_all = or_unlimited(config->keepalive.max_idle_conns);
    long of_host = or_unlimited(config->keepalive.max_idle_conns_per_host);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, PC_MIN(in_all, of_host));
    curl_multi_setopt(multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)config->max_conns_per_host);
}

static int probe_seconds(pc_duration duration, uint64_t usual) {
    return (int)PC_MIN(duration.ns ? whole_seconds(duration) : usual, LONGEST_PROBE_WAIT_S);
}

/* libcurl cannot wait for the answer to an HTTP/2 ping, so TCP's probes take its place. */
static int start_probes(void *settings, curl_socket_t socket, curlsocktype purpose) {
    (void)purpose;
    const pc_http_client_config *config = settings;
    int silence_s = probe_seconds(config->http2_read_idle_timeout, USUAL_SILENCE_S);
    int patience_s = probe_seconds(config->http2_ping_timeout, USUAL_PING_TIMEOUT_S);
    bool is_strict = config->http2_read_idle_timeout.ns != 0;
    int interval_s = is_strict ? (patience_s + 2) / 3 : USUAL_PING_TIMEOUT_S;
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &silence_s, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &interval_s, sizeof(int));
    if (is_strict)
        setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){(silence_s + patience_s) * 1000}, sizeof(int));
    return CURL_SOCKOPT_OK;
}

void pc_http_setup_connection(CURL *handle, const pc_http_client_config *config, const pc_http_route *route) {
    curl_easy_setopt(handle, CURLOPT_URL, route->curl_url);
    curl_easy_setopt(handle, CURLOPT_CONNECT_TO, route->connect_to);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_PROXY, route->proxy.url ? route->proxy.url : "");
    curl_easy_setopt(handle, CURLOPT_NOPROXY, ""); /* the route has decided */
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* a time-out must not wait for a stuck name look-up */
    curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, or_unlimited(whole_seconds(config->keepalive.idle_conn_timeout)));
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, config->keepalive.enabled ? 0L : 1L);
    curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, start_probes);
    curl_easy_setopt(handle, CURLOPT_SOCKOPTDATA, config);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
                     config->force_attempt_http2 ? (long)CURL_HTTP_VERSION_2TLS : (long)CURL_HTTP_VERSION_1_1);
}

static bool set_pem(CURL *handle, CURLoption option, pc_str pem) {
    struct curl_blob copied = {(void *)pem.at, pem.size, CURL_BLOB_COPY}; /* a reload may replace it meanwhile */
    return !pem.size || curl_easy_setopt(handle, option, &copied) == CURLE_OK;
}

static bool set_certificates(CURL *handle, pc_tls_material material) {
    if (material.authorities.size) { /* or the system's count too */
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAPATH, NULL);
    }
    return set_pem(handle, CURLOPT_CAINFO_BLOB, material.authorities) &&
           set_pem(handle, CURLOPT_PROXY_CAINFO_BLOB, material.authorities) &&
           set_pem(handle, CURLOPT_SSLCERT_BLOB, material.certificate) &&
           set_pem(handle, CURLOPT_SSLKEY_BLOB, material.key);
}

/* OpenSSL 3 speaks the versions before 1.2 only at its lowest level of security, at which it would also trust
 * certificates that can be forged. Those are still held to the system's level. */
static CURLcode allow_old_versions(CURL *handle, void *ssl_context, void *unused) {
    (void)handle, (void)unused;
    X509_VERIFY_PARAM_set_auth_level(SSL_CTX_get0_param(ssl_context), SSL_CTX_get_security_level(ssl_context));
    SSL_CTX_set_security_level(ssl_context, 0);
    return CURLE_OK;
}

static bool set_versions(CURL *handle, const pc_tls_config *config) {
    static const long from[] = {CURL_SSLVERSION_TLSv1_0, CURL_SSLVERSION_TLSv1_1, CURL_SSLVERSION_TLSv1_2,
                                CURL_SSLVERSION_TLSv1_3};
    static const long to[] = {CURL_SSLVERSION_MAX_TLSv1_0, CURL_SSLVERSION_MAX_TLSv1_1, CURL_SSLVERSION_MAX_TLSv1_2,
                              CURL_SSLVERSION_MAX_TLSv1_3};
    if (config->oldest < PC_TLS_1_2 &&
        curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, allow_old_versions) != CURLE_OK)
        return false;
    return curl_easy_setopt(handle, CURLOPT_SSLVERSION, from[config->oldest] | to[config->newest]) == CURLE_OK;
}

/* Frees the list. */
static bool set_list(CURL *handle, CURLoption option, pc_buf *list) {
    const char *text = list->size ? pc_buf_c_str(list) : NULL;
    bool is_set = !list->failed && curl_easy_setopt(handle, option, text) == CURLE_OK;
    pc_buf_free(list);
    return is_set;
}

static bool set_suites(CURL *handle, const pc_tls_config *config) {
    pc_buf list = {0};
    pc_tls_add_openssl_suites(config, &list);
    return set_list(handle, CURLOPT_SSL_CIPHER_LIST, &list);
}

static bool set_curves(CURL *handle, const pc_tls_config *config) {
    pc_buf list = {0};
    pc_tls_add_openssl_curves(config, &list);
    return set_list(handle, CURLOPT_SSL_EC_CURVES, &list);
}

pc_status pc_http_setup_tls(CURL *handle, const pc_tls_client_config *config, pc_tls_material material, pc_error *err) {
    bool verify = !config->insecure_skip_verify;
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    curl_easy_setopt(handle, CURLOPT_PROXY_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_PROXY_SSL_VERIFYHOST, verify ? 2L : 0L);
    bool is_set = set_certificates(handle, material) && set_versions(handle, &config->shared) &&
                  set_suites(handle, &config->shared) && set_curves(handle, &config->shared);
    return is_set ? PC_OK : pc_fail(err, PC_FAILED, "libcurl cannot take the TLS settings");
}
