#include "tests/unit/messages.h"

#include "base/number.h"

enum { STRINGS, ATTRIBUTES, FUNCTIONS, MAPPINGS, LOCATIONS, STACKS, LINKS, TABLE_COUNT };

static const struct {
    const char *field, *index_suffix;
} tables[TABLE_COUNT] = {
    {"string_table", "_strindex"},      {"attribute_table", "attribute_indices"}, {"function_table", "function_index"},
    {"mapping_table", "mapping_index"}, {"location_table", "location_indices"},   {"stack_table", "stack_index"},
    {"link_table", "link_index"},
};

/* These are strings 1 and up. Attributes take them in turn as keys, so that neighbours may share a sample. */
static const char *const keys[] = {"thread.name", "user_id", "http.route", "größe"};

static const char *const words[] = {
    "",    "main",  "parse", "scan", "runtime.mallocgc", "runtime.goexit", "net/http.serve", "net/http.read",
    "cpu", "火焰🔥",
};

typedef struct {
    quirks allowed;
    uint32_t rows[TABLE_COUNT];
    bool has_data_at_zero[TABLE_COUNT];
    unsigned depth;
} generator;

static ProtobufCMessage *random_message(generator *g, const ProtobufCMessageDescriptor *type);

static bool is_named(const ProtobufCFieldDescriptor *field, const char *suffix) {
    size_t size = strlen(field->name);
    return size >= strlen(suffix) && strcmp(field->name + size - strlen(suffix), suffix) == 0;
}

/* Of every width, so that varints of every length occur. */
static uint64_t random_number(void) {
    uint64_t bits = random_bits();
    return one_in(4) ? bits : bits >> random_below(64);
}

static ProtobufCBinaryData bytes_of(const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static ProtobufCBinaryData random_bytes(size_t size, uint8_t mask) {
    ProtobufCBinaryData bytes = {size, allocate(size, 1)};
    for (size_t i = 0; i < size; i++) bytes.data[i] = (uint8_t)random_bits() & mask;
    return bytes;
}

static ProtobufCBinaryData random_content(const ProtobufCFieldDescriptor *field) {
    if (is_named(field, "_id")) return random_bytes(is_named(field, "span_id") ? 8 : 16, one_in(8) ? 0 : 0xff);
    if (is_named(field, "bytes_value") || is_named(field, "payload")) return random_bytes(random_below(20), 0xff);
    return one_in(16) ? random_bytes(random_below(300), 0x7f) : bytes_of(ONE_OF(words));
}

static uint32_t random_index(const generator *g, const ProtobufCFieldDescriptor *field) {
    size_t table = 0;
    while (table < TABLE_COUNT && !is_named(field, tables[table].index_suffix)) table++;
    require(table < TABLE_COUNT);
    return random_below(g->rows[table]);
}

static void fill_item(generator *g, const ProtobufCFieldDescriptor *field, void *item) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE: *(ProtobufCMessage **)item = random_message(g, field->descriptor); break;
    case PROTOBUF_C_TYPE_BYTES: *(ProtobufCBinaryData *)item = random_content(field); break;
    case PROTOBUF_C_TYPE_BOOL: *(protobuf_c_boolean *)item = one_in(2); break;
    case PROTOBUF_C_TYPE_INT32: *(uint32_t *)item = random_index(g, field); break;
    case PROTOBUF_C_TYPE_UINT32: *(uint32_t *)item = (uint32_t)random_number(); break;
    default: memcpy(item, &(uint64_t){random_number()}, sizeof(uint64_t));
    }
}

static size_t random_count(const generator *g, const ProtobufCFieldDescriptor *field) {
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (is_named(field, tables[table].field)) return g->rows[table];
    if (is_named(field, "samples") || is_named(field, "location_indices")) return random_below(one_in(30) ? 150 : 10);
    if (is_named(field, "profiles")) return one_in(10) ? 0 : 1 + random_below(2);
    return g->depth > 9 ? 0 : random_below(4);
}

