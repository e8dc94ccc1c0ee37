#include <limits.h>

#include "formats/pprof/mapping.h"
#include "formats/pprof/writer.h"
#include "pprofile/keys.h"

void pc_pprof_write_numbers(pc_buf *out, unsigned field, const pc_pprof_numbers *numbers) {
    uint8_t *at = pc_put_room(out, PC_COUNT(numbers->of) * PC_FIELD_BYTES);
    if (!at) return;
    uint8_t *start = at = pc_put_start(at, field);
    for (unsigned i = 1; i < PC_COUNT(numbers->of); i++) at = pc_put_number(at, i, numbers->of[i]);
    pc_put_done(out, pc_put_end(start, at));
}

static bool has_flag(const pc_batch *batch, pc_span attributes, const char *key) {
    const pc_value *value = pc_attributes_find(batch, attributes, pc_str_of(key));
    return value && value->type == PC_VALUE_BOOL && value->boolean;
}

/* Any number of mappings may share one id of any length, so it is known again by where it lies. */
static uint32_t put_build_id(pc_pprof_writer *w, pc_str id) {
    uint32_t number = PC_TUPLE_NUMBER(&w->build_ids, (uintptr_t)id.at, id.size);
    bool is_known = number < w->build_id_strings.count || PC_TABLE_PUSH(&w->build_id_strings, pc_pprof_put_text(w, id));
    return pc_builder_check(&w->strings, is_known && !w->build_ids.failed) ? w->build_id_strings.at[number] : 0;
}

static void write_mapping(pc_pprof_writer *w, uint32_t row) {
    const pc_mapping *mapping = &w->batch->mappings.at[row];
    pc_pprof_numbers numbers = {{[PPROF_MAPPING_ID] = row,
                                 [PPROF_MAPPING_START] = mapping->memory_start,
                                 [PPROF_MAPPING_LIMIT] = mapping->memory_limit,
                                 [PPROF_MAPPING_OFFSET] = mapping->file_offset}};
    numbers.of[PPROF_MAPPING_FILENAME] = pc_pprof_put_string(w, mapping->filename);
    numbers.of[PPROF_MAPPING_BUILD_ID] = put_build_id(w, pc_pprof_build_id(w->batch, mapping));
    for (size_t i = 0; i < PC_COUNT(pc_pprof_flag_keys); i++)
        numbers.of[PPROF_MAPPING_HAS_FUNCTIONS + i] = has_flag(w->batch, mapping->attributes, pc_pprof_flag_keys[i]);
    if (!pc_attributes_find(w->batch, mapping->attributes, PC_STR(PC_KEY_HAS_FUNCTIONS)))
        numbers.of[PPROF_MAPPING_HAS_FUNCTIONS] = !w->lacks_names[row];
    pc_pprof_write_numbers(&w->out, PPROF_MAPPINGS, &numbers);
}

static bool has_name(pc_str path, pc_str name) {
    size_t folder = path.size > name.size ? path.size - name.size : 0;
    return pc_str_equal(pc_str_after(path, folder), name) && (folder == 0 || path.at[folder - 1] == '/');
}

/* The first whose path fits `file`, or 0. */
static uint32_t find_mapping(const pc_batch *batch, pc_str file, bool (*fits)(pc_str path, pc_str file)) {
    for (uint32_t row = 1; file.size <= PATH_MAX && row < batch->mappings.count; row++)
        if (fits(batch->strings.at[batch->mappings.at[row].filename], file)) return row;
    return 0;
}

static uint32_t likely_main_mapping(const pc_batch *batch) {
    static const char *const keys[] = {"process.executable.path", PC_KEY_EXECUTABLE_NAME};
    for (size_t i = 0; batch->resources.count && i < PC_COUNT(keys); i++) {
        const pc_value *file = pc_pairs_find(batch->resources.at->attributes, pc_str_of(keys[i]));
        uint32_t row = file && file->type == PC_VALUE_STRING ? find_mapping(batch, file->text, has_name) : 0;
        if (row) return row;
    }
    for (uint32_t row = 1; row < batch->mappings.count; row++)
        if (pc_pprof_may_be_program(batch->strings.at[batch->mappings.at[row].filename])) return row;
    return 0;
}

/* No sample is in it, so only its name and id have been kept. */
static void write_idle_main_binary(pc_pprof_writer *w, pc_str file, pc_str build_id) {
    pc_pprof_numbers numbers = {.of[PPROF_MAPPING_ID] = pc_pprof_id(0, w->batch->mappings.count)};
    numbers.of[PPROF_MAPPING_FILENAME] = pc_pprof_put_text(w, file);
    numbers.of[PPROF_MAPPING_BUILD_ID] = pc_pprof_put_text(w, build_id);
    pc_pprof_write_numbers(&w->out, PPROF_MAPPINGS, &numbers);
}

