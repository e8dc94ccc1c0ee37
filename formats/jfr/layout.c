#include "formats/jfr/layout.h"

#include <stdio.h>

#include "pprofile/builder.h"

/* The JDK keeps the types of the chunk before if this is the same, so it should be no other producer's. */
enum { METADATA_ID = 0x70636f6c, MOST_FIELDS = 8 };

typedef enum { PLAIN, POOLED, ARRAY, INSTANT, EPOCH_MS, TICKS, NANOSECONDS, BYTES, SHAPE_COUNT } shape;

static const struct {
    pc_jfr_type_id type;
    const char *value;
} units[SHAPE_COUNT] = {
    [INSTANT] = {PC_JFR_TIMESTAMP_TYPE, "TICKS"}, [EPOCH_MS] = {PC_JFR_TIMESTAMP_TYPE, "MILLISECONDS_SINCE_EPOCH"},
    [TICKS] = {PC_JFR_TIMESPAN_TYPE, "TICKS"},    [NANOSECONDS] = {PC_JFR_TIMESPAN_TYPE, "NANOSECONDS"},
    [BYTES] = {PC_JFR_DATA_AMOUNT_TYPE, "BYTES"},
};

typedef struct {
    const char *name, *label;
    pc_jfr_type_id type;
    shape shape;
    pc_jfr_role role;
    int64_t preset; /* where it has no role */
} field;

typedef struct {
    const char *name, *label; /* an event's name is in terms.c */
    field fields[MOST_FIELDS];
} type;

/* clang-format off */
#define FIELD(name, label, type, shape, role) {name, label, PC_JFR_##type##_TYPE, shape, PC_JFR_##role, 0}
#define PART(name, label, type, shape) FIELD(name, label, type, shape, NO_ROLE)
#define UNSET(name, label, shape) {name, label, PC_JFR_LONG_TYPE, shape, PC_JFR_NO_ROLE, INT64_MIN}

#define START_TIME FIELD("startTime", "Start Time", LONG, INSTANT, START_TIME)
#define STACK_TRACE FIELD("stackTrace", "Stack Trace", STACK, POOLED, STACK)
#define ORIGIN FIELD("eventThread", "Event Thread", THREAD, POOLED, THREAD), STACK_TRACE
#define THREAD_STATE FIELD("state", "Thread State", STATE, POOLED, STATE)
#define SAMPLE START_TIME, FIELD("sampledThread", "Thread", THREAD, POOLED, THREAD), STACK_TRACE, THREAD_STATE
#define WAIT START_TIME, FIELD("duration", "Duration", LONG, TICKS, AMOUNT), ORIGIN
#define OBJECT START_TIME, ORIGIN, FIELD("objectClass", "Object Class", CLASS, POOLED, CLASS)
#define ADDRESS PART("address", "Address", LONG, PLAIN)
#define EVENT(name) (PC_JFR_FIRST_EVENT_TYPE + PC_JFR_##name)
#define ANNOTATION(name, shape) {name, NULL, {PART("value", NULL, STRING, shape)}}

