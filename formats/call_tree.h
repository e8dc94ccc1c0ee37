/* formats/call_tree.h: a quantity by call path. Frames that read the same are the same, whatever their lines.
 * Ownership: a tree has its own copy of the names. Threads: one at a time. */
#pragma once

#include "formats/frame_type.h"
#include "formats/quantity.h"
#include "pprofile/builder.h"

typedef struct {
    uint32_t caller, name; /* a row of `calls`, and a string of `names` */
    pc_frame_type type;    /* that of most of its value, if there is such a one */
    int64_t self;
} pc_call;

typedef struct {
    /* Row 0 is the root, whose self value is that of samples without a stack. A caller comes before its calls. */
    PC_TABLE(pc_call) calls;
    pc_builder names;
    int64_t total;
} pc_call_tree;

/* Stacks whose value is 0 are left out. A small batch can stand for a huge tree, so beyond a share of the memory budget
 * the lighter stacks lose their middle, to a frame named "[shortened]".
 * Call pc_call_tree_free whether or not this succeeds. */
pc_status pc_call_tree_build(pc_call_tree *tree, const pc_batch *batch, const pc_quantity *quantity, pc_error *err);
void pc_call_tree_free(pc_call_tree *tree);

static inline pc_str pc_call_tree_name(const pc_call_tree *tree, uint32_t name) {
    return tree->names.batch->strings.at[name];
}
