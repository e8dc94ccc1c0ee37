/* pprofile/concat.h: batches one after another over one dictionary. Unlike a merge, it keeps every resource, scope,
 * profile and sample apart, with all that they say. Threads: one at a time for each builder. */
#pragma once

#include "pprofile/builder.h"

/* The builder must not borrow, and keeps nothing of the batch alive. */
pc_status pc_builder_concat(pc_builder *builder, const pc_batch *batch, pc_error *err);
