#include "formats/jfr/pools.h"

#include "base/memory.h"
#include "base/number.h"
#include "formats/frame.h"
#include "pprofile/keys.h"

/* JFR spells out the inlined calls of each stack. */
enum { MOST_FRAME_BYTES = 12 };

static bool spell(pc_jfr_pools *p, uint64_t bytes) {
    p->spelled_bytes += bytes;
    return p->spelled_bytes <= PC_MOST_SPELLED_OUT_BYTES;
}

static uint32_t symbol_key(pc_jfr_pools *p, pc_str text) {
    return 1 + (spell(p, text.size) ? pc_intern_string(&p->symbols, text) : 0);
}

static uint32_t class_key(pc_jfr_pools *p, pc_str name) {
    return 1 + PC_TUPLE_NUMBER(&p->classes, symbol_key(p, name));
}

static uint32_t java_class_key(pc_jfr_pools *p, pc_str source_name) {
    p->jvm_name.size = 0;
    if (spell(p, 0)) pc_jfr_add_jvm_name(&p->jvm_name, source_name);
    return class_key(p, pc_buf_str(&p->jvm_name));
}

static uint32_t method_key(pc_jfr_pools *p, uint32_t class, pc_str name, pc_str descriptor) {
    uint32_t name_key = symbol_key(p, name);
    return 1 + PC_TUPLE_NUMBER(&p->methods, class, name_key, symbol_key(p, descriptor));
}

/* The JDK takes the parameters apart to print them, and fails on any that are malformed. */
static bool is_descriptor(pc_str text) {
    if (!pc_str_starts_with(text, PC_STR("("))) return false;
    pc_str result = pc_str_after(text, 1), parameters = pc_str_cut(&result, ')');
    if (result.size == 0 || memchr(result.at, ')', result.size)) return false;
    for (size_t i = 0; i < parameters.size; i++) {
        pc_str rest = pc_str_after(parameters, i);
        const char *class_end = rest.at[0] == 'L' ? memchr(rest.at, ';', rest.size) : NULL;
        if (class_end)
            i += (size_t)(class_end - rest.at);
        else if (rest.at[0] == '[' ? rest.size == 1 : !rest.at[0] || !strchr("BCDFIJSZ", rest.at[0]))
            return false;
    }
    return true;
}

/* A name that would not read back the same from a class and a method is all method. */
static uint32_t java_method_key(pc_jfr_pools *p, pc_str name, pc_str system_name) {
    pc_str descriptor = pc_str_after(system_name, name.size), class = {0};
    if (!spell(p, system_name.size) || !pc_str_starts_with(system_name, name) || !is_descriptor(descriptor))
        descriptor = PC_STR(PC_JFR_NO_DESCRIPTOR);
    const char *dot = name.size ? memrchr(name.at, '.', name.size - 1) : NULL;
    if (dot && dot > name.at && !memchr(name.at, '/', name.size) && !memchr(name.at, '[', name.size)) {
        class = (pc_str){name.at, (size_t)(dot - name.at)};
        name = pc_str_after(name, class.size + 1);
    }
    return method_key(p, java_class_key(p, class), name, descriptor);
}

/* False if JFR has no type for such a frame. */
static bool find_frame_type(const pc_batch *batch, const pc_location *location, pc_jfr_frame_type *out) {
    pc_str type = pc_attributes_text(batch, location->attributes, PC_KEY_FRAME_TYPE);
    pc_str mode = pc_attributes_text(batch, location->attributes, PC_KEY_FRAME_MODE);
    bool found = false;
    for (pc_jfr_frame_type each = 0; each < PC_JFR_FRAME_TYPE_COUNT; each++) {
        const pc_jfr_frame_terms *terms = &pc_jfr_frame_types[each];
        if (each == PC_JFR_INLINED || !pc_str_equal(type, pc_str_of(terms->type))) continue;
        if (terms->mode ? !pc_str_equal(mode, pc_str_of(terms->mode)) : found) continue;
        *out = each;
        found = true;
    }
    return found;
}

static pc_str library_of(const pc_batch *batch, const pc_location *location) {
    pc_str rest = batch->strings.at[batch->mappings.at[location->mapping].filename], name = {0};
    while (rest.size) name = pc_str_cut(&rest, '/');
    return name;
}

static uint32_t method_of(pc_jfr_pools *p, pc_frame frame, pc_jfr_frame_type host, bool is_typed, bool is_inlined) {
    const pc_batch *batch = p->batch;
    pc_str name = pc_frame_name(batch, frame, &p->made_up_name), library = {0};
    const pc_function *function = &batch->functions.at[frame.line ? frame.line->function : 0];
    if (pc_jfr_is_java(host)) return java_method_key(p, name, batch->strings.at[function->system_name]);
    if (is_typed && !is_inlined && function->name) library = library_of(batch, frame.location);
    pc_str descriptor = is_typed || is_inlined ? PC_STR(PC_JFR_NO_DESCRIPTOR) : PC_STR(PC_JFR_UNTYPED_DESCRIPTOR);
    return method_key(p, class_key(p, library), name, descriptor);
}

static pc_span enter_location(pc_jfr_pools *p, const pc_location *location) {
    pc_jfr_frame_type host = PC_JFR_NATIVE;
    bool is_typed = spell(p, location->attributes.count) && find_frame_type(p->batch, location, &host);
    pc_line_list lines = pc_location_lines(p->batch, location);
    pc_span frames = {p->frames.count, PC_MAX(lines.count, 1)};
    size_t path_bytes = p->batch->strings.at[p->batch->mappings.at[location->mapping].filename].size;
    for (uint32_t i = 0; i < frames.count && spell(p, path_bytes); i++) {
        const pc_line *line = lines.count ? &lines.at[i] : NULL;
        bool is_inlined = i + 1 < frames.count;
        pc_jfr_frame frame = {
            .method = method_of(p, (pc_frame){location, line}, host, is_typed, is_inlined),
            .line = line && line->line > 0 && line->line <= INT32_MAX ? (uint32_t)line->line : 0,
            .type = is_inlined ? PC_JFR_INLINED : host,
        };
        pc_builder_check(&p->symbols, PC_TABLE_PUSH(&p->frames, frame));
    }
    return frames;
}

