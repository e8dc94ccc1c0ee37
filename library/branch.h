/* library/branch.h: the model's resources, scopes and profiles, each listed under its parent. A batch has them in three
 * flat tables, where adding one anywhere but at the end would move and renumber the rest.
 * Ownership: a branch owns the branches below it, and never shares them. A profile's samples are shared as in a batch.
 *   Text and indices are those of some batch. */
#pragma once

#include "pprofile/import.h"

typedef enum { PC_ROOT_DEPTH, PC_RESOURCE_DEPTH, PC_SCOPE_DEPTH, PC_PROFILE_DEPTH, PC_SAMPLE_DEPTH } pc_depth;

typedef struct pc_branch {
    pc_depth depth;
    union { /* their indices of their parents are not kept up */
        pc_profile profile;
        pc_scope scope;
        pc_resource resource;
    };
    PC_TABLE(struct pc_branch) branches;
} pc_branch;

/* The children of a branch, be they branches or samples. */
static inline pc_table *pc_branch_children(const pc_branch *branch) {
    return (pc_table *)(branch->depth == PC_PROFILE_DEPTH ? &branch->profile.samples.untyped
                                                          : &branch->branches.untyped);
}

static inline size_t pc_branch_child_bytes(const pc_branch *branch) {
    return branch->depth == PC_PROFILE_DEPTH ? sizeof(pc_sample) : sizeof(pc_branch);
}

int64_t pc_branch_sample_count(const pc_branch *branch);
void pc_branch_drop_original_payloads(pc_branch *branch);
void pc_branch_clear(pc_branch *branch); /* of its children */

/* These give children to a branch that has none. Clear it even if they fail. */
bool pc_branch_share(pc_branch *branch, const pc_branch *original);
bool pc_branch_from_batch(pc_branch *root, const pc_batch *batch);
void pc_branch_import(pc_branch *branch, const pc_branch *original, pc_importer *importer); /* fails in the builder */

/* Imports the whole tree as the flat tables of the importer's builder. */
void pc_branch_to_batch(const pc_branch *root, pc_importer *importer);
