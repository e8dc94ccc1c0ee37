/* pprof has neither links nor resources. So a link becomes labels, as do the attributes in which resources differ.
 * Where a sample has such a key itself, its own value stays. */
#include "formats/pprof/writer.h"

typedef struct {
    const pc_batch *merged;
    pc_builder builder;
    pc_indices of_resources;       /* their attributes, one resource after another */
    PC_TABLE(pc_span) by_resource; /* of those */
    pc_indices labels;             /* of the sample at hand */
    pc_indices key_users;          /* for each string, the last sample that had it as a key */
    uint32_t this_sample;
    size_t labels_in_all;
} labelling;

static void intern_resources(labelling *l) {
    PC_EACH (resource, l->merged->resources) {
        pc_span span = {l->of_resources.count, resource->attributes.count};
        PC_EACH (pair, resource->attributes)
            pc_builder_check(&l->builder, PC_TABLE_PUSH(&l->of_resources, pc_intern_pair(&l->builder, *pair)));
        pc_builder_check(&l->builder, PC_TABLE_PUSH(&l->by_resource, span));
    }
}

static void drop_what_all_resources_share(labelling *l) {
    /* For each attribute, how many resources in a row have it, from the first on. */
    uint32_t *holders = pc_alloc_zeroed(l->builder.batch->attributes.count, sizeof *holders);
    uint32_t resources = pc_builder_check(&l->builder, holders != NULL) ? l->by_resource.count : 0;
    for (uint32_t i = 0; i < resources; i++) {
        pc_index_list own = PC_ROWS(pc_index_list, l->of_resources, l->by_resource.at[i]);
        PC_EACH (attribute, own) holders[*attribute] += holders[*attribute] == i;
    }
    for (uint32_t i = 0, kept = 0; i < resources; i++) {
        pc_index_list own = PC_ROWS(pc_index_list, l->of_resources, l->by_resource.at[i]);
        uint32_t start = kept;
        PC_EACH (attribute, own)
            if (holders[*attribute] < resources) l->of_resources.writable[kept++] = *attribute;
        l->by_resource.writable[i] = (pc_span){start, kept - start};
    }
    pc_free(holders);
}

static void add_label(labelling *l, uint32_t attribute) {
    const pc_batch *batch = l->builder.batch;
    uint32_t key = batch->attributes.at[attribute].key;
    bool has_room =
        key < l->key_users.count || PC_TABLE_APPEND(&l->key_users, NULL, batch->strings.count - l->key_users.count);
    l->labels_in_all++;
    if (!pc_builder_check(&l->builder, has_room) || l->key_users.at[key] == l->this_sample) return;
    l->key_users.writable[key] = l->this_sample;
    pc_builder_check(&l->builder, PC_TABLE_PUSH(&l->labels, attribute));
}

static void add_id(labelling *l, pc_str key, const uint8_t *id, size_t size) {
    if (pc_is_all_zero(id, size)) return;
    pc_buf hex = {0};
    pc_buf_add_hex(&hex, id, size);
    if (pc_builder_check(&l->builder, !hex.failed))
        add_label(l, pc_intern_pair(&l->builder, (pc_pair){key, pc_string_value(pc_buf_str(&hex))}));
    pc_buf_free(&hex);
}

static pc_span labels_of(labelling *l, const pc_sample *sample, pc_index_list of_resource) {
    pc_index_list own = pc_attributes_in(l->merged, sample->attributes);
    const pc_link *link = &l->merged->links.at[sample->link];
    l->this_sample++;
    l->labels.count = 0;
    PC_EACH (attribute, own) add_label(l, *attribute);
    add_id(l, PC_STR("trace_id"), link->trace_id, sizeof link->trace_id);
    add_id(l, PC_STR("span_id"), link->span_id, sizeof link->span_id);
    PC_EACH (attribute, of_resource) add_label(l, *attribute);
    return pc_intern_attribute_set(&l->builder, PC_ALL_ROWS(pc_index_list, l->labels));
}

static pc_status label_profile(labelling *l, uint32_t row, pc_error *err) {
    enum { USUAL_LABEL_BYTES = 8 };
    const pc_profile *profile = &l->merged->profiles.at[row];
    pc_span span = l->by_resource.at[pc_profile_scope(l->merged, profile)->resource];
    pc_sample *samples = pc_builder_edit_samples(&l->builder, row);
    for (uint32_t i = 0; samples && i < profile->samples.count; i++) {
        samples[i].attributes = labels_of(l, &samples[i], PC_ROWS(pc_index_list, l->of_resources, span));
        samples[i].link = 0;
        if (l->labels_in_all > PC_PPROF_MOST_BYTES / USUAL_LABEL_BYTES) return pc_pprof_fail_too_large(err);
    }
    return pc_builder_status(&l->builder, err);
}

static pc_status label_all(labelling *l, pc_error *err) {
    PC_TRY(pc_builder_start_edit(&l->builder, l->merged, err));
    intern_resources(l);
    drop_what_all_resources_share(l);
    PC_TRY(pc_builder_status(&l->builder, err));
    for (uint32_t row = 0; row < l->merged->profiles.count; row++) PC_TRY(label_profile(l, row, err));
    return PC_OK;
}

pc_status pc_pprof_label_samples(const pc_batch *merged, pc_batch **out, pc_error *err) {
    labelling l = {.merged = merged};
    pc_status status = label_all(&l, err);
    PC_TABLE_RELEASE(&l.of_resources);
    PC_TABLE_RELEASE(&l.by_resource);
    PC_TABLE_RELEASE(&l.labels);
    PC_TABLE_RELEASE(&l.key_users);
    return pc_builder_finish_edit(&l.builder, status, true, out, err);
}
