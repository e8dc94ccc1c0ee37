/* The paths of a sample. */
#include <inttypes.h>

#include "formats/frame.h"
#include "ottl/paths.h"

static pc_status list_numbers(pc_ottl_run *run, const int64_t *pool, pc_span span, pc_value_type type, pc_value *out) {
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    PC_TRY(pc_ottl_reserve(run, &list, span.count));
    for (uint32_t i = span.start; i < pc_span_end(span); i++)
        list.at[list.count++].value = (pc_value){.type = type, .integer = pool[i]};
    *out = pc_ottl_finish(&list);
    return PC_OK;
}

static pc_status check_numbers(pc_ottl_run *run, pc_pairs numbers, pc_value_type type, pc_span partners) {
    PC_EACH (number, numbers) PC_TRY(pc_ottl_expect(run, &number->value, type));
    if (numbers.count && partners.count ? numbers.count == partners.count : numbers.count || partners.count)
        return PC_OK;
    return pc_ottl_fail(run, "a sample has values, timestamps, or equally many of both");
}

static pc_status get_values(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    return list_numbers(run, run->out.batch->values.at, run->sample.values, PC_VALUE_INT, out);
}

static pc_status set_values(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    (void)path;
    PC_TRY(check_numbers(run, value->items, PC_VALUE_INT, run->sample.timestamps));
    run->sample.values = (pc_span){run->out.batch->values.count, value->items.count};
    PC_EACH (item, value->items) pc_builder_add_value(&run->out, item->value.integer);
    return PC_OK;
}

static pc_status get_total(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    *out = pc_ottl_int(pc_sample_total(run->out.batch, &run->sample));
    return PC_OK;
}

static pc_value_type type_of_timestamps(const pc_ottl_path *path) {
    return strcmp(path->name, "timestamps") == 0 ? PC_OTTL_TIME : PC_VALUE_INT;
}

static pc_status get_timestamps(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    const int64_t *pool = (const int64_t *)run->out.batch->timestamps.at;
    return list_numbers(run, pool, run->sample.timestamps, type_of_timestamps(path), out);
}

static pc_status set_timestamps(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    pc_batch *batch = run->out.batch;
    PC_TRY(check_numbers(run, value->items, type_of_timestamps(path), run->sample.values));
    pc_span span = {batch->timestamps.count, value->items.count};
    PC_EACH (item, value->items) {
        if (item->value.integer < 0) return pc_ottl_fail(run, "a timestamp cannot be negative");
        if (!PC_TABLE_PUSH(&batch->timestamps, (uint64_t)item->value.integer)) return pc_fail_nomem(run->err);
    }
    run->sample.timestamps = span;
    return PC_OK;
}

static pc_status get_link(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    *out = pc_ottl_int(run->sample.link);
    return PC_OK;
}

static pc_status set_link(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    (void)path;
    uint32_t rows = run->out.batch->links.count;
    if (value->integer < 0 || value->integer >= rows)
        return pc_ottl_fail(run, "the index is outside a table of %" PRIu32, rows);
    run->sample.link = (uint32_t)value->integer;
    return PC_OK;
}

static pc_status name_frame(pc_ottl_run *run, pc_frame frame, pc_str *out) {
    const pc_batch *batch = run->out.batch;
    *out = batch->strings.at[frame.line ? batch->functions.at[frame.line->function].name : 0];
    if (out->size) return PC_OK;
    if (!run->made_names) run->made_names = PC_ARENA_NEW(&run->made_text, pc_str, batch->locations.count);
    if (!run->made_names) return pc_fail_nomem(run->err);
    pc_str *made = &run->made_names[frame.location - batch->locations.at];
    if (!made->size) {
        PC_TRY(pc_ottl_check_arena(run, &run->made_text));
        *made = pc_frame_name(batch, frame, &run->frame_name);
        if (run->frame_name.failed || !pc_str_move(made, &run->made_text)) return pc_fail_nomem(run->err);
    }
    *out = *made;
    return PC_OK;
}

/* The leaf comes first, as in OTLP. */
static pc_status get_frames(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    const pc_batch *batch = run->out.batch;
    pc_frames frames = pc_frames_of(batch, run->sample.stack);
    size_t count = 0;
    PC_EACH (location, frames.locations) {
        uint32_t lines = batch->locations.at[*location].lines.count;
        count += lines ? lines : 1;
    }
    pc_pair *names;
    PC_TRY(pc_ottl_allocate(run, count, sizeof *names, &names));
    *out = (pc_value){.type = PC_VALUE_ARRAY, .items = {names, (uint32_t)count}};
    while (pc_frames_next(&frames)) {
        pc_str name;
        PC_TRY(name_frame(run, frames.frame, &name));
        names[--count].value = pc_string_value(name);
    }
    return PC_OK;
}

#define SAMPLE(member, part) .context = PC_OTTL_SAMPLE, .offset = offsetof(pc_sample, member), .uses = (part)

const pc_ottl_path pc_ottl_sample_paths[] = {
    {"attributes", PC_VALUE_MAP, pc_ottl_get_attributes, pc_ottl_set_attributes,
     SAMPLE(attributes, PC_USES_SAMPLE_ATTRIBUTES)},
    {"attribute_indices", PC_VALUE_ARRAY, pc_ottl_get_attribute_indices, pc_ottl_set_attribute_indices,
     SAMPLE(attributes, PC_USES_SAMPLE_ATTRIBUTES)},
    {"values", PC_VALUE_ARRAY, get_values, set_values, SAMPLE(values, PC_USES_VALUES)},
    {"total", PC_VALUE_INT, get_total, SAMPLE(values, PC_USES_VALUES)},
    {"timestamps_unix_nano", PC_VALUE_ARRAY, get_timestamps, set_timestamps, SAMPLE(timestamps, PC_USES_TIMESTAMPS)},
    {"timestamps", PC_VALUE_ARRAY, get_timestamps, set_timestamps, SAMPLE(timestamps, PC_USES_TIMESTAMPS)},
    {"link_index", PC_VALUE_INT, get_link, set_link, SAMPLE(link, PC_USES_LINK)},
    {"frames", PC_VALUE_ARRAY, get_frames, SAMPLE(stack, PC_USES_STACK)},
    {0},
};
