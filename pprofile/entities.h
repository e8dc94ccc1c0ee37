/* pprofile/entities.h: keeps a resource's entity references true when attributes are removed. An entity that loses a
 * key of its id goes, as the rest would name another one. Of its description, only the key goes.
 * Ownership: a zeroed set is empty, and borrows the attributes that it was found from. Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "pprofile/builder.h"

typedef struct {
    PC_TABLE(pc_str) keys; /* first those that are still there */
    uint32_t first_lost;
    pc_index index;
} pc_lost_keys;

/* Makes `lost` the keys that only `before` has. False when memory runs out. */
bool pc_lost_keys_find(pc_lost_keys *lost, pc_pairs before, pc_pairs after);
bool pc_lost_keys_include(const pc_lost_keys *lost, pc_str key);
void pc_lost_keys_free(pc_lost_keys *lost);

/* For a resource whose attributes have been set, and were `before`. */
void pc_builder_prune_entities(pc_builder *builder, uint32_t resource, pc_pairs before);
