#include <inttypes.h>

#include "formats/pprof/mapping.h"
#include "formats/pprof/reader.h"
#include "pprofile/keys.h"

pc_status pc_pprof_read_each(pc_pprof_reader *r, unsigned field, const char *name, pc_pprof_entry_fn *read_entry) {
    pc_reader rest = r->file, entry;
    for (size_t i = 0; pc_read_next_body(&rest, BYTES(field), &entry); i++) {
        read_entry(r, entry);
        if (!pc_pprof_check(r, true))
            return pc_wrap(r->decoder.fault.err, r->decoder.fault.status, "%s[%zu] at byte %td", name, i,
                           entry.at - r->file.at);
    }
    return PC_OK;
}

static void read_number(pc_reader *in, uint64_t tag, unsigned last_field, pc_pprof_numbers *numbers) {
    uint64_t field = tag >> 3;
    if (tag == VARINT(field) && field >= 1 && field <= last_field)
        numbers->of[field] = pc_read_varint(in);
    else
        pc_read_unknown(in, tag, last_field);
}

void pc_pprof_read_numbers(pc_reader in, unsigned last_field, pc_pprof_numbers *numbers) {
    while (pc_reader_has_more(&in)) read_number(&in, pc_read_varint(&in), last_field, numbers);
}

uint32_t pc_pprof_string(pc_pprof_reader *r, uint64_t index, const char *field) {
    if (index < r->strings.count) return r->strings.at[index];
    PC_PPROF_FAIL(r, "%s %" PRId64 " is outside a table of %u strings", field, (int64_t)index, r->strings.count);
    return 0;
}

uint32_t pc_pprof_name(pc_pprof_reader *r, uint64_t index, const char *field) {
    uint32_t string = pc_pprof_string(r, index, field);
    pc_decoder_note_reference(&r->decoder, r->builder.batch->strings.at[string]);
    return r->decoder.fault.status == PC_OK ? string : 0;
}

/* An id that the table lacks gets a number past its rows. Most files count from 1, which needs no hashing. */
static uint32_t number_of(pc_pprof_reader *r, pc_pprof_ids *table, uint64_t id) {
    if (id - 1 < table->rows.count && table->ids.words.at[id - 1] == id) return (uint32_t)(id - 1);
    uint32_t number = PC_TUPLE_NUMBER(&table->ids, id);
    return pc_pprof_check(r, !table->ids.failed) ? number : UINT32_MAX;
}

uint32_t pc_pprof_row(pc_pprof_reader *r, pc_pprof_ids *table, uint64_t id, const char *field) {
    uint32_t number = number_of(r, table, id);
    if (number < table->rows.count) return table->rows.at[number];
    PC_PPROF_FAIL(r, "%s %" PRIu64 " names nothing in the file", field, id);
    return 0;
}

/* pprof refuses an id of 0 in any table, but some versions of Pyroscope's .NET profiler number functions from there. */
static void define(pc_pprof_reader *r, pc_pprof_ids *table, uint64_t id, uint32_t row) {
    if (id == 0 && table != &r->functions)
        PC_PPROF_FAIL(r, "its id is 0, which stands for none");
    else if (number_of(r, table, id) < table->rows.count)
        PC_PPROF_FAIL(r, "its id, %" PRIu64 ", is taken, as if files were joined; name them separately", id);
    else
        pc_pprof_check(r, PC_TABLE_PUSH(&table->rows, row));
}

void pc_pprof_add_attribute(pc_pprof_reader *r, uint32_t attribute) {
    pc_pprof_check(r, PC_TABLE_PUSH(&r->attributes, attribute));
}

void pc_pprof_add_text(pc_pprof_reader *r, const char *key, uint32_t string) {
    pc_pair pair = {pc_str_of(key), pc_string_value(r->builder.batch->strings.at[string])};
    if (string) pc_pprof_add_attribute(r, pc_intern_pair(&r->builder, pair));
}

static void add_flag(pc_pprof_reader *r, const char *key, uint64_t is_set) {
    pc_pair pair = {pc_str_of(key), {.type = PC_VALUE_BOOL, .boolean = true}};
    if (is_set) pc_pprof_add_attribute(r, pc_intern_pair(&r->builder, pair));
}

pc_span pc_pprof_take_attributes(pc_pprof_reader *r) {
    pc_span set = pc_intern_attribute_set(&r->builder, PC_ALL_ROWS(pc_index_list, r->attributes));
    r->attributes.count = 0;
    return set;
}

