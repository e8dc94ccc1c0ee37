/* cli/components.h: the one list of components, and the ways to print it. */
#pragma once

#include "pipeline/plan.h"

extern const pc_component *const pc_components[]; /* then NULL */

void pc_components_describe(pc_buf *out); /* as YAML, in the Collector's shape */
void pc_components_manual(pc_buf *out);   /* as Markdown: docs/reference.md */
