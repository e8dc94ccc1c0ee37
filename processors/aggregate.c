#include "pipeline/holder.h"

typedef struct {
    pc_holder_config holder;
    pc_duration interval;
} aggregate_config;

static const pc_option options[] = {
    {PC_FIELD(aggregate_config, interval), .preset = "30s", .min = "1ms",
     .doc = "A sum leaves this long after its first request came, or sooner if memory is short."},
    {PC_INLINE(aggregate_config, holder, pc_holder_schema)},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    (void)check;
    aggregate_config *c = settings;
    pc_holder_gather(&c->holder,
                     (pc_batch_config){.flush_timeout = c->interval, .min_size = UINT64_MAX, .adds_up = true});
    return PC_OK;
}

const pc_component pc_aggregate_processor = {
    PC_HOLDER,
    .name = "aggregate",
    .doc = "[Adds up](processors.md#aggregate) an interval's profiles: one for each resource, scope, type, period and "
           "attribute set.",
    .schema = {.options = options, .size = sizeof(aggregate_config), .check = check},
};
