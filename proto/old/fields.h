/* proto/old/fields.h: the fields of the revisions before 1.8 by what they mean, so that one reader and one writer
 * serve all four. */
#pragma once

#include "proto/retired.h"
#include "proto/revision.h"

/* The number of each field in 1.3, 1.4, 1.5 and 1.7, or 0 where there is none. HEAD is the container of 1.3, and else
 * the profile. TABLE is the dictionary of 1.7, and else the profile. */
/* clang-format off */
#define PC_OLD_FIELDS(X) \
    X(HEAD_ID,                    1, 17, 17, 10) \
    X(HEAD_START,                 2,  0,  0,  0) \
    X(HEAD_END,                   3,  0,  0,  0) \
    X(HEAD_PAIRS,                 4, 18,  0,  0) \
    X(HEAD_ATTRIBUTES,            0,  0, 22, 14) \
    X(HEAD_DROPPED,               5, 19, 19, 11) \
    X(HEAD_ORIGINAL_FORMAT,       6, 20, 20, 12) \
    X(HEAD_ORIGINAL_PAYLOAD,      7, 21, 21, 13) \
    X(HEAD_PROFILE,               8,  0,  0,  0) \
    X(PROFILE_TYPES,              1,  1,  1,  1) \
    X(PROFILE_SAMPLES,            2,  2,  2,  2) \
    X(PROFILE_LOCATIONS,         15,  5,  5,  3) \
    X(PROFILE_TIME,               9, 11, 11,  4) \
    X(PROFILE_DURATION,          10, 12, 12,  5) \
    X(PROFILE_PERIOD_TYPE,       11, 13, 13,  6) \
    X(PROFILE_PERIOD,            12, 14, 14,  7) \
    X(PROFILE_COMMENTS,          13, 15, 15,  8) \
    X(PROFILE_DEFAULT_NAME,      14, 16, 16,  0) \
    X(PROFILE_DEFAULT_COLUMN,     0,  0,  0,  9) \
    X(PROFILE_DROP_FRAMES,        7,  0,  0,  0) \
    X(PROFILE_KEEP_FRAMES,        8,  0,  0,  0) \
    X(TABLE_MAPPINGS,             3,  3,  3,  1) \
    X(TABLE_LOCATIONS,            4,  4,  4,  2) \
    X(TABLE_FUNCTIONS,            5,  6,  6,  3) \
    X(TABLE_LINKS,               18,  9,  9,  4) \
    X(TABLE_STRINGS,              6, 10, 10,  5) \
    X(TABLE_ATTRIBUTES,          16,  7,  7,  6) \
    X(TABLE_UNITS,               17,  8,  8,  7) \
    X(TYPE_NAME,                  1,  1,  1,  1) \
    X(TYPE_UNIT,                  2,  2,  2,  2) \
    X(TYPE_TEMPORALITY,           3,  3,  3,  3) \
    X(SAMPLE_LOCATIONS,           1,  0,  0,  0) \
    X(SAMPLE_START,               7,  1,  1,  1) \
    X(SAMPLE_LENGTH,              8,  2,  2,  2) \
    X(SAMPLE_VALUES,              2,  3,  3,  3) \
    X(SAMPLE_ATTRIBUTES,         10,  4,  4,  4) \
    X(SAMPLE_LINK,               12,  5,  5,  5) \
    X(SAMPLE_TIMESTAMPS,         13,  6,  6,  6) \
    X(SAMPLE_LABELS,              3,  0,  0,  0) \
    X(SAMPLE_STACK_ID,            9,  0,  0,  0) \
    X(LABEL_KEY,                  1,  0,  0,  0) \
    X(LABEL_TEXT,                 2,  0,  0,  0) \
    X(LABEL_NUMBER,               3,  0,  0,  0) \
    X(LABEL_UNIT,                 4,  0,  0,  0) \
    X(MAPPING_ID,                 1,  0,  0,  0) \
    X(MAPPING_START,              2,  1,  1,  1) \
    X(MAPPING_LIMIT,              3,  2,  2,  2) \
    X(MAPPING_OFFSET,             4,  3,  3,  3) \
    X(MAPPING_FILENAME,           5,  4,  4,  4) \
    X(MAPPING_ATTRIBUTES,        12,  5,  5,  5) \
    X(MAPPING_BUILD_ID,           6,  0,  0,  0) \
    X(MAPPING_BUILD_ID_KIND,     11,  0,  0,  0) \
    X(MAPPING_HAS_FUNCTIONS,      7,  6,  6,  6) \
    X(MAPPING_HAS_FILENAMES,      8,  7,  7,  7) \
    X(MAPPING_HAS_LINE_NUMBERS,   9,  8,  8,  8) \
    X(MAPPING_HAS_INLINE_FRAMES, 10,  9,  9,  9) \
    X(LOCATION_ID,                1,  0,  0,  0) \
    X(LOCATION_MAPPING,           2,  1,  1,  1) \
    X(LOCATION_ADDRESS,           3,  2,  2,  2) \
    X(LOCATION_LINES,             4,  3,  3,  3) \
    X(LOCATION_IS_FOLDED,         5,  4,  4,  4) \
    X(LOCATION_FRAME_TYPE,        6,  0,  0,  0) \
    X(LOCATION_ATTRIBUTES,        7,  5,  5,  5) \
    X(LINE_FUNCTION,              1,  1,  1,  1) \
    X(LINE_NUMBER,                2,  2,  2,  2) \
    X(LINE_COLUMN,                3,  3,  3,  3) \
    X(FUNCTION_ID,                1,  0,  0,  0) \
    X(FUNCTION_NAME,              2,  1,  1,  1) \
    X(FUNCTION_SYSTEM_NAME,       3,  2,  2,  2) \
    X(FUNCTION_FILENAME,          4,  3,  3,  3) \
    X(FUNCTION_START_LINE,        5,  4,  4,  4) \
    X(UNIT_KEY,                   1,  1,  1,  1) \
    X(UNIT_NAME,                  2,  2,  2,  2)
