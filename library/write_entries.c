/* Interning and setting the entries of the dictionary. */
#include "library/data.h"

/* Each _row function interns what an entry refers to. Failure shows in the builder. */

static pc_attribute attribute_row(pprofile_data *data, const pprofile_attribute *attribute) {
    pc_attribute row = {.value = PC_AS(pc_value, attribute->value)}; /* still the caller's */
    row.key = pc_data_intern_string(data, attribute->key);
    row.unit = pc_data_intern_string(data, attribute->unit);
    return row;
}

static pc_function function_row(pprofile_data *data, const pprofile_function *function) {
    pc_function row = {.start_line = function->start_line};
    row.name = pc_data_intern_string(data, function->name);
    row.system_name = pc_data_intern_string(data, function->system_name);
    row.filename = pc_data_intern_string(data, function->filename);
    return row;
}

static pc_mapping mapping_row(pprofile_data *data, const pprofile_mapping *mapping) {
    return (pc_mapping){.memory_start = mapping->memory_start,
                        .memory_limit = mapping->memory_limit,
                        .file_offset = mapping->file_offset,
                        .filename = pc_data_intern_string(data, mapping->filename),
                        .attributes = pc_data_intern_set(data, mapping->attributes)};
}

typedef PC_TABLE(pc_line) line_table;

/* Also copies the lines, whose padding may hold anything, to a table that the caller releases, and makes room for them.
 */
static pc_location location_row(pprofile_data *data, const pprofile_location *location, line_table *lines) {
    PC_EACH (line, location->lines) {
        pc_line row = {.function = line->function, .line = line->line, .column = line->column};
        pc_builder_check(&data->contents->builder, PC_TABLE_PUSH(lines, row));
    }
    PC_CONTENTS_RESERVE(data->contents, lines, lines->count);
    return (pc_location){.address = location->address,
                         .mapping = location->mapping,
                         .attributes = pc_data_intern_set(data, location->attributes)};
}

static pprofile_status begin_intern(pprofile_data *data, const pprofile_id *id) {
    PC_ENSURE_GIVEN(id);
    return pc_data_begin(data);
}

static pprofile_status commit_intern(pprofile_data *data, uint32_t row, pprofile_id *id) {
    PC_ENSURE(pc_data_commit(data));
    *id = row;
    return PPROFILE_OK;
}

pprofile_status pprofile_intern_attribute(pprofile_data *data, const pprofile_attribute *attribute, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE(pc_check_attribute(attribute));
    return commit_intern(data, pc_intern_attribute(&data->contents->builder, attribute_row(data, attribute)), id);
}

pprofile_status pprofile_intern_function(pprofile_data *data, const pprofile_function *function, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE(pc_check_function(function));
    return commit_intern(data, pc_intern_function(&data->contents->builder, function_row(data, function)), id);
}

pprofile_status pprofile_intern_mapping(pprofile_data *data, const pprofile_mapping *mapping, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE(pc_check_mapping(pc_data_batch(data), mapping));
    return commit_intern(data, pc_intern_mapping(&data->contents->builder, mapping_row(data, mapping)), id);
}

pprofile_status pprofile_intern_location(pprofile_data *data, const pprofile_location *location, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE(pc_check_location(pc_data_batch(data), location));
    line_table lines = {0};
    pc_location row = location_row(data, location, &lines);
    uint32_t interned = pc_intern_location(&data->contents->builder, row, PC_ALL_ROWS(pc_line_list, lines));
    PC_TABLE_RELEASE(&lines);
    return commit_intern(data, interned, id);
}

pprofile_status pprofile_intern_stack(pprofile_data *data, const pprofile_stack *stack, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE(pc_check_stack(pc_data_batch(data), stack));
    pc_index_list locations = PC_ALL_ROWS(pc_index_list, stack->locations);
    PC_CONTENTS_RESERVE(data->contents, location_indices, locations.count);
    return commit_intern(data, pc_intern_stack(&data->contents->builder, locations), id);
}

pprofile_status pprofile_intern_link(pprofile_data *data, const pprofile_link *link, pprofile_id *id) {
    PC_ENSURE(begin_intern(data, id));
    PC_ENSURE_GIVEN(link);
    return commit_intern(data, pc_intern_link(&data->contents->builder, PC_AS(pc_link, *link)), id);
}

static pprofile_status begin_set(pprofile_data *data, pprofile_table table, const char *name, pprofile_id id) {
    PC_ENSURE(pc_data_begin(data));
    if (id == 0) return pc_refuse(PPROFILE_INVALID, "%s 0 stands for none, and cannot be changed", name);
    return pc_check_id(id, pprofile_entry_count(data, table), name);
}

