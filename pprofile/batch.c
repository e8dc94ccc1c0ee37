#include "pprofile/batch.h"

#include "base/memory.h"
#include "base/number.h"
#include "pprofile/keys.h"

#define TABLE(member)                                                                                                  \
    { offsetof(pc_batch, member), sizeof *((pc_batch *)0)->member.at }

static const struct {
    size_t offset, row_bytes;
} shareable[] = {
    TABLE(resources), TABLE(scopes),    TABLE(strings), TABLE(attributes),        TABLE(functions),
    TABLE(mappings),  TABLE(locations), TABLE(stacks),  TABLE(attribute_indices), TABLE(location_indices),
    TABLE(links),     TABLE(lines),     TABLE(values),  TABLE(timestamps),
};

static pc_table *table_of(const pc_batch *batch, size_t which) {
    return (pc_table *)(void *)((char *)batch + shareable[which].offset);
}

static void release_store(pc_store *store) {
    while (store && pc_refs_drop(&store->refs)) {
        pc_store *older = store->older;
        pc_blob_release(&store->request);
        pc_arena_free(&store->arena);
        pc_free(store);
        store = older;
    }
}

pc_batch *pc_batch_create(const pc_batch *text_lender) {
    pc_batch *batch = PC_NEW(pc_batch);
    pc_store *store = batch ? PC_NEW(pc_store) : NULL;
    if (!store) {
        pc_free(batch);
        return NULL;
    }
    *store = (pc_store){.refs = 1, .older = text_lender ? text_lender->store : NULL};
    if (store->older) pc_refs_add(&store->older->refs);
    *batch = (pc_batch){.refs = 1, .store = store};
    return batch;
}

pc_batch *pc_batch_fork(const pc_batch *original) {
    pc_batch *fork = pc_batch_create(original);
    if (!fork || !PC_TABLE_APPEND(&fork->profiles, original->profiles.at, original->profiles.count)) {
        pc_batch_release(&fork);
        return NULL;
    }
    PC_EACH (profile, fork->profiles) pc_table_share(profile->samples.untyped);
    for (size_t i = 0; i < PC_COUNT(shareable); i++) *table_of(fork, i) = pc_table_share(*table_of(original, i));
    fork->edited = true;
    return fork;
}

void pc_batch_trim(pc_batch *batch) {
    for (size_t i = 0; i < PC_COUNT(shareable); i++) pc_table_trim(table_of(batch, i), shareable[i].row_bytes);
}

pc_batch *pc_batch_retain(const pc_batch *batch) {
    pc_batch *kept = (pc_batch *)batch; /* the count is no part of the value */
    if (kept) pc_refs_add(&kept->refs);
    return kept;
}

static void destroy(pc_batch *batch) {
    PC_EACH (profile, batch->profiles) pc_table_release(&(pc_table){profile->samples.writable, 0});
    PC_TABLE_RELEASE(&batch->profiles);
    for (size_t i = 0; i < PC_COUNT(shareable); i++) pc_table_release(table_of(batch, i));
    release_store(batch->store);
    pc_free(batch);
}

void pc_batch_release(pc_batch **batch) {
    if (*batch && pc_refs_drop(&(*batch)->refs)) destroy(*batch);
    *batch = NULL;
}

uint64_t pc_batch_sample_count(const pc_batch *batch) {
    uint64_t count = 0;
    PC_EACH (profile, batch->profiles) count += profile->samples.count;
    return count;
}

static size_t table_bytes(pc_table table, size_t row_bytes) {
    return table.at ? pc_table_header_of(table)->capacity * row_bytes : 0;
}

size_t pc_batch_bytes(const pc_batch *batch) {
    size_t bytes = sizeof *batch + table_bytes(batch->profiles.untyped, sizeof(pc_profile));
    PC_EACH (profile, batch->profiles) bytes += table_bytes(profile->samples.untyped, sizeof(pc_sample));
    for (size_t i = 0; i < PC_COUNT(shareable); i++) bytes += table_bytes(*table_of(batch, i), shareable[i].row_bytes);
    for (const pc_store *store = batch->store; store; store = store->older)
        bytes += store->arena.total_bytes + (store->request ? store->request->bytes.size : 0);
    return bytes;
}

pc_str pc_resource_service(const pc_resource *resource) {
    pc_str name = pc_pairs_text(resource->attributes, PC_STR(PC_KEY_SERVICE_NAME));
    return name.size ? name : pc_pairs_text(resource->attributes, PC_STR(PC_KEY_EXECUTABLE_NAME));
}

const pc_value *pc_attributes_find(const pc_batch *batch, pc_span attributes, pc_str key) {
    pc_index_list list = pc_attributes_in(batch, attributes);
    PC_EACH (attribute, list)
        if (pc_str_equal(pc_attribute_key(batch, *attribute), key)) return &batch->attributes.at[*attribute].value;
    return NULL;
}

pc_str pc_attributes_text(const pc_batch *batch, pc_span attributes, const char *key) {
    return pc_value_text(pc_attributes_find(batch, attributes, pc_str_of(key)));
}

int64_t pc_sample_total(const pc_batch *batch, const pc_sample *sample) {
    int64_t total = sample->values.count ? 0 : sample->timestamps.count;
    for (uint32_t i = 0; i < sample->values.count; i++)
        total = pc_add_saturating(total, batch->values.at[sample->values.start + i]);
    return total;
}

int64_t pc_profile_total(const pc_batch *batch, const pc_profile *profile) {
    int64_t total = 0;
    PC_EACH (sample, profile->samples) total = pc_add_saturating(total, pc_sample_total(batch, sample));
    return total;
}

bool pc_is_all_zero(const void *bytes, size_t size) {
    const uint8_t *byte = bytes;
    for (size_t i = 0; i < size; i++)
        if (byte[i]) return false;
    return true;
}
