/* formats/jfr/object.h: decodes a chunk's events and constants by its schema, and only as far as they are asked for.
 * A value that is absent, null or of an unexpected type reads as 0, no text or no fields.
 * Ownership: values point into the chunk. Threads: one at a time. */
#pragma once

#include "formats/jfr/chunk.h"

typedef struct {
    const pc_jfr_field *field; /* NULL if the type has none in this role */
    const char *at;
} pc_jfr_value;

typedef struct {
    pc_jfr_value as[PC_JFR_ROLE_COUNT];
} pc_jfr_object;

/* These two move the cursor past one value of `type`. */
void pc_jfr_skip(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type);
void pc_jfr_read_object(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type, pc_jfr_object *out);

/* The fields of a value, whether it is in a pool or inline. */
void pc_jfr_follow(pc_jfr_chunk *chunk, pc_jfr_value value, pc_jfr_object *out);

/* The row in `constants` that a value refers to, or 0. */
uint32_t pc_jfr_constant_of(pc_jfr_chunk *chunk, pc_jfr_value value);

int64_t pc_jfr_integer(pc_jfr_chunk *chunk, pc_jfr_value value);
int64_t pc_jfr_span_ns(pc_jfr_chunk *chunk, pc_jfr_value value);
uint64_t pc_jfr_time_ns(pc_jfr_chunk *chunk, pc_jfr_value value); /* since the epoch */

/* Of a string, or of a wrapper around one such as a symbol. The text replaces what `scratch` holds. */
pc_str pc_jfr_text(pc_jfr_chunk *chunk, pc_jfr_value value, pc_buf *scratch);
pc_str pc_jfr_text_at(pc_jfr_chunk *chunk, pc_jfr_place place, pc_buf *scratch);

/* for (pc_jfr_items each = pc_jfr_items_of(chunk, array); pc_jfr_items_next(&each, &item);) use(&item); */
typedef struct {
    pc_jfr_chunk *chunk;
    const pc_jfr_field *field;
    pc_jfr_cursor rest;
    size_t left;
} pc_jfr_items;

pc_jfr_items pc_jfr_items_of(pc_jfr_chunk *chunk, pc_jfr_value array);
bool pc_jfr_items_next(pc_jfr_items *items, pc_jfr_object *out);
