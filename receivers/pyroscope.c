/* receivers/pyroscope.c: the two routes that Pyroscope's SDKs send to. formats/pyroscope reads what comes by them. */
#include "formats/pyroscope/pyroscope.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "pipeline/http_receiver.h"

#define INGEST_PATH "/ingest"
#define PUSH_PATH "/push.v1.PusherService/Push"
#define PROTO_TYPE "application/proto" /* Push speaks the Connect protocol, whose unary calls are plain HTTP */
#define JSON_TYPE "application/json"

typedef struct {
    const char *endpoint;
    pc_http_receiver_config receiver;
} pyroscope_config;

static const pc_option options[] = {
    {PC_FIELD_AS(pyroscope_config, endpoint, &pc_listen_option), .preset = "localhost:4040",
     .doc = "Serves `" INGEST_PATH "` and `" PUSH_PATH "`."},
    {PC_INLINE(pyroscope_config, receiver, pc_http_receiver_schema)},
    {0},
};

/* /ingest. A worker must not touch the request, so its query travels as cargo. */

typedef struct {
    pc_cargo cargo;
    pc_ingest_head head;
    pc_arena text;
    bool lacked_memory;
} query;

static void destroy_query(pc_cargo *cargo) {
    query *q = PC_CONTAINER_OF(cargo, query, cargo);
    pc_arena_free(&q->text);
    pc_free(q);
}

static void keep(query *q, pc_str *member, pc_str value) {
    *member = value;
    q->lacked_memory |= !pc_str_move(member, &q->text);
}

static void keep_parameter(void *context, pc_str name, pc_str value) {
    query *q = context;
    pc_str *member = pc_ingest_parameter(&q->head, name);
    if (member) keep(q, member, value);
}

static pc_status read_ingest(const void *head, pc_blob *body, size_t max_bytes, pc_batch **out, pc_error *err) {
    return pc_ingest_decode(head, body->bytes, max_bytes, out, err);
}

static pc_status address_ingest(const pc_http_request *request, pc_envelope *envelope, pc_error *err) {
    query *q = PC_NEW(query);
    if (!q) return pc_fail_nomem(err);
    q->head.arrival_ns = pc_unix_now_ns();
    keep(q, &q->head.content_type, pc_str_of(pc_http_header(request, "Content-Type")));
    pc_http_each_parameter(request, keep_parameter, q);
    q->cargo = (pc_cargo){.bytes = sizeof *q + q->text.total_bytes, .destroy = destroy_query};
    envelope->cargo = &q->cargo;
    envelope->translator = (pc_translator){read_ingest, &q->head};
    return q->lacked_memory ? pc_fail_nomem(err) : PC_OK;
}

/* Push. */

static pc_status read_push(const void *encoding, pc_blob *body, size_t max_bytes, pc_batch **out, pc_error *err) {
    return pc_push_decode(body->bytes, *(const pc_encoding *)encoding, pc_unix_now_ns(), max_bytes, out, err);
}

static bool is_push(const pc_http_request *request) {
    return strcmp(pc_http_path(request), PUSH_PATH) == 0;
}

static const char *write_refusal(const pc_http_request *request, const pc_refusal *refusal, pc_buf *body) {
    if (!is_push(request)) return NULL;
    pc_buf_add(body, PC_STR("{\"code\":\""));
    for (const char *name = pc_code_name(refusal->code); *name; name++) pc_buf_add_char(body, (char)tolower(*name));
    pc_buf_add(body, PC_STR("\",\"message\":"));
    pc_buf_add_quoted(body, pc_str_of(refusal->message.text));
    pc_buf_add_char(body, '}');
    return JSON_TYPE;
}

/* Both. */

static unsigned find_fault(const pc_stage *stage, const pc_http_request *request, pc_error *why) {
    (void)stage;
    if (!is_push(request) && strcmp(pc_http_path(request), INGEST_PATH) != 0)
        return pc_fail(why, 404, "404 page not found; profiles go to " INGEST_PATH " or " PUSH_PATH);
    unsigned fault = pc_http_require_post(request, why);
    if (fault || !is_push(request) || pc_http_has_type(request, PROTO_TYPE) || pc_http_has_type(request, JSON_TYPE))
        return fault;
    return pc_fail(why, 415, "415 unsupported media type, supported: [" JSON_TYPE ", " PROTO_TYPE "]");
}

static pc_status address(const pc_stage *stage, const pc_http_request *request, pc_envelope *envelope, pc_error *err) {
    (void)stage;
    static const pc_encoding json = PC_JSON, protobuf = PC_PROTOBUF;
    if (!is_push(request)) return address_ingest(request, envelope, err);
    envelope->translator = (pc_translator){read_push, pc_http_has_type(request, JSON_TYPE) ? &json : &protobuf};
    return PC_OK;
}

/* The Go SDK takes no other status for a success. */
static pc_http_response success(const pc_http_request *request) {
    if (!is_push(request)) return (pc_http_response){.status = 200};
    if (pc_http_has_type(request, JSON_TYPE))
        return (pc_http_response){.status = 200, .content_type = JSON_TYPE, .body = PC_STR("{}")};
    return (pc_http_response){.status = 200, .content_type = PROTO_TYPE};
}

static pc_status start(pc_stage *stage, pc_error *err) {
    static const pc_http_protocol protocol = {find_fault, address, success, write_refusal};
    const pyroscope_config *config = stage->config;
    pc_http_receiver *receiver = stage->state;
    *receiver = (pc_http_receiver){.stage = stage, .config = &config->receiver, .protocol = &protocol};
    return pc_http_receiver_start(receiver, config->endpoint, err);
}

static bool drain(pc_stage *stage) {
    return pc_http_receiver_drain(stage->state);
}

static void stop(pc_stage *stage) {
    pc_http_receiver_stop(stage->state);
}

const pc_component pc_pyroscope_receiver = {
    .role = PC_RECEIVER,
    .name = "pyroscope",
    .doc = "Takes what [Pyroscope's SDKs](receivers.md#pyroscope) send: pprof, JFR and collapsed stacks.",
    .schema = {.options = options, .size = sizeof(pyroscope_config)},
    .state_size = sizeof(pc_http_receiver),
    .start = start,
    .drain = drain,
    .stop = stop,
};
