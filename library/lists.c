/* What works alike on the children of any parent. Callbacks all run before anything changes. */
#include "base/memory.h"
#include "base/number.h"
#include "library/data.h"

static pprofile_status find_parent(const pprofile_data *data, pprofile_path path, pc_branch **out) {
    if (path.depth < PC_SAMPLE_DEPTH) return pc_data_find(data, path, path.depth, out);
    return pc_refuse(PPROFILE_INVALID, "a path of depth %u has no children", path.depth);
}

static pprofile_status begin_at(pprofile_data *data, pprofile_path path, pc_branch **parent) {
    PC_ENSURE(pc_data_begin(data));
    return find_parent(data, path, parent);
}

uint32_t pprofile_count(const pprofile_data *data, pprofile_path parent) {
    pc_branch *branch;
    return find_parent(data, parent, &branch) == PPROFILE_OK ? pc_branch_children(branch)->count : 0;
}

pprofile_status pprofile_reserve(pprofile_data *data, pprofile_path parent, size_t capacity) {
    pc_branch *branch;
    PC_ENSURE(begin_at(data, parent, &branch));
    pc_table *children = pc_branch_children(branch);
    size_t more = capacity - PC_MIN(capacity, children->count);
    return pc_table_reserve(children, more, pc_branch_child_bytes(branch)) ? PPROFILE_OK : pc_refuse_nomem();
}

/* A new arrangement of a parent's children. */
typedef struct {
    pprofile_data *data;
    pprofile_path parent;
    pprofile_predicate *predicate;
    pprofile_comparison *compare;
    void *context;
    uint32_t *order, *spare; /* each with room for all the children */
    uint32_t count, kept;    /* the first `kept` in `order` stay, and the rest go */
} arrangement;

static void choose_survivors(arrangement *a) {
    a->kept = 0;
    for (uint32_t i = 0, gone = a->count; i < a->count; i++)
        a->order[a->predicate(a->data, pprofile_child(a->parent, i), a->context) ? --gone : a->kept++] = i;
}

static bool belongs_after(const arrangement *a, uint32_t left, uint32_t right) {
    return a->compare(a->data, pprofile_child(a->parent, left), pprofile_child(a->parent, right), a->context) > 0;
}

/* Unlike qsort, this is stable, and stays within bounds whatever the comparison says. */
static void merge_sort(arrangement *a, uint32_t *rows, uint32_t count) {
    if (count < 2) return;
    uint32_t half = count / 2;
    merge_sort(a, rows, half);
    merge_sort(a, rows + half, count - half);
    memcpy(a->spare, rows, half * sizeof *rows);
    for (uint32_t left = 0, right = half, to = 0; left < half; to++)
        rows[to] = right < count && belongs_after(a, a->spare[left], rows[right]) ? rows[right++] : a->spare[left++];
}

static void choose_order(arrangement *a) {
    for (a->kept = 0; a->kept < a->count; a->kept++) a->order[a->kept] = a->kept;
    merge_sort(a, a->order, a->count);
}

static bool changes_anything(const arrangement *a) {
    for (uint32_t i = 0; i < a->kept; i++)
        if (a->order[i] != i) return true;
    return a->kept < a->count;
}

static void discard_child(pc_contents *contents, pc_branch *parent, uint32_t child) {
    if (parent->depth == PC_PROFILE_DEPTH) {
        pc_contents_note_samples(contents, -1);
    } else {
        pc_contents_note_samples(contents, -pc_branch_sample_count(&parent->branches.at[child]));
        pc_branch_clear(&parent->branches.writable[child]);
    }
}

static pprofile_status apply(const arrangement *a) {
    pc_branch *parent;
    PC_ENSURE(begin_at(a->data, a->parent, &parent));
    pc_contents *contents = a->data->contents;
    pc_table *children = pc_branch_children(parent), arranged = {0};
    size_t bytes = pc_branch_child_bytes(parent);
    pc_builder_check(&contents->builder, pc_table_reserve(&arranged, a->kept, bytes));
    PC_ENSURE(pc_data_commit(a->data));

    for (uint32_t i = 0; i < a->kept; i++)
        pc_table_append(&arranged, (char *)children->at + a->order[i] * bytes, 1, bytes);
    for (uint32_t i = a->kept; i < a->count; i++) discard_child(contents, parent, a->order[i]);
    pc_table_release(children);
    *children = arranged;
    if (a->kept < a->count) pc_contents_drop_original_payloads(contents);
    return PPROFILE_OK;
}

