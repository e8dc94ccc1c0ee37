#include "pprofile/stamp.h"

#include "pprofile/builder.h"
#include "pprofile/keys.h"

pc_str pc_contention_name(pc_str name) {
    if (pc_str_equal(name, PC_STR("mutex"))) return PC_STR("mutex");
    return pc_str_equal(name, PC_STR("block")) ? PC_STR("block") : PC_STR("");
}

static void stamp_scope(pc_builder *builder, pc_scope *scope, const pc_stamp *stamp) {
    pc_buf name = {0};
    pc_buf_add(&name, stamp->scope_name);
    if (name.size && scope->name.size) pc_buf_add_char(&name, '/');
    pc_buf_add(&name, scope->name);
    scope->name = pc_buf_str(&name);
    scope->version = stamp->scope_version;
    pc_builder_check(builder, pc_scope_move(scope, &builder->batch->store->arena) && !name.failed);
    pc_buf_free(&name);
}

static void add_text(pc_builder *builder, pc_indices *attributes, pc_str key, pc_str text) {
    if (text.size == 0) return;
    uint32_t attribute = pc_intern_pair(builder, (pc_pair){key, pc_string_value(text)});
    pc_builder_check(builder, PC_TABLE_PUSH(attributes, attribute));
}

/* Go dates all but its CPU profiles by when it wrote them, which is as their window ends or a little later. */
static bool lacks_start(const pc_profile *profile, const pc_stamp *stamp) {
    if (!profile->time_ns) return true;
    if (profile->duration_ns || profile->time_ns < stamp->time_ns) return false;
    return (profile->time_ns - stamp->time_ns) / 2 < stamp->duration_ns;
}

static void stamp_profile(pc_builder *builder, pc_profile *profile, const pc_stamp *stamp) {
    if (lacks_start(profile, stamp)) profile->time_ns = stamp->time_ns;
    if (!profile->duration_ns) profile->duration_ns = stamp->duration_ns;
    pc_index_list own = pc_attributes_in(builder->batch, profile->attributes);
    pc_indices all = {0};
    pc_builder_check(builder, PC_TABLE_APPEND(&all, own.at, own.count));
    add_text(builder, &all, PC_STR(PC_KEY_PROFILE_NAME), stamp->profile_name);
    if (stamp->is_delta) add_text(builder, &all, PC_STR(PC_KEY_TEMPORALITY), PC_STR("delta"));
    profile->attributes = pc_intern_attribute_set(builder, PC_ALL_ROWS(pc_index_list, all));
    PC_TABLE_RELEASE(&all);
}

static void stamp_all(pc_builder *builder, const pc_stamp *stamp) {
    pc_batch *batch = builder->batch;
    for (uint32_t i = 0; i < batch->resources.count; i++)
        pc_builder_set_resource_attributes(builder, i, stamp->resource);
    pc_builder_check(builder, PC_TABLE_RESERVE(&batch->scopes, 0));
    for (uint32_t i = 0; i < batch->scopes.count && !builder->failed; i++)
        stamp_scope(builder, &batch->scopes.writable[i], stamp);
    for (uint32_t i = 0; i < batch->profiles.count && !builder->failed; i++)
        stamp_profile(builder, pc_builder_edit_profile(builder, i), stamp);
}

pc_status pc_batch_stamp(pc_batch **batch, const pc_stamp *stamp, pc_error *err) {
    pc_builder builder;
    pc_status status = pc_builder_start_edit(&builder, *batch, err);
    if (status == PC_OK) stamp_all(&builder, stamp);
    pc_batch_release(batch);
    return pc_builder_finish_edit(&builder, status, true, batch, err);
}
