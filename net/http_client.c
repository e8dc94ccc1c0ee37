#include "net/http_client.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/table.h"
#include "base/version.h"
#include "net/address.h"
#include "net/curl_loop.h"
#include "net/tls_store.h"

enum { LONGEST_RESPONSE_BYTES = 65536, MOST_REDIRECTS = 10 };

static const pc_option options[] = {
    {PC_FIELD(pc_http_client_config, timeout), .preset = "30s", .doc = "For each attempt; 0 is none."},
    {PC_FIELD_AS(pc_http_client_config, headers, &pc_headers_option), .secret = true,
     .doc = "Sent with every request. `User-Agent` and `Host` replace the usual ones."},
    {PC_SECTION(pc_http_client_config, tls, pc_tls_client_schema), .doc = "For `https://` URLs."},
    {PC_FIELD(pc_http_client_config, proxy_url), .secret = true,
     .doc = "Otherwise `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` count, in either case, except for loopback."},
    {PC_FIELD(pc_http_client_config, max_idle_conns), .preset = "100", .doc = "Connections kept open."},
    {PC_FIELD(pc_http_client_config, max_conns_per_host), .preset = "0", .doc = "Connections at once; 0 is no limit."},
    {PC_FIELD(pc_http_client_config, idle_conn_timeout), .preset = "90s",
     .doc = "A connection idle for longer is not reused; 0 is no limit."},
    {PC_FIELD(pc_http_client_config, disable_keep_alives), .preset = "false",
     .doc = "A new connection for each request."},
    {PC_FIELD(pc_http_client_config, force_attempt_http2), .preset = "true", .doc = "Offers HTTP/2 over TLS."},
    {PC_TUNING("max_idle_conns_per_host")},
    {PC_TUNING("read_buffer_size")},
    {PC_TUNING("write_buffer_size")},
    {PC_UNSUPPORTED("http2_read_idle_timeout"), .choices = PC_NAMES("0s", "0")},
    {PC_UNSUPPORTED("http2_ping_timeout"), .choices = PC_NAMES("0s", "0")},
    {PC_UNSUPPORTED("auth")},
    {PC_UNSUPPORTED("cookies")},
    {PC_UNSUPPORTED("middlewares")},
    {0},
};

static CURLUcode find_url_fault(const char *text, unsigned flags) {
    CURLU *url = curl_url();
    CURLUcode fault = url ? curl_url_set(url, CURLUPART_URL, text, flags) : CURLUE_OUT_OF_MEMORY;
    curl_url_cleanup(url);
    return fault;
}

