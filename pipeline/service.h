/* pipeline/service.h: a plan at work.
 *
 * At a reload a service is retired, and another started. Its OTLP exporters run on beside that one, so that a slow
 * backend holds up nothing, and give what waits in their queues to the exporters that have their ids now.
 *
 * Ownership: the plan and the loop outlive the service. Threads: the loop's, outside any of its callbacks. */
#pragma once

#include "pipeline/estate.h"
#include "pipeline/graph.h"

typedef struct {
    const pc_plan *plan;
    uv_loop_t *loop;
    pc_graph graph;
    pc_pool *workers, *disk;
    pc_timer *tick;
    uint64_t stop_by_ms; /* 0 until hurried */
} pc_service;

/* Sets the memory budget, and starts every stage. `estate` is NULL but at a reload. Stop the service whether or not
 * this succeeds. */
pc_status pc_service_start(pc_service *service, uv_loop_t *loop, const pc_plan *plan, pc_estate *estate, pc_error *err);

/* Runs the loop until all has stopped but the OTLP exporters, and the authenticators that they may use. */
void pc_service_retire(pc_service *service, pc_estate *estate);

/* Call it after each turn of the loop. True once a retired service has nothing left, and can be stopped at once. */
bool pc_service_hand_over(pc_service *retired, pc_service *heir);

/* Begins a stop, and its `drain_timeout`. It is for stopping several side by side, and otherwise optional. */
void pc_service_hurry(pc_service *service);

/* Runs the loop until all that was accepted is delivered or logged as dropped, and frees the service. */
void pc_service_stop(pc_service *service);
