#include "proto/reply.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "proto/json/json.h"
#include "proto/replies.pb-c.h"

#define RETRY_INFO_URL "type.googleapis.com/google.rpc.RetryInfo"

/* protobuf-c can take a hundred times the size of its input, and no real reply comes near this. */
enum { LONGEST_REPLY_BYTES = 65536 };

const char *pc_code_name(pc_code code) {
    static const char *const names[] = {
        "OK",        "CANCELLED",       "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS",  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",    "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED",
    };
    return names[code < PC_COUNT(names) ? code : PC_CODE_UNKNOWN];
}

bool pc_code_is_retryable(pc_code code, bool has_retry_delay) {
    switch (code) {
    case PC_CODE_CANCELLED:
    case PC_CODE_DEADLINE_EXCEEDED:
    case PC_CODE_ABORTED:
    case PC_CODE_OUT_OF_RANGE:
    case PC_CODE_UNAVAILABLE:
    case PC_CODE_DATA_LOSS: return true;
    case PC_CODE_RESOURCE_EXHAUSTED: return has_retry_delay; /* without one it means "too large" */
    default: return false;
    }
}

static const struct {
    pc_code code;
    unsigned http_status;
} lasting_failures[] = {
    {PC_CODE_INVALID_ARGUMENT, 400}, {PC_CODE_UNAUTHENTICATED, 401},    {PC_CODE_PERMISSION_DENIED, 403},
    {PC_CODE_UNIMPLEMENTED, 404},    {PC_CODE_RESOURCE_EXHAUSTED, 413},
};

unsigned pc_code_to_http(pc_code code, bool retryable) {
    if (retryable) return code == PC_CODE_RESOURCE_EXHAUSTED ? 429 : 503;
    for (size_t i = 0; i < PC_COUNT(lasting_failures); i++)
        if (lasting_failures[i].code == code) return lasting_failures[i].http_status;
    return 500;
}

pc_code pc_code_from_http(unsigned status) {
    if (pc_http_status_is_retryable(status)) return status == 429 ? PC_CODE_RESOURCE_EXHAUSTED : PC_CODE_UNAVAILABLE;
    for (size_t i = 0; i < PC_COUNT(lasting_failures); i++)
        if (lasting_failures[i].http_status == status) return lasting_failures[i].code;
    return PC_CODE_UNKNOWN;
}

bool pc_http_status_is_retryable(unsigned status) {
    return status == 429 || status == 502 || status == 503 || status == 504;
}

static ProtobufCBinaryData binary(pc_str bytes) {
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.at};
}

static pc_str str(ProtobufCBinaryData bytes) {
    return (pc_str){bytes.len ? (const char *)bytes.data : "", bytes.len};
}

static void pack(const ProtobufCMessage *message, pc_buf *out) {
    if (pc_buf_reserve(out, protobuf_c_message_get_packed_size(message)))
        out->size += protobuf_c_message_pack(message, (uint8_t *)out->at + out->size);
}

static void *unpack(const ProtobufCMessageDescriptor *type, pc_str bytes) {
    if (bytes.size == 0 || bytes.size > LONGEST_REPLY_BYTES) return NULL;
    return protobuf_c_message_unpack(type, NULL, bytes.size, (const uint8_t *)bytes.at);
}

static void pack_retry_info(uint64_t delay_ms, pc_buf *out) {
    Pb__Duration delay = PB__DURATION__INIT;
    delay.seconds = (int64_t)(delay_ms / 1000);
    delay.nanos = (int32_t)(delay_ms % 1000 * 1000000);
    delay.has_seconds = delay.has_nanos = true;
    Pb__RetryInfo info = PB__RETRY_INFO__INIT;
    info.retry_delay = &delay;
    pack(&info.base, out);
}

void pc_refusal_encode(const pc_refusal *refusal, pc_buf *out) {
    pc_buf message = {0}, retry_info = {0};
    pc_buf_add_utf8(&message, pc_str_of(refusal->message.text));
    pack_retry_info(refusal->retry_delay_ms, &retry_info);

    Pb__Any detail = PB__ANY__INIT, *details = &detail;
    detail.type_url = binary(PC_STR(RETRY_INFO_URL));
    detail.value = binary(pc_buf_str(&retry_info));
    Pb__Status status = PB__STATUS__INIT;
    status.code = (int32_t)refusal->code;
    status.message = binary(pc_buf_str(&message));
    status.details = &details;
    status.n_details = refusal->has_retry_delay;
    detail.has_type_url = detail.has_value = status.has_code = true;
    status.has_message = message.size > 0;
    pack(&status.base, out);
    pc_buf_free(&retry_info);
    pc_buf_free(&message);
}

