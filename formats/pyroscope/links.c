/* pprof has no links, so the SDKs put a span's ids into labels, in hex. A label that holds no such id stays one. */
#include "base/digits.h"
#include "base/tuples.h"
#include "formats/pyroscope/upload.h"

/* What became of a set of attributes. */
typedef struct {
    pc_span attributes;
    uint32_t link;
} outcome;

typedef struct {
    const pc_batch *original;
    pc_builder builder;
    pc_tuples sets;
    PC_TABLE(outcome) outcomes; /* as the sets are numbered */
    pc_indices kept;
} linking;

/* Leaves `id` alone, unless the attribute has that key and spells an id of that size. */
static bool read_id(const pc_batch *batch, uint32_t attribute, pc_str key, uint8_t *id, size_t size) {
    pc_str hex = pc_value_text(&batch->attributes.at[attribute].value);
    uint8_t decoded[sizeof(pc_link)];
    if (hex.size != 2 * size || !pc_str_equal(pc_attribute_key(batch, attribute), key)) return false;
    if (!pc_hex_decode(hex, decoded)) return false;
    memcpy(id, decoded, size);
    return true;
}

/* `profile_id` is the older name of `span_id`, and counts only without that. */
static bool take_id(const pc_batch *batch, uint32_t attribute, bool has_span_id, pc_link *link) {
    pc_str span_key = has_span_id ? PC_STR("span_id") : PC_STR("profile_id");
    return read_id(batch, attribute, span_key, link->span_id, sizeof link->span_id) ||
           read_id(batch, attribute, PC_STR("trace_id"), link->trace_id, sizeof link->trace_id);
}

static bool has_any_id(const pc_batch *batch) {
    pc_link link;
    for (uint32_t i = 0; i < batch->attributes.count; i++)
        if (take_id(batch, i, true, &link) || take_id(batch, i, false, &link)) return true;
    return false;
}

static outcome convert(linking *l, const pc_sample *sample) {
    const pc_batch *batch = l->original;
    bool has_span_id = pc_attributes_find(batch, sample->attributes, PC_STR("span_id")) != NULL;
    pc_link link = batch->links.at[sample->link];
    pc_index_list labels = pc_attributes_in(batch, sample->attributes);
    l->kept.count = 0;
    PC_EACH (label, labels)
        if (!take_id(batch, *label, has_span_id, &link)) pc_builder_check(&l->builder, PC_TABLE_PUSH(&l->kept, *label));
    outcome made = {.attributes = pc_intern_attribute_set(&l->builder, PC_ALL_ROWS(pc_index_list, l->kept))};
    made.link = pc_intern_link(&l->builder, link);
    return made;
}

static void link_sample(linking *l, pc_sample *sample) {
    uint32_t row = PC_TUPLE_NUMBER(&l->sets, sample->attributes.start, sample->attributes.count, sample->link);
    bool is_known = !l->sets.failed && (row < l->outcomes.count || PC_TABLE_PUSH(&l->outcomes, convert(l, sample)));
    if (!pc_builder_check(&l->builder, is_known)) return;
    sample->attributes = l->outcomes.at[row].attributes;
    sample->link = l->outcomes.at[row].link;
}

static void link_all(linking *l) {
    l->builder.batch->edited = true;
    for (uint32_t row = 0; row < l->original->profiles.count; row++) {
        pc_sample *samples = pc_builder_edit_samples(&l->builder, row);
        for (uint32_t i = 0; samples && i < l->original->profiles.at[row].samples.count; i++)
            link_sample(l, &samples[i]);
    }
}

pc_status pc_link_labelled_spans(pc_batch **batch, pc_error *err) {
    if (!has_any_id(*batch)) return PC_OK;
    linking l = {.original = *batch};
    pc_status status = pc_builder_start_edit(&l.builder, l.original, err);
    if (status == PC_OK) link_all(&l);
    pc_tuples_free(&l.sets);
    PC_TABLE_RELEASE(&l.outcomes);
    PC_TABLE_RELEASE(&l.kept);
    pc_batch_release(batch);
    return pc_builder_finish_edit(&l.builder, status, true, batch, err);
}
