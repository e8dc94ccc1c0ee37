/* formats/jfr/schema.h: the types that a chunk's metadata declares. Ids and layouts differ between producers, so types
 * and fields are known by their names alone.
 * Ownership: a zeroed schema is safe to free. Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"
#include "formats/jfr/terms.h"
#include "formats/jfr/wire.h"

/* What a field is for. Several names can have one role: `weight`, `size` and `allocationSize` are all the amount. */
typedef enum {
    PC_JFR_NO_ROLE,
    PC_JFR_START_TIME,
    PC_JFR_DURATION,
    PC_JFR_THREAD,
    PC_JFR_STACK,
    PC_JFR_STATE,
    PC_JFR_CLASS,
    PC_JFR_OBJECT,
    PC_JFR_AMOUNT,
    PC_JFR_TLAB_SIZE,
    PC_JFR_PERIOD,
    PC_JFR_ID,
    PC_JFR_NAME,
    PC_JFR_OS_ID,
    PC_JFR_OS_NAME,
    PC_JFR_VALUE,
    PC_JFR_FRAMES,
    PC_JFR_METHOD,
    PC_JFR_LINE,
    PC_JFR_TYPE,
    PC_JFR_DESCRIPTOR,
    PC_JFR_LOCK_KIND,
    PC_JFR_SAMPLE_TYPE,
    PC_JFR_UNIT,
    PC_JFR_PERIOD_TYPE,
    PC_JFR_PERIOD_UNIT,
    PC_JFR_RECORDING,
    PC_JFR_IS_DEFAULT,
    PC_JFR_CONTEXT_ID,
    PC_JFR_SPAN_ID,
    PC_JFR_SPAN_NAME,
    PC_JFR_TRACE_ID_HIGH,
    PC_JFR_TRACE_ID_LOW,
    PC_JFR_ROLE_COUNT
} pc_jfr_role;

typedef enum {
    PC_JFR_AS_FIELDS,
    PC_JFR_AS_BOOLEAN,
    PC_JFR_AS_BYTE,
    PC_JFR_AS_CHAR,
    PC_JFR_AS_SHORT,
    PC_JFR_AS_INT,
    PC_JFR_AS_LONG,
    PC_JFR_AS_FLOAT,
    PC_JFR_AS_DOUBLE,
    PC_JFR_AS_STRING,
} pc_jfr_encoding;

typedef struct {
    uint64_t type_id;
    const struct pc_jfr_type *type;
    pc_jfr_role role;
    bool is_pooled, is_array;
    int64_t unit_ns; /* of a span of time; 0 for ticks */
} pc_jfr_field;

typedef struct pc_jfr_type {
    uint64_t id;
    pc_str name;
    pc_jfr_encoding encoding;
    pc_jfr_event event;
    pc_span fields;
} pc_jfr_type;

typedef struct {
    PC_TABLE(pc_jfr_type) types;
    PC_TABLE(pc_jfr_field) fields;
    pc_index types_by_id;
    pc_arena names;
} pc_jfr_schema;

/* Reads the body of a metadata event into a zeroed schema. False when memory runs out; a fault shows in the cursor. */
bool pc_jfr_schema_read(pc_jfr_schema *schema, pc_jfr_cursor *in);
void pc_jfr_schema_free(pc_jfr_schema *schema);

const pc_jfr_type *pc_jfr_type_with_id(const pc_jfr_schema *schema, uint64_t id); /* or NULL */
