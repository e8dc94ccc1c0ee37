/* pipeline/estate.h: what the stages that a reload stops leave to those of the same id that it starts.
 * Ownership: a zeroed estate is empty. The plans of those who left something outlive it. Threads: the loop's. */
#pragma once

#include "base/table.h"
#include "pipeline/component.h"

typedef struct {
    const pc_component *component;
    const char *id, *pipeline; /* the second of a processor */
    pc_cargo *cargo;
} pc_legacy;

typedef PC_TABLE(pc_legacy) pc_estate;

void pc_estate_collect(pc_estate *estate, pc_stage *drained);

/* Starts the stage with the latest legacy that is meant for it. What it does not take stays in the estate. */
pc_status pc_estate_start_heir(pc_estate *estate, pc_stage *stage, pc_error *err);

void pc_estate_free(pc_estate *estate);
