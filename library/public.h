/* library/public.h: the public header, as the library itself includes it. What it declares is exported, and no more.
 *
 * Getters lend out the model's own memory, so the public types that they point to have the layout of the model's. That
 * layout is frozen: a change to the model that trips an assertion here needs a conversion instead. */
#pragma once

#include "pprofile/batch.h"
#include "proto/otlp.h"

#pragma GCC visibility push(default)
#include "library/pprofile.h"
#pragma GCC visibility pop

#define PC_SAME_FIELD(ours, field, theirs, their_field)                                                                \
    _Static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, field) == offsetof(theirs, their_field) &&         \
                       sizeof(__typeof__(((ours *)0)->field)) == sizeof(__typeof__(((theirs *)0)->their_field)),       \
                   #theirs " is not laid out like " #ours)

PC_SAME_FIELD(pc_str, size, pprofile_text, size);
PC_SAME_FIELD(pc_pairs, count, pprofile_pairs, count);
PC_SAME_FIELD(pc_value, type, pprofile_value, type);
PC_SAME_FIELD(pc_value, text, pprofile_value, as.text);
PC_SAME_FIELD(pc_pair, value, pprofile_pair, value);
PC_SAME_FIELD(pc_line, function, pprofile_line, function);
PC_SAME_FIELD(pc_line, line, pprofile_line, line);
PC_SAME_FIELD(pc_line, column, pprofile_line, column);
PC_SAME_FIELD(pc_link, span_id, pprofile_link, span_id);
PC_SAME_FIELD(pc_entity, schema_url, pprofile_entity_ref, schema_url);
PC_SAME_FIELD(pc_entity, type, pprofile_entity_ref, type);
PC_SAME_FIELD(pc_entity, id_keys, pprofile_entity_ref, id_keys);
PC_SAME_FIELD(pc_entity, description_keys, pprofile_entity_ref, description_keys);

#define PC_SAME_NUMBER(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs " is not " #ours)

PC_SAME_NUMBER(PC_VALUE_EMPTY, PPROFILE_EMPTY);
PC_SAME_NUMBER(PC_VALUE_STRING, PPROFILE_STRING);
PC_SAME_NUMBER(PC_VALUE_BOOL, PPROFILE_BOOL);
PC_SAME_NUMBER(PC_VALUE_INT, PPROFILE_INT);
PC_SAME_NUMBER(PC_VALUE_DOUBLE, PPROFILE_DOUBLE);
PC_SAME_NUMBER(PC_VALUE_ARRAY, PPROFILE_ARRAY);
PC_SAME_NUMBER(PC_VALUE_MAP, PPROFILE_MAP);
PC_SAME_NUMBER(PC_VALUE_BYTES, PPROFILE_BYTES);
PC_SAME_NUMBER(PC_USUAL_MAX_DEPTH, PPROFILE_MAX_DEPTH);
PC_SAME_NUMBER(PC_JSON, PPROFILE_JSON);
PC_SAME_NUMBER(PC_REVISION_1_3, PPROFILE_REVISION_1_3);
PC_SAME_NUMBER(PC_CURRENT_REVISION, PPROFILE_REVISION_1_10);

/* `thing`, as its twin of the same layout. */
#define PC_AS(twin, thing)                                                                                             \
    (((union {                                                                                                         \
         __typeof__(thing) given;                                                                                      \
         twin wanted;                                                                                                  \
     }){thing})                                                                                                        \
         .wanted)
