/* A census first counts the rows of every table. Each table is then allocated once, and each index checked as it is
 * read, whatever order the tables come in. */
#include "proto/decoder.h"

#include "base/number.h"
#include "base/text.h"
#include "proto/shortcuts.h"

/* Where the rows of one table are. Those of others may lie between them. */
typedef struct {
    pc_reader rows;
    size_t count, empties;
} extent;

static void take_census(pc_reader in, extent tables[TABLE_STACKS + 1]) {
    for (unsigned i = 0; i <= TABLE_STACKS; i++) tables[i] = (extent){.rows = {in.end, in.end, in.fault}};
    while (pc_reader_has_more(&in)) {
        const uint8_t *start = in.at;
        uint64_t tag = pc_read_varint(&in), field = tag >> 3;
        if (field == 0 || field > TABLE_STACKS || tag != BYTES(field)) {
            pc_read_unknown(&in, tag, TABLE_STACKS);
            continue;
        }
        pc_tally run = pc_read_run(&in, (uint8_t)tag);
        if (tables[field].count == 0) tables[field].rows.at = start;
        tables[field].rows.end = in.at;
        tables[field].count += run.count;
        tables[field].empties += run.empties;
    }
}

/* Tags and most lengths are ASCII too, so one scan clears many strings at once. */
PC_OUT_OF_LINE static void decode_strings(pc_decoder *d, pc_reader in) {
    pc_str *strings = d->batch->strings.writable;
    const uint8_t *ascii_end = in.at;
    pc_reader body;
    for (uint32_t row = 0; pc_read_next_body(&in, BYTES(TABLE_STRINGS), &body); row++) {
        strings[row] = pc_reader_str(body);
        if (PC_LIKELY(body.end <= ascii_end)) continue;
        ascii_end = body.at + pc_ascii_size((pc_str){strings[row].at, (size_t)(in.end - body.at)});
        if (body.end > ascii_end) strings[row] = pc_decode_text(d, strings[row]);
        if (PC_FAULT_AT(d, "string_table[%u]", row)) return;
    }
}

PC_HOT void decode_attribute(pc_decoder *d, pc_reader in, uint32_t row) {
    pc_attribute attribute = {.value = pc_decode_value(d, in, ATTRIBUTE_VALUE, 0)};
    uint32_t strings = d->batch->strings.count;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(ATTRIBUTE_KEY): attribute.key = pc_read_name(d, &in, "key_strindex"); break;
        case BYTES(ATTRIBUTE_VALUE): pc_read_body(&in); break;
        case VARINT(ATTRIBUTE_UNIT): attribute.unit = pc_read_index(&in, strings, "unit_strindex"); break;
        default: pc_read_unknown(&in, tag, ATTRIBUTE_UNIT);
        }
    }
    d->batch->attributes.writable[row] = attribute;
}

PC_HOT void decode_function(pc_decoder *d, pc_reader in, uint32_t row) {
    pc_function function = {0};
    uint32_t strings = d->batch->strings.count;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(FUNCTION_NAME): function.name = pc_read_index(&in, strings, "name_strindex"); break;
        case VARINT(FUNCTION_SYSTEM_NAME):
            function.system_name = pc_read_index(&in, strings, "system_name_strindex");
            break;
        case VARINT(FUNCTION_FILENAME): function.filename = pc_read_index(&in, strings, "filename_strindex"); break;
        case VARINT(FUNCTION_START_LINE): function.start_line = (int64_t)pc_read_varint(&in); break;
        default: pc_read_unknown(&in, tag, FUNCTION_START_LINE);
        }
    }
    d->batch->functions.writable[row] = function;
}

PC_HOT void decode_mapping(pc_decoder *d, pc_reader in, uint32_t row) {
    pc_mapping mapping = {0};
    uint32_t strings = d->batch->strings.count;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(MAPPING_START): mapping.memory_start = pc_read_varint(&in); break;
        case VARINT(MAPPING_LIMIT): mapping.memory_limit = pc_read_varint(&in); break;
        case VARINT(MAPPING_OFFSET): mapping.file_offset = pc_read_varint(&in); break;
        case VARINT(MAPPING_FILENAME): mapping.filename = pc_read_index(&in, strings, "filename_strindex"); break;
        case VARINT(MAPPING_ATTRIBUTES):
        case BYTES(MAPPING_ATTRIBUTES):
            pc_decode_attribute_indices(d, pc_read_varints(&in, tag), &mapping.attributes);
            break;
        default: pc_read_unknown(&in, tag, MAPPING_ATTRIBUTES);
        }
    }
    d->batch->mappings.writable[row] = mapping;
}

PC_HOT void decode_line(pc_decoder *d, pc_reader in) {
    pc_line line = {0};
    if (!PC_LIKELY(pc_reader_has_more(&in)) && !pc_decoder_allow_empties(d, 1, sizeof line)) return;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(LINE_FUNCTION):
            line.function = pc_read_index(&in, d->batch->functions.count, "function_index");
            break;
        case VARINT(LINE_NUMBER): line.line = (int64_t)pc_read_varint(&in); break;
        case VARINT(LINE_COLUMN): line.column = (int64_t)pc_read_varint(&in); break;
        default: pc_read_unknown(&in, tag, LINE_COLUMN);
        }
    }
    if (PC_POOL_RESERVE(d, lines, 1)) d->batch->lines.writable[d->batch->lines.count++] = line;
}

