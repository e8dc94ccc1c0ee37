#include "formats/jfr/resolver.h"

#include <ctype.h>

#include "base/memory.h"
#include "pprofile/keys.h"

typedef struct {
    uint32_t first, second;
    bool is_untyped; /* of a method */
} result;

/* The role that a constant was resolved in is kept, as a file is free to use one as both a thread and a stack. */
typedef enum { UNRESOLVED, STACK, JAVA_METHOD, NATIVE_METHOD, FRAME_TYPE, THREAD, STATE, CLASS } meaning;

typedef struct pc_jfr_memo {
    meaning resolved_as;
    result result;
} memo;

typedef result resolve_fn(pc_jfr_resolver *r, pc_jfr_value value);

static result remembered(pc_jfr_resolver *r, pc_jfr_value value, meaning as, resolve_fn *resolve) {
    if (!value.field) return (result){0};
    uint32_t constant = pc_jfr_constant_of(r->chunk, value);
    memo *known = &r->memos[constant];
    if (constant == 0 || known->resolved_as != as) *known = (memo){as, resolve(r, value)};
    pc_builder_check(r->builder, !r->text.failed && !r->name.failed);
    return known->result;
}

uint32_t pc_jfr_text_attribute(pc_jfr_resolver *r, const char *key, pc_str text) {
    return text.size ? pc_intern_pair(r->builder, (pc_pair){pc_str_of(key), pc_string_value(text)}) : 0;
}

/* As the JVM spells it. */
static pc_str class_name(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_jfr_object class;
    pc_jfr_follow(r->chunk, value, &class);
    return pc_jfr_text(r->chunk, class.as[PC_JFR_NAME], &r->text);
}

static result resolve_class(pc_jfr_resolver *r, pc_jfr_value value) {
    r->name.size = 0;
    pc_jfr_add_source_name(&r->name, class_name(r, value));
    return (result){.first = pc_jfr_text_attribute(r, PC_KEY_CLASS, pc_buf_str(&r->name))};
}

/* Gives the attributes of its name and its id. A thread that Java does not know has the system's. */
static result resolve_thread(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_jfr_object thread;
    pc_jfr_follow(r->chunk, value, &thread);
    pc_str name = pc_jfr_text(r->chunk, thread.as[PC_JFR_NAME], &r->text);
    if (name.size == 0) name = pc_jfr_text(r->chunk, thread.as[PC_JFR_OS_NAME], &r->text);
    pc_value id = {.type = PC_VALUE_INT, .integer = pc_jfr_integer(r->chunk, thread.as[PC_JFR_ID])};
    if (id.integer <= 0) id.integer = pc_jfr_integer(r->chunk, thread.as[PC_JFR_OS_ID]);
    uint32_t name_attribute = pc_jfr_text_attribute(r, PC_KEY_THREAD_NAME, name);
    if (id.integer <= 0) return (result){.first = name_attribute};
    uint32_t id_attribute = pc_intern_pair(r->builder, (pc_pair){PC_STR(PC_KEY_THREAD_ID), id});
    return (result){.first = name_attribute, .second = id_attribute};
}

/* STATE_SLEEPING is `sleeping`. */
static result resolve_state(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_str state = pc_jfr_text(r->chunk, value, &r->text), prefix = PC_STR("STATE_");
    if (pc_str_equal(state, PC_STR("STATE_DEFAULT")) || pc_str_equal(state, PC_STR("STATE_UNKNOWN")))
        return (result){0};
    if (pc_str_starts_with(state, prefix)) state = pc_str_after(state, prefix.size);
    for (size_t i = 0; i < r->text.size; i++)
        if (isascii(r->text.at[i])) r->text.at[i] = (char)tolower(r->text.at[i]);
    return (result){.first = pc_jfr_text_attribute(r, PC_KEY_THREAD_STATE, state)};
}

/* Gives a function. The system name tells overloads apart. */
static result resolve_java_method(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_jfr_object method;
    pc_jfr_follow(r->chunk, value, &method);
    r->name.size = 0;
    pc_jfr_add_source_name(&r->name, class_name(r, method.as[PC_JFR_TYPE]));
    pc_str own_name = pc_jfr_text(r->chunk, method.as[PC_JFR_NAME], &r->text);
    if (r->name.size && own_name.size) pc_buf_add_char(&r->name, '.');
    pc_buf_add(&r->name, own_name);
    pc_function function = {.name = pc_intern_string(r->builder, pc_buf_str(&r->name))};

    pc_str descriptor = pc_jfr_text(r->chunk, method.as[PC_JFR_DESCRIPTOR], &r->text);
    if (descriptor.size && !pc_str_equal(descriptor, PC_STR(PC_JFR_NO_DESCRIPTOR))) {
        pc_buf_add(&r->name, descriptor);
        function.system_name = pc_intern_string(r->builder, pc_buf_str(&r->name));
    }
    return (result){.first = pc_intern_function(r->builder, function)};
}

/* Gives a function and a mapping, as the class of such a method is its library. */
static result resolve_native_method(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_jfr_object method;
    pc_jfr_follow(r->chunk, value, &method);
    uint32_t name = pc_intern_string(r->builder, pc_jfr_text(r->chunk, method.as[PC_JFR_NAME], &r->text));
    uint32_t library = pc_intern_string(r->builder, class_name(r, method.as[PC_JFR_TYPE]));
    pc_str descriptor = pc_jfr_text(r->chunk, method.as[PC_JFR_DESCRIPTOR], &r->text);
    return (result){pc_intern_function(r->builder, (pc_function){.name = name}),
                    pc_intern_mapping(r->builder, (pc_mapping){.filename = library}),
                    pc_str_equal(descriptor, PC_STR(PC_JFR_UNTYPED_DESCRIPTOR))};
}

