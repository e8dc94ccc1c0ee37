/* tests/unit/stages.h: a stateless processor outside any pipeline.
 * Ownership: results live in `scratch`. */
#pragma once

#include "pipeline/component.h"
#include "tests/unit/support.h"

/* The tree of `yaml`, and in `*reading` where the mistakes of reading it further will go. */
pc_node *parsed_yaml(const char *yaml, pc_reading **reading);

/* A started stage, from its config as YAML. */
pc_stage *processor(const char *name, const char *yaml);

/* `*out` is the caller's to release, and NULL if nothing changed. */
pc_status try_apply(const pc_stage *stage, const pc_batch *batch, pc_batch **out);
pc_batch *applied(const pc_stage *stage, const pc_batch *batch); /* NULL if nothing changed */
