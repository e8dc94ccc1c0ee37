#include "processors/resource_detection/detection.h"

#include <uv.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"

#define NS_PER_MS 1e6

static uint64_t deadline_after(pc_duration limit) {
    return limit.ns ? pc_add_saturating_unsigned(uv_hrtime(), limit.ns) : PC_NEVER;
}

/* False, and at once, if the wait would end after `deadline_ns`. */
static bool wait_about(double interval_ns, double randomization, uint64_t deadline_ns) {
    uint64_t now_ns = uv_hrtime();
    double spread = (double)pc_hash(0, &now_ns, sizeof now_ns) * 0x1p-63 - 1;
    double wait_ns = PC_MAX(interval_ns * (1 + randomization * spread), NS_PER_MS);
    if ((double)now_ns + wait_ns >= (double)deadline_ns) return false;
    uv_sleep((unsigned)PC_MIN(wait_ns / NS_PER_MS, UINT32_MAX));
    return true;
}

static pc_status detect_system(const pc_detection_config *config, pc_facts *facts, pc_error *err) {
    const pc_retry_config *retry = &config->retry;
    uint64_t end_ns = deadline_after(retry->max_elapsed_time.ns ? retry->max_elapsed_time : config->timeout);
    for (double interval_ns = (double)retry->initial_interval.ns;;) {
        uint64_t attempt_end_ns = deadline_after(config->timeout);
        pc_status status = pc_detect_system(&config->system, PC_MIN(attempt_end_ns, end_ns), facts, err);
        if (status != PC_RETRY || !retry->enabled || !wait_about(interval_ns, retry->randomization_factor, end_ns))
            return status;
        interval_ns = PC_MIN(interval_ns * retry->multiplier, (double)retry->max_interval.ns);
    }
}

static pc_status make_actions(pc_detection *detection, pc_action_type type, pc_error *err) {
    pc_facts *facts = &detection->facts;
    pc_actions *actions = &detection->actions;
    actions->at = PC_ARENA_NEW(&facts->arena, pc_action, facts->attributes.count);
    if (!actions->at || facts->failed) return pc_fail_nomem(err);
    PC_EACH (pair, facts->attributes)
        actions->at[actions->count++] = (pc_action){.action = type, .key = pair->key.at, .value = &pair->value};
    return PC_OK;
}

static pc_status run(const pc_detection_config *config, pc_detection *detection, pc_error *err) {
    PC_EACH (detector, config->detectors) {
        if (*detector == PC_ENV_DETECTOR)
            PC_TRY_AT(pc_detect_env(&config->env, &detection->facts, err), err, "detector env");
        else
            PC_TRY_AT(detect_system(config, &detection->facts, err), err, "detector system");
    }
    return make_actions(detection, config->override ? PC_ACTION_UPSERT : PC_ACTION_INSERT, err);
}

pc_status pc_detection_run(const pc_detection_config *config, const char *stage_id, pc_detection **out, pc_error *err) {
    pc_detection *detection = PC_NEW(pc_detection);
    if (!detection) return pc_fail_nomem(err);
    *detection = (pc_detection){.refs = 1, .facts.stage_id = stage_id};
    pc_status status = run(config, detection, err);
    if (status != PC_OK) pc_detection_release(&detection);
    *out = detection;
    return status;
}

void pc_detection_release(pc_detection **detection) {
    pc_detection *released = *detection;
    *detection = NULL;
    if (!released || !pc_refs_drop(&released->refs)) return;
    pc_facts_free(&released->facts);
    pc_free(released);
}
