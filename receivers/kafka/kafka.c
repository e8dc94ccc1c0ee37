#include "base/number.h"
#include "pipeline/request_actions.h"
#include "receivers/kafka/member.h"

/* How far a receiver reads ahead: this part of the memory budget, up to a limit. */
enum { WINDOW_SHARE = 32 };
#define LARGEST_WINDOW_BYTES (16 * PC_MIB)

/* Those of the signals without a pipeline stay zeroed. */
typedef struct {
    pc_member members[PC_SIGNAL_COUNT];
} kafka_state;

#define EACH_MEMBER(member, of)                                                                                        \
    for (pc_member *all = ((kafka_state *)(of)->state)->members, *member = all; (member) < all + PC_SIGNAL_COUNT;      \
         (member)++)                                                                                                   \
        if ((member)->stage)

static pc_status start(pc_stage *stage, pc_error *err) {
    kafka_state *state = stage->state;
    size_t signals = 0;
    for (pc_signal signal = 0; signal < PC_SIGNAL_COUNT; signal++) signals += pc_outlet_takes(stage->outlet, signal);
    size_t window_bytes = PC_MIN(pc_memory_limit() / WINDOW_SHARE / PC_MAX(signals, 1), LARGEST_WINDOW_BYTES);
    for (pc_signal signal = 0; signal < PC_SIGNAL_COUNT; signal++)
        if (pc_outlet_takes(stage->outlet, signal))
            PC_TRY(pc_member_start(&state->members[signal], stage, signal, window_bytes, err));
    return PC_OK;
}

static bool drain(pc_stage *stage) {
    bool is_done = true;
    EACH_MEMBER (member, stage) is_done &= pc_member_drain(member);
    return is_done;
}

static void hurry(pc_stage *stage) {
    EACH_MEMBER (member, stage) pc_member_hurry(member);
}

static void stop(pc_stage *stage) {
    EACH_MEMBER (member, stage) pc_member_stop(member);
}

static pc_status extract_headers(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    pc_actions actions = ((const pc_kafka_receiver_config *)stage->config)->header_extraction.actions;
    return actions.count ? pc_actions_edit_resources(actions, false, in, out, err) : PC_OK;
}

const pc_component pc_kafka_receiver = {
    .role = PC_RECEIVER,
    .name = "kafka",
    .doc = "Reads OTLP from [Kafka](kafka.md) in a consumer group, and commits what has been exported or stored.",
    .schema = {pc_kafka_receiver_options, sizeof(pc_kafka_receiver_config), pc_kafka_receiver_check, NULL},
    .state_size = sizeof(kafka_state),
    .relays = true,
    .start = start,
    .drain = drain,
    .abort = hurry,
    .stop = stop,
    .apply = extract_headers,
};
