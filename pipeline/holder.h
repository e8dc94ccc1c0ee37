/* pipeline/holder.h: a processor that holds data, as a queue that gathers in front of the rest of its pipeline.
 * Such a component has a pc_holder_config as the first member of its config, and PC_HOLDER among its own members. */
#pragma once

#include "pipeline/component.h"

typedef struct {
    pc_texts metadata_keys;
    uint32_t metadata_cardinality_limit;
    pc_delivery_config delivery; /* follows from the rest */
} pc_holder_config;

extern const pc_schema pc_holder_schema; /* for PC_INLINE */

/* For the component's check: says how it gathers. `enabled` and `partition` are filled in. */
void pc_holder_gather(pc_holder_config *config, pc_batch_config batch);

typedef struct {
    pc_error refusal; /* of the latest flush */
    uint64_t pushes_back_until_ms;
} pc_holder_state;

const pc_delivery_config *pc_holder_delivery(const void *config);
pc_prepare_fn pc_holder_prepare;
pc_status pc_holder_admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err);
void pc_holder_flush(pc_stage *stage, const pc_envelope *envelope);

#define PC_HOLDER                                                                                                      \
    .role = PC_PROCESSOR, .state_size = sizeof(pc_holder_state), .delivery = pc_holder_delivery,                       \
    .prepare = pc_holder_prepare, .admit = pc_holder_admit, .consume = pc_holder_flush
