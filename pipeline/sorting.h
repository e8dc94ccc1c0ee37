/* pipeline/sorting.h: sorts the profiles of a request into bins, by some attributes of their resources.
 * A bin's label has the name and the value of each that is there and not empty, as entries of pipeline/metadata.h.
 * Threads: one at a time; it takes a worker's time. */
#pragma once

#include "config/option.h"
#include "pipeline/parcel.h"

/* Both are lent for the call; retain the label to keep it. */
typedef pc_status pc_bin_fn(void *context, pc_blob *label, pc_parcel *bin, pc_error *err);

/* Calls `take` for each bin, until that fails. Each has a dictionary of just what it uses; but if there is only one,
 * it is `whole` itself, which so keeps its bytes. */
pc_status pc_parcel_sort(pc_parcel *whole, pc_texts attributes, pc_bin_fn *take, void *context, pc_error *err);
