/* extensions/health_check.c: tells probes whether the pipelines are running. */
#include <inttypes.h>
#include <time.h>

#include "base/log.h"
#include "net/http_server.h"
#include "pipeline/component.h"

#define TEXT_TYPE "text/plain; charset=utf-8"
#define NO_BODY "a probe has no body, and goes into no pipeline"
#define NO_STATUS "components do not report their status; use endpoint and path"

enum { NS_PER_MS = 1000000, MS_PER_SECOND = 1000, MS_PER_MINUTE = 60000, MS_PER_HOUR = 3600000 };

typedef struct {
    const char *healthy, *unhealthy;
    bool is_given;
} body_config;

typedef struct {
    const char *endpoint, *path;
    body_config response_body;
    pc_http_server_config server;
} health_config;

typedef struct {
    pc_http_server *server;
    bool is_ready;
    struct timespec up_since;
    uint64_t up_since_ms; /* by the loop's clock, which never jumps */
} health;

static const pc_option body_options[] = {
    {PC_FIELD(body_config, healthy), .doc = "In place of the JSON that comes with 200."},
    {PC_FIELD(body_config, unhealthy), .doc = "The same for 503."},
    {0},
};

static pc_status check_body(void *config, const pc_check *check) {
    (void)check;
    ((body_config *)config)->is_given = true;
    return PC_OK;
}

static const pc_schema body_schema = {.options = body_options, .check = check_body};

static const pc_option options[] = {
    {PC_FIELD_AS(health_config, endpoint, &pc_listen_option), .preset = "localhost:13133",
     .doc = "Probes from outside a container need `0.0.0.0:13133`."},
    {PC_FIELD(health_config, path), .preset = "/", .doc = "One that ends in `/` also covers all below it."},
    {PC_SECTION(health_config, response_body, body_schema), .presence = PC_IF_NOT_NULL},
    {PC_INLINE(health_config, server, pc_http_server_schema)},
    {PC_TUNING("check_collector_pipeline"), .doc = "as in the Collector, failing exporters do not fail the check"},
    {PC_TUNING("component_health"), .doc = NO_STATUS},
    {PC_TUNING("max_request_body_size"), .doc = NO_BODY},
    {PC_TUNING("compression_algorithms"), .doc = NO_BODY},
    {PC_TUNING("include_metadata"), .doc = NO_BODY},
    {PC_UNSUPPORTED("use_v2"), .choices = PC_NAMES("false"), .doc = NO_STATUS},
    {PC_UNSUPPORTED("http"), .presence = PC_IF_PRESENT, .doc = NO_STATUS},
    {PC_UNSUPPORTED("grpc"), .presence = PC_IF_PRESENT, .doc = NO_STATUS},
    {0},
};

static pc_status check_config(void *config, const pc_check *check) {
    const char *path = ((const health_config *)config)->path;
    return path && *path == '/' ? PC_OK : pc_check_fail(check, "path", "must start with /");
}

/* As Go writes one: 250ms, 2.5s, 1h0m2.5s. */
static void add_duration(pc_buf *out, uint64_t ms) {
    if (ms && ms < MS_PER_SECOND) {
        pc_buf_printf(out, "%" PRIu64 "ms", ms);
        return;
    }
    if (ms >= MS_PER_HOUR) pc_buf_printf(out, "%" PRIu64 "h", ms / MS_PER_HOUR);
    if (ms >= MS_PER_MINUTE) pc_buf_printf(out, "%" PRIu64 "m", ms % MS_PER_HOUR / MS_PER_MINUTE);
    pc_buf_printf(out, "%gs", (double)(ms % MS_PER_MINUTE) / MS_PER_SECOND);
}

