#include "formats/jfr/schema.h"

#include "base/digits.h"
#include "pprofile/value.h"

static const char *const encoding_names[] = {
    [PC_JFR_AS_BOOLEAN] = "boolean", [PC_JFR_AS_BYTE] = "byte",     [PC_JFR_AS_CHAR] = "char",
    [PC_JFR_AS_SHORT] = "short",     [PC_JFR_AS_INT] = "int",       [PC_JFR_AS_LONG] = "long",
    [PC_JFR_AS_FLOAT] = "float",     [PC_JFR_AS_DOUBLE] = "double", [PC_JFR_AS_STRING] = "java.lang.String",
};

static const char *const role_names[PC_JFR_ROLE_COUNT][5] = {
    [PC_JFR_START_TIME] = {"startTime"},
    [PC_JFR_DURATION] = {"duration"},
    [PC_JFR_THREAD] = {"eventThread", "sampledThread"},
    [PC_JFR_STACK] = {"stackTrace"},
    [PC_JFR_STATE] = {"state"},
    [PC_JFR_CLASS] = {"objectClass", "monitorClass", "parkedClass"},
    [PC_JFR_OBJECT] = {"object"},
    [PC_JFR_AMOUNT] = {"samples", "weight", "size", "allocationSize", "objectSize"},
    [PC_JFR_TLAB_SIZE] = {"tlabSize"},
    [PC_JFR_PERIOD] = {"samplingPeriod", "period"},
    [PC_JFR_ID] = {"id", "javaThreadId"},
    [PC_JFR_NAME] = {"name", "javaName"},
    [PC_JFR_OS_ID] = {"osThreadId"},
    [PC_JFR_OS_NAME] = {"osName"},
    [PC_JFR_VALUE] = {"value"},
    [PC_JFR_FRAMES] = {"frames"},
    [PC_JFR_METHOD] = {"method"},
    [PC_JFR_LINE] = {"lineNumber"},
    [PC_JFR_TYPE] = {"type"},
    [PC_JFR_DESCRIPTOR] = {"descriptor"},
    [PC_JFR_LOCK_KIND] = {"lockKind"},
    [PC_JFR_SAMPLE_TYPE] = {"sampleType"},
    [PC_JFR_UNIT] = {"unit"},
    [PC_JFR_PERIOD_TYPE] = {"periodType"},
    [PC_JFR_PERIOD_UNIT] = {"periodUnit"},
    [PC_JFR_RECORDING] = {"recording"},
    [PC_JFR_IS_DEFAULT] = {"isDefault"},
    [PC_JFR_CONTEXT_ID] = {"contextId"},
    [PC_JFR_SPAN_ID] = {"spanId"},
    [PC_JFR_SPAN_NAME] = {"spanName"},
    [PC_JFR_TRACE_ID_HIGH] = {"traceIdHi"},
    [PC_JFR_TRACE_ID_LOW] = {"traceIdLo"},
};

static const struct {
    const char *name;
    int64_t ns;
} time_units[] = {{"NANOSECONDS", 1}, {"MICROSECONDS", 1000}, {"MILLISECONDS", 1000000}, {"SECONDS", 1000000000}};

/* The metadata is a tree of elements with attributes, as in XML. These are the ones that matter. */
typedef enum { OTHER_ELEMENT, CLASS, FIELD, ANNOTATION } element;
static const char *const element_names[] = {[CLASS] = "class", [FIELD] = "field", [ANNOTATION] = "annotation"};

typedef enum { OTHER_KEY, ID, NAME, CLASS_ID, CONSTANT_POOL, DIMENSION, VALUE, KEY_COUNT } key;
static const char *const key_names[] = {
    [ID] = "id",
    [NAME] = "name",
    [CLASS_ID] = "class",
    [CONSTANT_POOL] = "constantPool",
    [DIMENSION] = "dimension",
    [VALUE] = "value",
};

typedef struct {
    pc_jfr_schema *schema;
    pc_jfr_cursor *in;
    PC_TABLE(pc_str) strings;
    bool is_out_of_memory;
} parser;

static void read_strings(parser *p) {
    pc_buf scratch = {0};
    for (size_t left = pc_jfr_read_count(p->in); left && !p->is_out_of_memory; left--) {
        scratch.size = 0;
        pc_jfr_read_string(p->in, &scratch);
        pc_str text = pc_buf_str(&scratch);
        p->is_out_of_memory =
            scratch.failed || !pc_str_move(&text, &p->schema->names) || !PC_TABLE_PUSH(&p->strings, text);
    }
    pc_buf_free(&scratch);
}

static pc_str read_text(parser *p) {
    uint64_t index = pc_jfr_read_varint(p->in);
    if (index < p->strings.count) return p->strings.at[index];
    pc_jfr_fault(p->in, "the metadata refers to a string that it does not have");
    return (pc_str){0};
}

static uint64_t parse_id(parser *p, pc_str text) {
    pc_integer id = text.size && text.size <= PC_DECIMAL_BYTES ? pc_integer_parse(text) : (pc_integer){0};
    if (!id.is_integer || id.is_huge) pc_jfr_fault(p->in, "the metadata has a type id that is no number");
    return id.is_negative ? -id.magnitude : id.magnitude;
}

