#include "pipeline/component.h"

const pc_component pc_nop_receiver = {
    .role = PC_RECEIVER,
    .name = "nop",
    .doc = "Receives nothing.",
    .relays = true,
};
