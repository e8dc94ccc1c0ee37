/* pipeline/wiring.h: whether the parts of a plan fit together. */
#pragma once

#include "pipeline/plan.h"

/* For a plan whose every part is valid: checks that each component takes the signal of its pipelines and that
 * connectors lead somewhere, and puts the pipelines in order. Mistakes go to the reading. */
pc_status pc_plan_wire(pc_plan *plan, pc_reading *reading);
