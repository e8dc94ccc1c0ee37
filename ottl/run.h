/* ottl/run.h: the state of one processor's work on one request, and the bounds on that work.
 *
 * PC_INVALID is a statement's own error, which `error_mode` may excuse. Any other failure ends the run: a statement
 * that was too costly may be the one that keeps a secret from leaving. No message quotes the data.
 *
 * Ownership: values borrow from the batch, the statement or `scratch`, which is cleared after each object.
 * Threads: one. */
#pragma once

#include "base/tuples.h"
#include "ottl/statement.h"
#include "pprofile/builder.h"
#include "pprofile/kind.h"

typedef struct {
    pc_builder out; /* its batch is what statements read and write */
    bool changed;
    pc_error *err;

    /* The object at hand. A sample is edited here, and stored afterwards. */
    uint32_t resource, scope, profile;
    pc_sample sample;
    pc_value cache, locals[PC_OTTL_MOST_LOCALS];

    pc_str metadata; /* see pipeline/metadata.h */
    bool came_by_grpc;
    pc_columns columns; /* if a statement asks for a kind */

    pc_arena scratch;
    pc_buf text, frame_name; /* the first is a stack: add to it, and take back with pc_ottl_take_text */
    size_t most_value_bytes;
    int64_t effort_left; /* in bytes made or read */

    /* The names made for frames that have none, by location. So all names of frames stay put while the run lasts. */
    pc_str *made_names;
    pc_arena made_text;

    /* What conditions on frames came to, for each stack or name. */
    pc_tuples questions;
    PC_TABLE(uint8_t) answers;
} pc_ottl_run;

/* For this many statements on this much data. */
void pc_ottl_set_bounds(pc_ottl_run *run, size_t statements, size_t data_bytes);
void pc_ottl_run_free(pc_ottl_run *run); /* all but the builder */

#define pc_ottl_fail(run, ...) pc_fail((run)->err, PC_INVALID, __VA_ARGS__)

static inline pc_status pc_ottl_spend(pc_ottl_run *run, size_t effort) {
    run->effort_left -= (int64_t)effort;
    if (run->effort_left >= 0) return PC_OK;
    return pc_fail(run->err, PC_TOO_LARGE, "this takes far more work than the size of the request explains");
}

pc_status pc_ottl_check_size(pc_ottl_run *run, size_t value_bytes);
pc_status pc_ottl_check_arena(pc_ottl_run *run, const pc_arena *arena); /* it has room for a few such values */

/* Zeroed memory from `scratch`. */
pc_status pc_ottl_allocate(pc_ottl_run *run, size_t count, size_t bytes_each, void *pointer_out);

/* Makes a string of what `text` holds from `start` on, and removes it there. Bad UTF-8 is replaced. */
pc_status pc_ottl_take_text(pc_ottl_run *run, size_t start, pc_value *out);

/* The same for bytes from elsewhere, which it borrows if they are valid. */
pc_status pc_ottl_make_string(pc_ottl_run *run, pc_str bytes, pc_value *out);