static const type types[EVENT(EVENT_COUNT)] = {
    [PC_JFR_BOOLEAN_TYPE] = {.name = "boolean"},
    [PC_JFR_INT_TYPE] = {.name = "int"},
    [PC_JFR_LONG_TYPE] = {.name = "long"},
    [PC_JFR_STRING_TYPE] = {.name = "java.lang.String"},
    [PC_JFR_SYMBOL_TYPE] = {"jdk.types.Symbol", "Symbol", {PART("string", "String", STRING, PLAIN)}},
    [PC_JFR_CLASS_TYPE] = {"java.lang.Class", "Java Class", {
        PART("classLoader", "Class Loader", LOADER, POOLED), PART("name", "Name", SYMBOL, POOLED),
        PART("package", "Package", PACKAGE, POOLED), PART("modifiers", "Access Modifiers", INT, PLAIN)}},
    [PC_JFR_LOADER_TYPE] = {"jdk.types.ClassLoader", "Java Class Loader", {
        PART("type", "Type", CLASS, POOLED), PART("name", "Name", SYMBOL, POOLED)}},
    [PC_JFR_PACKAGE_TYPE] = {"jdk.types.Package", "Package", {PART("name", "Name", SYMBOL, POOLED)}},
    [PC_JFR_METHOD_TYPE] = {"jdk.types.Method", "Java Method", {
        PART("type", "Type", CLASS, POOLED), PART("name", "Name", SYMBOL, POOLED),
        PART("descriptor", "Descriptor", SYMBOL, POOLED), PART("modifiers", "Access Modifiers", INT, PLAIN),
        PART("hidden", "Hidden", BOOLEAN, PLAIN)}},
    [PC_JFR_FRAME_TYPE_TYPE] = {"jdk.types.FrameType", "Frame Type", {
        PART("description", "Description", STRING, PLAIN)}},
    [PC_JFR_FRAME_TYPE] = {"jdk.types.StackFrame", "Stack Frame", {
        PART("method", "Java Method", METHOD, POOLED), PART("lineNumber", "Line Number", INT, PLAIN),
        PART("bytecodeIndex", "Bytecode Index", INT, PLAIN), PART("type", "Frame Type", FRAME_TYPE, POOLED)}},
    [PC_JFR_STACK_TYPE] = {"jdk.types.StackTrace", "Stack Trace", {
        PART("truncated", "Truncated", BOOLEAN, PLAIN), PART("frames", "Stack Frames", FRAME, ARRAY)}},
    [PC_JFR_THREAD_TYPE] = {"java.lang.Thread", "Thread", {
        PART("osName", "OS Thread Name", STRING, PLAIN), PART("osThreadId", "OS Thread Id", LONG, PLAIN),
        PART("javaName", "Java Thread Name", STRING, PLAIN), PART("javaThreadId", "Java Thread Id", LONG, PLAIN)}},
    [PC_JFR_STATE_TYPE] = {"jdk.types.ThreadState", "Java Thread State", {PART("name", "Name", STRING, PLAIN)}},
    [PC_JFR_SAMPLE_TYPE_TYPE] = {"profcol.types.SampleType", "Sample Type", {
        PART("name", "Name", SYMBOL, POOLED), PART("unit", "Unit", SYMBOL, POOLED),
        PART("periodType", "Period Type", SYMBOL, POOLED), PART("periodUnit", "Period Unit", SYMBOL, POOLED),
        PART("period", "Period", LONG, PLAIN), PART("recording", "Recording", INT, PLAIN),
        PART("isDefault", "Shown by Default", BOOLEAN, PLAIN)}},

    [PC_JFR_LABEL_TYPE] = ANNOTATION("jdk.jfr.Label", PLAIN),
    [PC_JFR_CATEGORY_TYPE] = ANNOTATION("jdk.jfr.Category", ARRAY),
    [PC_JFR_CONTENT_TYPE] = {.name = "jdk.jfr.ContentType"},
    [PC_JFR_TIMESTAMP_TYPE] = ANNOTATION("jdk.jfr.Timestamp", PLAIN),
    [PC_JFR_TIMESPAN_TYPE] = ANNOTATION("jdk.jfr.Timespan", PLAIN),
    [PC_JFR_DATA_AMOUNT_TYPE] = ANNOTATION("jdk.jfr.DataAmount", PLAIN),

    [EVENT(ACTIVE_SETTING)] = {NULL, "Recording Setting", {
        START_TIME, PART("id", "Event Id", LONG, PLAIN), PART("name", "Setting Name", STRING, PLAIN),
        PART("value", "Setting Value", STRING, PLAIN)}},
    [EVENT(EXECUTION_SAMPLE)] = {NULL, "Method Profiling Sample", {SAMPLE}},
    [EVENT(WALL_CLOCK_SAMPLE)] = {NULL, "Wall Clock Sample", {SAMPLE, FIELD("samples", "Samples", INT, PLAIN, AMOUNT)}},
    [EVENT(ALLOCATION_SAMPLE)] = {NULL, "Object Allocation Sample", {
        OBJECT, FIELD("weight", "Sample Weight", LONG, BYTES, AMOUNT)}},
    [EVENT(MALLOC)] = {NULL, "Native Allocation", {
        START_TIME, ORIGIN, FIELD("address", "Address", LONG, PLAIN, ID), FIELD("size", "Size", LONG, BYTES, AMOUNT)}},
    [EVENT(MONITOR_ENTER)] = {NULL, "Java Monitor Blocked", {
        WAIT, FIELD("monitorClass", "Monitor Class", CLASS, POOLED, CLASS),
        PART("previousOwner", "Previous Monitor Owner", THREAD, POOLED), ADDRESS}},
    [EVENT(THREAD_PARK)] = {NULL, "Java Thread Park", {
        WAIT, FIELD("parkedClass", "Class Parked On", CLASS, POOLED, CLASS),
        UNSET("timeout", "Park Timeout", NANOSECONDS), UNSET("until", "Park Until", EPOCH_MS), ADDRESS}},
    [EVENT(NATIVE_LOCK)] = {NULL, "Native Lock", {WAIT, ADDRESS}},
    [EVENT(LIVE_OBJECT)] = {NULL, "Live Object", {
        OBJECT, FIELD("allocationSize", "Allocation Size", LONG, BYTES, AMOUNT),
        FIELD("allocationTime", "Allocation Time", LONG, INSTANT, START_TIME)}},
    [EVENT(OWN_SAMPLE)] = {NULL, "Profile Sample", {
        OBJECT, THREAD_STATE, FIELD("lockKind", "Lock Kind", SYMBOL, POOLED, LOCK_KIND),
        FIELD("sampleType", "Sample Type", SAMPLE_TYPE, POOLED, SAMPLE_TYPE),
        FIELD("value", "Value", LONG, PLAIN, VALUE)}},
};
/* clang-format on */

