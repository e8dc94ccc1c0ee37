#include "exporters/web/routes.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "exporters/web/reply.h"
#include "formats/page.h"

extern const pc_str pc_live_page; /* made from page/ at build time */

static const pc_format catalog_format = {.media_type = "application/json"};
static const pc_format calls_format = {
    .media_type = "application/json", .write_quantity = pc_page_data_write, .grouping = PC_BY_STACK};

static void ask(pc_web_lane *lane, pc_http_request *request, const pc_format *format, const char *const *parameters,
                bool is_download) {
    pc_web_question question = {.format = format, .last_ms = UINT64_MAX};
    pc_error why;
    if (pc_web_question_read(&question, request, parameters, &why) == PC_OK)
        pc_web_lane_ask(lane, request, &question, is_download);
    else
        pc_web_refuse(request, 400, why.text);
}

/* Its parameters are the page's own business. */
static void serve_page(pc_web_site *site, pc_http_request *request) {
    (void)site;
    pc_web_reply(request,
                 (pc_http_response){.status = 200, .content_type = "text/html; charset=utf-8", .body = pc_live_page});
}

static void serve_catalog(pc_web_site *site, pc_http_request *request) {
    ask(&site->catalog, request, &catalog_format, PC_NAMES("last"), false);
}

static void serve_calls(pc_web_site *site, pc_http_request *request) {
    ask(&site->profiles, request, &calls_format, PC_NAMES("metric", "service", "last"), false);
}

static void serve_profile(pc_web_site *site, pc_http_request *request) {
    ask(&site->profiles, request, pc_format_named("pprof"), PC_NAMES("format", "metric", "service", "last", "seconds"),
        true);
}

static const struct route {
    const char *path;
    void (*serve)(pc_web_site *site, pc_http_request *request);
} routes[] = {{"/", serve_page}, {"/catalog", serve_catalog}, {"/calls", serve_calls}, {"/profile", serve_profile}};

static const struct route *route_of(const pc_http_request *request) {
    for (size_t i = 0; i < PC_COUNT(routes); i++)
        if (strcmp(routes[i].path, pc_http_path(request)) == 0) return &routes[i];
    return NULL;
}

/* A foreign page can have its own domain resolve to this machine, and then read from a listener on localhost. It cannot
 * do that with an address, or with a name that has no dot. */
static bool is_allowed_host(const pc_web_site *site, pc_str header) {
    pc_str host = pc_str_cut(&header, ':');
    char text[INET_ADDRSTRLEN + 1];
    snprintf(text, sizeof text, "%.*s", PC_STR_ARG(host));
    PC_EACH (pattern, site->allowed_hosts)
        if (pc_str_fits_wildcard(host, pc_str_of(*pattern))) return true;
    return !site->checks_host || !pc_str_fits_wildcard(host, PC_STR("*.*")) ||
           pc_str_fits_wildcard(host, PC_STR("*.localhost")) || inet_pton(AF_INET, text, &(struct in_addr){0}) == 1;
}

/* `go tool pprof` asks for the names of frames that have none, and gives up on an error. An empty list it accepts. */
static bool asks_for_symbols(const pc_http_request *request) {
    return strcmp(pc_http_method(request), "POST") == 0 && strcmp(pc_http_path(request), "/symbolz") == 0;
}

static void admit(void *site, pc_http_request *request) {
    const char *method = pc_http_method(request);
    if (!is_allowed_host(site, pc_str_of(pc_http_header(request, "Host"))))
        pc_web_refuse(request, 403, "this host name is not among the web exporter's allowed_hosts");
    else if (asks_for_symbols(request))
        pc_web_reply(request, (pc_http_response){.status = 200, .content_type = "text/plain; charset=utf-8"});
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        pc_web_refuse(request, 405, "only GET and HEAD are served here; profiles go to the port of a receiver");
    else if (!route_of(request))
        pc_web_refuse(request, 404, "no such page; there are /, /catalog, /calls and /profile");
}

static void refuse(void *site, pc_http_request *request, pc_status status, const pc_error *why) {
    (void)site;
    pc_web_refuse(request, pc_http_status_of(status),
                  status == PC_TOO_LARGE ? "a request here has no body" : why->text);
}

static void serve(void *site, pc_http_request *request, pc_blob *body) {
    pc_blob_release(&body);
    route_of(request)->serve(site, request);
}

pc_http_handler pc_web_routes(pc_web_site *site) {
    return (pc_http_handler){
        .context = site, .admit = admit, .refuse = refuse, .serve = serve, .is_for_browsers = true};
}