static void add_report(pc_buf *out, const health *self, uint64_t now_ms) {
    if (!self->is_ready) {
        pc_buf_add(
            out, PC_STR("{\"status\":\"Server not available\",\"upSince\":\"0001-01-01T00:00:00Z\",\"uptime\":\"\"}"));
        return;
    }
    char since[sizeof "2000-01-01T00:00:00"];
    strftime(since, sizeof since, "%FT%T", gmtime_r(&self->up_since.tv_sec, &(struct tm){0}));
    pc_buf_printf(out, "{\"status\":\"Server available\",\"upSince\":\"%s.%03ldZ\",\"uptime\":\"", since,
                  self->up_since.tv_nsec / NS_PER_MS);
    add_duration(out, now_ms - self->up_since_ms);
    pc_buf_add(out, PC_STR("\"}"));
}

static void reply_with_text(pc_http_request *request, unsigned status, const char *text) {
    pc_http_reply(request, &(pc_http_response){.status = status, .content_type = TEXT_TYPE, .body = pc_str_of(text)});
}

static void report(const pc_stage *stage, pc_http_request *request) {
    const health *self = stage->state;
    const body_config *own = &((const health_config *)stage->config)->response_body;
    unsigned status = self->is_ready ? 200 : 503;
    if (own->is_given) {
        reply_with_text(request, status, self->is_ready ? own->healthy : own->unhealthy);
        return;
    }
    pc_buf body = {0};
    add_report(&body, self, uv_now(stage->loop));
    pc_http_reply(request,
                  &(pc_http_response){.status = status, .content_type = "application/json", .body = pc_buf_str(&body)});
    pc_buf_free(&body);
}

/* Every request is answered on its headers, so none is ever served. */
static void admit(void *context, pc_http_request *request) {
    const pc_stage *stage = context;
    pc_str own = pc_str_of(((const health_config *)stage->config)->path), asked = pc_str_of(pc_http_path(request));
    bool is_folder = own.at[own.size - 1] == '/';
    if (is_folder ? pc_str_starts_with(asked, own) : pc_str_equal(asked, own))
        report(stage, request);
    else if (is_folder && pc_str_equal(asked, (pc_str){own.at, own.size - 1}))
        pc_http_reply(request, &(pc_http_response){.status = 307, .headers = {{"Location", own.at}}});
    else
        reply_with_text(request, 404, "404 page not found\n");
}

static void refuse(void *stage, pc_http_request *request, pc_status status, const pc_error *why) {
    (void)stage;
    reply_with_text(request, pc_http_status_of(status), why->text);
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const health_config *config = stage->config;
    health *self = stage->state;
    pc_http_handler handler = {.context = stage, .admit = admit, .refuse = refuse};
    PC_TRY(pc_stage_authenticator(stage, config->server.auth.authenticator, &handler.authenticator, err));
    PC_TRY(pc_http_server_start(stage->loop, config->endpoint, &config->server, handler, &self->server, err));
    pc_log(PC_LOG_INFO, stage->id, "Listening for HTTP on %s", pc_http_server_address(self->server));
    return PC_OK;
}

static void ready(pc_stage *stage) {
    health *self = stage->state;
    self->is_ready = true;
    clock_gettime(CLOCK_REALTIME, &self->up_since);
    uv_update_time(stage->loop);
    self->up_since_ms = uv_now(stage->loop);
}

static void unready(pc_stage *stage) {
    ((health *)stage->state)->is_ready = false;
}

static bool drain(pc_stage *stage) {
    health *self = stage->state;
    return !self->server || pc_http_server_drain(self->server);
}

static void stop(pc_stage *stage) {
    pc_http_server_close(&((health *)stage->state)->server);
}

const pc_component pc_health_check_extension = {
    .role = PC_EXTENSION,
    .name = "health_check",
    .doc = "Answers probes with 200 while the pipelines run, and with 503 once they are stopping.",
    .schema = {.options = options, .size = sizeof(health_config), .check = check_config},
    .state_size = sizeof(health),
    .start = start,
    .ready = ready,
    .unready = unready,
    .drain = drain,
    .stop = stop,
};