static size_t field_count(const type *t) {
    size_t count = 0;
    while (count < MOST_FIELDS && t->fields[count].name) count++;
    return count;
}

/* Nine bytes for each field leave the size within one. */
void pc_jfr_add_event(pc_buf *out, pc_jfr_event event, const int64_t values[PC_JFR_ROLE_COUNT]) {
    const type *t = &types[PC_JFR_FIRST_EVENT_TYPE + event];
    size_t start = out->size;
    pc_buf_add_char(out, 0);
    pc_jfr_add_varint(out, PC_JFR_FIRST_EVENT_TYPE + event);
    for (const field *f = t->fields; f < t->fields + MOST_FIELDS && f->name; f++)
        pc_jfr_add_varint(out, f->role ? values[f->role] : f->preset);
    if (!out->failed) out->at[start] = (char)(out->size - start);
}

/* The metadata is a table of strings, and then a tree of elements that refers to them. */
typedef struct {
    pc_builder strings;
    pc_buf elements;
} tree;

typedef struct {
    const char *key, *value; /* it is left out if the value is NULL */
} attribute;

typedef struct {
    char text[12];
} digits;

static digits spell(pc_jfr_type_id id) {
    digits spelled;
    snprintf(spelled.text, sizeof spelled.text, "%u", id);
    return spelled;
}

static void add_word(tree *t, const char *word) {
    pc_jfr_add_varint(&t->elements, pc_intern_string(&t->strings, pc_str_of(word)));
}

/* Its children are to follow. The attributes end with one that has no key. */
static void add_element(tree *t, const char *name, size_t child_count, const attribute *attributes) {
    size_t count = 0;
    for (const attribute *a = attributes; a->key; a++) count += a->value != NULL;
    add_word(t, name);
    pc_jfr_add_varint(&t->elements, count);
    for (const attribute *a = attributes; a->key; a++) {
        if (!a->value) continue;
        add_word(t, a->key);
        add_word(t, a->value);
    }
    pc_jfr_add_varint(&t->elements, child_count);
}

