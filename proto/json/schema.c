#include "proto/json/schema.h"

#include <assert.h>
#include <pthread.h>

#include "proto/fields.h"
#include "proto/pyroscope.pb-c.h"
#include "proto/replies.pb-c.h"

static pc_json_message messages[96];
static pc_json_field fields[512];
static size_t message_count, field_count;

static pc_json_form form_of_bytes(const char *name) {
    if (strcmp(name, "profile_id") == 0) return PC_JSON_AS_HEX_OR_BASE64;
    if (strcmp(name, "trace_id") == 0 || strcmp(name, "span_id") == 0) return PC_JSON_AS_HEX;
    if (strcmp(name, "original_payload") == 0 || strcmp(name, "bytes_value") == 0) return PC_JSON_AS_BASE64;
    return strcmp(name, "raw_profile") == 0 ? PC_JSON_AS_BASE64 : PC_JSON_AS_TEXT;
}

static pc_json_form form_of(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32: return PC_JSON_AS_INT32;
    case PROTOBUF_C_TYPE_UINT32: return PC_JSON_AS_UINT32;
    case PROTOBUF_C_TYPE_INT64: return PC_JSON_AS_INT64;
    case PROTOBUF_C_TYPE_UINT64: return PC_JSON_AS_UINT64;
    case PROTOBUF_C_TYPE_ENUM: return PC_JSON_AS_ENUM;
    case PROTOBUF_C_TYPE_BOOL: return PC_JSON_AS_BOOL;
    case PROTOBUF_C_TYPE_FIXED64: return PC_JSON_AS_FIXED64;
    case PROTOBUF_C_TYPE_DOUBLE: return PC_JSON_AS_DOUBLE;
    case PROTOBUF_C_TYPE_BYTES: return form_of_bytes(field->name);
    default: assert(field->type == PROTOBUF_C_TYPE_MESSAGE); return PC_JSON_AS_MESSAGE;
    }
}

static unsigned wire_type_of(const ProtobufCFieldDescriptor *field) {
    if (field->type == PROTOBUF_C_TYPE_BYTES || field->type == PROTOBUF_C_TYPE_MESSAGE) return WIRE_BYTES;
    return field->type == PROTOBUF_C_TYPE_FIXED64 || field->type == PROTOBUF_C_TYPE_DOUBLE ? WIRE_FIXED64 : WIRE_VARINT;
}

static uint64_t largest_of(pc_json_form form) {
    switch (form) {
    case PC_JSON_AS_INT32: return INT32_MAX;
    case PC_JSON_AS_UINT32: return UINT32_MAX;
    case PC_JSON_AS_INT64: return INT64_MAX;
    case PC_JSON_AS_UINT64:
    case PC_JSON_AS_FIXED64: return UINT64_MAX;
    default: return 0;
    }
}

void pc_json_name_field(pc_json_field *field, const char *snake_name) {
    field->snake_name = pc_str_of(snake_name);
    assert(field->snake_name.size + 3 <= sizeof field->key.text);
    char *at = field->key.text;
    *at++ = '"';
    for (const char *from = field->snake_name.at; *from; from++)
        *at++ = (char)(*from == '_' ? *++from - 'a' + 'A' : *from);
    field->name = (pc_str){field->key.text + 1, (size_t)(at - field->key.text - 1)};
    *at++ = '"';
    *at++ = ':';
    field->key.size = (size_t)(at - field->key.text);
    for (size_t i = 0; i < PC_JSON_KEY_BYTES; i++) field->key.mask[i] = i < field->key.size ? 0xff : 0;
}

static pc_json_message *find_message(const ProtobufCMessageDescriptor *descriptor) {
    for (size_t i = 0; i < message_count; i++)
        if (messages[i].descriptor == descriptor) return &messages[i];
    return NULL;
}