static void read_string(pc_pprof_reader *r, pc_reader entry) {
    pc_str text = pc_decode_text(&r->decoder, (pc_str){(const char *)entry.at, pc_reader_size(&entry)});
    if (r->strings.count == 0 && text.size) PC_PPROF_FAIL(r, "the first string must be empty");
    pc_pprof_check(r, PC_TABLE_PUSH(&r->strings, pc_intern_string(&r->builder, text)));
}

static void read_function(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers numbers = {0};
    pc_pprof_read_numbers(entry, PPROF_FUNCTION_START_LINE, &numbers);
    pc_function function = {.start_line = (int64_t)numbers.of[PPROF_FUNCTION_START_LINE]};
    function.name = pc_pprof_string(r, numbers.of[PPROF_FUNCTION_NAME], "name");
    function.system_name = pc_pprof_string(r, numbers.of[PPROF_FUNCTION_SYSTEM_NAME], "system_name");
    function.filename = pc_pprof_string(r, numbers.of[PPROF_FUNCTION_FILENAME], "filename");
    define(r, &r->functions, numbers.of[PPROF_FUNCTION_ID], pc_intern_function(&r->builder, function));
}

static void read_mapping(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers numbers = {0};
    pc_pprof_read_numbers(entry, PPROF_MAPPING_HAS_INLINE_FRAMES, &numbers);
    pc_mapping mapping = {.memory_start = numbers.of[PPROF_MAPPING_START],
                          .memory_limit = numbers.of[PPROF_MAPPING_LIMIT],
                          .file_offset = numbers.of[PPROF_MAPPING_OFFSET],
                          .filename = pc_pprof_name(r, numbers.of[PPROF_MAPPING_FILENAME], "filename")};
    pc_pprof_add_text(r, PC_KEY_BUILD_ID, pc_pprof_name(r, numbers.of[PPROF_MAPPING_BUILD_ID], "build_id"));
    for (size_t i = 0; i < PC_COUNT(pc_pprof_flag_keys); i++)
        add_flag(r, pc_pprof_flag_keys[i], numbers.of[PPROF_MAPPING_HAS_FUNCTIONS + i]);
    mapping.attributes = pc_pprof_take_attributes(r);
    define(r, &r->mappings, numbers.of[PPROF_MAPPING_ID], pc_intern_mapping(&r->builder, mapping));
}

static void read_line(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers numbers = {0};
    pc_pprof_read_numbers(entry, PPROF_LINE_COLUMN, &numbers);
    pc_line line = {.function = pc_pprof_row(r, &r->functions, numbers.of[PPROF_LINE_FUNCTION], "function_id"),
                    .line = (int64_t)numbers.of[PPROF_LINE_NUMBER],
                    .column = (int64_t)numbers.of[PPROF_LINE_COLUMN]};
    pc_pprof_check(r, PC_TABLE_PUSH(&r->lines, line));
}

static void read_location(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers numbers = {0};
    r->lines.count = 0;
    while (pc_reader_has_more(&entry) && entry.fault->status == PC_OK) {
        uint64_t tag = pc_read_varint(&entry);
        if (tag == BYTES(PPROF_LOCATION_LINES))
            read_line(r, pc_read_body(&entry));
        else if (tag >> 3 == PPROF_LOCATION_LINES)
            pc_read_unknown(&entry, tag, PPROF_LOCATION_LINES);
        else
            read_number(&entry, tag, PPROF_LOCATION_IS_FOLDED, &numbers);
    }
    add_flag(r, PC_KEY_IS_FOLDED, numbers.of[PPROF_LOCATION_IS_FOLDED]);
    pc_location location = {.address = numbers.of[PPROF_LOCATION_ADDRESS], .attributes = pc_pprof_take_attributes(r)};
    uint32_t mapping = number_of(r, &r->mappings, numbers.of[PPROF_LOCATION_MAPPING]);
    if (mapping < r->mappings.rows.count) location.mapping = r->mappings.rows.at[mapping]; /* else none, as in pprof */
    define(r, &r->locations, numbers.of[PPROF_LOCATION_ID],
           pc_intern_location(&r->builder, location, PC_ALL_ROWS(pc_line_list, r->lines)));
}

pc_status pc_pprof_read_tables(pc_pprof_reader *r) {
    PC_TRY(pc_pprof_read_each(r, PPROF_STRINGS, "string_table", read_string));
    if (r->strings.count == 0)
        return pc_fail(r->decoder.fault.err, PC_INVALID, "it ends at byte %zu with no string table, as if cut off",
                       pc_reader_size(&r->file));
    PC_TRY(pc_pprof_read_each(r, PPROF_FUNCTIONS, "function", read_function));
    PC_TRY(pc_pprof_read_each(r, PPROF_MAPPINGS, "mapping", read_mapping));
    return pc_pprof_read_each(r, PPROF_LOCATIONS, "location", read_location);
}
