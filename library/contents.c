#include "library/contents.h"

#include "base/memory.h"

/* Each fork adds a store that keeps all older ones alive. A chain this long is cut by repacking. */
enum { MOST_STORES = 16 };

static pc_contents *allocate(void) {
    pc_contents *contents = PC_NEW(pc_contents);
    if (contents) contents->refs = 1;
    return contents;
}

static pc_contents *kept_if(bool complete, pc_contents *contents) {
    if (!complete) pc_contents_release(&contents);
    return contents;
}

void pc_contents_release(pc_contents **contents) {
    pc_contents *last = *contents && pc_refs_drop(&(*contents)->refs) ? *contents : NULL;
    *contents = NULL;
    if (!last) return;
    pc_branch_clear(&last->root);
    pc_uses_free(&last->uses);
    pc_builder_free(&last->builder);
    pc_batch_release(&last->as_read);
    pc_batch_release(&last->before_repacking);
    PC_EACH (pool, last->outgrown_pools) pc_table_release(&(pc_table){pool->at, 0});
    PC_TABLE_RELEASE(&last->outgrown_pools);
    pc_free(last);
}

pc_contents *pc_contents_create(void) {
    pc_error ignored;
    pc_contents *contents = allocate();
    return kept_if(contents && pc_builder_start(&contents->builder, &ignored) == PC_OK, contents);
}

static pc_contents *with_dictionary_of(const pc_batch *batch) {
    pc_error ignored;
    pc_contents *contents = allocate();
    return kept_if(contents && pc_builder_start_edit(&contents->builder, batch, &ignored) == PC_OK, contents);
}

static bool keep_none(const void *context, uint32_t profile) {
    (void)context, (void)profile;
    return false;
}

pc_contents *pc_contents_from_batch(const pc_batch *batch) {
    pc_contents *contents = with_dictionary_of(batch);
    if (!contents) return NULL;
    pc_builder_filter_profiles(&contents->builder, keep_none, NULL);
    contents->sample_count = pc_batch_sample_count(batch);
    contents->may_have_payloads = true;
    contents->as_read = batch->edited ? NULL : pc_batch_retain(batch); /* encoding an edited one merges its samples */
    return kept_if(!contents->builder.failed && pc_branch_from_batch(&contents->root, batch), contents);
}

static void inherit(pc_contents *contents, const pc_contents *original) {
    contents->sample_count = original->sample_count;
    contents->may_have_payloads = original->may_have_payloads;
    contents->as_read = pc_batch_retain(original->as_read);
}

/* Makes the builder's table a writable copy of the source's, whose rows are yet to be given new strings and spans. */
#define COPY_TABLE(importer, table)                                                                                    \
    (pc_import_in_place((importer)->table, (importer)->source->table.count),                                           \
     (importer)->builder->batch->table.count = 0,                                                                      \
     PC_TABLE_APPEND(&(importer)->builder->batch->table, (importer)->source->table.at,                                 \
                     (importer)->source->table.count))

static bool repack_attribute(pc_importer *importer, pc_attribute *row) {
    row->key = pc_import_string(importer, row->key);
    row->unit = pc_import_string(importer, row->unit);
    return pc_value_move(&row->value, &importer->builder->batch->store->arena);
}

static bool repack_function(pc_importer *importer, pc_function *row) {
    row->name = pc_import_string(importer, row->name);
    row->system_name = pc_import_string(importer, row->system_name);
    row->filename = pc_import_string(importer, row->filename);
    return true;
}

static bool repack_mapping(pc_importer *importer, pc_mapping *row) {
    row->filename = pc_import_string(importer, row->filename);
    row->attributes = pc_import_attribute_set(importer, row->attributes);
    return true;
}

static bool repack_location(pc_importer *importer, pc_location *row) {
    pc_batch *batch = importer->builder->batch;
    pc_line_list lines = pc_location_lines(importer->source, row);
    row->attributes = pc_import_attribute_set(importer, row->attributes);
    row->lines.start = batch->lines.count;
    return PC_TABLE_APPEND(&batch->lines, lines.at, lines.count);
}

