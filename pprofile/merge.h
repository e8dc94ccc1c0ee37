/* pprofile/merge.h: many batches as one, with one profile for each stream: equal resource, scope, sample type, period
 * and attribute set. Threads: any.
 *
 * The profiles of a stream add up, unless they are snapshots: of `heap` and `threads` the latest counts, and of
 * `peak_heap` the largest. Profiles of equal time are pieces of one snapshot, and add. A snapshot replaces another even
 * if their scopes differ in pprof.scope.* attributes, as those of Go's `heap` and `allocs` files do.
 *
 * A merged profile spans its members. PC_BY_LABELS instead merges as pprof does: durations add, and profile attributes
 * keep nothing apart. Those that pprof has fields for are pooled, so that a key may repeat, and the others go. */
#pragma once

#include "pprofile/compact.h"

/* The result is compact, and keeps nothing of the inputs alive. */
pc_status pc_batches_merge(const pc_batch *const *inputs, size_t input_count, pc_sample_grouping grouping,
                           pc_batch **out, pc_error *err);
