#include "net/http_client.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/table.h"
#include "base/version.h"
#include "net/curl_loop.h"
#include "net/http_client_setup.h"

enum { LONGEST_RESPONSE_BYTES = 65536, MOST_REDIRECTS = 10, MOST_COOKIES = 150 };
enum { TRANSFER_BYTES = 96 * 1024 }; /* libcurl's handle, and its buffers for each way */

typedef struct transfer {
    LIST_ENTRY(transfer) link;
    pc_http_client *client;
    pc_http_post_request request; /* without a body, it is a GET */
    size_t max_download_bytes;
    uint64_t wait_ms;
    uint64_t start_ms;
    unsigned redirects;
    pc_http_route route;
    pc_arena arena; /* for the routes of redirects */
    CURL *handle;
    struct curl_slist *headers;
    pc_buf response;
    char failure[CURL_ERROR_SIZE];
    pc_error refusal; /* why we broke a download off */
} transfer;

struct pc_http_client {
    const pc_http_client_config *config;
    pc_authenticator *authenticator;
    pc_curl_loop driver;
    pc_tls_store *tls;
    pc_http_route home;
    pc_arena arena;
    CURLSH *cookies;
    pc_timer *idle_timer;
    LIST_HEAD(, transfer) transfers;
};

/* The first header of a name counts. To libcurl, "Name:" leaves one of its own out, and "Name;" is an empty one. */
static bool add_header(transfer *t, const char *name, const char *value, const char *if_empty) {
    if (!value) return true;
    size_t size = strlen(name);
    for (const struct curl_slist *listed = t->headers; listed; listed = listed->next)
        if (strncasecmp(listed->data, name, size) == 0 && strchr(":;", listed->data[size])) return true;
    pc_buf line = {0};
    pc_buf_printf(&line, "%s%s%s", name, *value ? ": " : if_empty, value);
    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(t->headers, pc_buf_c_str(&line));
    pc_buf_free(&line);
    if (longer) t->headers = longer;
    return longer != NULL;
}

/* Any configured header may be a key, so none goes to another host. */
static pc_status list_headers(transfer *t, pc_error *err) {
    const pc_http_client *client = t->client;
    bool is_listed = true;
    if (t->route.is_home) {
        pc_header auth;
        PC_TRY(pc_client_auth_header(client->authenticator, &auth, err));
        is_listed = add_header(t, auth.name, auth.value, ";");
        PC_EACH (header, client->config->headers) is_listed &= add_header(t, header->name, header->value, ";");
    }
    const pc_header usual[] = {{"Content-Type", t->request.content_type},
                               {"Content-Encoding", t->request.content_encoding},
                               {"User-Agent", PC_USER_AGENT},
                               {"Expect", ""},
                               {"Host", t->route.host_header}};
    for (size_t i = 0; i < PC_COUNT(usual); i++) is_listed &= add_header(t, usual[i].name, usual[i].value, ":");
    return is_listed ? PC_OK : pc_fail_nomem(err);
}

static size_t on_response_data(char *data, size_t one, size_t size, void *context) {
    pc_buf *response = &((transfer *)context)->response;
    size_t room = LONGEST_RESPONSE_BYTES - response->size;
    pc_buf_add(response, (pc_str){data, PC_MIN(size, room)});
    return size <= room ? one * size : 0;
}

static pc_status add_to_download(transfer *t, pc_str data, pc_error *err) {
    pc_buf *body = &t->response;
    if (data.size > t->max_download_bytes - body->size)
        return pc_fail(err, PC_TOO_LARGE, "the reply is larger than the limit of %zu bytes", t->max_download_bytes);
    if (data.size > body->capacity - body->size) {
        size_t roomy = PC_MIN(2 * (body->size + data.size), t->max_download_bytes);
        PC_TRY(pc_memory_admit(body->capacity, roomy - body->capacity, err));
        pc_buf_resize(body, roomy);
    }
    pc_buf_add(body, data);
    return pc_buf_status(body, err);
}

static size_t on_download_data(char *data, size_t one, size_t size, void *context) {
    transfer *t = context;
    return add_to_download(t, (pc_str){data, size}, &t->refusal) == PC_OK ? one * size : 0;
}

/* The time-out is for all redirects together. 0 is none. */
static long time_left_ms(const transfer *t) {
    uint64_t timeout_ms = pc_duration_ms(t->client->config->timeout);
    uint64_t spent_ms = uv_now(t->client->driver.loop) - t->start_ms;
    return timeout_ms ? (long)PC_MAX(pc_excess(timeout_ms + t->wait_ms, spent_ms), 1) : 0;
}