static void add_annotation(tree *t, pc_jfr_type_id id, const char *value) {
    digits class = spell(id);
    const char *key = id == PC_JFR_CATEGORY_TYPE ? "value-0" : "value";
    add_element(t, "annotation", 0, (attribute[]){{"class", class.text}, {key, value}, {0}});
}

static void add_field(tree *t, const field *f) {
    digits class = spell(f->type);
    const char *unit = units[f->shape].value;
    attribute attributes[] = {{"name", f->name},
                              {"class", class.text},
                              {"constantPool", f->shape == POOLED ? "true" : NULL},
                              {"dimension", f->shape == ARRAY ? "1" : NULL},
                              {0}};
    add_element(t, "field", (f->label != NULL) + (unit != NULL), attributes);
    if (f->label) add_annotation(t, PC_JFR_LABEL_TYPE, f->label);
    if (unit) add_annotation(t, units[f->shape].type, unit);
}

static void add_class(tree *t, pc_jfr_type_id id) {
    const type *class = &types[id];
    bool is_event = id >= PC_JFR_FIRST_EVENT_TYPE, is_annotation = !is_event && id >= PC_JFR_LABEL_TYPE;
    bool is_unit = is_annotation && id > PC_JFR_CONTENT_TYPE;
    bool is_simple = id == PC_JFR_SYMBOL_TYPE || id == PC_JFR_FRAME_TYPE_TYPE || id == PC_JFR_STATE_TYPE;
    const char *other_parent = is_annotation ? "java.lang.annotation.Annotation" : NULL;
    digits own = spell(id);
    attribute attributes[] = {{"id", own.text},
                              {"name", is_event ? pc_jfr_event_names[id - PC_JFR_FIRST_EVENT_TYPE] : class->name},
                              {"superType", is_event ? "jdk.jfr.Event" : other_parent},
                              {"simpleType", is_simple ? "true" : NULL},
                              {0}};
    add_element(t, "class", field_count(class) + (class->label != NULL) + is_event + is_unit, attributes);
    for (size_t i = 0; i < field_count(class); i++) add_field(t, &class->fields[i]);
    if (class->label) add_annotation(t, PC_JFR_LABEL_TYPE, class->label);
    if (is_event) add_annotation(t, PC_JFR_CATEGORY_TYPE, "Profiling");
    if (is_unit) add_annotation(t, PC_JFR_CONTENT_TYPE, NULL);
}

static bool is_declared(pc_jfr_type_id id) {
    return types[id].name || types[id].label;
}

static void add_root(tree *t) {
    size_t class_count = 0;
    for (pc_jfr_type_id id = 0; id < PC_COUNT(types); id++) class_count += is_declared(id);
    add_element(t, "root", 2, &(attribute){0});
    add_element(t, "metadata", class_count, &(attribute){0});
    for (pc_jfr_type_id id = 0; id < PC_COUNT(types); id++)
        if (is_declared(id)) add_class(t, id);
    add_element(t, "region", 0, (attribute[]){{"locale", "en_US"}, {"gmtOffset", "0"}, {0}});
}

void pc_jfr_add_metadata(pc_buf *out) {
    tree t = {0};
    if (pc_builder_start(&t.strings, &(pc_error){0}) == PC_OK) {
        add_root(&t);
        const uint64_t head[] = {PC_JFR_METADATA_ID, 0, 0, METADATA_ID, t.strings.batch->strings.count};
        for (size_t i = 0; i < PC_COUNT(head); i++) pc_jfr_add_varint(out, head[i]);
        PC_EACH (string, t.strings.batch->strings) pc_jfr_add_string(out, *string);
        pc_buf_add(out, pc_buf_str(&t.elements));
    }
    out->failed |= t.strings.failed || t.elements.failed;
    pc_builder_free(&t.strings);
    pc_buf_free(&t.elements);
}
