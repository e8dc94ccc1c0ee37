#include "proto/extras.h"

#include "base/memory.h"
#include "pprofile/compact.h"
#include "proto/retired.h"

static void attach(const pc_extras *extras, pc_builder *builder, uint32_t row, pc_indices *list) {
    pc_extra extra = extras->of_profiles.at[row];
    pc_profile *profile = pc_builder_edit_profile(builder, row);
    pc_index_list own = pc_attributes_in(builder->batch, profile->attributes);
    list->count = 0;
    if (!pc_builder_check(builder, PC_TABLE_APPEND(list, own.at, own.count) && PC_TABLE_RESERVE(list, 2))) return;
    if (extra.temporality)
        list->writable[list->count++] =
            pc_intern_retired(builder, (pc_retired){PC_RETIRED_TEMPORALITY, extra.temporality});
    if (extra.comments.count)
        list->writable[list->count++] = pc_intern_comments(builder, pc_extra_comments(extras, row));
    profile->attributes = pc_intern_attribute_set(builder, PC_ALL_ROWS(pc_index_list, *list));
}

void pc_extras_attach(const pc_extras *extras, pc_builder *builder) {
    pc_indices list = {0};
    for (uint32_t row = 0; row < extras->of_profiles.count; row++) {
        pc_extra extra = extras->of_profiles.at[row];
        if (!extra.temporality && !extra.comments.count) continue;
        attach(extras, builder, row, &list);
        builder->batch->edited = true; /* the comments' strings are orphans now */
    }
    PC_TABLE_RELEASE(&list);
}

static bool is_extra(pc_retired_field field) {
    return field == PC_RETIRED_TEMPORALITY || field == PC_RETIRED_COMMENTS;
}

bool pc_extras_are_in(const pc_batch *batch) {
    for (uint32_t attribute = 0; attribute < batch->attributes.count; attribute++)
        if (is_extra(pc_retired_field_of(batch, attribute))) return true;
    return false;
}

/* What an attribute of the original is, worked out once. */
typedef struct {
    pc_retired retired;
    pc_span comments; /* once they are interned */
} role;

typedef struct {
    pc_extras *extras;
    const pc_batch *original;
    role *roles;
    pc_indices comment_attributes; /* for each profile */
    pc_indices kept;
    pc_builder builder;
    pc_batch *stripped, *compact;
} detaching;

/* Of two attributes with one key, the second stays an attribute. */
static void strip(detaching *d, uint32_t row) {
    pc_index_list own = pc_attributes_in(d->original, d->original->profiles.at[row].attributes);
    uint32_t *temporality = &d->extras->of_profiles.writable[row].temporality;
    uint32_t *comments = &d->comment_attributes.writable[row];
    d->kept.count = 0;
    PC_EACH (attribute, own) {
        pc_retired retired = d->roles[*attribute].retired;
        if (retired.field == PC_RETIRED_TEMPORALITY && !*temporality)
            *temporality = retired.content;
        else if (retired.field == PC_RETIRED_COMMENTS && !*comments)
            *comments = *attribute;
        else
            pc_builder_check(&d->builder, PC_TABLE_PUSH(&d->kept, *attribute));
    }
    if (d->kept.count < own.count)
        pc_builder_edit_profile(&d->builder, row)->attributes =
            pc_intern_attribute_set(&d->builder, PC_ALL_ROWS(pc_index_list, d->kept));
}

static pc_span intern_comments(detaching *d, uint32_t attribute) {
    pc_span *span = &d->roles[attribute].comments;
    if (attribute == 0 || span->count) return *span;
    pc_pairs items = d->original->attributes.at[attribute].value.items;
    *span = (pc_span){d->extras->comments.count, items.count};
    PC_EACH (item, items) {
        uint32_t string = pc_intern_string(&d->builder, item->value.text);
        pc_builder_check(&d->builder, PC_TABLE_PUSH(&d->extras->comments, string));
    }
    return *span;
}

/* Compacting comes between the two edits: it removes what the first leaves behind, and would remove what the second
 * adds. */
static pc_status detach(detaching *d, pc_batch **out, pc_error *err) {
    uint32_t profiles = d->original->profiles.count;
    if (!d->roles || !PC_TABLE_APPEND(&d->extras->of_profiles, NULL, profiles) ||
        !PC_TABLE_APPEND(&d->comment_attributes, NULL, profiles))
        return pc_fail_nomem(err);

    PC_TRY(pc_builder_start_edit(&d->builder, d->original, err));
    for (uint32_t i = 0; i < d->original->attributes.count; i++)
        if (is_extra(pc_retired_field_of(d->original, i)))
            d->roles[i].retired = pc_retired_of(&d->builder, d->original, i);
    for (uint32_t row = 0; row < profiles; row++) strip(d, row);
    PC_TRY(pc_builder_finish(&d->builder, &d->stripped, err));

    PC_TRY(pc_batch_compact(d->stripped, &d->compact, err));

    PC_TRY(pc_builder_start_edit(&d->builder, d->compact, err));
    for (uint32_t row = 0; row < profiles; row++)
        d->extras->of_profiles.writable[row].comments = intern_comments(d, d->comment_attributes.at[row]);
    return pc_builder_finish(&d->builder, out, err);
}

pc_status pc_extras_detach(pc_extras *extras, const pc_batch *batch, pc_batch **out, pc_error *err) {
    detaching d = {
        .extras = extras, .original = batch, .roles = pc_alloc_zeroed(batch->attributes.count, sizeof(role))};
    pc_status status = detach(&d, out, err);
    pc_builder_free(&d.builder);
    pc_batch_release(&d.compact);
    pc_batch_release(&d.stripped);
    PC_TABLE_RELEASE(&d.kept);
    PC_TABLE_RELEASE(&d.comment_attributes);
    pc_free(d.roles);
    return status;
}

void pc_extras_free(pc_extras *extras) {
    PC_TABLE_RELEASE(&extras->of_profiles);
    PC_TABLE_RELEASE(&extras->comments);
}