static pprofile_status commit_set(pprofile_data *data, pc_table *table, pc_row_finder *finder, pprofile_id id,
                                  const void *row, size_t row_bytes) {
    pc_builder_check(&data->contents->builder, pc_table_reserve(table, 0, row_bytes));
    PC_ENSURE(pc_data_commit(data));
    memcpy((char *)table->at + id * row_bytes, row, row_bytes);
    pc_builder_reindex(&data->contents->builder, finder, id);
    pc_contents_drop_original_payloads(data->contents);
    return PPROFILE_OK;
}

#define COMMIT_SET(data, table, id, row)                                                                               \
    commit_set(data, &(data)->contents->builder.batch->table.untyped, &(data)->contents->builder.table, id, &(row),    \
               sizeof(row))

static pprofile_status check_new_key(pc_contents *contents, pprofile_id id, pc_str key) {
    const pc_batch *batch = contents->builder.batch;
    if (pc_str_equal(key, pc_attribute_key(batch, id))) return PPROFILE_OK;
    if (!pc_uses_build(&contents->uses, batch, &contents->root)) return pc_refuse_nomem();
    if (!pc_uses_meet_key(&contents->uses, batch, id, key)) return PPROFILE_OK;
    return pc_refuse(PPROFILE_INVALID, "a sample would have the key \"%.*s\" twice", PC_STR_ARG(key));
}

pprofile_status pprofile_set_attribute(pprofile_data *data, pprofile_id id, const pprofile_attribute *attribute) {
    PC_ENSURE(begin_set(data, PPROFILE_ATTRIBUTES, "attribute", id));
    PC_ENSURE(pc_check_attribute(attribute));
    PC_ENSURE(check_new_key(data->contents, id, PC_AS(pc_str, attribute->key)));
    pc_builder *builder = &data->contents->builder;
    pc_attribute row = attribute_row(data, attribute);
    pc_builder_check(builder, pc_value_move(&row.value, &builder->batch->store->arena));
    return COMMIT_SET(data, attributes, id, row);
}

pprofile_status pprofile_set_function(pprofile_data *data, pprofile_id id, const pprofile_function *function) {
    PC_ENSURE(begin_set(data, PPROFILE_FUNCTIONS, "function", id));
    PC_ENSURE(pc_check_function(function));
    pc_function row = function_row(data, function);
    return COMMIT_SET(data, functions, id, row);
}

pprofile_status pprofile_set_mapping(pprofile_data *data, pprofile_id id, const pprofile_mapping *mapping) {
    PC_ENSURE(begin_set(data, PPROFILE_MAPPINGS, "mapping", id));
    PC_ENSURE(pc_check_mapping(pc_data_batch(data), mapping));
    pc_mapping row = mapping_row(data, mapping);
    return COMMIT_SET(data, mappings, id, row);
}

pprofile_status pprofile_set_location(pprofile_data *data, pprofile_id id, const pprofile_location *location) {
    PC_ENSURE(begin_set(data, PPROFILE_LOCATIONS, "location", id));
    PC_ENSURE(pc_check_location(pc_data_batch(data), location));
    pc_builder *builder = &data->contents->builder;
    line_table lines = {0};
    pc_location row = location_row(data, location, &lines);
    row.lines = (pc_span){builder->batch->lines.count, lines.count};
    if (!builder->failed) PC_TABLE_APPEND(&builder->batch->lines, lines.at, lines.count);
    PC_TABLE_RELEASE(&lines);
    return COMMIT_SET(data, locations, id, row);
}

pprofile_status pprofile_set_stack(pprofile_data *data, pprofile_id id, const pprofile_stack *stack) {
    PC_ENSURE(begin_set(data, PPROFILE_STACKS, "stack", id));
    PC_ENSURE(pc_check_stack(pc_data_batch(data), stack));
    pc_indices *pool = &data->contents->builder.batch->location_indices;
    pc_span row = {pool->count, stack->locations.count};
    if (PC_CONTENTS_RESERVE(data->contents, location_indices, row.count))
        PC_TABLE_APPEND(pool, stack->locations.at, row.count);
    return COMMIT_SET(data, stacks, id, row);
}

pprofile_status pprofile_set_link(pprofile_data *data, pprofile_id id, const pprofile_link *link) {
    PC_ENSURE(begin_set(data, PPROFILE_LINKS, "link", id));
    PC_ENSURE_GIVEN(link);
    pc_link row = PC_AS(pc_link, *link);
    return COMMIT_SET(data, links, id, row);
}
