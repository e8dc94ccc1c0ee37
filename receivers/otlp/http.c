#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "pipeline/metadata.h"
#include "receivers/otlp/otlp.h"

static const char *const encodings[] = {"",  "gzip", "zstd", "zlib", "snappy", "deflate", "lz4", "x-snappy-framed",
                                        NULL};

static const pc_option options[] = {
    {PC_FIELD(pc_otlp_http_config, enabled), .preset = "true"},
    {PC_FIELD_AS(pc_otlp_http_config, endpoint, &pc_listen_option), .preset = "localhost:4318",
     .doc = "Serves `" PC_OTLP_HTTP_PATH "` and `" PC_OTLP_HTTP_PATH_1_3 "`."},
    {PC_FIELD(pc_otlp_http_config, max_request_body_size), .preset = "0", .min = "-1",
     .doc =
         "Bytes, before and after decompression; 0 or less is 64 MiB. Never more than a quarter of the memory budget."},
    {PC_LIST_AS(pc_otlp_http_config, compression_algorithms, &pc_choice_option), .choices = encodings,
     .preset = "['', gzip, zstd, zlib, snappy, deflate, lz4, x-snappy-framed]",
     .doc = "The values of `Content-Encoding` to accept."},
    {PC_FIELD(pc_otlp_http_config, include_metadata), .preset = "false",
     .doc = "Passes a request's headers down the pipeline."},
    {PC_INLINE(pc_otlp_http_config, server, pc_http_server_schema)},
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

static bool has_type(const pc_http_request *request, const char *media_type) {
    pc_str value = pc_str_of(pc_http_header(request, "Content-Type"));
    return pc_str_equal_any_case(pc_str_trim(pc_str_cut(&value, ';')), pc_str_of(media_type));
}

static pc_encoding encoding_of(const pc_http_request *request) {
    return has_type(request, PC_OTLP_JSON_TYPE) ? PC_JSON : PC_PROTOBUF;
}

/* A Status in the request's own encoding. One in neither was most likely made by hand, and gets plain text. */
static const char *write_refusal(const pc_http_request *request, const pc_refusal *refusal, pc_buf *body) {
    if (has_type(request, PC_OTLP_PROTOBUF_TYPE)) {
        pc_refusal_encode(refusal, body);
        return PC_OTLP_PROTOBUF_TYPE;
    }
    if (has_type(request, PC_OTLP_JSON_TYPE)) {
        pc_refusal_encode_json(refusal, body);
        return PC_OTLP_JSON_TYPE;
    }
    pc_buf_add_printable(body, pc_str_of(refusal->message.text));
    pc_buf_add_char(body, '\n');
    return "text/plain; charset=utf-8";
}

static void send_refusal(pc_http_request *request, unsigned status, const pc_refusal *refusal) {
    pc_buf body = {0};
    pc_http_response response = {.status = status, .content_type = write_refusal(request, refusal, &body)};
    response.body = pc_buf_str(&body);
    char seconds[24];
    snprintf(seconds, sizeof seconds, "%" PRIu64, (refusal->retry_delay_ms + 999) / 1000);
    if (refusal->has_retry_delay) response.headers[0] = (pc_header){"Retry-After", seconds};
    if (status == 405) response.headers[0] = (pc_header){"Allow", "POST"};
    pc_http_reply(request, &response);
    pc_buf_free(&body);
}

static void refuse(void *receiver, pc_http_request *request, pc_status status, const pc_error *why) {
    pc_refusal refusal = pc_otlp_refusal(&(pc_outcome){.status = status, .error = *why});
    pc_otlp_note_refusal(receiver, PC_BY_HTTP, &refusal);
    send_refusal(request, pc_code_to_http(refusal.code, refusal.has_retry_delay), &refusal);
}

static pc_str content_encoding_of(const pc_http_request *request) {
    pc_str name = pc_str_trim(pc_str_of(pc_http_header(request, "Content-Encoding")));
    return pc_str_equal_any_case(name, PC_STR("identity")) ? PC_STR("") : name;
}

static bool accepts_encoding(const pc_otlp_http_config *config, pc_str name) {
    PC_EACH (choice, config->compression_algorithms)
        if (pc_str_equal_any_case(name, pc_str_of(encodings[*choice]))) return true;
    return false;
}

/* The status that turns the request down, or 0. */
static unsigned find_fault(const pc_otlp_state *receiver, const pc_http_request *request, pc_error *why) {
    if (!accepts_encoding(&receiver->config->protocols.http, content_encoding_of(request)))
        return pc_fail(why, 400, "unsupported Content-Encoding: %.*s", PC_STR_ARG(content_encoding_of(request)));
    pc_signal signal;
    if (!find_signal(&receiver->config->protocols.http, pc_http_path(request), &signal))
        return pc_fail(why, 404, "404 page not found; profiles go to " PC_OTLP_HTTP_PATH);
    if (!pc_outlet_takes(receiver->stage->outlet, signal))
        return pc_fail(why, 404, "404 page not found; this receiver is in no %s pipeline", pc_signals[signal].name);
    if (strcmp(pc_http_method(request), "POST") != 0)
        return pc_fail(why, 405, "405 method not allowed, supported: [POST]");
    if (!has_type(request, PC_OTLP_PROTOBUF_TYPE) && !has_type(request, PC_OTLP_JSON_TYPE))
        return pc_fail(why, 415, "415 unsupported media type, supported: [%s, %s]", PC_OTLP_JSON_TYPE,
                       PC_OTLP_PROTOBUF_TYPE);
    pc_outcome version = {0};
    if (signal == PC_PROFILES) pc_http_each_header(request, pc_otlp_check_version, &version);
    return version.status == PC_OK ? 0 : pc_fail(why, 400, "%s", version.error.text);
}

static void admit(void *receiver, pc_http_request *request) {
    pc_error why;
    unsigned status = find_fault(receiver, request, &why);
    if (status == 0) return;
    pc_refusal refusal = {.code = status == 400 ? PC_CODE_INVALID_ARGUMENT : PC_CODE_UNIMPLEMENTED, .message = why};
    pc_otlp_note_refusal(receiver, PC_BY_HTTP, &refusal);
    send_refusal(request, status, &refusal);
}

static void answer(void *request, const pc_outcome *outcome) {
    if (outcome->status == PC_OK) {
        pc_encoding encoding = encoding_of(request);
        pc_http_reply(request, &(pc_http_response){.status = 200,
                                                   .content_type = pc_encoding_media_type(encoding),
                                                   .body = encoding == PC_JSON ? PC_STR("{}") : PC_STR("")});
        return;
    }
    pc_refusal refusal = pc_otlp_refusal(outcome);
    unsigned status = outcome->status == PC_UNSUITABLE ? 415 : pc_code_to_http(refusal.code, refusal.has_retry_delay);
    send_refusal(request, status, &refusal);
}

static bool has_given_up(void *request) {
    return pc_http_has_hung_up(request);
}

/* Senders use the name `snappy` for both of its formats. */
static pc_compression compression_of(const pc_http_request *request, pc_str body) {
    pc_compression compression = PC_UNCOMPRESSED;
    pc_compression_named(content_encoding_of(request), &compression);
    bool is_framed = compression == PC_SNAPPY_BLOCK && pc_str_starts_with(body, PC_STR(PC_SNAPPY_MAGIC));
    return is_framed ? PC_SNAPPY_FRAMED : compression;
}

static void serve(void *context, pc_http_request *request, pc_blob *body) {
    pc_otlp_state *receiver = context;
    pc_envelope envelope = {.transport = PC_BY_HTTP,
                            .payload = {.bytes = body,
                                        .dialect.encoding = encoding_of(request),
                                        .compression = compression_of(request, body->bytes)},
                            .limits = receiver->http_limits,
                            .completion = {answer, request, has_given_up}};
    find_signal(&receiver->config->protocols.http, pc_http_path(request), &envelope.signal);
    pc_buf metadata = pc_otlp_begin_metadata(pc_http_peer(request));
    pc_http_each_attribute(request, pc_otlp_add_attribute, &metadata);
    if (receiver->config->protocols.http.include_metadata) pc_http_each_header(request, pc_metadata_add, &metadata);
    pc_otlp_forward(receiver, envelope, &metadata);
}

pc_status pc_otlp_start_http(pc_otlp_state *receiver, pc_error *err) {
    const pc_otlp_http_config *config = &receiver->config->protocols.http;
    receiver->http_limits = pc_otlp_limits(receiver, "max_request_body_size", PC_MAX(config->max_request_body_size, 0));
    pc_http_handler handler = {receiver, receiver->http_limits.max_bytes, admit, refuse, .serve = serve};
    PC_TRY(pc_stage_authenticator(receiver->stage, config->server.auth.authenticator, &handler.authenticator, err));
    PC_TRY(
        pc_http_server_start(receiver->stage->loop, config->endpoint, &config->server, handler, &receiver->http, err));
    pc_log(PC_LOG_INFO, receiver->stage->id, "Listening for HTTP on %s", pc_http_server_address(receiver->http));
    return PC_OK;
}