static bool is_proxy_url(const char *text) {
    static const char *const schemes[] = {"http://", "https://", "socks5://", "socks5h://"};
    bool is_known = false;
    for (size_t i = 0; i < PC_COUNT(schemes); i++) is_known |= strncasecmp(text, schemes[i], strlen(schemes[i])) == 0;
    return is_known && find_url_fault(text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
}

static pc_status check_options(void *settings, const pc_check *check) {
    static const char *const computed[] = {"Content-Length", "Content-Encoding", "Transfer-Encoding"};
    const pc_http_client_config *config = settings;
    for (size_t i = 0; i < PC_COUNT(computed); i++)
        if (pc_headers_find(config->headers, computed[i]))
            return pc_check_fail(check, "headers", "%s follows from the body, and cannot be set", computed[i]);
    if (config->proxy_url && !is_proxy_url(config->proxy_url))
        return pc_check_fail(check, "proxy_url", "expected an http://, https://, socks5:// or socks5h:// URL");
    return PC_OK;
}

const pc_schema pc_http_client_schema = {
    .options = options, .size = sizeof(pc_http_client_config), .check = check_options};

static pc_status read_url(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    PC_TRY(pc_text_option.read(reading, option, node, field));
    node->secret |= strchr(node->text, '@') != NULL; /* user:password@host */
    pc_str rest = pc_str_of(node->text), scheme = pc_str_cut(&rest, ':');
    if (scheme.size == 0 && rest.size == 0) return PC_OK;
    bool is_http = pc_str_equal_any_case(scheme, PC_STR("http")) || pc_str_equal_any_case(scheme, PC_STR("https"));
    if (!is_http || !pc_str_starts_with(rest, PC_STR("//")))
        return pc_reject(reading, node, "expected a URL that starts with http:// or https://");
    CURLUcode fault = find_url_fault(node->text, 0);
    return fault ? pc_reject(reading, node, "is not a valid URL: %s", curl_url_strerror(fault)) : PC_OK;
}

const pc_option_type pc_url_option = {"URL", read_url};

typedef struct transfer {
    LIST_ENTRY(transfer) link;
    pc_http_client *client;
    pc_http_post_request request;
    CURL *handle;
    struct curl_slist *headers;
    pc_buf response;
    char failure[CURL_ERROR_SIZE];
} transfer;

struct pc_http_client {
    const pc_http_client_config *config;
    pc_curl_loop driver;
    pc_tls_store *tls;
    char *url, *host, *port;
    pc_buf real_host;              /* with server_name_override: the Host header */
    struct curl_slist *connect_to; /* and where the connection really goes */
    LIST_HEAD(, transfer) transfers;
};

static bool add_line(struct curl_slist **list, const char *first, const char *separator, const char *second) {
    pc_buf line = {0};
    pc_buf_printf(&line, "%s%s%s", first, separator, second);
    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(*list, pc_buf_c_str(&line));
    pc_buf_free(&line);
    if (longer) *list = longer;
    return longer != NULL;
}

/* libcurl takes "Name:" as leaving one of its own headers out, and "Name;" as an empty one. */
static bool list_headers(transfer *t) {
    pc_headers configured = t->client->config->headers;
    const pc_header usual[] = {{"Content-Type", t->request.content_type},
                               {"Content-Encoding", t->request.content_encoding},
                               {"User-Agent", PC_USER_AGENT},
                               {"Expect", ""},
                               {"Host", t->client->real_host.size ? pc_buf_c_str(&t->client->real_host) : NULL}};
    PC_EACH (header, configured)
        if (!add_line(&t->headers, header->name, *header->value ? ": " : ";", header->value)) return false;
    for (size_t i = 0; i < PC_COUNT(usual); i++) {
        if (!usual[i].value || pc_headers_find(configured, usual[i].name)) continue;
        if (!add_line(&t->headers, usual[i].name, *usual[i].value ? ": " : ":", usual[i].value)) return false;
    }
    return true;
}

static size_t on_response_data(char *data, size_t one, size_t size, void *context) {
    pc_buf *response = context;
    size_t room = LONGEST_RESPONSE_BYTES - response->size;
    pc_buf_add(response, (pc_str){data, PC_MIN(size, room)});
    return size <= room ? one * size : 0;
}

static void set_pem(CURL *handle, CURLoption option, pc_str pem) {
    if (pem.size) curl_easy_setopt(handle, option, &((struct curl_blob){(void *)pem.at, pem.size, CURL_BLOB_COPY}));
}

static void configure_tls(CURL *handle, const pc_http_client *client) {
    bool verify = !client->config->tls.insecure_skip_verify;
    pc_tls_material material = pc_tls_store_material(client->tls);
    curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    curl_easy_setopt(handle, CURLOPT_CONNECT_TO, client->connect_to);
    set_pem(handle, CURLOPT_CAINFO_BLOB, material.authorities);
    set_pem(handle, CURLOPT_SSLCERT_BLOB, material.certificate);
    set_pem(handle, CURLOPT_SSLKEY_BLOB, material.key);
    if (material.authorities.size) curl_easy_setopt(handle, CURLOPT_CAPATH, NULL); /* or the system's count too */
}

static bool is_https(const char *url) {
    return strncasecmp(url, "https:", 6) == 0;
}

static void configure_connection(CURL *handle, const pc_http_client *client) {
    const pc_http_client_config *config = client->config;
    long idle_seconds = (long)(pc_duration_ms(config->idle_conn_timeout) + 999) / 1000;
    curl_easy_setopt(handle, CURLOPT_URL, client->url);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    if (is_https(client->url)) curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS_STR, "https"); /* headers are secrets */
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* a time-out must not wait for a stuck name look-up */
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)pc_duration_ms(config->timeout));
    curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, idle_seconds ? idle_seconds : (long)INT32_MAX);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, config->disable_keep_alives ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
                     config->force_attempt_http2 ? (long)CURL_HTTP_VERSION_2TLS : (long)CURL_HTTP_VERSION_1_1);
    if (config->proxy_url) curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
    if (config->proxy_url || pc_host_is_loopback(pc_str_of(client->host)))
        curl_easy_setopt(handle, CURLOPT_PROXY, config->proxy_url ? config->proxy_url : "");
}

static bool launch(transfer *t) {
    CURL *handle = t->handle = curl_easy_init();
    if (!handle || !list_headers(t)) return false;
    configure_connection(handle, t->client);
    configure_tls(handle, t->client);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, t->headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)t->request.body->bytes.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, t->request.body->bytes.at);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(handle, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL); /* a GET would succeed without the data */
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_response_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &t->response);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, t->failure);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, t);
    return curl_multi_add_handle(t->client->driver.multi, handle) == CURLM_OK;
}

