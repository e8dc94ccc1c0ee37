/* library/uses.h: for each attribute, the attribute sets of the samples that have it. With this, giving a new key to
 * each of many attributes takes one look at the samples, and not one each. Ownership: a zeroed index is not built yet.
 * Free it whenever samples come, go or change. */
#pragma once

#include "library/branch.h"

typedef struct {
    pc_span set;
    uint32_t earlier; /* the attribute's use before this one, or 0 */
} pc_use;

typedef struct {
    pc_indices latest; /* by attribute */
    PC_TABLE(pc_use) all;
} pc_uses;

/* Does nothing if it is built already. False when memory runs out. */
bool pc_uses_build(pc_uses *uses, const pc_batch *batch, const pc_branch *root);
void pc_uses_free(pc_uses *uses);

/* Whether a sample has both this attribute and one with this key. */
bool pc_uses_meet_key(const pc_uses *uses, const pc_batch *batch, uint32_t attribute, pc_str key);
