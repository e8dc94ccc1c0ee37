#include "tests/unit/sketch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pprofile/builder.h"

enum { DEEPEST_STACK = 32 };

static int64_t number_in(pc_str text) {
    return strtoll(c_string(text), NULL, 10);
}

static uint32_t read_stack(pc_builder *builder, pc_str names) {
    uint32_t locations[DEEPEST_STACK], depth = 0;
    while (names.size && depth < DEEPEST_STACK) {
        pc_function function = {.name = pc_intern_string(builder, pc_str_cut(&names, ';'))};
        pc_line line = {.function = pc_intern_function(builder, function)};
        locations[DEEPEST_STACK - ++depth] = pc_intern_location(builder, (pc_location){0}, (pc_line_list){&line, 1});
    }
    return pc_intern_stack(builder, (pc_index_list){locations + DEEPEST_STACK - depth, depth});
}

static pc_sample read_sample(pc_builder *builder, pc_str text) {
    pc_batch *batch = builder->batch;
    pc_str span = pc_str_cut(&text, ' '), thread = pc_str_cut(&span, '^');
    pc_sample sample = {.values.start = batch->values.count, .timestamps.start = batch->timestamps.count};
    sample.stack = read_stack(builder, pc_str_cut(&thread, '#'));
    sample.link = pc_intern_link(builder, (pc_link){.span_id = {(uint8_t)number_in(span)}});
    if (thread.size) {
        uint32_t attribute = pc_intern_pair(builder, (pc_pair){PC_STR("thread.name"), pc_string_value(thread)});
        sample.attributes = pc_intern_attribute_set(builder, (pc_index_list){&attribute, 1});
    }
    while (text.size) {
        pc_str time = pc_str_cut(&text, ' '), value = pc_str_cut(&time, '@');
        if (value.size) sample.values.count += pc_builder_add_value(builder, number_in(value)).count;
        if (time.size) sample.timestamps.count += PC_TABLE_PUSH(&batch->timestamps, (uint64_t)number_in(time));
    }
    return sample;
}

static void read_profile(pc_builder *builder, pc_str line) {
    pc_pair service = {PC_STR("service.name"), pc_string_value(pc_str_cut(&line, ' '))};
    pc_profile profile = {.sample_type.type = pc_intern_string(builder, pc_str_cut(&line, ' '))};
    profile.time_ns = (uint64_t)number_in(pc_str_cut(&line, '+'));
    profile.duration_ns = (uint64_t)number_in(pc_str_cut(&line, ':'));
    while (line.size) {
        pc_sample sample = read_sample(builder, pc_str_trim(pc_str_cut(&line, ',')));
        require(PC_TABLE_PUSH(&profile.samples, sample));
    }
    pc_builder_add_resource(builder, (pc_resource){.attributes = {&service, 1}});
    pc_builder_add_scope(builder, (pc_scope){0});
    pc_builder_add_profile(builder, profile);
}

pc_batch *sketched(const char *lines) {
    pc_builder builder;
    assert_ok(pc_builder_start(&builder, &last_error));
    for (pc_str rest = pc_str_of(lines); rest.size;) read_profile(&builder, pc_str_cut(&rest, '\n'));
    return finished_batch(&builder);
}

static void write_stack(pc_buf *out, const pc_batch *batch, uint32_t stack) {
    pc_index_list locations = pc_stack_locations(batch, stack);
    for (uint32_t i = locations.count; i-- > 0;) {
        pc_line_list lines = pc_location_lines(batch, &batch->locations.at[locations.at[i]]);
        require(lines.count == 1);
        pc_buf_add(out, batch->strings.at[batch->functions.at[lines.at->function].name]);
        if (i) pc_buf_add_char(out, ';');
    }
}

static void write_sample(pc_buf *out, const pc_batch *batch, const pc_sample *sample) {
    write_stack(out, batch, sample->stack);
    const pc_value *thread = pc_attributes_find(batch, sample->attributes, PC_STR("thread.name"));
    if (thread) pc_buf_printf(out, "#%.*s", PC_STR_ARG(thread->text));
    if (sample->link) pc_buf_printf(out, "^%u", batch->links.at[sample->link].span_id[0]);
    for (uint32_t i = 0; i < sample->values.count || i < sample->timestamps.count; i++) {
        pc_buf_add_char(out, ' ');
        if (sample->values.count) pc_buf_printf(out, "%" PRId64, batch->values.at[sample->values.start + i]);
        if (sample->timestamps.count)
            pc_buf_printf(out, "@%" PRIu64, batch->timestamps.at[sample->timestamps.start + i]);
    }
}

const char *sketch_of(const pc_batch *batch) {
    pc_buf out = {0};
    PC_EACH (profile, batch->profiles) {
        const pc_value *service =
            pc_pairs_find(pc_profile_resource(batch, profile)->attributes, PC_STR("service.name"));
        require(service);
        pc_buf_printf(&out, "%s%.*s %.*s %" PRIu64 "+%" PRIu64 ":", out.size ? "\n" : "", PC_STR_ARG(service->text),
                      PC_STR_ARG(batch->strings.at[profile->sample_type.type]), profile->time_ns, profile->duration_ns);
        PC_EACH (sample, profile->samples) {
            pc_buf_add(&out, pc_str_of(sample == profile->samples.at ? " " : ", "));
            write_sample(&out, batch, sample);
        }
    }
    return c_string(keep_bytes(&out)->bytes);
}
