/* base/heap.h: keeps what the allocator holds close to what is in use.
 * Freed memory stays with the process while the load reuses it, as faulting it in again doubles the cost of a relay. It
 * goes back to the system when the load has fallen, and at once if it takes the process beyond its budget.
 * Ownership: a keeper stays put until the loop has closed its handles. Threads: the loop's. */
#pragma once

#include <uv.h>

typedef struct {
    uv_check_t each_turn;
    uv_timer_t review;
    uint64_t last_glance_ms;
    size_t trough_bytes;     /* the least in use at a glance since the last review */
    size_t trimmed_bytes;    /* resident after the last trim */
    size_t overhead_bytes;   /* resident, though neither in use nor the allocator's to give back */
    size_t kept_block_bytes; /* the largest that the allocator was last told to keep */
} pc_heap_keeper;

void pc_heap_tune(void); /* before any other thread starts */

void pc_heap_keeper_start(pc_heap_keeper *keeper, uv_loop_t *loop);
void pc_heap_keeper_close(pc_heap_keeper *keeper);