static pprofile_status arrange(arrangement a, void (*choose)(arrangement *)) {
    pc_branch *parent;
    PC_ENSURE(pc_data_check_writable(a.data));
    PC_ENSURE(find_parent(a.data, a.parent, &parent));
    a.count = pc_branch_children(parent)->count;
    a.order = pc_alloc_zeroed(a.count, 2 * sizeof *a.order);
    if (!a.order) return pc_refuse_nomem();
    a.spare = a.order + a.count;

    a.data->is_calling_back = true;
    choose(&a);
    a.data->is_calling_back = false;

    pprofile_status status = changes_anything(&a) ? apply(&a) : PPROFILE_OK;
    pc_free(a.order);
    if (a.data->is_freed) pprofile_free(a.data);
    return status;
}

pprofile_status pprofile_remove_if(pprofile_data *data, pprofile_path parent, pprofile_predicate *predicate,
                                   void *context) {
    PC_ENSURE_GIVEN(predicate);
    return arrange((arrangement){data, parent, .predicate = predicate, .context = context}, choose_survivors);
}

pprofile_status pprofile_sort(pprofile_data *data, pprofile_path parent, pprofile_comparison *compare, void *context) {
    PC_ENSURE_GIVEN(compare);
    return arrange((arrangement){data, parent, .compare = compare, .context = context}, choose_order);
}

/* Hands all children of `source` to `target`, which has room for them and the same dictionary. */
static void hand_over(pc_branch *target, pc_branch *source) {
    pc_table *children = pc_branch_children(source);
    pc_table_append(pc_branch_children(target), children->at, children->count, pc_branch_child_bytes(target));
    pc_table_release(children);
}

static pprofile_status move_within(pprofile_data *data, pc_branch *target, pc_branch *source) {
    PC_ENSURE(pc_data_commit(data));
    hand_over(target, source);
    return PPROFILE_OK;
}

static pprofile_status move_across(pprofile_data *to, pc_branch *target, pprofile_data *from, pc_branch *source) {
    pc_builder *builder = &to->contents->builder;
    pc_importer importer;
    pc_branch imported = {.depth = source->depth};
    if (pc_builder_check(builder,
                         pc_importer_start(&importer, builder, pc_data_batch(from), pc_latest_error()) == PC_OK))
        pc_branch_import(&imported, source, &importer);
    pc_importer_free(&importer);
    pprofile_status status = move_within(to, target, &imported);
    pc_branch_clear(&imported);
    PC_ENSURE(status);

    int64_t samples = pc_branch_sample_count(source);
    pc_contents_note_samples(to->contents, samples);
    pc_contents_note_samples(from->contents, -samples);
    to->contents->may_have_payloads |= from->contents->may_have_payloads;
    pc_branch_clear(source);
    return pc_data_commit(from); /* its builder did nothing, so cannot have failed */
}

pprofile_status pprofile_move_and_append(pprofile_data *to, pprofile_path to_parent, pprofile_data *from,
                                         pprofile_path from_parent) {
    pc_branch *target, *source;
    PC_ENSURE(begin_at(from, from_parent, &source));
    PC_ENSURE(pc_data_begin(to));
    PC_ENSURE(pc_data_find(to, to_parent, source->depth, &target));
    uint32_t count = pc_branch_children(source)->count;
    if (target == source || count == 0) return PPROFILE_OK;
    if (!pc_table_reserve(pc_branch_children(target), count, pc_branch_child_bytes(target))) return pc_refuse_nomem();
    PC_ENSURE(to == from ? move_within(to, target, source) : move_across(to, target, from, source));
    if (source->depth == PC_PROFILE_DEPTH) pc_contents_drop_original_payloads(from->contents);
    return PPROFILE_OK;
}
