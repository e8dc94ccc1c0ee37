/* pipeline/graph.h: the stages of a plan, and the routes between them. Nothing here is started.
 * Ownership: the plan outlives the graph. */
#pragma once

#include "pipeline/outlet.h"
#include "pipeline/plan.h"

typedef struct pc_graph {
    pc_arena arena;
    pc_stations stations; /* in the order to start them: extensions, and then each before those that feed it */
} pc_graph;

/* Fills a zeroed graph. False when memory runs out. Free its arena in any case. */
bool pc_graph_build(pc_graph *graph, const pc_plan *plan);
