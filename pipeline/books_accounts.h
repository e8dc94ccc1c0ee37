/* pipeline/books_accounts.h: which series the books of a stage write to, and under which labels.
 * Labels come from the config and from the fixed lists here, and never from a request. Threads: the loop's. */
#pragma once

#include "pipeline/component.h"
#include "pipeline/metrics.h"

enum { PC_TRANSPORT_COUNT = PC_BY_KAFKA + 1 };

typedef enum {
    PC_REFUSED_INVALID,
    PC_REFUSED_TOO_LARGE,
    PC_REFUSED_UNSUPPORTED,
    PC_REFUSED_UNAUTHENTICATED,
    PC_REFUSED_MEMORY,
    PC_REFUSED_BUSY,
    PC_REFUSED_FAILED,
    PC_REFUSAL_REASON_COUNT
} pc_refusal_reason;

/* What a stage does not count is NULL. */
typedef struct {
    pc_series *of[PC_METRIC_COUNT];
    pc_series *refusals[PC_TRANSPORT_COUNT]; /* by pc_refusal_reason */
    pc_series *failures[2]; /* at `detailed`: those that may pass and those that will not, by pc_code */
} pc_accounts;

/* Fills zeroed accounts. False when memory runs out. Close them in any case. */
bool pc_accounts_open(pc_accounts *accounts, const pc_stage *stage, pc_metrics_level level);
void pc_accounts_close(pc_accounts *accounts);
