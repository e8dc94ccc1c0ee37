#include "config/download.h"

#include <curl/curl.h>

enum { PATIENCE_SECONDS = 10, MOST_REDIRECTS = 10, HTTP_OK = 200 };

typedef struct {
    pc_buf *content;
    size_t max_bytes;
} download;

static size_t take_bytes(char *bytes, size_t one, size_t count, void *context) {
    (void)one;
    download *d = context;
    pc_buf_add(d->content, (pc_str){bytes, count});
    return d->content->failed || d->content->size > d->max_bytes ? 0 : count;
}

static pc_status perform(CURL *curl, const char *url, download *d, pc_error *err) {
    bool is_encrypted = pc_str_starts_with(pc_str_of(url), PC_STR("https:"));
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, is_encrypted ? "https" : "http,https"); /* binds redirects too */
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, d);
    CURLcode result = curl_easy_perform(curl);
    if (d->content->failed) return pc_fail_nomem(err);
    if (d->content->size > d->max_bytes) return pc_fail(err, PC_TOO_LARGE, "it is over %zu bytes", d->max_bytes);
    if (result != CURLE_OK) return pc_fail(err, PC_IO, "%s", curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status == HTTP_OK ? PC_OK : pc_fail(err, PC_IO, "the server answered with status %ld", status);
}

pc_status pc_config_download(const char *url, size_t max_bytes, pc_buf *out, pc_error *err) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return pc_fail(err, PC_IO, "cannot start libcurl");
    CURL *curl = curl_easy_init();
    pc_status status = curl ? perform(curl, url, &(download){out, max_bytes}, err) : pc_fail_nomem(err);
    curl_easy_cleanup(curl);
    curl_global_cleanup();
    return status;
}

void pc_buf_add_public_url(pc_buf *out, const char *url) {
    pc_str rest = pc_str_of(url), scheme = pc_str_cut(&rest, ':');
    const char *last_at = strrchr(url, '@'); /* wherever it is, as a password may hold any character */
    const char *host = last_at ? last_at + 1 : rest.at + strspn(rest.at, "/");
    bool may_be_in_query = last_at && memchr(url, '?', (size_t)(last_at - url));
    pc_buf_printf(out, "%.*s://%.*s", PC_STR_ARG(scheme), may_be_in_query ? 0 : (int)strcspn(host, "?#"), host);
}
