/* pipeline/outlet.h: the wiring behind pc_outlet_send, which the service lays and never changes afterwards. */
#pragma once

#include "base/log.h"
#include "pipeline/queue.h"
#include "pipeline/revision_tally.h"

/* A stage with all that the service keeps for it. */
typedef struct {
    pc_stage stage;
    pc_queue *queue; /* if it consumes */
    bool is_running;
} pc_station;

typedef struct {
    pc_station **at;
    size_t count;
} pc_stations;

/* A stretch of one pipeline that a worker runs in one go: stateless processors, and then those that consume, or
 * connectors, behind which the same worker goes on. */
typedef struct {
    pc_signal signal;
    pc_stations steps, sinks;
} pc_route;

struct pc_outlet {
    const pc_stage *owner;
    struct {
        const pc_route **at;
        size_t count;
    } routes;
    size_t under_way;
    pc_log_limit refusal_log;
    pc_revision_tally revisions;
};