static uint64_t unpack_retry_delay_ms(pc_str bytes) {
    Pb__RetryInfo *info = unpack(&pb__retry_info__descriptor, bytes);
    const Pb__Duration *delay = info ? info->retry_delay : NULL;
    int64_t ms = delay ? pc_add_saturating(pc_multiply_saturating(delay->seconds, 1000), delay->nanos / 1000000) : 0;
    pb__retry_info__free_unpacked(info, NULL);
    return (uint64_t)PC_MAX(ms, 0);
}

bool pc_refusal_decode(pc_str bytes, pc_refusal *out) {
    Pb__Status *status = unpack(&pb__status__descriptor, bytes);
    if (!status) return false;
    *out = (pc_refusal){.code = (pc_code)status->code};
    pc_error_set(&out->message, "%.*s", (int)status->message.len, str(status->message).at);
    for (size_t i = 0; i < status->n_details; i++) {
        if (!pc_str_equal(str(status->details[i]->type_url), PC_STR(RETRY_INFO_URL))) continue;
        out->has_retry_delay = true;
        out->retry_delay_ms = unpack_retry_delay_ms(str(status->details[i]->value));
    }
    pb__status__free_unpacked(status, NULL);
    return true;
}

/* The signals differ only in the name of the count, which only JSON shows. */
static const struct {
    const char *unit;
    const ProtobufCMessageDescriptor *type;
} responses[] = {
    [PC_PROFILES] = {"profile", &pb__export_response__descriptor},
    [PC_TRACES] = {"span", &pb__traces_response__descriptor},
    [PC_METRICS] = {"data point", &pb__metrics_response__descriptor},
    [PC_LOGS] = {"log record", &pb__logs_response__descriptor},
};

uint64_t pc_partial_success_decode(pc_signal signal, pc_str bytes, pc_error *report) {
    Pb__ExportResponse *response = unpack(&pb__export_response__descriptor, bytes);
    const Pb__PartialSuccess *partial = response ? response->partial_success : NULL;
    int64_t rejected = partial ? partial->rejected_profiles : 0;
    pc_str words = partial ? str(partial->error_message) : PC_STR("");
    if (rejected)
        pc_error_set(report, "the backend rejected %" PRId64 " %s%s%s%.*s", rejected, responses[signal].unit,
                     pc_plural((uint64_t)rejected), words.size ? ": " : "", (int)words.size, words.at);
    else if (words.size)
        pc_error_set(report, "the backend took all, and warns: %.*s", (int)words.size, words.at);
    pb__export_response__free_unpacked(response, NULL);
    return pc_magnitude(rejected);
}

void pc_refusal_encode_json(const pc_refusal *refusal, pc_buf *out) {
    pc_buf_printf(out, "{\"code\":%u,\"message\":", refusal->code);
    pc_buf_add_quoted(out, pc_str_of(refusal->message.text));
    pc_buf_add_char(out, '}');
}

/* Empty if the text is not such a message. */
static pc_buf transcode(const ProtobufCMessageDescriptor *type, pc_str text) {
    pc_buf bytes = {0};
    pc_error ignored;
    if (pc_json_message_to_protobuf(text, type, &bytes, &ignored) != PC_OK) pc_buf_free(&bytes);
    return bytes;
}

bool pc_refusal_decode_json(pc_str text, pc_refusal *out) {
    pc_buf bytes = transcode(&pb__status__descriptor, text);
    bool is_refusal = pc_refusal_decode(pc_buf_str(&bytes), out);
    pc_buf_free(&bytes);
    return is_refusal;
}

uint64_t pc_partial_success_decode_json(pc_signal signal, pc_str text, pc_error *report) {
    pc_buf bytes = transcode(responses[signal].type, text);
    uint64_t rejected = pc_partial_success_decode(signal, pc_buf_str(&bytes), report);
    pc_buf_free(&bytes);
    return rejected;
}