static bool has_function_names(const pc_batch *batch, const pc_location *location) {
    pc_line_list lines = pc_location_lines(batch, location);
    PC_EACH (line, lines)
        if (batch->functions.at[line->function].name == 0) return false;
    return lines.count > 0;
}

/* pprof looks for the file of a mapping unless told that it has its names. What came from pprof keeps its own word on
 * that, and is known by having neither a scope's name nor a frame type. */
static void find_missing_names(pc_pprof_writer *w) {
    const pc_batch *batch = w->batch;
    bool may_hold_pprof = false;
    PC_EACH (scope, batch->scopes) may_hold_pprof |= scope->name.size == 0;
    PC_EACH (location, batch->locations) {
        bool may_be_pprofs =
            may_hold_pprof && !pc_attributes_find(batch, location->attributes, PC_STR(PC_KEY_FRAME_TYPE));
        w->lacks_names[location->mapping] |= may_be_pprofs || !has_function_names(batch, location);
    }
}

static void write_mappings(pc_pprof_writer *w) {
    const pc_batch *batch = w->batch;
    pc_span said = batch->profiles.count ? batch->profiles.at->attributes : (pc_span){0};
    const pc_value *file = pc_attributes_find(batch, said, PC_STR(PC_KEY_MAIN_BINARY));
    bool is_named = file && file->type == PC_VALUE_STRING;
    uint32_t first = is_named ? find_mapping(batch, file->text, pc_str_equal) : likely_main_mapping(batch);
    if (first)
        write_mapping(w, first);
    else if (is_named)
        write_idle_main_binary(w, file->text, pc_attributes_text(batch, said, PC_KEY_MAIN_BUILD_ID));
    for (uint32_t row = 1; row < batch->mappings.count; row++)
        if (row != first) write_mapping(w, row);
}

static void write_location(pc_pprof_writer *w, uint32_t row) {
    const pc_batch *batch = w->batch;
    const pc_location *location = &batch->locations.at[row];
    pc_line_list lines = pc_location_lines(batch, location);
    size_t start = pc_write_start(&w->out, PPROF_LOCATIONS);
    pc_write_number(&w->out, PPROF_LOCATION_ID, pc_pprof_id(row, batch->locations.count));
    pc_write_number(&w->out, PPROF_LOCATION_MAPPING, location->mapping);
    pc_write_number(&w->out, PPROF_LOCATION_ADDRESS, location->address);
    PC_EACH (line, lines) {
        pc_pprof_numbers numbers = {{[PPROF_LINE_FUNCTION] = pc_pprof_id(line->function, batch->functions.count),
                                     [PPROF_LINE_NUMBER] = (uint64_t)line->line,
                                     [PPROF_LINE_COLUMN] = (uint64_t)line->column}};
        pc_pprof_write_numbers(&w->out, PPROF_LOCATION_LINES, &numbers);
    }
    pc_write_number(&w->out, PPROF_LOCATION_IS_FOLDED, has_flag(batch, location->attributes, PC_KEY_IS_FOLDED));
    pc_write_end(&w->out, start);
}

static void write_function(pc_pprof_writer *w, uint32_t row) {
    const pc_function *function = &w->batch->functions.at[row];
    pc_pprof_numbers numbers = {{[PPROF_FUNCTION_ID] = pc_pprof_id(row, w->batch->functions.count),
                                 [PPROF_FUNCTION_START_LINE] = (uint64_t)function->start_line}};
    numbers.of[PPROF_FUNCTION_NAME] = pc_pprof_put_string(w, function->name);
    numbers.of[PPROF_FUNCTION_SYSTEM_NAME] = pc_pprof_put_string(w, function->system_name);
    numbers.of[PPROF_FUNCTION_FILENAME] = pc_pprof_put_string(w, function->filename);
    pc_pprof_write_numbers(&w->out, PPROF_FUNCTIONS, &numbers);
}

/* The zero values are written only if something refers to them. */
void pc_pprof_write_tables(pc_pprof_writer *w) {
    const pc_batch *batch = w->batch;
    bool has_blank_location = false, has_blank_function = false;
    PC_EACH (location, batch->location_indices) has_blank_location |= *location == 0;
    PC_EACH (line, batch->lines) has_blank_function |= line->function == 0;
    w->lacks_names = pc_alloc_zeroed(batch->mappings.count, sizeof *w->lacks_names);
    if (!pc_builder_check(&w->strings, w->lacks_names != NULL)) return;
    find_missing_names(w);
    write_mappings(w);
    for (uint32_t row = 1; row < batch->locations.count; row++) write_location(w, row);
    if (has_blank_location) write_location(w, 0);
    for (uint32_t row = 1; row < batch->functions.count; row++) write_function(w, row);
    if (has_blank_function) write_function(w, 0);
}
