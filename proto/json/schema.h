/* proto/json/schema.h: the messages of all revisions as JSON sees them, worked out once from protobuf-c's descriptors.
 * Ownership: all of it is static. Threads: any. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "proto/json/scanner.h"
#include "proto/revision.h"

typedef enum {
    PC_JSON_AS_INT32,
    PC_JSON_AS_UINT32,
    PC_JSON_AS_INT64,
    PC_JSON_AS_UINT64,
    PC_JSON_AS_ENUM,
    PC_JSON_AS_BOOL,
    PC_JSON_AS_FIXED64,
    PC_JSON_AS_DOUBLE,
    PC_JSON_AS_TEXT,
    PC_JSON_AS_HEX,
    PC_JSON_AS_HEX_OR_BASE64, /* a profile's id: the Collector has it in hex, and the specification in base64 */
    PC_JSON_AS_BASE64,
    PC_JSON_AS_MESSAGE,
} pc_json_form;

enum { PC_JSON_FIELD_NUMBERS = 32 };

typedef struct pc_json_message pc_json_message;

typedef struct {
    pc_str name, snake_name;
    pc_json_key key;
    uint64_t largest;           /* of an integer; 0 for all else, an enum too */
    unsigned number, wire_type; /* the wire type is that of one value, not packed */
    pc_json_form form;
    bool is_list, is_choice; /* repeated; one of a oneof */
    const pc_json_message *message;
    const ProtobufCEnumDescriptor *enumeration;
} pc_json_field;

struct pc_json_message {
    const ProtobufCMessageDescriptor *descriptor;
    const pc_json_field *fields, *fields_end;
    const pc_json_field *by_number[PC_JSON_FIELD_NUMBERS];
    const pc_json_message *next_of_kin; /* a ring of the forms that this message has had */
    unsigned revisions;                 /* a bit for each that has this form */
};

/* Of a revision's request, of a reply, or of a PushRequest. */
const pc_json_message *pc_json_message_of(const ProtobufCMessageDescriptor *descriptor);

/* Sets both names and the key. `snake_name` is borrowed. */
void pc_json_name_field(pc_json_field *field, const char *snake_name);

/* By either of its names; NULL if there is none. */
const pc_json_field *pc_json_field_named(const pc_json_message *message, pc_str key);

/* A field that a message lacks, but has in another revision. */
typedef struct {
    const pc_json_field *field; /* NULL if there is none */
    pc_revision revision;       /* the newest that has it */
} pc_json_foreigner;

pc_json_foreigner pc_json_foreigner_named(const pc_json_message *message, pc_str key);

/* Whether the field's value, or with `in_list` an item of it, may be an object, a list or a scalar, as `token` is. */
static inline bool pc_json_has_shape(const pc_json_field *field, bool in_list, pc_json_token token) {
    if (token == PC_JSON_NULL) return !in_list;
    if (field->is_list && !in_list) return token == PC_JSON_LIST;
    return field->message ? token == PC_JSON_OBJECT : !pc_json_opens(token);
}
