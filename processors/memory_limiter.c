/* Memory is counted as it is allocated, and refused at the door. So this does nothing per request but set the budget.
 */
#include "base/machine.h"
#include "pipeline/component.h"

typedef struct {
    uint32_t limit_mib, spike_limit_mib, limit_percentage, spike_limit_percentage;
} limiter_config;

static const pc_option options[] = {
    {PC_FIELD(limiter_config, limit_mib),
     .doc = "The budget. Of several limiters, the smallest counts for all pipelines."},
    {PC_FIELD(limiter_config, limit_percentage), .max = "100",
     .doc = "The same as a share of the cgroup's memory, or the machine's, where `limit_mib` is not given."},
    {PC_FIELD(limiter_config, spike_limit_mib),
     .doc = "The reserve, which new requests cannot use; by default a fifth of the budget."},
    {PC_FIELD(limiter_config, spike_limit_percentage), .max = "100", .doc = "The same, beside `limit_percentage`."},
    {PC_TUNING("check_interval"), .doc = "memory is counted at each allocation"},
    {PC_TUNING("garbage_collector")},
    {PC_TUNING("min_gc_interval_when_soft_limited")},
    {PC_TUNING("min_gc_interval_when_hard_limited")},
    {PC_TUNING("max_gc_interval_when_soft_limited")},
    {PC_TUNING("max_gc_interval_when_hard_limited")},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    const limiter_config *c = settings;
    if (!c->limit_mib && !c->limit_percentage) return pc_check_fail(check, NULL, "needs limit_mib or limit_percentage");
    if (c->limit_mib && c->spike_limit_mib >= c->limit_mib)
        return pc_check_fail(check, "spike_limit_mib", "must be less than limit_mib");
    if (c->limit_percentage && c->spike_limit_percentage >= c->limit_percentage)
        return pc_check_fail(check, "spike_limit_percentage", "must be less than limit_percentage");
    if (c->limit_mib ? c->limit_percentage || c->spike_limit_percentage : c->spike_limit_mib)
        pc_warn(check->reading, check->node, "only the settings in %s count", c->limit_mib ? "MiB" : "percent");
    return PC_OK;
}

static pc_budget budget(const void *settings) {
    const limiter_config *c = settings;
    if (c->limit_mib) return (pc_budget){c->limit_mib * PC_MIB, c->spike_limit_mib * PC_MIB};
    size_t percent = pc_machine_memory_bytes() / 100;
    return (pc_budget){c->limit_percentage * percent, c->spike_limit_percentage * percent};
}

const pc_component pc_memory_limiter_processor = {
    .role = PC_PROCESSOR,
    .name = "memory_limiter",
    .doc = "Sets the memory budget. Without it that is 80% of the cgroup's limit, and at most 1 GiB.",
    .schema = {.options = options, .size = sizeof(limiter_config), .check = check},
    .relays = true,
    .budget = budget,
};
