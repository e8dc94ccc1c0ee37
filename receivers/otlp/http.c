#include "receivers/otlp/otlp.h"

static const pc_option options[] = {
    {PC_FIELD(pc_otlp_http_config, enabled), .preset = "true"},
    {PC_FIELD_AS(pc_otlp_http_config, endpoint, &pc_listen_option), .preset = "localhost:4318",
     .doc = "Serves `" PC_OTLP_HTTP_PATH "` and `" PC_OTLP_HTTP_PATH_1_3 "`."},
    {PC_INLINE(pc_otlp_http_config, receiver, pc_http_receiver_schema)},
    {PC_FIELD(pc_otlp_http_config, traces_url_path), .preset = "/v1/traces"},
    {PC_FIELD(pc_otlp_http_config, metrics_url_path), .preset = "/v1/metrics"},
    {PC_FIELD(pc_otlp_http_config, logs_url_path), .preset = "/v1/logs"},
    {0},
};

const pc_schema pc_otlp_http_schema = {.options = options};

/* As in the Collector, the leading slash may be left out. */
static bool is_path(const char *path, const char *configured) {
    return configured && *path == '/' && strcmp(path + 1, configured + (*configured == '/')) == 0;
}

static bool find_signal(const pc_otlp_http_config *config, const char *path, pc_signal *out) {
    const char *const paths[] = {PC_OTLP_HTTP_PATH, config->traces_url_path, config->metrics_url_path,
                                 config->logs_url_path};
    for (*out = 0; *out < PC_SIGNAL_COUNT; ++*out)
        if (is_path(path, paths[*out])) return true;
    *out = PC_PROFILES;
    return is_path(path, PC_OTLP_HTTP_PATH_1_3);
}

static pc_encoding encoding_of(const pc_http_request *request) {
    return pc_http_has_type(request, PC_OTLP_JSON_TYPE) ? PC_JSON : PC_PROTOBUF;
}

/* A Status in the request's own encoding. One in neither was most likely made by hand, and gets plain text. */
static const char *write_refusal(const pc_http_request *request, const pc_refusal *refusal, pc_buf *body) {
    if (pc_http_has_type(request, PC_OTLP_PROTOBUF_TYPE)) {
        pc_refusal_encode(refusal, body);
        return PC_OTLP_PROTOBUF_TYPE;
    }
    if (!pc_http_has_type(request, PC_OTLP_JSON_TYPE)) return NULL;
    pc_refusal_encode_json(refusal, body);
    return PC_OTLP_JSON_TYPE;
}

static unsigned find_fault(const pc_stage *stage, const pc_http_request *request, pc_error *why) {
    const pc_otlp_config *config = stage->config;
    pc_signal signal;
    if (!find_signal(&config->protocols.http, pc_http_path(request), &signal))
        return pc_fail(why, 404, "404 page not found; profiles go to " PC_OTLP_HTTP_PATH);
    if (!pc_outlet_takes(stage->outlet, signal))
        return pc_fail(why, 404, "404 page not found; this receiver is in no %s pipeline", pc_signals[signal].name);
    unsigned fault = pc_http_require_post(request, why);
    if (fault) return fault;
    if (!pc_http_has_type(request, PC_OTLP_PROTOBUF_TYPE) && !pc_http_has_type(request, PC_OTLP_JSON_TYPE))
        return pc_fail(why, 415, "415 unsupported media type, supported: [%s, %s]", PC_OTLP_JSON_TYPE,
                       PC_OTLP_PROTOBUF_TYPE);
    pc_outcome version = {0};
    if (signal == PC_PROFILES) pc_http_each_header(request, pc_otlp_check_version, &version);
    return version.status == PC_OK ? 0 : pc_fail(why, 400, "%s", version.error.text);
}

static pc_status address(const pc_stage *stage, const pc_http_request *request, pc_envelope *envelope, pc_error *err) {
    (void)err;
    const pc_otlp_config *config = stage->config;
    find_signal(&config->protocols.http, pc_http_path(request), &envelope->signal);
    envelope->payload.dialect = (pc_dialect){encoding_of(request), config->revision};
    envelope->limits.max_depth = config->max_nesting_depth;
    return PC_OK;
}

static pc_http_response success(const pc_http_request *request) {
    pc_encoding encoding = encoding_of(request);
    return (pc_http_response){.status = 200,
                              .content_type = pc_encoding_media_type(encoding),
                              .body = encoding == PC_JSON ? PC_STR("{}") : PC_STR("")};
}

pc_status pc_otlp_start_http(pc_otlp_state *receiver, pc_error *err) {
    static const pc_http_protocol protocol = {find_fault, address, success, write_refusal};
    const pc_otlp_http_config *config = &receiver->config->protocols.http;
    receiver->http = (pc_http_receiver){.stage = receiver->stage, .config = &config->receiver, .protocol = &protocol};
    return pc_http_receiver_start(&receiver->http, config->endpoint, err);
}
