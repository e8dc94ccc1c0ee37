#include "pipeline/component.h"

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    (void)stage;
    pc_complete_ok(envelope->completion);
}

const pc_component pc_nop_exporter = {
    .role = PC_EXPORTER,
    .name = "nop",
    .doc = "Discards everything.",
    .relays = true,
    .consume = consume,
};
