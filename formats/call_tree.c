#include "formats/call_tree.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/tuples.h"

/* A call with its share of the tables that find it, just after they have grown; and the part of the memory budget for
 * requests that a tree may take. */
enum { CALL_BYTES = 128, BUDGET_SHARE = 8 };

typedef struct {
    uint32_t name;
    pc_frame_type type;
} label;

typedef struct {
    pc_call_tree *tree;
    const pc_batch *batch;
    size_t most_calls;
    int64_t *stack_totals;
    pc_indices stacks; /* those with a value, heaviest first */
    pc_span *labelled; /* for each location, its rows of `labels`, outermost first; empty until known */
    PC_TABLE(label) labels;
    pc_tuples paths;        /* numbered as the calls are */
    PC_TABLE(double) leads; /* for each call, by how much its type is ahead of the others */
    pc_buf scratch;
} growing;

static pc_span labels_of(growing *g, uint32_t location) {
    pc_span *known = &g->labelled[location];
    if (known->count) return *known;
    known->start = g->labels.count;
    for (pc_frames each = {.batch = g->batch, .locations = {&location, 1}}; pc_frames_next(&each);) {
        label frame = {pc_intern_string(&g->tree->names, pc_frame_name(g->batch, each.frame, &g->scratch)),
                       pc_frame_type_of(g->batch, each.frame)};
        known->count += pc_builder_check(&g->tree->names, PC_TABLE_PUSH(&g->labels, frame));
    }
    return *known;
}

/* A method can be interpreted at first and compiled later. A majority vote finds the main type in one pass. */
static void vote(pc_call *call, double *lead, pc_frame_type type, int64_t value) {
    *lead += type == call->type ? fabs((double)value) : -fabs((double)value);
    if (*lead >= 0) return;
    *lead = -*lead;
    call->type = type;
}

/* Returns the row of the call, or that of the root when memory runs out. */
static uint32_t descend(growing *g, uint32_t caller, label frame, int64_t value) {
    pc_call_tree *tree = g->tree;
    uint32_t row = PC_TUPLE_NUMBER(&g->paths, (uint64_t)caller << 32 | frame.name);
    bool stored = row < tree->calls.count ||
                  (PC_TABLE_PUSH(&g->leads, 0) && PC_TABLE_PUSH(&tree->calls, (pc_call){caller, frame.name, 0, 0}));
    if (!pc_builder_check(&tree->names, stored && !g->paths.failed)) return 0;
    vote(&tree->calls.writable[row], &g->leads.writable[row], frame.type, value);
    return row;
}

/* A stack that is cut still ends in its leaf, so that each function keeps its self value. */
static uint32_t skip_to_leaf(growing *g, uint32_t caller, uint32_t innermost_location, int64_t value) {
    pc_span frames = labels_of(g, innermost_location);
    uint32_t gap = descend(g, caller, (label){.name = pc_intern_string(&g->tree->names, PC_STR("[shortened]"))}, value);
    return frames.count ? descend(g, gap, g->labels.at[pc_span_end(frames) - 1], value) : gap;
}

/* Returns the row of the stack's leaf. Once the tree is full, a stack is cut after its first call that is new. */
static uint32_t follow(growing *g, pc_index_list locations, int64_t value) {
    size_t first_surplus_row = PC_MAX(g->most_calls, (size_t)g->tree->calls.count);
    uint32_t row = 0;
    while (locations.count) {
        pc_span frames = labels_of(g, locations.at[--locations.count]);
        for (uint32_t i = frames.start; i < pc_span_end(frames); i++) {
            if (row >= first_surplus_row) return skip_to_leaf(g, row, locations.at[0], value);
            row = descend(g, row, g->labels.at[i], value);
        }
    }
    return row;
}

static void add_stack(growing *g, pc_index_list locations, int64_t value) {
    uint32_t row = follow(g, locations, value);
    pc_call *leaf = &g->tree->calls.writable[row];
    leaf->self = pc_add_saturating(leaf->self, value);
    g->tree->total = pc_add_saturating(g->tree->total, value);
}

static int compare_stacks(const void *left, const void *right, void *totals) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t a_weight = pc_magnitude(((int64_t *)totals)[a]), b_weight = pc_magnitude(((int64_t *)totals)[b]);
    return a_weight != b_weight ? (a_weight < b_weight) - (a_weight > b_weight) : (a > b) - (a < b);
}

static pc_status rank_stacks(growing *g, const pc_quantity *quantity, pc_error *err) {
    PC_TRY(pc_quantity_by_stack(quantity, g->batch, &g->stack_totals, err));
    if (!PC_TABLE_RESERVE(&g->stacks, g->batch->stacks.count)) return pc_fail_nomem(err);
    for (uint32_t stack = 0; stack < g->batch->stacks.count; stack++)
        if (g->stack_totals[stack]) g->stacks.writable[g->stacks.count++] = stack;
    qsort_r(g->stacks.writable, g->stacks.count, sizeof *g->stacks.at, compare_stacks, g->stack_totals);
    return PC_OK;
}

static pc_status grow(growing *g, const pc_quantity *quantity, pc_error *err) {
    pc_builder *names = &g->tree->names;
    PC_TRY(pc_builder_start(names, err));
    PC_TRY(rank_stacks(g, quantity, err));
    g->labelled = pc_alloc_zeroed(g->batch->locations.count, sizeof *g->labelled);
    if (!g->labelled) return pc_fail_nomem(err);
    descend(g, 0, (label){0}, 0); /* the root; no frame has the empty name */
    PC_EACH (stack, g->stacks)
        if (!names->failed) add_stack(g, pc_stack_locations(g->batch, *stack), g->stack_totals[*stack]);
    PC_TRY(pc_buf_status(&g->scratch, err));
    return pc_builder_status(names, err);
}

pc_status pc_call_tree_build(pc_call_tree *tree, const pc_batch *batch, const pc_quantity *quantity, pc_error *err) {
    *tree = (pc_call_tree){0};
    growing g = {.tree = tree, .batch = batch, .most_calls = pc_memory_intake_limit() / BUDGET_SHARE / CALL_BYTES};
    pc_status status = grow(&g, quantity, err);
    pc_free(g.stack_totals);
    PC_TABLE_RELEASE(&g.stacks);
    pc_free(g.labelled);
    PC_TABLE_RELEASE(&g.labels);
    pc_tuples_free(&g.paths);
    PC_TABLE_RELEASE(&g.leads);
    pc_buf_free(&g.scratch);
    return status;
}

void pc_call_tree_free(pc_call_tree *tree) {
    PC_TABLE_RELEASE(&tree->calls);
    pc_builder_free(&tree->names);
}