static bool repack_stack(pc_importer *importer, pc_span *row) {
    pc_indices *pool = &importer->builder->batch->location_indices;
    pc_index_list locations = PC_ROWS(pc_index_list, importer->source->location_indices, *row);
    row->start = pool->count;
    return PC_TABLE_APPEND(pool, locations.at, locations.count);
}

static bool repack_dictionary(pc_importer *importer) {
    pc_batch *b = importer->builder->batch;
    bool ok = COPY_TABLE(importer, attributes) && COPY_TABLE(importer, functions) && COPY_TABLE(importer, mappings) &&
              COPY_TABLE(importer, locations) && COPY_TABLE(importer, stacks) && COPY_TABLE(importer, links);
    for (uint32_t i = 0; ok && i < b->attributes.count; i++)
        ok = repack_attribute(importer, b->attributes.writable + i);
    for (uint32_t i = 0; ok && i < b->functions.count; i++) ok = repack_function(importer, b->functions.writable + i);
    for (uint32_t i = 0; ok && i < b->mappings.count; i++) ok = repack_mapping(importer, b->mappings.writable + i);
    for (uint32_t i = 0; ok && i < b->locations.count; i++) ok = repack_location(importer, b->locations.writable + i);
    for (uint32_t i = 0; ok && i < b->stacks.count; i++) ok = repack_stack(importer, b->stacks.writable + i);
    return ok;
}

pc_contents *pc_contents_repack(const pc_contents *original) {
    pc_contents *contents = pc_contents_create();
    if (!contents) return NULL;
    inherit(contents, original);
    pc_error ignored;
    pc_importer importer;
    bool started = pc_importer_start(&importer, &contents->builder, original->builder.batch, &ignored) == PC_OK;
    if (pc_builder_check(&contents->builder, started && repack_dictionary(&importer)))
        pc_branch_import(&contents->root, &original->root, &importer);
    pc_importer_free(&importer);
    return kept_if(!contents->builder.failed, contents);
}

static uint32_t count_stores(const pc_batch *batch) {
    uint32_t count = 0;
    for (const pc_store *store = batch->store; store; store = store->older) count++;
    return count;
}

pc_contents *pc_contents_fork(const pc_contents *original) {
    const pc_batch *batch = original->builder.batch;
    if (count_stores(batch) >= MOST_STORES) {
        pc_contents *repacked = pc_contents_repack(original);
        if (repacked) repacked->before_repacking = pc_batch_fork(batch); /* the original may be written to again */
        return kept_if(repacked && repacked->before_repacking, repacked);
    }
    pc_contents *fork = with_dictionary_of(batch);
    if (fork) inherit(fork, original);
    return kept_if(fork && pc_branch_share(&fork->root, &original->root), fork);
}

static bool has_room(pc_table pool, size_t more) {
    pc_table_header *header = pool.at ? pc_table_header_of(pool) : NULL;
    return header && more <= header->capacity - pool.count && !pc_refs_are_shared(&header->refs);
}

/* Pools grow by half, so all that one has outgrown is at most twice its size. */
bool pc_contents_reserve(pc_contents *contents, pc_table *pool, size_t more, size_t row_bytes) {
    if (more == 0 || has_room(*pool, more)) return true;
    pc_table outgrown = pc_table_share(*pool); /* shared rows are copied, and not moved */
    bool grown = PC_TABLE_RESERVE(&contents->outgrown_pools, 1) && pc_table_reserve(pool, more, row_bytes);
    if (grown)
        contents->outgrown_pools.writable[contents->outgrown_pools.count++] = outgrown;
    else
        pc_table_release(&outgrown);
    return pc_builder_check(&contents->builder, grown);
}

pc_span pc_contents_intern_set(pc_contents *contents, pc_index_list attributes) {
    if (!PC_CONTENTS_RESERVE(contents, attribute_indices, attributes.count)) return (pc_span){0};
    return pc_intern_attribute_set(&contents->builder, attributes);
}

void pc_contents_note_samples(pc_contents *contents, int64_t more) {
    contents->sample_count += (uint64_t)more;
    pc_uses_free(&contents->uses);
}

void pc_contents_drop_original_payloads(pc_contents *contents) {
    if (contents->may_have_payloads) pc_branch_drop_original_payloads(&contents->root);
    contents->may_have_payloads = false;
}