/* To the JDK, a native frame is that of a Java method which is declared so. */
static result resolve_frame_type(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_str description = pc_jfr_text(r->chunk, value, &r->text);
    for (pc_jfr_frame_type type = 0; type < PC_JFR_FRAME_TYPE_COUNT; type++)
        if (pc_str_equal(description, pc_str_of(pc_jfr_frame_types[type].description)) &&
            (type != PC_JFR_NATIVE || r->chunk->is_by_async_profiler))
            return (result){.first = type};
    return (result){.first = PC_JFR_COMPILED};
}

static pc_span frame_attributes(pc_jfr_resolver *r, pc_jfr_frame_type type) {
    if (r->frame_attributes[type].count) return r->frame_attributes[type];
    const pc_jfr_frame_terms *terms = &pc_jfr_frame_types[type];
    uint32_t attributes[2];
    attributes[0] = pc_jfr_text_attribute(r, PC_KEY_FRAME_TYPE, pc_str_of(terms->type));
    attributes[1] = pc_jfr_text_attribute(r, PC_KEY_FRAME_MODE, pc_str_of(terms->mode));
    pc_index_list list = {attributes, terms->mode ? 2 : 1};
    return r->frame_attributes[type] = pc_intern_attribute_set(r->builder, list);
}

/* Takes the lines that have gathered. */
static void add_location(pc_jfr_resolver *r, pc_location location) {
    uint32_t index = pc_intern_location(r->builder, location, PC_ALL_ROWS(pc_line_list, r->lines));
    pc_builder_check(r->builder, PC_TABLE_PUSH(&r->locations, index));
    r->lines.count = 0;
}

static void add_frame(pc_jfr_resolver *r, const pc_jfr_object *frame) {
    pc_jfr_value type_value = frame->as[PC_JFR_TYPE], method_value = frame->as[PC_JFR_METHOD];
    pc_jfr_frame_type type =
        type_value.field ? remembered(r, type_value, FRAME_TYPE, resolve_frame_type).first : PC_JFR_COMPILED;
    result method = pc_jfr_is_java(type) ? remembered(r, method_value, JAVA_METHOD, resolve_java_method)
                                         : remembered(r, method_value, NATIVE_METHOD, resolve_native_method);
    int64_t line = pc_jfr_integer(r->chunk, frame->as[PC_JFR_LINE]);
    pc_builder_check(r->builder,
                     PC_TABLE_PUSH(&r->lines, (pc_line){.function = method.first, .line = line > 0 ? line : 0}));
    if (type == PC_JFR_INLINED) return;
    pc_span attributes = method.is_untyped ? (pc_span){0} : frame_attributes(r, type);
    add_location(r, (pc_location){.mapping = method.second, .attributes = attributes});
}

static result resolve_stack(pc_jfr_resolver *r, pc_jfr_value value) {
    pc_jfr_object trace, frame;
    pc_jfr_follow(r->chunk, value, &trace);
    r->locations.count = 0;
    for (pc_jfr_items each = pc_jfr_items_of(r->chunk, trace.as[PC_JFR_FRAMES]); pc_jfr_items_next(&each, &frame);)
        add_frame(r, &frame);
    /* A stack that was cut short may lack the frame that its last ones were inlined into. */
    if (r->lines.count) add_location(r, (pc_location){.attributes = frame_attributes(r, PC_JFR_COMPILED)});
    return (result){.first = pc_intern_stack(r->builder, PC_ALL_ROWS(pc_index_list, r->locations))};
}

uint32_t pc_jfr_resolve_stack(pc_jfr_resolver *resolver, pc_jfr_value stack_trace) {
    return remembered(resolver, stack_trace, STACK, resolve_stack).first;
}

pc_jfr_thread pc_jfr_resolve_thread(pc_jfr_resolver *resolver, pc_jfr_value thread) {
    result attributes = remembered(resolver, thread, THREAD, resolve_thread);
    return (pc_jfr_thread){attributes.first, attributes.second};
}

uint32_t pc_jfr_resolve_state(pc_jfr_resolver *resolver, pc_jfr_value thread_state) {
    return remembered(resolver, thread_state, STATE, resolve_state).first;
}

uint32_t pc_jfr_resolve_class(pc_jfr_resolver *resolver, pc_jfr_value class) {
    return remembered(resolver, class, CLASS, resolve_class).first;
}

pc_status pc_jfr_resolver_start(pc_jfr_resolver *resolver, pc_jfr_chunk *chunk, pc_builder *builder, pc_error *err) {
    *resolver = (pc_jfr_resolver){
        .chunk = chunk, .builder = builder, .memos = pc_alloc_zeroed(chunk->constants.count, sizeof(memo))};
    return resolver->memos ? PC_OK : pc_fail_nomem(err);
}

void pc_jfr_resolver_free(pc_jfr_resolver *resolver) {
    pc_free(resolver->memos);
    PC_TABLE_RELEASE(&resolver->locations);
    PC_TABLE_RELEASE(&resolver->lines);
    pc_buf_free(&resolver->text);
    pc_buf_free(&resolver->name);
}
