#include <stdlib.h>

#include "base/memory.h"
#include "proto/old/writer.h"

static const pc_old_field table_fields[OLD_TABLES] = {OLD_TABLE_STRINGS,  OLD_TABLE_ATTRIBUTES, OLD_TABLE_FUNCTIONS,
                                                      OLD_TABLE_MAPPINGS, OLD_TABLE_LOCATIONS,  OLD_TABLE_LINKS};

bool pc_old_writer_start(pc_old_writer *w) {
    const pc_batch *batch = w->batch;
    const uint32_t rows[OLD_TABLES] = {batch->strings.count,  batch->attributes.count, batch->functions.count,
                                       batch->mappings.count, batch->locations.count,  batch->links.count};
    for (unsigned i = 0; i < OLD_TABLES; i++) {
        w->tables[i].places = pc_alloc_zeroed(rows[i], sizeof(uint32_t));
        if (!w->tables[i].places) return false;
    }
    return true;
}

void pc_old_writer_free(pc_old_writer *w) {
    for (pc_old_table *table = w->tables; table < w->tables + OLD_TABLES; table++) {
        pc_buf_free(&table->entries);
        PC_TABLE_RELEASE(&table->rows);
        pc_free(table->places);
    }
    PC_TABLE_RELEASE(&w->attributes);
}

/* Writes a whole entry, as `field`. It may refer to any table but its own. */
typedef void entry_fn(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index);

static uint32_t index_of(pc_old_writer *w, pc_old_table_name name, entry_fn *write_entry, uint32_t row) {
    pc_old_table *table = &w->tables[name];
    if (table->places[row]) return table->places[row] - 1;
    uint32_t index = table->rows.count;
    w->failed = w->failed || !PC_TABLE_PUSH(&table->rows, row);
    if (w->failed) return 0;
    table->places[row] = index + 1;
    write_entry(w, &table->entries, pc_old_wire(w, table_fields[name]), row, index);
    return index;
}

static void write_string(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    (void)index;
    pc_write_bytes_always(out, field, w->batch->strings.at[row]);
}

uint32_t pc_old_string(pc_old_writer *w, uint32_t string) {
    return index_of(w, OLD_STRINGS, write_string, string);
}

static void write_attribute(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    (void)index;
    pc_encode_pair(out, field, pc_attribute_key(w->batch, row), &w->batch->attributes.at[row].value);
}

/* Of two attributes with one key, the second stays an attribute. */
pc_index_list pc_old_write_retired(pc_old_writer *w, pc_buf *out, pc_old_owner owner, pc_span attributes) {
    bool is_written[PC_RETIRED_COUNT] = {false};
    pc_index_list all = pc_attributes_in(w->batch, attributes);
    w->attributes.count = 0;
    PC_EACH (attribute, all) {
        pc_retired retired = w->retired[*attribute];
        pc_old_field field = pc_old_field_of(owner, retired.field);
        if (pc_old_wire(w, field) && !is_written[retired.field]) {
            uint32_t content = pc_retired_is_text(retired.field) ? pc_old_string(w, retired.content) : retired.content;
            pc_old_write_number(w, out, field, content);
            is_written[retired.field] = true;
        } else {
            w->failed |= !PC_TABLE_PUSH(&w->attributes, *attribute);
        }
    }
    return PC_ALL_ROWS(pc_index_list, w->attributes);
}

void pc_old_write_attributes(pc_old_writer *w, pc_buf *out, pc_old_field field, pc_index_list attributes) {
    if (attributes.count == 0) return;
    size_t start = pc_write_start(out, pc_old_wire(w, field));
    PC_EACH (attribute, attributes) pc_write_item(out, index_of(w, OLD_ATTRIBUTES, write_attribute, *attribute));
    pc_write_end(out, start);
}

/* A mapping or a link. From 1.4 on, none is an absent field, and index 0 a real entry. */
static void write_optional(pc_old_writer *w, pc_buf *out, pc_old_field field, pc_old_table_name name,
                           entry_fn *write_entry, uint32_t row) {
    if (row) pc_write_number_always(out, pc_old_wire(w, field), index_of(w, name, write_entry, row));
}

static void write_link(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    (void)index;
    pc_encode_link(out, field, &w->batch->links.at[row]);
}

void pc_old_write_link(pc_old_writer *w, pc_buf *out, uint32_t link) {
    write_optional(w, out, OLD_SAMPLE_LINK, OLD_LINKS, write_link, link);
}

static void write_function(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    const pc_function *function = &w->batch->functions.at[row];
    size_t start = pc_write_start(out, field);
    pc_old_write_number(w, out, OLD_FUNCTION_ID, index);
    pc_old_write_number(w, out, OLD_FUNCTION_NAME, pc_old_string(w, function->name));
    pc_old_write_number(w, out, OLD_FUNCTION_SYSTEM_NAME, pc_old_string(w, function->system_name));
    pc_old_write_number(w, out, OLD_FUNCTION_FILENAME, pc_old_string(w, function->filename));
    pc_old_write_number(w, out, OLD_FUNCTION_START_LINE, (uint64_t)function->start_line);
    pc_write_end(out, start);
}