static pc_status launch(transfer *t, pc_error *err) {
    const pc_http_client *client = t->client;
    CURL *handle = t->handle = curl_easy_init();
    if (!handle) return pc_fail_nomem(err);
    PC_TRY(list_headers(t, err));
    PC_TRY(pc_http_setup_tls(handle, &client->config->tls, pc_tls_store_material(client->tls), err));
    pc_http_setup_connection(handle, client->config, &t->route);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, time_left_ms(t));
    if (client->cookies && t->route.is_home) {
        curl_easy_setopt(handle, CURLOPT_SHARE, client->cookies);
        curl_easy_setopt(handle, CURLOPT_COOKIEFILE, ""); /* names no file, and switches cookies on */
    }
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, t->headers);
    if (t->request.body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)t->request.body->bytes.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, t->request.body->bytes.at);
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, t->request.body ? on_response_data : on_download_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, t->failure);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, t);
    return curl_multi_add_handle(client->driver.multi, handle) == CURLM_OK ? PC_OK : pc_fail_nomem(err);
}

static void end_hop(transfer *t) {
    if (t->handle) curl_multi_remove_handle(t->client->driver.multi, t->handle);
    curl_easy_cleanup(t->handle);
    curl_slist_free_all(t->headers);
    pc_buf_free(&t->response);
    t->handle = NULL;
    t->headers = NULL;
}

static void finish(transfer *t, const pc_http_result *result) {
    uint64_t idle_ms = pc_duration_ms(t->client->config->keepalive.idle_conn_timeout);
    if (idle_ms) pc_timer_start(t->client->idle_timer, idle_ms);
    LIST_REMOVE(t, link);
    if (t->handle) curl_multi_remove_handle(t->client->driver.multi, t->handle);
    pc_blob_release(&t->request.body);
    t->request.done(t->request.context, result);
    end_hop(t);
    pc_arena_free(&t->arena);
    pc_free(t);
    pc_memory_refund(TRANSFER_BYTES);
}

/* libcurl itself only passes over a stale connection when it next looks for one. */
static void on_idle(void *context) {
    pc_http_client *client = context;
    if (LIST_EMPTY(&client->transfers) && pc_curl_loop_hang_up(&client->driver))
        pc_http_setup_pool(client->driver.multi, client->config);
}

/* A backend that keeps inventing cookies would fill the jar without end. */
static void limit_cookies(CURL *handle) {
    struct curl_slist *cookies = NULL;
    size_t count = 0;
    curl_easy_getinfo(handle, CURLINFO_COOKIELIST, &cookies);
    for (const struct curl_slist *each = cookies; each; each = each->next) count++;
    curl_slist_free_all(cookies);
    if (count > MOST_COOKIES) curl_easy_setopt(handle, CURLOPT_COOKIELIST, "ALL");
}

static const char *redirection_of(CURL *handle, long status) {
    struct curl_header *location;
    bool redirects = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (!redirects || curl_easy_header(handle, "Location", 0, CURLH_HEADER, -1, &location) != CURLHE_OK) return NULL;
    return *location->value ? location->value : NULL;
}

/* libcurl would take keys along that it does not know for such. A POST stays one, whatever the status: a GET
 * would succeed without the data. */
static pc_status follow(transfer *t, const char *location, pc_error *err) {
    if (t->redirects++ == MOST_REDIRECTS) return pc_fail(err, PC_RETRY, "stopped after %d redirects", MOST_REDIRECTS);
    PC_TRY_AT(pc_http_route_plan(t->client->config, &t->route, location, &t->arena, &t->route, err), err, "a redirect");
    end_hop(t);
    return launch(t, err);
}

/* libcurl's own words may quote a URL, with its password. */
static const char *describe_failure(const transfer *t, CURLcode code) {
    return *t->failure && !strchr(t->failure, '@') ? t->failure : curl_easy_strerror(code);
}

