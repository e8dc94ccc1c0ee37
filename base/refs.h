/* base/refs.h: reference counts that any thread may change. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_uint pc_refs;

static inline void pc_refs_add(pc_refs *refs) {
    atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* True for the last reference, whose holder then sees every write of the others. */
static inline bool pc_refs_drop(pc_refs *refs) {
    return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

static inline bool pc_refs_are_shared(pc_refs *refs) {
    return atomic_load_explicit(refs, memory_order_acquire) > 1;
}