PC_HOT void decode_location(pc_decoder *d, pc_reader in, uint32_t row) {
    pc_location location = {.lines.start = d->batch->lines.count};
    uint32_t mappings = d->batch->mappings.count;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(LOCATION_MAPPING): location.mapping = pc_read_index(&in, mappings, "mapping_index"); break;
        case VARINT(LOCATION_ADDRESS): location.address = pc_read_varint(&in); break;
        case BYTES(LOCATION_LINES): decode_line(d, pc_read_body(&in)); break;
        case VARINT(LOCATION_ATTRIBUTES):
        case BYTES(LOCATION_ATTRIBUTES):
            pc_decode_attribute_indices(d, pc_read_varints(&in, tag), &location.attributes);
            break;
        default: pc_read_unknown(&in, tag, LOCATION_ATTRIBUTES);
        }
    }
    location.lines.count = d->batch->lines.count - location.lines.start;
    d->batch->locations.writable[row] = location;
}

PC_HOT void decode_stack(pc_decoder *d, pc_reader in, uint32_t row) {
    pc_batch *batch = d->batch;
    pc_span stack = {0};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag != BYTES(STACK_LOCATIONS) && tag != VARINT(STACK_LOCATIONS)) {
            pc_read_unknown(&in, tag, STACK_LOCATIONS);
            continue;
        }
        pc_reader list = pc_read_varints(&in, tag);
        if (PC_POOL_RESERVE(d, location_indices, pc_reader_size(&list)))
            pc_read_indices(list, batch->locations.count, "location_indices", &batch->location_indices, &stack);
    }
    batch->stacks.writable[row] = stack;
}

PC_HOT void decode_link(pc_decoder *d, pc_reader in, uint32_t row) {
    d->batch->links.writable[row] = pc_decode_link(d, in);
}

/* Makes the rows for decode_rows to fill in. A table that was left out gets its zero row. */
static void allocate_rows(pc_decoder *d, pc_table *table, extent rows, size_t row_bytes) {
    size_t count = rows.count;
    if (d->fault.status != PC_OK || !pc_decoder_allow_empties(d, rows.empties, row_bytes)) return;
    if (!pc_decoder_allocated(d, pc_table_reserve(table, PC_MAX(count, 1), row_bytes))) return;
    memset(table->at, 0, row_bytes);
    table->count = (uint32_t)PC_MAX(count, 1);
    d->batch->edited |= count == 0;
}

#define ALLOCATE_ROWS(d, table, extent)                                                                                \
    allocate_rows(d, &(d)->batch->table.untyped, extent, sizeof *(d)->batch->table.at)

PC_HOT void decode_rows(pc_decoder *d, pc_rows rows, unsigned field, const char *name,
                        void (*decode_row)(pc_decoder *d, pc_reader in, uint32_t row), pc_shortcut *shortcut) {
    if (d->fault.status != PC_OK) return;
    for (pc_reader body; pc_next_unusual_row(d, shortcut, &rows, field, &body); rows.count++) {
        decode_row(d, body, rows.count);
        if (PC_FAULT_AT(d, "%s[%u]", name, rows.count)) return;
    }
}

#define DECODE_ROWS(d, in, tables, field, rows_table, ...)                                                             \
    decode_rows(d, (pc_rows){.in = tables[field].rows, .buffer_end = in.end, .table = d->batch->rows_table.writable},  \
                field, __VA_ARGS__)

void pc_decode_dictionary(pc_decoder *d, pc_reader in) {
    extent tables[TABLE_STACKS + 1];
    take_census(in, tables);
    ALLOCATE_ROWS(d, strings, tables[TABLE_STRINGS]);
    ALLOCATE_ROWS(d, attributes, tables[TABLE_ATTRIBUTES]);
    ALLOCATE_ROWS(d, functions, tables[TABLE_FUNCTIONS]);
    ALLOCATE_ROWS(d, mappings, tables[TABLE_MAPPINGS]);
    ALLOCATE_ROWS(d, locations, tables[TABLE_LOCATIONS]);
    ALLOCATE_ROWS(d, stacks, tables[TABLE_STACKS]);
    ALLOCATE_ROWS(d, links, tables[TABLE_LINKS]);
    if (d->fault.status != PC_OK) return;
    d->strings = PC_ALL_ROWS(pc_str_list, d->batch->strings);
    d->guesses.lines = tables[TABLE_LOCATIONS].count * 3 / 2;
    d->guesses.attribute_indices = tables[TABLE_LOCATIONS].count;
    d->guesses.location_indices = pc_reader_size(&tables[TABLE_STACKS].rows) * 2 / 3;

    decode_strings(d, tables[TABLE_STRINGS].rows);
    DECODE_ROWS(d, in, tables, TABLE_ATTRIBUTES, attributes, "attribute_table", decode_attribute, pc_take_attributes);
    DECODE_ROWS(d, in, tables, TABLE_FUNCTIONS, functions, "function_table", decode_function, pc_take_functions);
    DECODE_ROWS(d, in, tables, TABLE_MAPPINGS, mappings, "mapping_table", decode_mapping, NULL);
    DECODE_ROWS(d, in, tables, TABLE_LOCATIONS, locations, "location_table", decode_location, pc_take_locations);
    DECODE_ROWS(d, in, tables, TABLE_STACKS, stacks, "stack_table", decode_stack, pc_take_stacks);
    DECODE_ROWS(d, in, tables, TABLE_LINKS, links, "link_table", decode_link, NULL);
}
