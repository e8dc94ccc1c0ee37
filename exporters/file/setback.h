/* exporters/file/setback.h: why a report cannot be written, when to try again, and when to stop trying.
 * Ownership: a zeroed one says that all is well. Threads: one at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    uint32_t failures, memory_failures; /* since the last success */
    uint64_t retry_ms;                  /* on the clock of uv_hrtime */
    pc_status status;
    pc_error reason;
} pc_setback;

/* Counts a failure, and says whether its reason is new. */
bool pc_setback_note(pc_setback *setback, pc_status status, const pc_error *reason);

uint64_t pc_setback_wait_ms(uint64_t retry_ms); /* 0 once it is time */

/* `is_due` says that the window is over, and `own_bytes` is what the exporter's reports hold. */
bool pc_setback_is_hopeless(const pc_setback *setback, bool is_due, size_t own_bytes);
