/* pprofile/labels.h: pprof's labels may repeat a key within a sample, which attributes may not. */
#pragma once

#include "pprofile/builder.h"

/* Replaces the attributes that share a key by one, which has their values as an array, in order, and their unit if
 * they agree on it. Failure shows in the builder. */
void pc_join_repeated_labels(pc_builder *builder, pc_indices *labels);
