#include "receivers/otlp/otlp.h"

#include <stdio.h>

#include "base/text.h"
#include "pipeline/metadata.h"
#include "pipeline/profile_options.h"

#define VERSION_HEADER "otlp-profiles-development-version"
#define KNOWN_VERSION "1" /* also that of a sender that names none */

enum { USUAL_RETRY_DELAY_MS = 1000 };

static const pc_option protocol_options[] = {
    {PC_SECTION(pc_otlp_protocols, grpc, pc_otlp_grpc_schema), .presence = PC_IF_PRESENT,
     .doc = "On if present, even empty."},
    {PC_SECTION(pc_otlp_protocols, http, pc_otlp_http_schema), .presence = PC_IF_PRESENT,
     .doc = "On if present, even empty."},
    {0},
};

static const pc_schema protocols_schema = {.options = protocol_options};

static const pc_option options[] = {
    {PC_SECTION(pc_otlp_config, protocols, protocols_schema)},
    {PC_REVISION_TO_READ(pc_otlp_config)},
    {PC_MAX_NESTING_DEPTH(pc_otlp_config)},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    const pc_otlp_config *config = settings;
    if (config->protocols.grpc.enabled || config->protocols.http.enabled) return PC_OK;
    return pc_check_fail(check, "protocols", "needs grpc, http or both");
}

pc_limits pc_otlp_limits(const pc_otlp_state *receiver, const char *key, uint64_t bytes) {
    return (pc_limits){pc_request_limit(receiver->stage->id, key, bytes), receiver->config->max_nesting_depth};
}

static pc_code code_of(const pc_outcome *outcome) {
    if (outcome->backend_code) return outcome->backend_code;
    if (pc_outcome_is_retryable(outcome)) return PC_CODE_UNAVAILABLE;
    if (outcome->status == PC_DENIED) return PC_CODE_UNAUTHENTICATED;
    if (outcome->status == PC_TOO_LARGE) return PC_CODE_RESOURCE_EXHAUSTED;
    return outcome->status == PC_INVALID || outcome->status == PC_UNSUITABLE ? PC_CODE_INVALID_ARGUMENT
                                                                             : PC_CODE_INTERNAL;
}

pc_refusal pc_otlp_refusal(const pc_outcome *outcome) {
    return (pc_refusal){.code = code_of(outcome),
                        .message = outcome->error,
                        .has_retry_delay = pc_outcome_is_retryable(outcome),
                        .retry_delay_ms = outcome->retry_after_ms ? outcome->retry_after_ms : USUAL_RETRY_DELAY_MS};
}

void pc_otlp_check_version(void *outcome, pc_str name, pc_str value) {
    pc_outcome *out = outcome;
    if (pc_str_equal_any_case(name, PC_STR(VERSION_HEADER)) && !pc_str_equal(pc_str_trim(value), PC_STR(KNOWN_VERSION)))
        out->status =
            pc_fail(&out->error, PC_INVALID, "unsupported " VERSION_HEADER ": profcol reads only " KNOWN_VERSION);
}

void pc_otlp_note_refusal(pc_otlp_state *receiver, pc_transport transport, const pc_refusal *refusal) {
    const pc_stage *stage = receiver->stage;
    pc_log_limited(&receiver->refusal_log, PC_LOG_WARN, stage->id, "Refused a request: %s", refusal->message.text);
    pc_books_note_refusal(stage->books, transport, refusal->code);
}

pc_buf pc_otlp_begin_metadata(pc_address peer) {
    pc_buf entries = {0};
    if (*peer.text) pc_metadata_add(&entries, PC_STR(PC_METADATA_PEER), pc_str_of(peer.text));
    return entries;
}

void pc_otlp_add_attribute(void *entries, pc_str name, pc_str value) {
    char prefixed[sizeof PC_METADATA_AUTH + 128];
    snprintf(prefixed, sizeof prefixed, PC_METADATA_AUTH "%.*s", PC_STR_ARG(name));
    pc_metadata_add(entries, pc_str_of(prefixed), value);
}

void pc_otlp_forward(pc_otlp_state *receiver, pc_envelope envelope, pc_buf *metadata) {
    envelope.payload.dialect.revision = receiver->config->revision;
    envelope.metadata = pc_blob_take(metadata);
    if (envelope.metadata) {
        pc_outlet_send(receiver->stage->outlet, envelope);
        return;
    }
    pc_envelope_clear(&envelope);
    pc_complete_nomem(envelope.completion);
}

static pc_status start(pc_stage *stage, pc_error *err) {
    pc_otlp_state *receiver = stage->state;
    receiver->stage = stage;
    receiver->config = stage->config;
    if (receiver->config->protocols.grpc.enabled) PC_TRY_AT(pc_otlp_start_grpc(receiver, err), err, "grpc");
    if (receiver->config->protocols.http.enabled) PC_TRY_AT(pc_otlp_start_http(receiver, err), err, "http");
    return PC_OK;
}

static bool drain(pc_stage *stage) {
    pc_otlp_state *receiver = stage->state;
    bool grpc_is_done = !receiver->grpc || pc_grpc_server_drain(receiver->grpc);
    bool http_is_done = !receiver->http || pc_http_server_drain(receiver->http);
    return grpc_is_done && http_is_done;
}

static void stop(pc_stage *stage) {
    pc_otlp_state *receiver = stage->state;
    pc_grpc_server_close(&receiver->grpc);
    pc_http_server_close(&receiver->http);
}

const pc_component pc_otlp_receiver = {
    .role = PC_RECEIVER,
    .name = "otlp",
    .doc = "Takes OTLP, with profiles of any revision: protobuf over gRPC, and protobuf or JSON over HTTP.",
    .schema = {.options = options, .size = sizeof(pc_otlp_config), .check = check},
    .state_size = sizeof(pc_otlp_state),
    .relays = true,
    .start = start,
    .drain = drain,
    .stop = stop,
};
