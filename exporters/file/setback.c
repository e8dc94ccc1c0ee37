#include "exporters/file/setback.h"

#include "base/memory.h"
#include "base/number.h"
#include "pipeline/component.h"

/* A try may fill the budget that requests share, so the waits double: 1, 2, 4, 8, 16, 32, 32... seconds. */
enum { FIRST_WAIT_MS = 1000, MOST_DOUBLINGS = 5, FEW_TRIES = 3, MANY_TRIES = 15 };

static uint64_t now_ms(void) {
    return uv_hrtime() / 1000000;
}

bool pc_setback_note(pc_setback *setback, pc_status status, const pc_error *reason) {
    bool is_new = strcmp(setback->reason.text, reason->text) != 0;
    setback->retry_ms = now_ms() + ((uint64_t)FIRST_WAIT_MS << PC_MIN(setback->failures, (uint32_t)MOST_DOUBLINGS));
    setback->failures++;
    setback->memory_failures += status == PC_NOMEM;
    setback->status = status;
    setback->reason = *reason;
    return is_new;
}

uint64_t pc_setback_wait_ms(uint64_t retry_ms) {
    uint64_t time_ms = now_ms();
    return PC_MAX(retry_ms, time_ms) - time_ms;
}

/* A disk can be mended. Memory can come free only if others hold it, as queues do while a backend is down. */
bool pc_setback_is_hopeless(const pc_setback *setback, bool is_due, size_t own_bytes) {
    if (setback->status != PC_NOMEM) return !pc_outcome_is_retryable(&(pc_outcome){.status = setback->status});
    bool is_crowded = pc_memory_used() > own_bytes + pc_memory_intake_limit() / 4;
    return setback->memory_failures >= (is_crowded && !is_due ? MANY_TRIES : FEW_TRIES);
}