/* clang-format on */

#define PC_OLD_FIELD_NAME(name, ...) OLD_##name,
typedef enum { OLD_NOTHING, PC_OLD_FIELDS(PC_OLD_FIELD_NAME) } pc_old_field;

enum { PC_OLD_HIGHEST_NUMBER = 22 };

static inline unsigned pc_old_number_of(pc_revision revision, pc_old_field field) {
#define PC_OLD_FIELD_NUMBERS(name, ...) {__VA_ARGS__},
    static const uint8_t numbers[][4] = {{0}, PC_OLD_FIELDS(PC_OLD_FIELD_NUMBERS)};
    return numbers[field][revision - PC_REVISION_1_3];
}

/* The messages that have attributes, and the fields that their attributes return to, if any. */
typedef enum { PC_OLD_PROFILE, PC_OLD_SAMPLE, PC_OLD_LOCATION, PC_OLD_MAPPING } pc_old_owner;

static inline pc_old_field pc_old_field_of(pc_old_owner owner, pc_retired_field retired) {
    static const pc_old_field fields[][PC_RETIRED_COUNT] = {
        [PC_OLD_PROFILE][PC_RETIRED_DROP_FRAMES] = OLD_PROFILE_DROP_FRAMES,
        [PC_OLD_PROFILE][PC_RETIRED_KEEP_FRAMES] = OLD_PROFILE_KEEP_FRAMES,
        [PC_OLD_SAMPLE][PC_RETIRED_STACK_ID] = OLD_SAMPLE_STACK_ID,
        [PC_OLD_LOCATION][PC_RETIRED_FRAME_TYPE] = OLD_LOCATION_FRAME_TYPE,
        [PC_OLD_LOCATION][PC_RETIRED_IS_FOLDED] = OLD_LOCATION_IS_FOLDED,
        [PC_OLD_MAPPING][PC_RETIRED_BUILD_ID] = OLD_MAPPING_BUILD_ID,
        [PC_OLD_MAPPING][PC_RETIRED_BUILD_ID_KIND] = OLD_MAPPING_BUILD_ID_KIND,
        [PC_OLD_MAPPING][PC_RETIRED_HAS_FUNCTIONS] = OLD_MAPPING_HAS_FUNCTIONS,
        [PC_OLD_MAPPING][PC_RETIRED_HAS_FILENAMES] = OLD_MAPPING_HAS_FILENAMES,
        [PC_OLD_MAPPING][PC_RETIRED_HAS_LINE_NUMBERS] = OLD_MAPPING_HAS_LINE_NUMBERS,
        [PC_OLD_MAPPING][PC_RETIRED_HAS_INLINE_FRAMES] = OLD_MAPPING_HAS_INLINE_FRAMES,
    };
    return fields[owner][retired];
}
