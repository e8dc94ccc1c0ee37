#include "pprofile/import.h"

#include "base/hints.h"
#include "base/memory.h"
#include "pprofile/reach.h"

pc_status pc_importer_start(pc_importer *importer, pc_builder *builder, const pc_batch *source, pc_error *err) {
    size_t rows = (size_t)source->strings.count + source->attributes.count + source->functions.count +
                  source->mappings.count + source->locations.count + source->stacks.count + source->links.count;
    *importer = (pc_importer){.builder = builder, .source = source, .strings = pc_alloc_zeroed(rows, sizeof(uint32_t))};
    if (!importer->strings || !pc_set_memo_start(&importer->sets, source)) return pc_fail_nomem(err);
    importer->attributes = importer->strings + source->strings.count;
    importer->functions = importer->attributes + source->attributes.count;
    importer->mappings = importer->functions + source->functions.count;
    importer->locations = importer->mappings + source->mappings.count;
    importer->stacks = importer->locations + source->locations.count;
    importer->links = importer->stacks + source->stacks.count;
    importer->leaves_trail = !builder;
    return PC_OK;
}

void pc_importer_free(pc_importer *importer) {
    pc_free(importer->strings);
    pc_set_memo_free(&importer->sets);
    PC_TABLE_RELEASE(&importer->attribute_list);
    PC_TABLE_RELEASE(&importer->location_list);
    PC_TABLE_RELEASE(&importer->line_list);
    PC_TABLE_RELEASE(&importer->trail);
    *importer = (pc_importer){0};
}

void pc_importer_turn_to(pc_importer *importer, pc_builder *builder) {
    PC_EACH (known, importer->trail) importer->strings[*known] = 0;
    importer->trail.count = 0;
    importer->builder = builder;
}

void pc_import_in_place(uint32_t *known, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) known[row] = row;
}

void pc_importer_keep_symbols(pc_importer *importer) {
    pc_import_in_place(importer->strings, importer->source->strings.count);
    pc_import_in_place(importer->attributes, importer->source->attributes.count);
    pc_import_in_place(importer->functions, importer->source->functions.count);
}

/* False once memory has run out. */
static inline bool begin_row(pc_importer *importer, const uint32_t *known) {
    if (importer->leaves_trail)
        pc_builder_check(importer->builder, PC_TABLE_PUSH(&importer->trail, (size_t)(known - importer->strings)));
    return !importer->builder->failed;
}

PC_ONE_PIECE uint32_t pc_import_new_string(pc_importer *importer, uint32_t string) {
    if (!begin_row(importer, &importer->strings[string])) return 0;
    return importer->strings[string] = pc_intern_string(importer->builder, importer->source->strings.at[string]);
}

PC_ONE_PIECE uint32_t pc_import_new_attribute(pc_importer *importer, uint32_t attribute) {
    if (!begin_row(importer, &importer->attributes[attribute])) return 0;
    pc_attribute row = importer->source->attributes.at[attribute];
    row.key = pc_import_string(importer, row.key);
    row.unit = pc_import_string(importer, row.unit);
    return importer->attributes[attribute] = pc_intern_attribute(importer->builder, row);
}

static inline pc_index_list import_each(pc_importer *importer, pc_index_list list, const uint32_t *known,
                                        uint32_t (*import)(pc_importer *, uint32_t), pc_indices *scratch) {
    if (!pc_builder_check(importer->builder, PC_TABLE_RESERVE(scratch, list.count))) return (pc_index_list){0};
    uint32_t *imported = scratch->writable;
    for (size_t i = 0; i < list.count; i++)
        imported[i] = known[list.at[i]] ? known[list.at[i]] : import(importer, list.at[i]);
    return (pc_index_list){imported, list.count};
}

PC_ONE_PIECE pc_span pc_import_new_attribute_set(pc_importer *importer, pc_span attributes, pc_set_note *note) {
    pc_index_list list = pc_attributes_in(importer->source, attributes);
    list = import_each(importer, list, importer->attributes, pc_import_attribute, &importer->attribute_list);
    pc_span set = pc_intern_attribute_set(importer->builder, list);
    if (!importer->leaves_trail) *note = (pc_set_note){attributes, set}; /* it holds for this builder alone */
    return set;
}

PC_ONE_PIECE uint32_t pc_import_new_function(pc_importer *importer, uint32_t function) {
    if (!begin_row(importer, &importer->functions[function])) return 0;
    pc_function row = importer->source->functions.at[function];
    row.name = pc_import_string(importer, row.name);
    row.system_name = pc_import_string(importer, row.system_name);
    row.filename = pc_import_string(importer, row.filename);
    return importer->functions[function] = pc_intern_function(importer->builder, row);
}

PC_ONE_PIECE uint32_t pc_import_new_mapping(pc_importer *importer, uint32_t mapping) {
    if (!begin_row(importer, &importer->mappings[mapping])) return 0;
    pc_mapping row = importer->source->mappings.at[mapping];
    row.filename = pc_import_string(importer, row.filename);
    row.attributes = pc_import_attribute_set(importer, row.attributes);
    return importer->mappings[mapping] = pc_intern_mapping(importer->builder, row);
}

