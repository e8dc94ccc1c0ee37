/* Serves /metrics for each reader. A page is a few kilobytes, so it is written on the loop. */
#include <stdio.h>

#include "base/table.h"
#include "pipeline/metrics_text.h"

typedef struct {
    const pc_telemetry_config *telemetry;
    const pc_reader_config *config;
    pc_http_server *server;
    pc_address endpoint;
} reader;

typedef struct {
    reader *at;
    size_t count;
} readers;

static void reply_with_text(pc_http_request *request, unsigned status, const char *text) {
    pc_http_response reply = {.status = status, .content_type = "text/plain; charset=utf-8", .body = pc_str_of(text)};
    if (status == 405) reply.headers[0] = (pc_header){"Allow", "GET, HEAD"};
    pc_http_reply(request, &reply);
}

static void admit(void *context, pc_http_request *request) {
    (void)context;
    const char *method = pc_http_method(request);
    if (strcmp(pc_http_path(request), "/metrics") != 0)
        reply_with_text(request, 404, "the only page here is /metrics\n");
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        reply_with_text(request, 405, "only GET and HEAD are served here\n");
}

/* The page may use the memory reserve: it is needed most when requests are being refused. */
static void serve(void *context, pc_http_request *request, pc_blob *body) {
    const reader *self = context;
    pc_blob_release(&body);
    pc_buf page = {0};
    pc_metrics_write(self->config, self->telemetry->resource, &page);
    pc_http_response reply = {.status = 200, .content_type = PC_METRICS_TEXT_TYPE, .body = pc_buf_str(&page)};
    if (page.failed)
        reply_with_text(request, 503, "the memory budget is spent\n");
    else
        pc_http_reply(request, &reply);
    pc_buf_free(&page);
}

static void refuse(void *context, pc_http_request *request, pc_status status, const pc_error *why) {
    (void)context, (void)status, (void)why;
    reply_with_text(request, 400, "a request here has no body\n");
}

static pc_status listen_for(reader *self, const pc_stage *stage, pc_error *err) {
    const char *host = self->config->host;
    bool needs_brackets = strchr(host, ':') && *host != '[';
    snprintf(self->endpoint.text, sizeof self->endpoint.text, needs_brackets ? "[%s]:%u" : "%s:%u", host,
             self->config->port);
    pc_http_handler handler = {.context = self, .admit = admit, .refuse = refuse, .serve = serve};
    PC_TRY(pc_http_server_start(stage->loop, self->endpoint.text, &self->telemetry->metrics.server, handler,
                                &self->server, err));
    pc_log(PC_LOG_INFO, NULL, "Serving metrics at http://%s/metrics", pc_http_server_address(self->server));
    return PC_OK;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_telemetry_config *telemetry = stage->config;
    readers *all = stage->state;
    pc_metrics_set_level(telemetry->metrics.level);
    if (telemetry->metrics.level == PC_METRICS_NONE) return PC_OK;
    all->at = pc_alloc_zeroed(telemetry->metrics.readers.count, sizeof *all->at);
    if (!all->at) return pc_fail_nomem(err);
    PC_EACH (config, telemetry->metrics.readers) {
        reader *next = &all->at[all->count++];
        *next = (reader){.telemetry = telemetry, .config = config};
        pc_status status = listen_for(next, stage, err);
        if (status == PC_OK) continue;
        pc_http_server_close(&next->server);
        if (!telemetry->metrics.has_default_reader) return status;
        pc_log(PC_LOG_WARN, NULL, "Not serving metrics: %s. Give service.telemetry.metrics.readers another port",
               err->text);
    }
    return PC_OK;
}

static bool drain(pc_stage *stage) {
    bool is_done = true;
    PC_EACH (each, *(readers *)stage->state)
        if (each->server) is_done &= pc_http_server_drain(each->server);
    return is_done;
}

static void stop(pc_stage *stage) {
    readers *all = stage->state;
    PC_EACH (each, *all) pc_http_server_close(&each->server);
    pc_free(all->at);
}

const pc_component pc_telemetry_server = {
    .role = PC_EXTENSION,
    .name = "telemetry",
    .state_size = sizeof(readers),
    .start = start,
    .drain = drain,
    .stop = stop,
};
