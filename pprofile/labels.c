#include "pprofile/labels.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    uint32_t key, position, attribute;
} label;

static int compare_labels(const void *a, const void *b) {
    const label *left = a, *right = b;
    if (left->key != right->key) return left->key < right->key ? -1 : 1;
    return left->position < right->position ? -1 : 1;
}

static uint32_t join(pc_builder *builder, const label *run, uint32_t count) {
    pc_pair *items = PC_ARENA_NEW(&builder->batch->store->arena, pc_pair, count);
    if (!pc_builder_check(builder, items != NULL)) return 0;
    pc_attribute joined = {.key = run->key, .value = {.type = PC_VALUE_ARRAY, .items = {items, count}}};
    for (uint32_t i = 0; i < count; i++) {
        const pc_attribute *each = &builder->batch->attributes.at[run[i].attribute];
        items[i].value = each->value;
        joined.unit = i == 0 || each->unit == joined.unit ? each->unit : 0;
    }
    return pc_intern_attribute(builder, joined);
}

void pc_join_repeated_labels(pc_builder *builder, pc_indices *labels) {
    uint32_t count = labels->count;
    if (count < 2) return;
    label *sorted = pc_alloc_zeroed(count, sizeof *sorted);
    if (pc_builder_check(builder, sorted && PC_TABLE_EDIT(labels))) {
        for (uint32_t i = 0; i < count; i++)
            sorted[i] = (label){builder->batch->attributes.at[labels->at[i]].key, i, labels->at[i]};
        qsort(sorted, count, sizeof *sorted, compare_labels);
        labels->count = 0;
        for (uint32_t start = 0, end = 0; start < count; start = end) {
            while (end < count && sorted[end].key == sorted[start].key) end++;
            labels->writable[labels->count++] =
                end - start == 1 ? sorted[start].attribute : join(builder, sorted + start, end - start);
        }
    }
    pc_free(sorted);
}
