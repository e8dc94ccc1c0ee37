/* The builder's dictionary. Every table works alike: describe the wanted row as an identity, and look that up. */
#include "base/hints.h"
#include "pprofile/builder.h"

#include <stdlib.h>

/* What makes two rows of one table equal. Unused parts stay zero, and cost nothing once inlined. */
typedef struct {
    uint64_t first, second, third, fourth;
    pc_str content;
    pc_line_list lines;
    pc_index_list attributes;
    const pc_value *value;
} identity;

typedef identity identity_fn(const pc_builder *builder, uint32_t row);

#define BYTES_OF(list) ((pc_str){(const char *)(list).at, (list).count * sizeof *(list).at})

/* Lines and attributes come in ones and twos, where a loop beats a call. */
PC_HOT uint64_t hash_of(identity id) {
    uint64_t hash = id.content.size ? pc_hash(0, id.content.at, id.content.size) : 0;
    if (id.first | id.second) hash = pc_hash_pair(hash, id.first, id.second);
    if (id.third | id.fourth) hash = pc_hash_pair(hash, id.third, id.fourth);
    for (uint32_t i = 0; i < id.lines.count; i++) {
        const pc_line *line = &id.lines.at[i];
        hash = pc_hash_pair(hash, line->function, (uint64_t)line->line);
        if (line->column) hash = pc_hash_pair(hash, UINT64_MAX, (uint64_t)line->column);
    }
    for (uint32_t i = 0; i < id.attributes.count; i++) hash = pc_hash_pair(hash, UINT64_MAX - 1, id.attributes.at[i]);
    return id.value ? pc_value_hash(hash, id.value) : hash;
}

PC_HOT bool lines_equal(pc_line_list a, pc_line_list b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (memcmp(&a.at[i], &b.at[i], sizeof(pc_line)) != 0) return false;
    return true;
}

PC_HOT bool equal(identity a, identity b) {
    return a.first == b.first && a.second == b.second && a.third == b.third && a.fourth == b.fourth &&
           pc_str_equal(a.content, b.content) && lines_equal(a.lines, b.lines) &&
           pc_index_lists_equal(a.attributes, b.attributes) && (!a.value || pc_value_equal(a.value, b.value));
}

/* The row with this identity. If there is none, it is entered as the next row, which the finder is yet to see. */
PC_HOT uint32_t find_or_enter(pc_builder *builder, pc_row_finder *finder, identity_fn *at, identity wanted) {
    pc_probe probe = pc_index_probe(&finder->index, hash_of(wanted));
    while (pc_probe_next(&probe))
        if (equal(wanted, at(builder, probe.row))) return probe.row;
    pc_builder_check(builder, pc_index_add_after(&finder->index, &probe, finder->rows_seen));
    return finder->rows_seen;
}

/* Rows that the builder did not make are indexed only when they are needed. */
PC_OUT_OF_LINE static void catch_up(pc_builder *builder, pc_row_finder *finder, identity_fn *at, uint32_t count) {
    if (!pc_builder_check(builder, pc_index_reserve(&finder->index, count))) return;
    for (; finder->rows_seen < count; finder->rows_seen++)
        find_or_enter(builder, finder, at, at(builder, finder->rows_seen));
}

/* True if the caller is to append the row. */
PC_HOT bool is_new(pc_builder *builder, pc_row_finder *finder, identity_fn *at, uint32_t count, identity wanted,
                   uint32_t *row) {
    *row = 0;
    if (finder->rows_seen < count) catch_up(builder, finder, at, count);
    if (builder->failed) return false;
    *row = find_or_enter(builder, finder, at, wanted);
    if (*row < count) return false;
    finder->rows_seen++;
    return true;
}

static uint32_t appended(pc_builder *builder, uint32_t row, bool success) {
    return pc_builder_check(builder, success) ? row : 0;
}

static inline identity string_at(const pc_builder *builder, uint32_t row) {
    return (identity){.content = builder->batch->strings.at[row]};
}

