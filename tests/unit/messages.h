/* tests/unit/messages.h: random requests as protobuf-c messages, and ways to write them. They go by the schema's
 * descriptors, so no field can be forgotten, and share no code with the tuned codec.
 * Ownership: all of it lives in `scratch`. */
#pragma once

#include "proto/profiles_1_10.pb-c.h"
#include "tests/unit/support.h"

typedef Pb__R10__ProfilesData request_message;

typedef struct {
    bool huge_values;       /* whose sums saturate */
    bool string_references; /* in attributes */
    bool missing_tables;
    bool data_at_zero;
} quirks;

/* generate.c: a valid request, with few enough distinct names and locations for duplicates and recursion. */
request_message *random_request(quirks allowed);

typedef struct {
    bool any_order, unpacked, padded, unknown_fields;
    bool groups, in_parts; /* protobuf-c cannot read the first, and merges the second wrongly */
    bool descending;       /* by field number, as the Collector writes */
} liberties;

/* wire.c */
pc_str packed(const request_message *message); /* by protobuf-c */
request_message *unpacked(pc_str bytes);       /* by protobuf-c */
pc_str written_freely(const request_message *message, liberties taken);
pc_str mutated(pc_str request); /* with a few bytes changed, or cut short */

/* agree.c: the batch says what the message says, each index being followed on its own side. */
void assert_agree(const request_message *message, const pc_batch *batch);

static inline void *member_at(const ProtobufCMessage *message, unsigned offset) {
    return (char *)message + offset;
}

/* The size of one value of a field, in protobuf-c's structs. */
static inline size_t item_bytes(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_BOOL:
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_UINT32: return sizeof(uint32_t);
    default: return sizeof(uint64_t);
    }
}