PC_ONE_PIECE uint32_t pc_import_new_location(pc_importer *importer, uint32_t location) {
    if (!begin_row(importer, &importer->locations[location])) return 0;
    pc_location row = importer->source->locations.at[location];
    row.mapping = pc_import_mapping(importer, row.mapping);
    row.attributes = pc_import_attribute_set(importer, row.attributes);

    pc_line_list lines = pc_location_lines(importer->source, &row);
    if (!pc_builder_check(importer->builder, PC_TABLE_RESERVE(&importer->line_list, lines.count))) return 0;
    pc_line *imported = importer->line_list.writable;
    for (uint32_t i = 0; i < lines.count; i++) {
        imported[i] = lines.at[i];
        imported[i].function = pc_import_function(importer, lines.at[i].function);
    }
    lines.at = imported;
    return importer->locations[location] = pc_intern_location(importer->builder, row, lines);
}

PC_ONE_PIECE uint32_t pc_import_new_stack(pc_importer *importer, uint32_t stack) {
    if (!begin_row(importer, &importer->stacks[stack])) return 0;
    pc_index_list list = pc_stack_locations(importer->source, stack);
    list = import_each(importer, list, importer->locations, pc_import_location, &importer->location_list);
    return importer->stacks[stack] = pc_intern_stack(importer->builder, list);
}

PC_ONE_PIECE uint32_t pc_import_new_link(pc_importer *importer, uint32_t link) {
    if (!begin_row(importer, &importer->links[link])) return 0;
    return importer->links[link] = pc_intern_link(importer->builder, importer->source->links.at[link]);
}

/* A function's row, its name's row and the name's text are three cache misses, each of which waits for the last. */
static void import_functions(pc_importer *importer, pc_index_list functions) {
    const pc_function *rows = importer->source->functions.at;
    const pc_str *strings = importer->source->strings.at;
    for (uint32_t i = 0; i < functions.count; i++) {
        __builtin_prefetch(&rows[pc_row_ahead(functions, i, 12)]);
        __builtin_prefetch(&strings[rows[pc_row_ahead(functions, i, 8)].name]);
        __builtin_prefetch(strings[rows[pc_row_ahead(functions, i, 4)].name].at);
        pc_import_function(importer, functions.at[i]);
    }
}

void pc_import_all_stacks(pc_importer *importer) {
    pc_reach reach;
    pc_builder_check(importer->builder, pc_reach_find(&reach, importer->source));
    pc_builder_expect(importer->builder, importer->source);
    import_functions(importer, reach.functions);
    PC_EACH (location, reach.locations) pc_import_location(importer, *location);
    PC_EACH (stack, reach.stacks) pc_import_stack(importer, *stack);
    pc_reach_free(&reach);
}

static pc_quantity_type import_type(pc_importer *importer, pc_quantity_type type) {
    type.type = pc_import_string(importer, type.type);
    type.unit = pc_import_string(importer, type.unit);
    return type;
}

pc_profile pc_import_profile_head(pc_importer *importer, const pc_profile *profile) {
    pc_profile head = *profile;
    head.sample_type = import_type(importer, head.sample_type);
    head.period_type = import_type(importer, head.period_type);
    head.attributes = pc_import_attribute_set(importer, head.attributes);
    head.samples = (pc_samples){0};
    return head;
}

static bool reserve_numbers(pc_batch *batch, pc_samples samples) {
    size_t values = 0, timestamps = 0;
    PC_EACH (sample, samples) {
        values += sample->values.count;
        timestamps += sample->timestamps.count;
    }
    return (!values || PC_TABLE_RESERVE(&batch->values, values)) &&
           (!timestamps || PC_TABLE_RESERVE(&batch->timestamps, timestamps));
}

static void import_sample(pc_importer *importer, const pc_sample *sample, pc_sample *copy) {
    const pc_batch *from = importer->source;
    pc_batch *to = importer->builder->batch;
    copy->stack = pc_import_stack(importer, sample->stack);
    copy->link = pc_import_link(importer, sample->link);
    copy->attributes = pc_import_attribute_set(importer, sample->attributes);
    copy->values = (pc_span){to->values.count, sample->values.count};
    copy->timestamps = (pc_span){to->timestamps.count, sample->timestamps.count};
    PC_COPY_ROWS(to->values, to->values.count, from->values, sample->values);
    PC_COPY_ROWS(to->timestamps, to->timestamps.count, from->timestamps, sample->timestamps);
    to->values.count += sample->values.count;
    to->timestamps.count += sample->timestamps.count;
}

pc_samples pc_import_each_sample(pc_importer *importer, pc_samples originals) {
    pc_samples samples = {0};
    if (originals.count == 0) return samples;
    bool has_room = PC_TABLE_RESERVE(&samples, originals.count) && reserve_numbers(importer->builder->batch, originals);
    if (!pc_builder_check(importer->builder, has_room)) return samples;
    for (uint32_t i = 0; i < originals.count; i++) import_sample(importer, &originals.at[i], &samples.writable[i]);
    samples.count = originals.count;
    return samples;
}

void pc_import_profiles(pc_importer *importer, pc_index_list profiles) {
    const pc_batch *batch = importer->source;
    const pc_scope *last = NULL;
    PC_EACH (index, profiles) {
        const pc_profile *profile = &batch->profiles.at[*index];
        const pc_scope *scope = pc_profile_scope(batch, profile);
        if (!last || scope->resource != last->resource)
            pc_builder_add_resource(importer->builder, batch->resources.at[scope->resource]);
        if (scope != last) pc_builder_add_scope(importer->builder, *scope);
        last = scope;
        pc_profile copy = pc_import_profile_head(importer, profile);
        copy.samples = pc_import_each_sample(importer, profile->samples);
        pc_builder_add_profile(importer->builder, copy);
    }
}
