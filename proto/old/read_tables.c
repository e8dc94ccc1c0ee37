#include "proto/old/reader.h"

bool pc_old_unfold(pc_old_reader *r, size_t bytes) {
    if (bytes > r->bytes_to_unfold)
        pc_fault_set(&r->decoder->fault, PC_TOO_LARGE,
                     "stacks and sample types unfold to many times the request's size");
    else
        r->bytes_to_unfold -= bytes;
    return pc_old_is_well(r);
}

uint32_t pc_old_look_up(const pc_message *message, pc_old_field field, uint64_t index, pc_indices table) {
    uint32_t checked = pc_message_check_index(message, field, index, table.count);
    return table.count ? table.at[checked] : 0;
}

uint32_t pc_old_entry(const pc_message *message, pc_old_field field, pc_indices table) {
    return pc_old_look_up(message, field, pc_message_number(message, field), table);
}

/* 1.3 cannot tell absent from 0, so there a sender keeps an entry of zeros first. */
uint32_t pc_old_optional_entry(const pc_message *message, pc_old_field field, pc_indices table) {
    bool is_absent = message->decoder->revision != PC_REVISION_1_3 && !pc_message_has(message, field);
    return is_absent ? 0 : pc_old_entry(message, field, table);
}

uint32_t pc_old_name(pc_old_reader *r, const pc_message *message, pc_old_field field) {
    uint32_t string = pc_old_entry(message, field, r->tables.strings);
    pc_decoder_note_reference(r->decoder, r->builder.batch->strings.at[string]);
    return string;
}

static void append(pc_old_reader *r, pc_indices *list, uint32_t index) {
    pc_old_check(r, PC_TABLE_PUSH(list, index));
}

void pc_old_look_up_all(pc_old_reader *r, const pc_message *message, pc_old_field field, pc_indices table,
                        pc_indices *list) {
    uint64_t index;
    for (pc_entries all = pc_entries_of(message, field); pc_next_number(&all, &index);)
        append(r, list, pc_old_look_up(message, field, index, table));
}

void pc_old_add_attribute(pc_old_reader *r, uint32_t attribute) {
    append(r, &r->attributes, attribute);
}

void pc_old_add_retired(pc_old_reader *r, const pc_message *message, pc_old_owner owner) {
    for (pc_retired_field retired = PC_NOT_RETIRED + 1; retired < PC_RETIRED_COUNT; retired++) {
        pc_old_field field = pc_old_field_of(owner, retired);
        if (!pc_message_has(message, field)) continue;
        uint32_t content =
            pc_retired_is_text(retired) ? pc_old_name(r, message, field) : (uint32_t)pc_message_number(message, field);
        if (content) pc_old_add_attribute(r, pc_intern_retired(&r->builder, (pc_retired){retired, content}));
    }
}

pc_span pc_old_take_attributes(pc_old_reader *r) {
    pc_span set = pc_intern_attribute_set(&r->builder, PC_ALL_ROWS(pc_index_list, r->attributes));
    r->attributes.count = 0;
    return set;
}

static void read_strings(pc_old_reader *r, const pc_message *holder) {
    pc_decoder *d = r->decoder;
    pc_old_tables *tables = &r->tables;
    pc_reader body;
    for (pc_entries all = pc_entries_of(holder, OLD_TABLE_STRINGS); pc_next_body(&all, &body);) {
        pc_str text = pc_decode_text(d, (pc_str){(const char *)body.at, pc_reader_size(&body)});
        append(r, &tables->strings, tables->texts.count ? pc_intern_string(&r->builder, text) : 0);
        pc_old_check(r, PC_TABLE_PUSH(&tables->texts, text));
    }
    if (tables->texts.count == 0) return;
    d->batch->edited |= tables->texts.at[0].size > 0;
    d->strings = PC_ALL_ROWS(pc_str_list, tables->texts);
}

static void read_units(pc_old_reader *r, const pc_message *holder) {
    pc_old_tables *tables = &r->tables;
    pc_message entry;
    for (pc_entries all = pc_entries_of(holder, OLD_TABLE_UNITS); pc_next_message(&all, &entry);) {
        uint32_t unit = pc_old_entry(&entry, OLD_UNIT_NAME, tables->strings);
        uint32_t key = PC_TUPLE_NUMBER(&tables->keys_with_units, pc_old_entry(&entry, OLD_UNIT_KEY, tables->strings));
        bool has_row = key < tables->units.count || PC_TABLE_PUSH(&tables->units, 0);
        if (pc_old_check(r, has_row && !tables->keys_with_units.failed)) tables->units.writable[key] = unit;
    }
}

static uint32_t unit_of(pc_old_tables *tables, uint32_t key) {
    if (tables->units.count == 0) return 0;
    uint32_t number = PC_TUPLE_NUMBER(&tables->keys_with_units, key);
    return number < tables->units.count ? tables->units.at[number] : 0;
}