/* An empty stack is a constant too, as async-profiler's converter drops an event that has none. */
uint32_t pc_jfr_stack_key(pc_jfr_pools *p, uint32_t stack) {
    uint32_t known_count = pc_tuples_count(&p->stacks), number = PC_TUPLE_NUMBER(&p->stacks, stack);
    if (number < known_count) return 1 + number;
    pc_index_list locations = pc_stack_locations(p->batch, stack);
    PC_EACH (location, locations) {
        pc_span *frames = &p->location_frames[*location];
        if (frames->count == 0) *frames = enter_location(p, &p->batch->locations.at[*location]);
        spell(p, (uint64_t)frames->count * MOST_FRAME_BYTES);
    }
    return 1 + number;
}

uint32_t pc_jfr_sample_type_key(pc_jfr_pools *p, const pc_jfr_sample_type *type) {
    uint32_t name = symbol_key(p, type->type), unit = symbol_key(p, type->unit);
    uint32_t period_type = symbol_key(p, type->period_type), period_unit = symbol_key(p, type->period_unit);
    return 1 + PC_TUPLE_NUMBER(&p->sample_types, name, unit, period_type, period_unit, type->period, type->recording,
                               type->is_default);
}

uint32_t pc_jfr_lock_kind_key(pc_jfr_pools *p, pc_jfr_event event) {
    return pc_jfr_lock_kinds[event] ? symbol_key(p, pc_str_of(pc_jfr_lock_kinds[event])) : 0;
}

static uint32_t thread_key(pc_jfr_pools *p, pc_str name, const pc_value *id) {
    int64_t number = id && id->type == PC_VALUE_INT && id->integer > 0 ? id->integer : 0;
    if (number >> 56) number = 0; /* async-profiler's converter cannot read one of nine bytes */
    return name.size || number ? 1 + PC_TUPLE_NUMBER(&p->threads, symbol_key(p, name), number) : 0;
}

static pc_jfr_labels read_labels(pc_jfr_pools *p, pc_span set) {
    const pc_batch *batch = p->batch;
    pc_str thread = pc_attributes_text(batch, set, PC_KEY_THREAD_NAME);
    pc_str class = pc_attributes_text(batch, set, PC_KEY_CLASS);
    pc_str state = pc_attributes_text(batch, set, PC_KEY_THREAD_STATE);
    pc_str lock = pc_attributes_text(batch, set, PC_KEY_LOCK_KIND);
    pc_jfr_labels labels = {.state = PC_JFR_UNKNOWN_STATE};
    labels.thread = thread_key(p, thread, pc_attributes_find(batch, set, PC_STR(PC_KEY_THREAD_ID)));
    if (class.size && class.at[0] != '[') labels.class = java_class_key(p, class);
    if (pc_str_equal(state, PC_STR("runnable"))) labels.state = PC_JFR_RUNNABLE;
    if (pc_str_equal(state, PC_STR("sleeping"))) labels.state = PC_JFR_SLEEPING;
    labels.lock = pc_jfr_find_name(lock, pc_jfr_lock_kinds, PC_JFR_EVENT_COUNT);
    return labels;
}

pc_jfr_labels pc_jfr_labels_of(pc_jfr_pools *p, pc_span attributes) {
    uint32_t row = PC_TUPLE_NUMBER(&p->labelled_sets, attributes.start, attributes.count);
    if (row < p->labels.count) return p->labels.at[row];
    pc_jfr_labels labels = read_labels(p, attributes);
    pc_builder_check(&p->symbols, PC_TABLE_PUSH(&p->labels, labels));
    return labels;
}

pc_status pc_jfr_pools_status(const pc_jfr_pools *p, pc_error *err) {
    if (p->spelled_bytes > PC_MOST_SPELLED_OUT_BYTES) return pc_fail_spelled_out(err);
    bool failed = p->classes.failed || p->methods.failed || p->threads.failed || p->stacks.failed ||
                  p->sample_types.failed || p->labelled_sets.failed || p->made_up_name.failed || p->jvm_name.failed;
    return failed ? pc_fail_nomem(err) : pc_builder_status(&p->symbols, err);
}

pc_status pc_jfr_pools_start(pc_jfr_pools *pools, const pc_batch *batch, pc_error *err) {
    *pools =
        (pc_jfr_pools){.batch = batch, .location_frames = pc_alloc_zeroed(batch->locations.count, sizeof(pc_span))};
    return pools->location_frames ? pc_builder_start(&pools->symbols, err) : pc_fail_nomem(err);
}

void pc_jfr_pools_free(pc_jfr_pools *p) {
    pc_tuples *numberings[] = {&p->classes, &p->methods, &p->threads, &p->stacks, &p->sample_types, &p->labelled_sets};
    for (size_t i = 0; i < PC_COUNT(numberings); i++) pc_tuples_free(numberings[i]);
    pc_builder_free(&p->symbols);
    PC_TABLE_RELEASE(&p->labels);
    PC_TABLE_RELEASE(&p->frames);
    pc_free(p->location_frames);
    pc_buf_free(&p->made_up_name);
    pc_buf_free(&p->jvm_name);
}