uint32_t pc_intern_string(pc_builder *builder, pc_str text) {
    pc_batch *batch = builder->batch;
    uint32_t row;
    if (!is_new(builder, &builder->strings, string_at, batch->strings.count, (identity){.content = text}, &row))
        return row;
    bool kept = builder->borrows || pc_str_move(&text, &batch->store->arena);
    return appended(builder, row, kept && PC_TABLE_PUSH(&batch->strings, text));
}

PC_HOT identity of_attribute(const pc_attribute *attribute) {
    return (identity){.first = attribute->key, .second = attribute->unit, .value = &attribute->value};
}

static inline identity attribute_at(const pc_builder *builder, uint32_t row) {
    return of_attribute(&builder->batch->attributes.at[row]);
}

uint32_t pc_intern_attribute(pc_builder *builder, pc_attribute attribute) {
    pc_batch *batch = builder->batch;
    uint32_t row;
    if (!is_new(builder, &builder->attributes, attribute_at, batch->attributes.count, of_attribute(&attribute), &row))
        return row;
    bool kept = builder->borrows || pc_value_move(&attribute.value, &batch->store->arena);
    return appended(builder, row, kept && PC_TABLE_PUSH(&batch->attributes, attribute));
}

uint32_t pc_intern_pair(pc_builder *builder, pc_pair pair) {
    return pc_intern_attribute(builder,
                               (pc_attribute){.key = pc_intern_string(builder, pair.key), .value = pair.value});
}

PC_HOT identity of_function(const pc_function *function) {
    return (identity){.first = function->name,
                      .second = function->system_name,
                      .third = function->filename,
                      .fourth = (uint64_t)function->start_line};
}

static inline identity function_at(const pc_builder *builder, uint32_t row) {
    return of_function(&builder->batch->functions.at[row]);
}

uint32_t pc_intern_function(pc_builder *builder, pc_function function) {
    pc_batch *batch = builder->batch;
    uint32_t row;
    if (!is_new(builder, &builder->functions, function_at, batch->functions.count, of_function(&function), &row))
        return row;
    return appended(builder, row, PC_TABLE_PUSH(&batch->functions, function));
}

PC_HOT identity of_mapping(const pc_batch *batch, const pc_mapping *mapping) {
    return (identity){.first = mapping->memory_start,
                      .second = mapping->memory_limit,
                      .third = mapping->file_offset,
                      .fourth = mapping->filename,
                      .attributes = pc_attributes_in(batch, mapping->attributes)};
}

static inline identity mapping_at(const pc_builder *builder, uint32_t row) {
    return of_mapping(builder->batch, &builder->batch->mappings.at[row]);
}

uint32_t pc_intern_mapping(pc_builder *builder, pc_mapping mapping) {
    pc_batch *batch = builder->batch;
    uint32_t row;
    if (!is_new(builder, &builder->mappings, mapping_at, batch->mappings.count, of_mapping(batch, &mapping), &row))
        return row;
    return appended(builder, row, PC_TABLE_PUSH(&batch->mappings, mapping));
}

PC_HOT identity of_location(const pc_batch *batch, const pc_location *location, pc_line_list lines) {
    return (identity){.first = location->address,
                      .second = location->mapping,
                      .lines = lines,
                      .attributes = pc_attributes_in(batch, location->attributes)};
}

static inline identity location_at(const pc_builder *builder, uint32_t row) {
    const pc_location *location = &builder->batch->locations.at[row];
    return of_location(builder->batch, location, pc_location_lines(builder->batch, location));
}

uint32_t pc_intern_location(pc_builder *builder, pc_location location, pc_line_list lines) {
    pc_batch *batch = builder->batch;
    identity wanted = of_location(batch, &location, lines);
    uint32_t row;
    if (!is_new(builder, &builder->locations, location_at, batch->locations.count, wanted, &row)) return row;
    location.lines = (pc_span){batch->lines.count, lines.count};
    bool kept = PC_TABLE_APPEND(&batch->lines, lines.at, lines.count);
    return appended(builder, row, kept && PC_TABLE_PUSH(&batch->locations, location));
}

static inline identity stack_at(const pc_builder *builder, uint32_t row) {
    pc_index_list locations = pc_stack_locations(builder->batch, row);
    return (identity){.content = BYTES_OF(locations)};
}