static void write_mapping(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    const pc_mapping *mapping = &w->batch->mappings.at[row];
    size_t start = pc_write_start(out, field);
    pc_old_write_number(w, out, OLD_MAPPING_ID, index);
    pc_old_write_number(w, out, OLD_MAPPING_START, mapping->memory_start);
    pc_old_write_number(w, out, OLD_MAPPING_LIMIT, mapping->memory_limit);
    pc_old_write_number(w, out, OLD_MAPPING_OFFSET, mapping->file_offset);
    pc_old_write_number(w, out, OLD_MAPPING_FILENAME, pc_old_string(w, mapping->filename));
    pc_index_list attributes = pc_old_write_retired(w, out, PC_OLD_MAPPING, mapping->attributes);
    pc_old_write_attributes(w, out, OLD_MAPPING_ATTRIBUTES, attributes);
    pc_write_end(out, start);
}

static void write_line(pc_old_writer *w, pc_buf *out, const pc_line *line) {
    size_t start = pc_write_start(out, pc_old_wire(w, OLD_LOCATION_LINES));
    pc_old_write_number(w, out, OLD_LINE_FUNCTION, index_of(w, OLD_FUNCTIONS, write_function, line->function));
    pc_old_write_number(w, out, OLD_LINE_NUMBER, (uint64_t)line->line);
    pc_old_write_number(w, out, OLD_LINE_COLUMN, (uint64_t)line->column);
    pc_write_end(out, start);
}

static void write_location(pc_old_writer *w, pc_buf *out, unsigned field, uint32_t row, uint32_t index) {
    const pc_location *location = &w->batch->locations.at[row];
    pc_line_list lines = pc_location_lines(w->batch, location);
    size_t start = pc_write_start(out, field);
    pc_old_write_number(w, out, OLD_LOCATION_ID, index);
    write_optional(w, out, OLD_LOCATION_MAPPING, OLD_MAPPINGS, write_mapping, location->mapping);
    pc_old_write_number(w, out, OLD_LOCATION_ADDRESS, location->address);
    PC_EACH (line, lines) write_line(w, out, line);
    pc_index_list attributes = pc_old_write_retired(w, out, PC_OLD_LOCATION, location->attributes);
    pc_old_write_attributes(w, out, OLD_LOCATION_ATTRIBUTES, attributes);
    pc_write_end(out, start);
}

uint32_t pc_old_location(pc_old_writer *w, uint32_t location) {
    return index_of(w, OLD_LOCATIONS, write_location, location);
}

/* 1.3 needs a mapping and a link of zeros, to stand for none. With such a function and location too, every id can be
 * the entry's index, and is right for readers that follow ids, as pprof's do. */
void pc_old_open_tables(pc_old_writer *w) {
    pc_old_string(w, 0);
    if (w->revision != PC_REVISION_1_3) return;
    index_of(w, OLD_LINKS, write_link, 0);
    index_of(w, OLD_MAPPINGS, write_mapping, 0);
    index_of(w, OLD_FUNCTIONS, write_function, 0);
    pc_old_location(w, 0);
}

typedef struct {
    uint32_t key, unit;
} keyed_unit;

static int compare_keys(const void *a, const void *b) {
    uint32_t left = ((const keyed_unit *)a)->key, right = ((const keyed_unit *)b)->key;
    return (left > right) - (left < right);
}

static void write_unit(pc_old_writer *w, pc_buf *out, keyed_unit entry) {
    size_t start = pc_write_start(out, pc_old_wire(w, OLD_TABLE_UNITS));
    pc_old_write_number(w, out, OLD_UNIT_KEY, pc_old_string(w, entry.key));
    pc_old_write_number(w, out, OLD_UNIT_NAME, pc_old_string(w, entry.unit));
    pc_write_end(out, start);
}

/* Here a unit belongs to a key. One whose attributes disagree gets none, which is better than a wrong one. */
static void write_units(pc_old_writer *w, pc_buf *out) {
    pc_indices rows = w->tables[OLD_ATTRIBUTES].rows;
    keyed_unit *units = pc_alloc_zeroed(rows.count, sizeof *units);
    w->failed |= !units;
    if (!units) return;
    for (uint32_t i = 0; i < rows.count; i++)
        units[i] = (keyed_unit){w->batch->attributes.at[rows.at[i]].key, w->batch->attributes.at[rows.at[i]].unit};
    qsort(units, rows.count, sizeof *units, compare_keys);
    for (uint32_t start = 0, end = 0; start < rows.count; start = end) {
        bool agree = true;
        for (; end < rows.count && units[end].key == units[start].key; end++)
            agree &= units[end].unit == units[start].unit;
        if (agree && units[start].unit) write_unit(w, out, units[start]);
    }
    pc_free(units);
}

void pc_old_close_tables(pc_old_writer *w, pc_buf *out) {
    write_units(w, out);
    for (pc_old_table *table = w->tables; table < w->tables + OLD_TABLES; table++) {
        pc_buf_add(out, pc_buf_str(&table->entries));
        out->failed |= table->entries.failed || w->failed;
        PC_EACH (row, table->rows) table->places[*row] = 0;
        table->rows.count = 0;
        table->entries.size = 0;
    }
}