static void read_attributes(pc_old_reader *r, const pc_message *holder) {
    pc_reader body;
    for (pc_entries all = pc_entries_of(holder, OLD_TABLE_ATTRIBUTES); pc_next_body(&all, &body);) {
        pc_pair pair = pc_decode_pair(r->decoder, body, 0);
        if (!pc_old_is_well(r)) continue; /* a value that was cut short is not fit to be hashed */
        pc_attribute attribute = {.key = pc_intern_string(&r->builder, pair.key), .value = pair.value};
        attribute.unit = unit_of(&r->tables, attribute.key);
        pc_builder_check(&r->builder, !r->tables.keys_with_units.failed);
        append(r, &r->tables.attributes, pc_intern_attribute(&r->builder, attribute));
    }
}

static void read_links(pc_old_reader *r, const pc_message *holder) {
    pc_reader body;
    for (pc_entries all = pc_entries_of(holder, OLD_TABLE_LINKS); pc_next_body(&all, &body);)
        append(r, &r->tables.links, pc_intern_link(&r->builder, pc_decode_link(r->decoder, body)));
}

static uint32_t read_function(pc_old_reader *r, const pc_message *entry) {
    pc_function function = {.start_line = (int64_t)pc_message_number(entry, OLD_FUNCTION_START_LINE)};
    function.name = pc_old_entry(entry, OLD_FUNCTION_NAME, r->tables.strings);
    function.system_name = pc_old_entry(entry, OLD_FUNCTION_SYSTEM_NAME, r->tables.strings);
    function.filename = pc_old_entry(entry, OLD_FUNCTION_FILENAME, r->tables.strings);
    return pc_intern_function(&r->builder, function);
}

static uint32_t read_mapping(pc_old_reader *r, const pc_message *entry) {
    pc_mapping mapping = {.memory_start = pc_message_number(entry, OLD_MAPPING_START),
                          .memory_limit = pc_message_number(entry, OLD_MAPPING_LIMIT),
                          .file_offset = pc_message_number(entry, OLD_MAPPING_OFFSET),
                          .filename = pc_old_entry(entry, OLD_MAPPING_FILENAME, r->tables.strings)};
    pc_old_look_up_all(r, entry, OLD_MAPPING_ATTRIBUTES, r->tables.attributes, &r->attributes);
    pc_old_add_retired(r, entry, PC_OLD_MAPPING);
    mapping.attributes = pc_old_take_attributes(r);
    return pc_intern_mapping(&r->builder, mapping);
}

static uint32_t read_location(pc_old_reader *r, const pc_message *entry) {
    pc_location location = {.address = pc_message_number(entry, OLD_LOCATION_ADDRESS),
                            .mapping = pc_old_optional_entry(entry, OLD_LOCATION_MAPPING, r->tables.mappings)};
    pc_old_look_up_all(r, entry, OLD_LOCATION_ATTRIBUTES, r->tables.attributes, &r->attributes);
    pc_old_add_retired(r, entry, PC_OLD_LOCATION);
    location.attributes = pc_old_take_attributes(r);

    r->lines.count = 0;
    pc_message each;
    for (pc_entries all = pc_entries_of(entry, OLD_LOCATION_LINES); pc_next_message(&all, &each);) {
        pc_line line = {.function = pc_old_entry(&each, OLD_LINE_FUNCTION, r->tables.functions),
                        .line = (int64_t)pc_message_number(&each, OLD_LINE_NUMBER),
                        .column = (int64_t)pc_message_number(&each, OLD_LINE_COLUMN)};
        pc_old_check(r, PC_TABLE_PUSH(&r->lines, line));
    }
    return pc_intern_location(&r->builder, location, PC_ALL_ROWS(pc_line_list, r->lines));
}

static void read_table(pc_old_reader *r, const pc_message *holder, pc_old_field field,
                       uint32_t (*read_entry)(pc_old_reader *, const pc_message *), pc_indices *table) {
    pc_message entry;
    for (pc_entries all = pc_entries_of(holder, field); pc_next_message(&all, &entry);)
        append(r, table, read_entry(r, &entry));
}

/* Each table refers only to those before it. */
void pc_old_read_tables(pc_old_reader *r, const pc_message *holder) {
    read_strings(r, holder);
    read_units(r, holder);
    read_attributes(r, holder);
    read_links(r, holder);
    read_table(r, holder, OLD_TABLE_FUNCTIONS, read_function, &r->tables.functions);
    read_table(r, holder, OLD_TABLE_MAPPINGS, read_mapping, &r->tables.mappings);
    read_table(r, holder, OLD_TABLE_LOCATIONS, read_location, &r->tables.locations);
}

void pc_old_free_tables(pc_old_tables *tables) {
    pc_indices *lists[] = {&tables->strings,   &tables->attributes, &tables->functions, &tables->mappings,
                           &tables->locations, &tables->links,      &tables->units};
    for (size_t i = 0; i < PC_COUNT(lists); i++) PC_TABLE_RELEASE(lists[i]);
    PC_TABLE_RELEASE(&tables->texts);
    pc_tuples_free(&tables->keys_with_units);
}
