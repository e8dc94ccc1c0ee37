#include "receivers/otlp/otlp.h"

#include "pipeline/profile_options.h"

#define VERSION_HEADER "otlp-profiles-development-version"
#define KNOWN_VERSION "1" /* also that of a sender that names none */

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

void pc_otlp_check_version(void *outcome, pc_str name, pc_str value) {
    pc_outcome *out = outcome;
    if (pc_str_equal_any_case(name, PC_STR(VERSION_HEADER)) && !pc_str_equal(pc_str_trim(value), PC_STR(KNOWN_VERSION)))
        out->status =
            pc_fail(&out->error, PC_INVALID, "unsupported " VERSION_HEADER ": profcol reads only " KNOWN_VERSION);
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
    bool http_is_done = pc_http_receiver_drain(&receiver->http);
    return grpc_is_done && http_is_done;
}

static void stop(pc_stage *stage) {
    pc_otlp_state *receiver = stage->state;
    pc_grpc_server_close(&receiver->grpc);
    pc_http_receiver_stop(&receiver->http);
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
