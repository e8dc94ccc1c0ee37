/* proto/retired.h: the fields that later revisions dropped. They travel as attributes, and return to their fields in
 * a revision that has them. Threads: any. */
#pragma once

#include "pprofile/builder.h"

typedef enum {
    PC_NOT_RETIRED,
    PC_RETIRED_TEMPORALITY,
    PC_RETIRED_COMMENTS,
    PC_RETIRED_DROP_FRAMES,
    PC_RETIRED_KEEP_FRAMES,
    PC_RETIRED_STACK_ID,
    PC_RETIRED_FRAME_TYPE,
    PC_RETIRED_IS_FOLDED,
    PC_RETIRED_BUILD_ID,
    PC_RETIRED_BUILD_ID_KIND,
    PC_RETIRED_HAS_FUNCTIONS,
    PC_RETIRED_HAS_FILENAMES,
    PC_RETIRED_HAS_LINE_NUMBERS,
    PC_RETIRED_HAS_INLINE_FRAMES,
    PC_RETIRED_COUNT,
} pc_retired_field;

/* A field with its content: the index of a string, a flag, or the number of an enum's value. Comments have none. */
typedef struct {
    pc_retired_field field;
    uint32_t content;
} pc_retired;

bool pc_retired_is_text(pc_retired_field field);

/* Each of these gives an attribute. The content is not 0, and there are comments, as an unset field needs none. */
uint32_t pc_intern_retired(pc_builder *builder, pc_retired retired);
uint32_t pc_intern_comments(pc_builder *builder, pc_index_list strings);

/* The field that an attribute can return to with nothing lost. One of another type, or with a unit, has none. */
pc_retired_field pc_retired_field_of(const pc_batch *batch, uint32_t attribute);
pc_retired pc_retired_of(pc_builder *builder, const pc_batch *batch, uint32_t attribute); /* interns its text */
