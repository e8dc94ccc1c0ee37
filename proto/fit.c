#include "proto/fit.h"

#include "proto/reader.h"

enum {
    DEEPEST_MESSAGE = 7,   /* below that there are only attribute values, which all revisions share */
    MOST_FIELDS = 1000000, /* are looked at, so that a refusal stays quick */
};

bool pc_wire_type_fits(const ProtobufCFieldDescriptor *field, unsigned wire_type) {
    if (wire_type == WIRE_BYTES && field->label == PROTOBUF_C_LABEL_REPEATED) return true;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
    case PROTOBUF_C_TYPE_BYTES: return wire_type == WIRE_BYTES;
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return wire_type == WIRE_FIXED64;
    default: return wire_type == WIRE_VARINT;
    }
}

/* A fault ends only the message that it is in. Nobody asks why, so `fault` has already failed and keeps no words. */
static size_t count(const ProtobufCMessageDescriptor *type, pc_reader in, unsigned depth, size_t *seen) {
    size_t fitting = 0;
    for (; pc_reader_has_more(&in) && *seen < MOST_FIELDS; ++*seen) {
        uint64_t tag = pc_read_varint(&in);
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> 3));
        bool fits = field && pc_wire_type_fits(field, tag & 7);
        fitting += fits;
        if (fits && field->type == PROTOBUF_C_TYPE_MESSAGE && depth < DEEPEST_MESSAGE)
            fitting += count(field->descriptor, pc_read_body(&in), depth + 1, seen);
        else
            pc_read_unknown(&in, tag, 0);
    }
    return fitting;
}

size_t pc_count_fitting_fields(const ProtobufCMessageDescriptor *type, pc_str message) {
    return count(type, pc_reader_of(message, &(pc_fault){.status = PC_INVALID}), 1, &(size_t){0});
}