uint32_t pc_intern_stack(pc_builder *builder, pc_index_list locations) {
    pc_batch *batch = builder->batch;
    identity wanted = {.content = BYTES_OF(locations)};
    uint32_t row;
    if (!is_new(builder, &builder->stacks, stack_at, batch->stacks.count, wanted, &row)) return row;
    pc_span stack = {batch->location_indices.count, locations.count};
    bool kept = PC_TABLE_APPEND(&batch->location_indices, locations.at, locations.count);
    return appended(builder, row, kept && PC_TABLE_PUSH(&batch->stacks, stack));
}

PC_HOT identity of_link(const pc_link *link) {
    return (identity){.content = {(const char *)link, sizeof *link}};
}

static inline identity link_at(const pc_builder *builder, uint32_t row) {
    return of_link(&builder->batch->links.at[row]);
}

uint32_t pc_intern_link(pc_builder *builder, pc_link link) {
    uint32_t row;
    if (!is_new(builder, &builder->links, link_at, builder->batch->links.count, of_link(&link), &row)) return row;
    return appended(builder, row, PC_TABLE_PUSH(&builder->batch->links, link));
}

static identity_fn *identity_for(const pc_builder *builder, const pc_row_finder *finder) {
    if (finder == &builder->attributes) return attribute_at;
    if (finder == &builder->functions) return function_at;
    if (finder == &builder->mappings) return mapping_at;
    if (finder == &builder->locations) return location_at;
    return finder == &builder->stacks ? stack_at : link_at;
}

/* The row's old slot stays, and matches nothing. Once such slots abound, or memory is short, the index starts over. */
void pc_builder_reindex(pc_builder *builder, pc_row_finder *finder, uint32_t row) {
    if (row >= finder->rows_seen) return;
    pc_row_finder entering = {finder->index, row};
    if (finder->index.count / 2 < finder->rows_seen && pc_index_reserve(&entering.index, entering.index.count + 1)) {
        identity_fn *at = identity_for(builder, finder);
        find_or_enter(builder, &entering, at, at(builder, row));
        finder->index = entering.index;
    } else {
        pc_index_free(&finder->index);
        finder->rows_seen = 0;
    }
}

static int compare_indices(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Nearly every set has a handful of members, where qsort's calls would cost more than all the rest of interning. */
void pc_sort_indices(uint32_t *indices, uint32_t count) {
    if (count > 16) {
        qsort(indices, count, sizeof *indices, compare_indices);
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        uint32_t moving = indices[i], to = i;
        for (; to > 0 && indices[to - 1] > moving; to--) indices[to] = indices[to - 1];
        indices[to] = moving;
    }
}

static uint32_t drop_repeats(uint32_t *sorted, uint32_t count) {
    uint32_t kept = 1;
    for (uint32_t i = 1; i < count; i++)
        if (sorted[i] != sorted[kept - 1]) sorted[kept++] = sorted[i];
    return kept;
}

static inline identity attribute_set_at(const pc_builder *builder, uint32_t row) {
    return (identity){.attributes = pc_attributes_in(builder->batch, builder->sets.at[row])};
}

pc_span pc_intern_attribute_set(pc_builder *builder, pc_index_list attributes) {
    pc_indices *sorted = &builder->sorted, *pool = &builder->batch->attribute_indices;
    sorted->count = 0;
    if (attributes.count == 0 || !pc_builder_check(builder, PC_TABLE_APPEND(sorted, attributes.at, attributes.count)))
        return (pc_span){0};
    pc_sort_indices(sorted->writable, sorted->count);
    sorted->count = drop_repeats(sorted->writable, sorted->count);

    identity wanted = {.attributes = PC_ALL_ROWS(pc_index_list, *sorted)};
    uint32_t row;
    if (is_new(builder, &builder->attribute_sets, attribute_set_at, builder->sets.count, wanted, &row)) {
        pc_span set = {pool->count, sorted->count};
        pc_builder_check(builder, PC_TABLE_APPEND(pool, sorted->at, set.count) && PC_TABLE_PUSH(&builder->sets, set));
    }
    return builder->failed ? (pc_span){0} : builder->sets.at[row];
}
