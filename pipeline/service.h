/* pipeline/service.h: a plan at work.
 * Ownership: the plan and the loop outlive the service. Threads: the loop's, outside any of its callbacks. */
#pragma once

#include "pipeline/graph.h"

typedef struct {
    const pc_plan *plan;
    uv_loop_t *loop;
    pc_graph graph;
    pc_pool *workers, *disk;
    pc_timer *tick;
    size_t running; /* the first so many stations */
} pc_service;

/* Sets the memory budget, and starts every stage. Call pc_service_stop whether or not this succeeds. */
pc_status pc_service_start(pc_service *service, uv_loop_t *loop, const pc_plan *plan, pc_error *err);

/* Runs the loop until every stage has passed on its data, or has run out of time, and has stopped. */
void pc_service_stop(pc_service *service);
