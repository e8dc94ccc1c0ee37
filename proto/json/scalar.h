/* proto/json/scalar.h: one JSON string, number or truth value to protobuf. Threads: any. */
#pragma once

#include "proto/json/schema.h"

typedef struct {
    pc_buf *buf;
    bool is_portable; /* cleared by a spelling that some peers refuse */
} pc_json_output;

/* Adds the field, also if it is 0; of a list of numbers, only the value. Returns NULL, or what is wrong with the value,
 * as in "is not an integer". */
const char *pc_json_write_scalar(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text);

/* The same words for a value of quite another type. */
const char *pc_json_mismatch(pc_json_form form);