static pc_jfr_role role_named(pc_str name) {
    for (pc_jfr_role role = 0; role < PC_JFR_ROLE_COUNT; role++)
        for (size_t i = 0; i < PC_COUNT(role_names[role]) && role_names[role][i]; i++)
            if (pc_str_equal(name, pc_str_of(role_names[role][i]))) return role;
    return PC_JFR_NO_ROLE;
}

static uint64_t hash_of(uint64_t id) {
    return pc_hash(0, &id, sizeof id);
}

/* These two return false when memory runs out. */

static bool add_type(parser *p, const pc_str *attributes) {
    pc_jfr_schema *schema = p->schema;
    pc_jfr_type type = {
        .id = parse_id(p, attributes[ID]),
        .name = attributes[NAME],
        .encoding = pc_jfr_find_name(attributes[NAME], encoding_names, PC_COUNT(encoding_names)),
        .event = pc_jfr_find_name(attributes[NAME], pc_jfr_event_names, PC_JFR_EVENT_COUNT),
        .fields = {.start = schema->fields.count},
    };
    bool is_repeat = pc_jfr_type_with_id(schema, type.id) != NULL;
    return PC_TABLE_PUSH(&schema->types, type) &&
           (is_repeat || pc_index_add(&schema->types_by_id, hash_of(type.id), schema->types.count - 1));
}

static bool add_field(parser *p, const pc_str *attributes) {
    pc_jfr_schema *schema = p->schema;
    pc_jfr_field field = {
        .type_id = parse_id(p, attributes[CLASS_ID]),
        .role = role_named(attributes[NAME]),
        .is_pooled = attributes[CONSTANT_POOL].size > 0,
        .is_array = pc_str_equal(attributes[DIMENSION], PC_STR("1")),
    };
    schema->types.writable[schema->types.count - 1].fields.count++;
    return PC_TABLE_PUSH(&schema->fields, field);
}

/* No annotation but Timespan has these values. */
static void annotate_field(pc_jfr_schema *schema, pc_str value) {
    for (size_t i = 0; i < PC_COUNT(time_units); i++)
        if (pc_str_equal(value, pc_str_of(time_units[i].name)))
            schema->fields.writable[schema->fields.count - 1].unit_ns = time_units[i].ns;
}

static void read_element(parser *p, element parent, int depth) {
    if (depth > PC_JFR_MAX_DEPTH) pc_jfr_fault(p->in, "the metadata nests too deeply");
    element self = pc_jfr_find_name(read_text(p), element_names, PC_COUNT(element_names));
    pc_str attributes[KEY_COUNT] = {0};
    for (size_t left = pc_jfr_read_count(p->in); left; left--) {
        key which = pc_jfr_find_name(read_text(p), key_names, KEY_COUNT);
        attributes[which] = read_text(p);
    }
    if (self == CLASS)
        p->is_out_of_memory |= !add_type(p, attributes);
    else if (self == FIELD && parent == CLASS)
        p->is_out_of_memory |= !add_field(p, attributes);
    else if (self == ANNOTATION && parent == FIELD)
        annotate_field(p->schema, attributes[VALUE]);
    else
        self = OTHER_ELEMENT;
    for (size_t left = pc_jfr_read_count(p->in); left && pc_jfr_ok(p->in) && !p->is_out_of_memory; left--)
        read_element(p, self, depth + 1);
}

static void link_types(pc_jfr_schema *schema, pc_jfr_cursor *in) {
    for (uint32_t i = 0; i < schema->fields.count; i++) {
        pc_jfr_field *field = &schema->fields.writable[i];
        field->type = pc_jfr_type_with_id(schema, field->type_id);
        if (!field->type) pc_jfr_fault(in, "the metadata has a field of a type that it does not declare");
    }
}

bool pc_jfr_schema_read(pc_jfr_schema *schema, pc_jfr_cursor *in) {
    parser p = {.schema = schema, .in = in};
    for (int i = 0; i < 3; i++) pc_jfr_read_varint(in); /* its start, duration and id */
    read_strings(&p);
    if (!p.is_out_of_memory) read_element(&p, OTHER_ELEMENT, 0);
    if (!p.is_out_of_memory) link_types(schema, in);
    PC_TABLE_RELEASE(&p.strings);
    return !p.is_out_of_memory;
}

void pc_jfr_schema_free(pc_jfr_schema *schema) {
    PC_TABLE_RELEASE(&schema->types);
    PC_TABLE_RELEASE(&schema->fields);
    pc_index_free(&schema->types_by_id);
    pc_arena_free(&schema->names);
}

const pc_jfr_type *pc_jfr_type_with_id(const pc_jfr_schema *schema, uint64_t id) {
    pc_probe probe = pc_index_probe(&schema->types_by_id, hash_of(id));
    while (pc_probe_next(&probe))
        if (schema->types.at[probe.row].id == id) return &schema->types.at[probe.row];
    return NULL;
}
