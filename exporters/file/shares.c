#include "exporters/file/shares.h"

#include "exporters/file/names.h"
#include "formats/report.h"
#include "pprofile/import.h"

/* Each group gets a copy of what it uses of the dictionary, so a small request can stand for terabytes. */
#define MOST_WORK_BYTES (1024 * PC_MIB)

enum { MOST_GROUPS = 10000 };

typedef struct {
    const pc_file_config *config;
    const pc_batch *batch;
    pc_shares *shares;
    pc_index by_path;
    pc_buf path;
    PC_TABLE(pc_indices) profiles; /* of each share */
    size_t work_bytes;
} splitting;

static pc_status fill(const pc_file_config *config, pc_parcel *parcel, pc_shares *shares, uint32_t index,
                      pc_error *err) {
    pc_share *share = &shares->all.writable[index];
    if (config->is_report) {
        PC_TRY(pc_report_part(config->format, config->selector, parcel->envelope.batch, &share->part, err));
        shares->cargo.bytes += pc_batch_bytes(share->part);
        return PC_OK;
    }
    pc_envelope encoded = {0};
    PC_TRY(pc_parcel_encode(parcel, config->form, &encoded, err));
    share->record = encoded.payload.bytes;
    size_t size = share->record->bytes.size;
    shares->cargo.bytes += size;
    return size > UINT32_MAX ? pc_fail(err, PC_TOO_LARGE, "a record cannot hold %zu bytes", size) : PC_OK;
}

static pc_status add_share(splitting *s, const char *path, uint64_t hash, pc_error *err) {
    uint32_t count = s->shares->all.count;
    if (count == MOST_GROUPS) return pc_fail(err, PC_TOO_LARGE, "it has more than %d groups", MOST_GROUPS);
    pc_share share = {.path = pc_arena_copy(&s->shares->paths, pc_str_of(path))};
    bool is_added = share.path && PC_TABLE_PUSH(&s->shares->all, share) && PC_TABLE_APPEND(&s->profiles, NULL, 1) &&
                    pc_index_add(&s->by_path, hash, count);
    return is_added ? PC_OK : pc_fail_nomem(err);
}

static pc_status find_or_add_share(splitting *s, const pc_value *value, uint32_t *out, pc_error *err) {
    s->path.size = 0;
    pc_buf_add_group_path(&s->path, &s->config->pattern, value);
    const char *path = pc_buf_c_str(&s->path);
    PC_TRY(pc_buf_status(&s->path, err));
    uint64_t hash = pc_hash(0, path, s->path.size);
    for (pc_probe probe = pc_index_probe(&s->by_path, hash); pc_probe_next(&probe);) {
        *out = probe.row;
        if (strcmp(s->shares->all.at[*out].path, path) == 0) return PC_OK;
    }
    *out = s->shares->all.count;
    return add_share(s, path, hash, err);
}

static pc_status count_work(splitting *s, size_t bytes, pc_error *err) {
    s->work_bytes += bytes;
    return s->work_bytes > MOST_WORK_BYTES ? pc_fail(err, PC_TOO_LARGE, "its groups come to over 1 GiB") : PC_OK;
}

static pc_status find_share_of(splitting *s, const pc_resource *resource, uint32_t *out, pc_error *err) {
    const pc_value *value = pc_pairs_find(resource->attributes, pc_str_of(s->config->group_by.resource_attribute));
    PC_TRY(find_or_add_share(s, value, out, err));
    if (!value || value->type == PC_VALUE_EMPTY) s->shares->ungrouped_path = s->shares->all.at[*out].path;
    return count_work(s, pc_value_text(value).size, err);
}

static pc_status assign_profiles(splitting *s, pc_error *err) {
    const pc_resource *last = NULL;
    for (uint32_t i = 0, share = 0; i < s->batch->profiles.count; i++) {
        const pc_resource *resource = pc_profile_resource(s->batch, &s->batch->profiles.at[i]);
        if (resource != last) PC_TRY(find_share_of(s, resource, &share, err));
        last = resource;
        if (!PC_TABLE_PUSH(&s->profiles.writable[share], i)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

/* Those profiles alone, over a dictionary that has only what they use. */
static pc_status extract(const pc_batch *batch, pc_indices profiles, pc_batch **out, pc_error *err) {
    pc_builder builder;
    pc_importer importer = {0};
    bool is_started =
        pc_builder_start(&builder, err) == PC_OK && pc_importer_start(&importer, &builder, batch, err) == PC_OK;
    if (pc_builder_check(&builder, is_started)) pc_import_profiles(&importer, PC_ALL_ROWS(pc_index_list, profiles));
    pc_importer_free(&importer);
    return pc_builder_finish(&builder, out, err);
}

/* An importer clears a word for each entry of its source, which takes far less than copying a byte of data does. */
static size_t setup_work(const pc_batch *batch) {
    return ((size_t)batch->strings.count + batch->attributes.count + batch->functions.count + batch->mappings.count +
            batch->locations.count + batch->stacks.count + batch->links.count) /
           8;
}

static pc_status fill_group(splitting *s, uint32_t share, pc_parcel *group, pc_error *err) {
    PC_TRY(extract(s->batch, s->profiles.at[share], &group->envelope.batch, err));
    PC_TRY(count_work(s, setup_work(s->batch) + pc_batch_bytes(group->envelope.batch), err));
    return fill(s->config, group, s->shares, share, err);
}

static pc_status split(const pc_file_config *config, pc_parcel *parcel, pc_shares *shares, pc_error *err) {
    splitting s = {.config = config, .shares = shares};
    PC_TRY(pc_parcel_batch(parcel, &s.batch, err));
    pc_status status = assign_profiles(&s, err);
    for (uint32_t i = 0; i < s.profiles.count; i++) {
        pc_parcel group = {0};
        if (status == PC_OK) status = fill_group(&s, i, &group, err);
        pc_parcel_free(&group);
        PC_TABLE_RELEASE(&s.profiles.writable[i]);
    }
    PC_TABLE_RELEASE(&s.profiles);
    pc_buf_free(&s.path);
    pc_index_free(&s.by_path);
    return status;
}

static void destroy(pc_cargo *cargo) {
    pc_shares *shares = PC_CONTAINER_OF(cargo, pc_shares, cargo);
    for (uint32_t i = 0; i < shares->all.count; i++) {
        pc_blob_release(&shares->all.writable[i].record);
        pc_batch_release(&shares->all.writable[i].part);
    }
    PC_TABLE_RELEASE(&shares->all);
    pc_arena_free(&shares->paths);
    pc_free(shares);
}

pc_status pc_shares_prepare(const pc_file_config *config, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    pc_shares *shares = PC_NEW(pc_shares);
    if (!shares) return pc_fail_nomem(err);
    shares->cargo.destroy = destroy;
    out->cargo = &shares->cargo;
    if (config->group_by.enabled) return split(config, parcel, shares, err);
    return PC_TABLE_APPEND(&shares->all, NULL, 1) ? fill(config, parcel, shares, 0, err) : pc_fail_nomem(err);
}
