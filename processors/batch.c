#include "pipeline/holder.h"

typedef struct {
    pc_holder_config holder;
    pc_duration timeout;
    uint32_t send_batch_size, send_batch_max_size;
} batch_config;

static const pc_option options[] = {
    {PC_FIELD(batch_config, timeout), .preset = "200ms",
     .doc = "A batch leaves this long after its first request came."},
    {PC_FIELD(batch_config, send_batch_size), .preset = "8192", .doc = "Or as soon as it has this many samples."},
    {PC_FIELD(batch_config, send_batch_max_size), .preset = "0", .doc = "One with more samples is cut; 0 is no limit."},
    {PC_INLINE(batch_config, holder, pc_holder_schema)},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    batch_config *c = settings;
    if (c->send_batch_max_size && c->send_batch_max_size < c->send_batch_size)
        return pc_check_fail(check, "send_batch_max_size", "must not be less than send_batch_size");
    pc_holder_gather(&c->holder, (pc_batch_config){.flush_timeout = c->timeout,
                                                   .sizer = PC_SIZE_IN_ITEMS,
                                                   .min_size = c->send_batch_size,
                                                   .max_size = c->send_batch_max_size});
    return PC_OK;
}

const pc_component pc_batch_processor = {
    PC_HOLDER,
    .name = "batch",
    .doc = "Joins requests into [batches](delivery.md#batching), and cuts those that are too large.",
    .schema = {.options = options, .size = sizeof(batch_config), .check = check},
    .relays = true,
};