static void finish(transfer *t, const pc_http_result *result) {
    LIST_REMOVE(t, link);
    if (t->handle) curl_multi_remove_handle(t->client->driver.multi, t->handle);
    pc_blob_release(&t->request.body);
    t->request.done(t->request.context, result);
    curl_easy_cleanup(t->handle);
    curl_slist_free_all(t->headers);
    pc_buf_free(&t->response);
    pc_free(t);
}

/* libcurl quotes a proxy's URL that it cannot use, with the password. */
static const char *describe_failure(const transfer *t, CURLcode code) {
    if (strstr(t->failure, "Unsupported proxy")) return "the proxy's URL is not valid";
    return *t->failure && !strchr(t->failure, '@') ? t->failure : curl_easy_strerror(code);
}

/* A final status stands even if the rest of the reply was lost: the server has made up its mind about the data. */
static void on_finished(CURL *handle, CURLcode code) {
    char *context = NULL, *content_type = NULL;
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &context);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &content_type);
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after_s);
    transfer *t = (transfer *)(void *)context;
    bool is_final = code == CURLE_OK || (status >= 200 && status / 100 != 3);
    finish(t, &(pc_http_result){.status = is_final ? (unsigned)status : 0,
                                .failure = describe_failure(t, code),
                                .content_type = content_type ? content_type : "",
                                .body = pc_buf_str(&t->response),
                                .retry_after_ms = (uint64_t)pc_multiply_saturating(PC_MAX(retry_after_s, 0), 1000)});
}

void pc_http_post(pc_http_client *client, const pc_http_post_request *request) {
    const pc_http_result out_of_memory = {.failure = "out of memory"};
    transfer *t = PC_NEW(transfer);
    if (!t) {
        request->done(request->context, &out_of_memory);
        return;
    }
    *t = (transfer){.client = client, .request = *request};
    pc_blob_retain(t->request.body);
    LIST_INSERT_HEAD(&client->transfers, t, link);
    if (!launch(t)) finish(t, &out_of_memory);
}

void pc_http_client_cancel(pc_http_client *client) {
    for (transfer *t = LIST_FIRST(&client->transfers), *next; t; t = next) {
        next = LIST_NEXT(t, link);
        finish(t, &(pc_http_result){.failure = "cancelled"});
    }
}

/* libcurl checks a certificate against the name in the URL, so the override goes there and the real host elsewhere. */
static bool aim(pc_http_client *client, CURLU *url, const char *text) {
    if (!url || curl_url_set(url, CURLUPART_URL, text, 0) || curl_url_get(url, CURLUPART_HOST, &client->host, 0) ||
        curl_url_get(url, CURLUPART_PORT, &client->port, CURLU_DEFAULT_PORT))
        return false;
    const char *override = client->config->tls.server_name_override;
    if (override && is_https(text)) {
        pc_buf_printf(&client->real_host, "%s:%s", client->host, client->port);
        if (!add_line(&client->connect_to, override, "::", pc_buf_c_str(&client->real_host))) return false;
        if (curl_url_set(url, CURLUPART_HOST, override, 0)) return false;
    }
    return curl_url_get(url, CURLUPART_URL, &client->url, 0) == CURLUE_OK;
}

pc_status pc_http_client_start(uv_loop_t *loop, const char *url, const pc_http_client_config *config,
                               pc_http_client **out, pc_error *err) {
    pc_http_client *client = *out = PC_NEW(pc_http_client);
    if (!client) return pc_fail_nomem(err);
    client->config = config;
    PC_TRY_AT(pc_tls_store_for_client(loop, &config->tls, is_https(url), (pc_tls_user){0}, &client->tls, err), err,
              "tls");
    if (!pc_curl_loop_start(&client->driver, loop, on_finished)) return pc_fail(err, PC_FAILED, "cannot start libcurl");
    curl_multi_setopt(client->driver.multi, CURLMOPT_MAXCONNECTS, (long)config->max_idle_conns);
    curl_multi_setopt(client->driver.multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)config->max_conns_per_host);
    CURLU *parsed = curl_url();
    bool aimed = aim(client, parsed, url);
    curl_url_cleanup(parsed);
    return aimed ? PC_OK : pc_fail(err, PC_INVALID, "the endpoint or tls.server_name_override is not valid in a URL");
}

void pc_http_client_close(pc_http_client **closing) {
    pc_http_client *client = *closing;
    *closing = NULL;
    if (!client) return;
    curl_free(client->url);
    curl_free(client->host);
    curl_free(client->port);
    curl_slist_free_all(client->connect_to);
    pc_curl_loop_close(&client->driver);
    pc_buf_free(&client->real_host);
    pc_tls_store_close(&client->tls);
    pc_free(client);
}