/* A final status stands even if the rest of the reply was lost: the server has made up its mind about the data. */
static void report(transfer *t, CURLcode code, long status) {
    char *content_type = NULL;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(t->handle, CURLINFO_CONTENT_TYPE, &content_type);
    curl_easy_getinfo(t->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
    bool is_final = code == CURLE_OK || (status >= 200 && status / 100 != 3);
    finish(t, &(pc_http_result){.status = is_final ? (unsigned)status : 0,
                                .failure = describe_failure(t, code),
                                .content_type = content_type ? content_type : "",
                                .body = pc_buf_str(&t->response),
                                .retry_after_ms = (uint64_t)pc_multiply_saturating(PC_MAX(retry_after_s, 0), 1000)});
}

/* Half a download is worth nothing. */
static void report_download(transfer *t, CURLcode code, long status) {
    pc_blob *download = code == CURLE_OK ? pc_blob_take(&t->response) : NULL;
    if (download)
        finish(t, &(pc_http_result){.status = (unsigned)status, .body = download->bytes, .download = download});
    else if (code == CURLE_OK)
        finish(t, &(pc_http_result){.failure = "out of memory"});
    else
        finish(t, &(pc_http_result){.failure = *t->refusal.text ? t->refusal.text : describe_failure(t, code)});
    pc_blob_release(&download);
}

static void on_finished(CURL *handle, CURLcode code) {
    char *context = NULL;
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &context);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    transfer *t = (transfer *)(void *)context;
    if (t->client->cookies) limit_cookies(handle);
    const char *location = redirection_of(handle, status);
    pc_error err;
    if (!location)
        (t->request.body ? report : report_download)(t, code, status);
    else if (follow(t, location, &err) != PC_OK)
        finish(t, &(pc_http_result){.failure = err.text});
}

/* `url` may be NULL. */
static void begin(pc_http_client *client, const transfer *wanted, const char *url) {
    transfer *t = PC_NEW(transfer);
    if (!t) {
        wanted->request.done(wanted->request.context, &(pc_http_result){.failure = "out of memory"});
        return;
    }
    *t = *wanted;
    t->client = client;
    t->start_ms = uv_now(client->driver.loop);
    t->route = client->home;
    pc_memory_charge(TRANSFER_BYTES);
    pc_blob_retain(t->request.body);
    LIST_INSERT_HEAD(&client->transfers, t, link);
    pc_error err;
    pc_status status = url ? pc_http_route_plan(client->config, &client->home, url, &t->arena, &t->route, &err) : PC_OK;
    if (status != PC_OK || launch(t, &err) != PC_OK) finish(t, &(pc_http_result){.failure = err.text});
}

void pc_http_post(pc_http_client *client, const pc_http_post_request *request) {
    begin(client, &(transfer){.request = *request}, NULL);
}

void pc_http_get(pc_http_client *client, const pc_http_get_request *request) {
    transfer wanted = {.request = {.done = request->done, .context = request->context},
                       .max_download_bytes = request->max_bytes,
                       .wait_ms = request->wait_ms};
    begin(client, &wanted, request->url);
}

void pc_http_client_cancel(pc_http_client *client) {
    for (transfer *t = LIST_FIRST(&client->transfers), *next; t; t = next) {
        next = LIST_NEXT(t, link);
        finish(t, &(pc_http_result){.failure = "cancelled"});
    }
}

pc_status pc_http_client_start(uv_loop_t *loop, const char *url, const pc_http_client_config *config,
                               pc_authenticator *authenticator, pc_http_client **out, pc_error *err) {
    pc_http_client *client = *out = PC_NEW(pc_http_client);
    if (!client) return pc_fail_nomem(err);
    *client = (pc_http_client){config, authenticator, .idle_timer = pc_timer_create(loop, on_idle, client)};
    if (!client->idle_timer) return pc_fail_nomem(err);
    PC_TRY(pc_client_auth_check(authenticator, err));
    PC_TRY_AT(pc_http_route_plan(config, NULL, url, &client->arena, &client->home, err), err, "the endpoint");
    PC_TRY_AT(pc_tls_store_for_client(loop, &config->tls, client->home.is_https, (pc_tls_user){0}, &client->tls, err),
              err, "tls");
    PC_TRY(pc_curl_loop_start(&client->driver, loop, on_finished, err));
    pc_http_setup_pool(client->driver.multi, config);
    if (!config->cookies.enabled) return PC_OK;
    client->cookies = curl_share_init();
    bool has_jar = client->cookies && !curl_share_setopt(client->cookies, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    return has_jar ? PC_OK : pc_fail(err, PC_FAILED, "libcurl cannot keep cookies");
}

void pc_http_client_close(pc_http_client **closing) {
    pc_http_client *client = *closing;
    *closing = NULL;
    if (!client) return;
    if (client->cookies) curl_share_cleanup(client->cookies);
    pc_curl_loop_close(&client->driver);
    pc_timer_close(&client->idle_timer);
    pc_tls_store_close(&client->tls);
    pc_arena_free(&client->arena);
    pc_free(client);
}
