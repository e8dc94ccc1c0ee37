/* formats/quantity.h: the one quantity that a report shows, and how each profile of a batch adds to it. Threads: any.
 */
#pragma once

#include "formats/amount.h"
#include "pprofile/selector.h"

typedef struct {
    int64_t *factors;  /* for each profile, what to multiply its values by; 0 if it has no part in the report */
    pc_unit unit;      /* of a value times its factor */
    pc_error omission; /* a sentence on what was selected, but cannot be added to the rest; or "" */

    /* For a heading. The texts live as long as the batch and the selector. */
    pc_str name, unit_name; /* such as "CPU time" in "nanoseconds", or "goroutine" in "count" */
    pc_str service;         /* if all that is shown is of one */
    pc_time_range time;
} pc_quantity;

/* Without a selector: the first recording's default type, else CPU time, else another's default, else the first type.
 * Only columns of one kind add up, so a literal that matches several kinds means the first.
 * Call pc_quantity_free whether or not this succeeds. */
pc_status pc_quantity_choose(pc_quantity *quantity, const pc_batch *batch, const pc_selector *selector, pc_error *err);
void pc_quantity_free(pc_quantity *quantity);

/* `*out` gets the total of each stack of the batch; give it to pc_free. */
pc_status pc_quantity_by_stack(const pc_quantity *quantity, const pc_batch *batch, int64_t **out, pc_error *err);

/* The batch without the profiles that such a report can never show, whatever joins it later, and without
 * profile attributes, which would keep a snapshot from replacing the one before it. */
pc_status pc_quantity_extract(const pc_batch *batch, const pc_selector *selector, pc_batch **out, pc_error *err);
