/* Reading the dictionary. */
#include "library/data.h"

uint32_t pprofile_entry_count(const pprofile_data *data, pprofile_table table) {
    if (!data) return 0;
    const pc_batch *batch = pc_data_batch(data);
    switch (table) {
    case PPROFILE_ATTRIBUTES: return batch->attributes.count;
    case PPROFILE_FUNCTIONS: return batch->functions.count;
    case PPROFILE_MAPPINGS: return batch->mappings.count;
    case PPROFILE_LOCATIONS: return batch->locations.count;
    case PPROFILE_STACKS: return batch->stacks.count;
    case PPROFILE_LINKS: return batch->links.count;
    }
    return 0;
}

static pprofile_status check_get(const pprofile_data *data, pprofile_table table, const char *name, pprofile_id id,
                                 const void *out) {
    PC_ENSURE_GIVEN(data);
    PC_ENSURE_GIVEN(out);
    return pc_check_id(id, pprofile_entry_count(data, table), name);
}

pprofile_status pprofile_get_attribute(const pprofile_data *data, pprofile_id id, pprofile_attribute *out) {
    PC_ENSURE(check_get(data, PPROFILE_ATTRIBUTES, "attribute", id, out));
    const pc_attribute *row = &pc_data_batch(data)->attributes.at[id];
    *out = (pprofile_attribute){.key = pc_data_string(data, row->key),
                                .value = PC_AS(pprofile_value, row->value),
                                .unit = pc_data_string(data, row->unit)};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_function(const pprofile_data *data, pprofile_id id, pprofile_function *out) {
    PC_ENSURE(check_get(data, PPROFILE_FUNCTIONS, "function", id, out));
    const pc_function *row = &pc_data_batch(data)->functions.at[id];
    *out = (pprofile_function){.name = pc_data_string(data, row->name),
                               .system_name = pc_data_string(data, row->system_name),
                               .filename = pc_data_string(data, row->filename),
                               .start_line = row->start_line};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_mapping(const pprofile_data *data, pprofile_id id, pprofile_mapping *out) {
    PC_ENSURE(check_get(data, PPROFILE_MAPPINGS, "mapping", id, out));
    const pc_mapping *row = &pc_data_batch(data)->mappings.at[id];
    *out = (pprofile_mapping){.memory_start = row->memory_start,
                              .memory_limit = row->memory_limit,
                              .file_offset = row->file_offset,
                              .filename = pc_data_string(data, row->filename),
                              .attributes = pc_data_attributes(data, row->attributes)};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_location(const pprofile_data *data, pprofile_id id, pprofile_location *out) {
    PC_ENSURE(check_get(data, PPROFILE_LOCATIONS, "location", id, out));
    const pc_location *row = &pc_data_batch(data)->locations.at[id];
    pc_line_list lines = pc_location_lines(pc_data_batch(data), row);
    *out = (pprofile_location){.mapping = row->mapping,
                               .address = row->address,
                               .lines = PC_AS(pprofile_lines, lines),
                               .attributes = pc_data_attributes(data, row->attributes)};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_stack(const pprofile_data *data, pprofile_id id, pprofile_stack *out) {
    PC_ENSURE(check_get(data, PPROFILE_STACKS, "stack", id, out));
    pc_index_list locations = pc_stack_locations(pc_data_batch(data), id);
    *out = (pprofile_stack){{locations.at, locations.count}};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_link(const pprofile_data *data, pprofile_id id, pprofile_link *out) {
    PC_ENSURE(check_get(data, PPROFILE_LINKS, "link", id, out));
    *out = PC_AS(pprofile_link, pc_data_batch(data)->links.at[id]);
    return PPROFILE_OK;
}

pprofile_id pprofile_find_attribute(const pprofile_data *data, pprofile_ids attributes, pprofile_text key) {
    if (!data || !attributes.at || (!key.at && key.size)) return 0;
    const pc_batch *batch = pc_data_batch(data);
    PC_EACH (id, attributes)
        if (*id < batch->attributes.count && pc_str_equal(pc_attribute_key(batch, *id), PC_AS(pc_str, key))) return *id;
    return 0;
}
