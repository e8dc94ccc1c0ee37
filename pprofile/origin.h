/* pprofile/origin.h: numbers resources and scopes by what they say, whichever batch they are in and in whatever order
 * they list their attributes.
 * Ownership: nothing of a batch is kept. Threads: one at a time. */
#pragma once

#include "base/tuples.h"
#include "pprofile/builder.h"

typedef struct {
    uint32_t resource, scope; /* scopes of different resources differ */
    uint32_t instrument;      /* the scope, whatever its version, its schema and its pprof.scope.* attributes */
} pc_origin;

typedef struct {
    pc_builder dictionary;
    pc_tuples resources, scopes, instruments;
    pc_indices attributes;
    PC_TABLE(pc_origin) of_scopes; /* the answer: a row for each scope of the last batch */
} pc_origins;

/* Starts from a zeroed value, and may be called for any number of batches. */
pc_status pc_origins_identify(pc_origins *origins, const pc_batch *batch, pc_error *err);
void pc_origins_free(pc_origins *origins);
