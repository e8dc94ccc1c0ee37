/* formats/jfr/layout.h: the types that profcol writes. Other readers rely on the order of their fields.
 * Threads: any. */
#pragma once

#include "formats/jfr/schema.h"

typedef enum {
    PC_JFR_BOOLEAN_TYPE = PC_JFR_CHECKPOINT_ID + 1,
    PC_JFR_INT_TYPE,
    PC_JFR_LONG_TYPE,
    PC_JFR_STRING_TYPE,
    PC_JFR_SYMBOL_TYPE,
    PC_JFR_CLASS_TYPE,
    PC_JFR_LOADER_TYPE,
    PC_JFR_PACKAGE_TYPE,
    PC_JFR_METHOD_TYPE,
    PC_JFR_FRAME_TYPE_TYPE,
    PC_JFR_FRAME_TYPE,
    PC_JFR_STACK_TYPE,
    PC_JFR_THREAD_TYPE,
    PC_JFR_STATE_TYPE,
    PC_JFR_SAMPLE_TYPE_TYPE,

    PC_JFR_LABEL_TYPE, /* and the other annotations */
    PC_JFR_CATEGORY_TYPE,
    PC_JFR_CONTENT_TYPE,
    PC_JFR_TIMESTAMP_TYPE,
    PC_JFR_TIMESPAN_TYPE,
    PC_JFR_DATA_AMOUNT_TYPE,

    PC_JFR_FIRST_EVENT_TYPE, /* add a pc_jfr_event to it */
} pc_jfr_type_id;

/* Adds the body of the metadata event. */
void pc_jfr_add_metadata(pc_buf *out);

/* Adds a whole event that has only numbers and keys, which are given by the roles of its fields. */
void pc_jfr_add_event(pc_buf *out, pc_jfr_event event, const int64_t values[PC_JFR_ROLE_COUNT]);
