/* proto/json/scalar.h: one JSON string, number or truth value to protobuf. Threads: any. */
#pragma once

#include "proto/json/schema.h"
#include "proto/writer.h"

typedef struct {
    pc_buf *buf;
    bool is_portable; /* cleared by a spelling that some peers refuse */
} pc_json_output;

/* Adds the field, also if it is 0; of a list of numbers, only the value. Returns NULL, or what is wrong with the value,
 * as in "is not an integer". */
const char *pc_json_write_scalar(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text);

/* The same for a number that has been read and checked. */
static inline void pc_json_write_bits(pc_buf *out, const pc_json_field *field, uint64_t bits) {
    uint8_t *at = pc_put_room(out, PC_FIELD_BYTES);
    if (!at) return;
    if (!field->is_list) at = pc_put_tag(at, field->number << 3 | field->wire_type);
    pc_put_done(out, field->wire_type == WIRE_FIXED64 ? pc_put_fixed64(at, bits) : pc_put_varint(at, bits));
}

/* What is wrong with a value of quite another type. */
const char *pc_json_mismatch(pc_json_form form);
