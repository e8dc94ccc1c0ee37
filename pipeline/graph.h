/* pipeline/graph.h: the stages of a plan, and the routes between them. Nothing here is started.
 * Ownership: the plan outlives the graph. */
#pragma once

#include "pipeline/outlet.h"
#include "pipeline/plan.h"

typedef struct pc_graph {
    pc_arena arena;
    pc_stations stations; /* in the order to start them: extensions, and then each before those that feed it */
} pc_graph;

/* A processor holds only profiles. In a pipeline of another signal it is a step that does nothing. */
static inline bool pc_stage_consumes(const pc_stage *stage) {
    return stage->component->consume && (stage->component->role == PC_EXPORTER || stage->signal == PC_PROFILES);
}

/* Fills a zeroed graph. False when memory runs out. Free its arena in any case. */
bool pc_graph_build(pc_graph *graph, const pc_plan *plan);
