/* pprofile/merge.h: many batches as one, with one profile for each stream: equal resource, scope, sample type, period
 * and attribute set. Threads: any.
 *
 * The profiles of a stream add up, unless they are snapshots: of `heap` and `threads` the latest counts, and of
 * `peak_heap` the largest. Profiles of equal time are pieces of one snapshot, and add. A snapshot replaces another of
 * its type and instrument (see origin.h), whatever their periods and attributes. A merged profile spans its members
 * that have a time.
 *
 * PC_BY_LABELS serves pprof. Profile attributes keep nothing apart: those that pprof has fields for are pooled, so that
 * a key may repeat, and the others go. Only recordings of the same types merge, so that their columns stay one
 * recording; and those without a time only with each other. */
#pragma once

#include "pprofile/compact.h"

/* The result is compact, and keeps nothing of the inputs alive. */
pc_status pc_batches_merge(const pc_batch *const *inputs, size_t input_count, pc_sample_grouping grouping,
                           pc_batch **out, pc_error *err);

/* For how long samples were taken: after a merge by labels the sum of the members' durations, else its own. */
uint64_t pc_profile_recorded_ns(const pc_batch *batch, const pc_profile *profile);
