#include "pipeline/sorting.h"

#include "pipeline/metadata.h"
#include "pprofile/import.h"

typedef struct {
    pc_blob *label;
    pc_indices profiles;
} bin;

typedef struct {
    const pc_batch *batch;
    pc_texts attributes;
    pc_bin_fn *take;
    void *context;
    PC_TABLE(bin) bins;
    pc_index by_label;
    pc_buf label, text;
    pc_importer importer;
} sorting;

static pc_status write_label(sorting *s, const pc_resource *resource, pc_error *err) {
    s->label.size = 0;
    PC_EACH (name, s->attributes) {
        const pc_value *value = pc_pairs_find(resource->attributes, pc_str_of(*name));
        s->text.size = 0;
        if (value && value->type != PC_VALUE_EMPTY) pc_buf_add_value(&s->text, value);
        if (s->text.size) pc_metadata_add(&s->label, pc_str_of(*name), pc_buf_str(&s->text));
    }
    return s->label.failed || s->text.failed ? pc_fail_nomem(err) : PC_OK;
}

static pc_status find_or_add_bin(sorting *s, const pc_resource *resource, uint32_t *out, pc_error *err) {
    PC_TRY(write_label(s, resource, err));
    pc_str label = pc_buf_str(&s->label);
    uint64_t hash = pc_hash(0, label.at, label.size);
    for (pc_probe probe = pc_index_probe(&s->by_label, hash); pc_probe_next(&probe);) {
        *out = probe.row;
        if (pc_str_equal(s->bins.at[*out].label->bytes, label)) return PC_OK;
    }
    *out = s->bins.count;
    bool is_added = PC_TABLE_PUSH(&s->bins, (bin){.label = pc_blob_copy(label)}) && s->bins.at[*out].label &&
                    pc_index_add(&s->by_label, hash, *out);
    return is_added ? PC_OK : pc_fail_nomem(err);
}

static pc_status assign_profiles(sorting *s, pc_error *err) {
    const pc_resource *last = NULL;
    for (uint32_t i = 0, place = 0; i < s->batch->profiles.count; i++) {
        const pc_resource *resource = pc_profile_resource(s->batch, &s->batch->profiles.at[i]);
        if (resource != last) PC_TRY(find_or_add_bin(s, resource, &place, err));
        last = resource;
        if (!PC_TABLE_PUSH(&s->bins.writable[place].profiles, i)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static pc_status extract(sorting *s, const bin *one, pc_batch **out, pc_error *err) {
    pc_builder builder;
    if (pc_builder_check(&builder, pc_builder_start(&builder, err) == PC_OK)) {
        pc_importer_turn_to(&s->importer, &builder);
        pc_import_profiles(&s->importer, PC_ALL_ROWS(pc_index_list, one->profiles));
        pc_importer_turn_to(&s->importer, NULL);
    }
    return pc_builder_finish(&builder, out, err);
}

static pc_status hand_out(sorting *s, const bin *one, const pc_envelope *about, pc_error *err) {
    pc_envelope envelope = pc_envelope_like(about);
    pc_parcel parcel = {0};
    pc_status status = extract(s, one, &envelope.batch, err);
    if (status == PC_OK) status = pc_parcel_open(&parcel, &envelope, err);
    if (status == PC_OK && !parcel.is_empty) status = s->take(s->context, one->label, &parcel, err);
    pc_parcel_free(&parcel);
    pc_envelope_clear(&envelope);
    return status;
}

static pc_status sort(sorting *s, pc_parcel *whole, pc_error *err) {
    PC_TRY(pc_parcel_batch(whole, &s->batch, err));
    PC_TRY(assign_profiles(s, err));
    if (s->bins.count == 1) return s->take(s->context, s->bins.at[0].label, whole, err);
    PC_TRY(pc_importer_start(&s->importer, NULL, s->batch, err));
    PC_EACH (each, s->bins) PC_TRY(hand_out(s, each, &whole->envelope, err));
    return PC_OK;
}

pc_status pc_parcel_sort(pc_parcel *whole, pc_texts attributes, pc_bin_fn *take, void *context, pc_error *err) {
    sorting s = {.attributes = attributes, .take = take, .context = context};
    pc_status status = sort(&s, whole, err);
    for (uint32_t i = 0; i < s.bins.count; i++) {
        pc_blob_release(&s.bins.writable[i].label);
        PC_TABLE_RELEASE(&s.bins.writable[i].profiles);
    }
    PC_TABLE_RELEASE(&s.bins);
    pc_importer_free(&s.importer);
    pc_index_free(&s.by_label);
    pc_buf_free(&s.label);
    pc_buf_free(&s.text);
    return status;
}
