/* pprofile/stamp.h: what a receiver knows of the profiles in a file, and the file does not say. Threads: any. */
#pragma once

#include "pprofile/batch.h"

/* All text is borrowed, and must be valid UTF-8. What is zero changes nothing. */
typedef struct {
    pc_pairs resource;
    pc_str scope_name, scope_version; /* a scope that has a name keeps it, after this one and a slash */
    pc_str profile_name;              /* see pc_contention_name */
    bool is_delta;
    uint64_t time_ns, duration_ns; /* for profiles that have no window of their own */
} pc_stamp;

/* Replaces `*batch`, which a format's reader made, by a version that says all this, or on failure by NULL. */
pc_status pc_batch_stamp(pc_batch **batch, const pc_stamp *stamp, pc_error *err);

/* Go's two profiles of contention have the same sample types, so only their names tell them apart. Gives `name` if it
 * is one of those, and else "". The result is static. */
pc_str pc_contention_name(pc_str name);