/* Two messages took another's place under a name of their own. */
static const char *family_of(const pc_json_message *message) {
    const char *name = message->descriptor->short_name;
    return strcmp(name, "ProfileContainer") == 0 ? "Profile" : strcmp(name, "KeyValueAndUnit") == 0 ? "KeyValue" : name;
}

static void join_kin(pc_json_message *message) {
    pc_json_message *first = messages;
    while (strcmp(family_of(first), family_of(message)) != 0) first++;
    message->next_of_kin = first->next_of_kin;
    first->next_of_kin = message;
}

static pc_json_message *add_message(const ProtobufCMessageDescriptor *descriptor);

static void describe_field(pc_json_field *field, const ProtobufCFieldDescriptor *descriptor) {
    *field = (pc_json_field){.number = descriptor->id,
                             .wire_type = wire_type_of(descriptor),
                             .form = form_of(descriptor),
                             .largest = largest_of(form_of(descriptor)),
                             .is_list = descriptor->label == PROTOBUF_C_LABEL_REPEATED,
                             .is_choice = descriptor->flags & PROTOBUF_C_FIELD_FLAG_ONEOF};
    pc_json_name_field(field, descriptor->name);
    if (field->form == PC_JSON_AS_MESSAGE) field->message = add_message(descriptor->descriptor);
    if (field->form == PC_JSON_AS_ENUM) field->enumeration = descriptor->descriptor;
}

static pc_json_message *add_message(const ProtobufCMessageDescriptor *descriptor) {
    pc_json_message *message = find_message(descriptor);
    if (message) return message;
    assert(message_count < PC_COUNT(messages) && field_count + descriptor->n_fields <= PC_COUNT(fields));
    message = &messages[message_count++];
    pc_json_field *own = &fields[field_count];
    field_count += descriptor->n_fields;
    *message = (pc_json_message){.descriptor = descriptor, .fields = own, .fields_end = &fields[field_count]};
    join_kin(message);
    for (size_t i = 0; i < descriptor->n_fields; i++) {
        describe_field(&own[i], &descriptor->fields[i]);
        assert(own[i].number < PC_JSON_FIELD_NUMBERS);
        message->by_number[own[i].number] = &own[i];
    }
    return message;
}

static void mark_as_part_of(pc_revision revision, pc_json_message *message) {
    if (message->revisions & 1U << revision) return;
    message->revisions |= 1U << revision;
    for (const pc_json_field *field = message->fields; field < message->fields_end; field++)
        if (field->message) mark_as_part_of(revision, &messages[field->message - messages]);
}

static void add_all_messages(void) {
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++)
        mark_as_part_of(revision, add_message(pc_revision_schema(revision)));
    add_message(&pb__export_response__descriptor);
    add_message(&pb__traces_response__descriptor);
    add_message(&pb__metrics_response__descriptor);
    add_message(&pb__logs_response__descriptor);
    add_message(&pb__status__descriptor);
    add_message(&pb__pyroscope__push_request__descriptor);
}

const pc_json_message *pc_json_message_of(const ProtobufCMessageDescriptor *descriptor) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_all_messages);
    return find_message(descriptor);
}

const pc_json_field *pc_json_field_named(const pc_json_message *message, pc_str key) {
    for (const pc_json_field *field = message->fields; field < message->fields_end; field++)
        if (pc_str_equal(key, field->name) || pc_str_equal(key, field->snake_name)) return field;
    return NULL;
}

pc_json_foreigner pc_json_foreigner_named(const pc_json_message *message, pc_str key) {
    pc_json_foreigner found = {0};
    for (const pc_json_message *kin = message->next_of_kin; kin != message; kin = kin->next_of_kin) {
        const pc_json_field *field = pc_json_field_named(kin, key);
        unsigned others = field ? kin->revisions & ~message->revisions : 0;
        for (pc_revision revision = PC_CURRENT_REVISION; revision > found.revision; revision--)
            if (others & 1U << revision) found = (pc_json_foreigner){field, revision};
    }
    return found;
}
