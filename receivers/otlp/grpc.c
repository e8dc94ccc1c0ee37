#include "pipeline/metadata.h"
#include "receivers/otlp/otlp.h"

static const pc_option options[] = {
    {PC_FIELD(pc_otlp_grpc_config, enabled), .preset = "true"},
    {PC_FIELD_AS(pc_otlp_grpc_config, endpoint, &pc_listen_option), .preset = "localhost:4317",
     .doc = "Port 0 takes a free one, which the log names."},
    {PC_FIELD(pc_otlp_grpc_config, max_recv_msg_size_mib), .preset = "0", .max = "1048576",
     .doc = "Before and after decompression; 0 is 64. Never more than a quarter of the memory budget."},
    {PC_FIELD(pc_otlp_grpc_config, include_metadata), .preset = "false",
     .doc = "Passes a call's headers down the pipeline."},
    {PC_INLINE(pc_otlp_grpc_config, server, pc_grpc_server_schema)},
    {0},
};

const pc_schema pc_otlp_grpc_schema = {.options = options};

static void send_status(pc_grpc_call *call, const pc_refusal *refusal) {
    pc_buf details = {0};
    if (refusal->has_retry_delay) pc_refusal_encode(refusal, &details);
    pc_grpc_reply(call, refusal->code, refusal->message.text, pc_buf_str(&details));
    pc_buf_free(&details);
}

static void turn_down(pc_otlp_state *receiver, pc_grpc_call *call, const pc_refusal *refusal) {
    pc_note_refusal(receiver->stage, &receiver->grpc_refusal_log, PC_BY_GRPC, refusal);
    send_status(call, refusal);
}

static void refuse(void *receiver, pc_grpc_call *call, pc_status status, const pc_error *why) {
    pc_refusal refusal = pc_refusal_of(&(pc_outcome){.status = status, .error = *why});
    turn_down(receiver, call, &refusal);
}

static bool find_signal(pc_str method, pc_signal *out) {
    for (*out = 0; *out < PC_SIGNAL_COUNT; ++*out)
        if (pc_str_equal(method, pc_str_of(pc_signals[*out].grpc_method))) return true;
    *out = PC_PROFILES;
    return pc_str_equal(method, PC_STR(PC_OTLP_GRPC_METHOD_1_3));
}

/* The code that turns the call down, or PC_CODE_OK. */
static pc_code find_fault(const pc_otlp_state *receiver, const pc_grpc_call *call, pc_error *why) {
    pc_str method = pc_grpc_method(call);
    pc_signal signal;
    if (!find_signal(method, &signal))
        return pc_fail(why, PC_CODE_UNIMPLEMENTED, "unknown method %.*s; this server takes " PC_OTLP_GRPC_METHOD,
                       PC_STR_ARG(method));
    if (!pc_outlet_takes(receiver->stage->outlet, signal))
        return pc_fail(why, PC_CODE_UNIMPLEMENTED, "this receiver is in no %s pipeline", pc_signals[signal].name);
    pc_outcome version = {0};
    if (signal == PC_PROFILES) pc_grpc_each_header(call, pc_otlp_check_version, &version);
    return version.status == PC_OK ? PC_CODE_OK : pc_fail(why, PC_CODE_INVALID_ARGUMENT, "%s", version.error.text);
}

static void admit(void *receiver, pc_grpc_call *call) {
    pc_refusal refusal = {0};
    refusal.code = find_fault(receiver, call, &refusal.message);
    if (refusal.code == PC_CODE_OK) return;
    turn_down(receiver, call, &refusal);
}

static void answer(void *call, const pc_outcome *outcome) {
    pc_refusal refusal = outcome->status == PC_OK ? (pc_refusal){.code = PC_CODE_OK} : pc_refusal_of(outcome);
    send_status(call, &refusal);
}

static bool has_given_up(void *call) {
    return pc_grpc_is_cancelled(call);
}

static void serve(void *context, pc_grpc_call *call, pc_blob *message, pc_compression compression) {
    pc_otlp_state *receiver = context;
    pc_envelope envelope = {
        .transport = PC_BY_GRPC,
        .payload = {.bytes = message, .dialect.revision = receiver->config->revision, .compression = compression},
        .limits = receiver->grpc_limits,
        .completion = {answer, call, has_given_up}};
    find_signal(pc_grpc_method(call), &envelope.signal);
    pc_buf metadata = pc_metadata_begin(pc_grpc_peer(call));
    pc_grpc_each_attribute(call, pc_metadata_add_attribute, &metadata);
    if (receiver->config->protocols.grpc.include_metadata) pc_grpc_each_header(call, pc_metadata_add, &metadata);
    pc_forward_request(receiver->stage, envelope, &metadata);
}

pc_status pc_otlp_start_grpc(pc_otlp_state *receiver, pc_error *err) {
    const pc_otlp_grpc_config *config = &receiver->config->protocols.grpc;
    size_t max_bytes =
        pc_request_limit(receiver->stage->id, "max_recv_msg_size_mib", config->max_recv_msg_size_mib * PC_MIB);
    receiver->grpc_limits = (pc_limits){max_bytes, receiver->config->max_nesting_depth};
    pc_grpc_handler handler = {receiver, max_bytes, admit, refuse, serve, NULL};
    PC_TRY(pc_stage_authenticator(receiver->stage, config->server.auth.authenticator, &handler.authenticator, err));
    PC_TRY(
        pc_grpc_server_start(receiver->stage->loop, config->endpoint, &config->server, handler, &receiver->grpc, err));
    pc_log(PC_LOG_INFO, receiver->stage->id, "Listening for gRPC on %s", pc_grpc_server_address(receiver->grpc));
    return PC_OK;
}
