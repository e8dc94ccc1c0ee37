#include "pipeline/http_receiver.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "pipeline/metadata.h"

static const char *const encodings[] = {"",  "gzip", "zstd", "zlib", "snappy", "deflate", "lz4", "x-snappy-framed",
                                        NULL};

static const pc_option options[] = {
    {PC_FIELD(pc_http_receiver_config, max_request_body_size), .preset = "0", .min = "-1",
     .doc =
         "Bytes, before and after decompression; 0 or less is 64 MiB. Never more than a quarter of the memory budget."},
    {PC_LIST_AS(pc_http_receiver_config, compression_algorithms, &pc_choice_option), .choices = encodings,
     .preset = "['', gzip, zstd, zlib, snappy, deflate, lz4, x-snappy-framed]",
     .doc = "The values of `Content-Encoding` to accept."},
    {PC_FIELD(pc_http_receiver_config, include_metadata), .preset = "false",
     .doc = "Passes a request's headers down the pipeline."},
    {PC_INLINE(pc_http_receiver_config, server, pc_http_server_schema)},
    {0},
};

const pc_schema pc_http_receiver_schema = {.options = options};

/* Answers. */

static const char *write_refusal(const pc_http_request *request, const pc_refusal *refusal, pc_buf *body) {
    const pc_http_protocol *protocol = ((const pc_http_receiver *)pc_http_context(request))->protocol;
    const char *media_type = protocol->write_refusal ? protocol->write_refusal(request, refusal, body) : NULL;
    if (media_type) return media_type;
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

static void answer(void *request, const pc_outcome *outcome) {
    if (outcome->status == PC_OK) {
        pc_http_response success = ((const pc_http_receiver *)pc_http_context(request))->protocol->success(request);
        pc_http_reply(request, &success);
        return;
    }
    pc_refusal refusal = pc_refusal_of(outcome);
    unsigned status = outcome->status == PC_UNSUITABLE ? 415 : pc_code_to_http(refusal.code, refusal.has_retry_delay);
    send_refusal(request, status, &refusal);
}

static void refuse(void *context, pc_http_request *request, pc_status status, const pc_error *why) {
    pc_http_receiver *receiver = context;
    pc_outcome outcome = {.status = status, .error = *why};
    pc_refusal refusal = pc_refusal_of(&outcome);
    pc_note_refusal(receiver->stage, &receiver->refusal_log, PC_BY_HTTP, &refusal);
    answer(request, &outcome);
}

/* Requests. */

static pc_str content_encoding_of(const pc_http_request *request) {
    pc_str name = pc_str_trim(pc_str_of(pc_http_header(request, "Content-Encoding")));
    return pc_str_equal_any_case(name, PC_STR("identity")) ? PC_STR("") : name;
}

static unsigned find_fault(const pc_http_receiver *receiver, const pc_http_request *request, pc_error *why) {
    pc_str encoding = content_encoding_of(request);
    PC_EACH (choice, receiver->config->compression_algorithms)
        if (pc_str_equal_any_case(encoding, pc_str_of(encodings[*choice])))
            return receiver->protocol->find_fault(receiver->stage, request, why);
    return pc_fail(why, 400, "unsupported Content-Encoding: %.*s", PC_STR_ARG(encoding));
}

unsigned pc_http_require_post(const pc_http_request *request, pc_error *why) {
    if (strcmp(pc_http_method(request), "POST") == 0) return 0;
    return pc_fail(why, 405, "405 method not allowed, supported: [POST]");
}

static void admit(void *context, pc_http_request *request) {
    pc_http_receiver *receiver = context;
    pc_error why;
    unsigned status = find_fault(receiver, request, &why);
    if (status == 0) return;
    pc_refusal refusal = {.code = status == 400 ? PC_CODE_INVALID_ARGUMENT : PC_CODE_UNIMPLEMENTED, .message = why};
    pc_note_refusal(receiver->stage, &receiver->refusal_log, PC_BY_HTTP, &refusal);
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
    pc_http_receiver *receiver = context;
    pc_envelope envelope = {.transport = PC_BY_HTTP,
                            .payload = {.bytes = body, .compression = compression_of(request, body->bytes)},
                            .limits.max_bytes = receiver->max_bytes,
                            .completion = {answer, request, has_given_up}};
    pc_error why;
    pc_status status = receiver->protocol->address(receiver->stage, request, &envelope, &why);
    if (status != PC_OK) {
        pc_envelope_clear(&envelope);
        refuse(receiver, request, status, &why);
        return;
    }
    pc_buf metadata = pc_metadata_begin(pc_http_peer(request));
    pc_http_each_attribute(request, pc_metadata_add_attribute, &metadata);
    if (receiver->config->include_metadata) pc_http_each_header(request, pc_metadata_add, &metadata);
    pc_forward_request(receiver->stage, envelope, &metadata);
}

pc_status pc_http_receiver_start(pc_http_receiver *receiver, const char *endpoint, pc_error *err) {
    const pc_stage *stage = receiver->stage;
    const pc_http_receiver_config *config = receiver->config;
    receiver->max_bytes =
        pc_request_limit(stage->id, "max_request_body_size", PC_MAX(config->max_request_body_size, 0));
    pc_http_handler handler = {receiver, receiver->max_bytes, admit, refuse, .serve = serve};
    PC_TRY(pc_stage_authenticator(stage, config->server.auth.authenticator, &handler.authenticator, err));
    PC_TRY(pc_http_server_start(stage->loop, endpoint, &config->server, handler, &receiver->server, err));
    pc_log(PC_LOG_INFO, stage->id, "Listening for HTTP on %s", pc_http_server_address(receiver->server));
    return PC_OK;
}

bool pc_http_receiver_drain(pc_http_receiver *receiver) {
    return !receiver->server || pc_http_server_drain(receiver->server);
}

void pc_http_receiver_stop(pc_http_receiver *receiver) {
    pc_http_server_close(&receiver->server);
}