static void choose_neighbours(const generator *g, int32_t *attributes, size_t *count) {
    uint32_t rows = PC_MAX(g->rows[ATTRIBUTES], 1), first = random_below(rows);
    bool backwards = one_in(2);
    *count = PC_MIN(*count, rows - first);
    for (size_t i = 0; i < *count; i++) attributes[i] = (int32_t)(first + (backwards ? *count - 1 - i : i));
}

static void fill_field(generator *g, ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    void *member = member_at(message, field->offset), *quantifier = member_at(message, field->quantifier_offset);
    bool is_oneof = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t count = *(size_t *)quantifier = random_count(g, field);
        char *items = *(char **)member = allocate(count, item_bytes(field));
        for (size_t i = 0; i < count; i++) fill_item(g, field, items + i * item_bytes(field));
        if (is_named(field, "attribute_indices")) choose_neighbours(g, (void *)items, quantifier);
    } else if (is_oneof || !one_in(5) || is_named(field, "dictionary")) {
        fill_item(g, field, member);
        if (field->quantifier_offset) *(uint32_t *)quantifier = is_oneof ? field->id : 1;
    }
}

static void give_shape(const generator *g, Pb__R10__Sample *sample) {
    enum { VALUES, TIMESTAMPS, PAIRS } shape = random_below(3);
    size_t count = 1 + random_below(one_in(30) ? 40 : 3);
    sample->n_values = shape == TIMESTAMPS ? 0 : count;
    sample->n_timestamps_unix_nano = shape == VALUES ? 0 : count;
    sample->values = allocate(count, sizeof(int64_t));
    sample->timestamps_unix_nano = allocate(count, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        int64_t modest = one_in(8) ? 0 : (int64_t)random_below(1000) - 200;
        sample->values[i] = g->allowed.huge_values ? (int64_t)random_number() : modest;
        sample->timestamps_unix_nano[i] = random_number();
    }
}

static ProtobufCMessage *random_message(generator *g, const ProtobufCMessageDescriptor *type) {
    ProtobufCMessage *message = allocate(1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    bool has_oneof = type == &pb__any_value__descriptor;
    bool ends_in_reference = has_oneof || type == &pb__key_value__descriptor;
    unsigned fields = type->n_fields - (ends_in_reference && !g->allowed.string_references);
    unsigned chosen = random_below(fields + 1); /* or none */
    g->depth++;
    for (unsigned i = 0; i < fields; i++)
        if (!has_oneof || i == chosen) fill_field(g, message, &type->fields[i]);
    g->depth--;
    if (type == &pb__r10__sample__descriptor) give_shape(g, (Pb__R10__Sample *)message);
    return message;
}

static void assign_keys(Pb__R10__ProfilesDictionary *dictionary) {
    for (size_t i = 0; i < PC_COUNT(keys) && dictionary->n_string_table; i++)
        dictionary->string_table[1 + i] = bytes_of(keys[i]);
    for (size_t i = 0; i < dictionary->n_attribute_table; i++) {
        dictionary->attribute_table[i]->has_key_strindex = true;
        dictionary->attribute_table[i]->key_strindex = (int32_t)(1 + i % PC_COUNT(keys));
    }
}

static void clear_first_rows(const generator *g, Pb__R10__ProfilesDictionary *dictionary) {
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (g->rows[table] == 0 || g->has_data_at_zero[table]) continue;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(dictionary->base.descriptor, tables[table].field);
        void *first = *(void **)member_at(&dictionary->base, field->offset);
        if (table == STRINGS)
            *(ProtobufCBinaryData *)first = bytes_of("");
        else
            protobuf_c_message_init(field->descriptor, *(void **)first);
    }
}

request_message *random_request(quirks allowed) {
    generator g = {.allowed = allowed};
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        uint32_t least = table == STRINGS ? 2 * PC_COUNT(words) : 1;
        g.rows[table] = allowed.missing_tables && one_in(3) ? 0 : least + random_below(one_in(20) ? 200 : 10);
        g.has_data_at_zero[table] = allowed.data_at_zero && one_in(2);
    }
    if (g.rows[STRINGS] == 0) g.rows[ATTRIBUTES] = 0;
    request_message *request = (request_message *)random_message(&g, &pb__r10__profiles_data__descriptor);
    assign_keys(request->dictionary);
    clear_first_rows(&g, request->dictionary);
    return request;
}
