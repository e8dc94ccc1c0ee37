/* formats/pprof/fields.h: the field numbers of proto/pprof.proto. Every message numbers its fields from 1 without a
 * gap, so the last one is also how many it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PPROF_SAMPLE_TYPES = 1,
    PPROF_SAMPLES,
    PPROF_MAPPINGS,
    PPROF_LOCATIONS,
    PPROF_FUNCTIONS,
    PPROF_STRINGS,
    PPROF_DROP_FRAMES,
    PPROF_KEEP_FRAMES,
    PPROF_TIME,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENTS,
    PPROF_DEFAULT_TYPE,
    PPROF_DOC_URL,
};
enum { PPROF_TYPE_NAME = 1, PPROF_TYPE_UNIT };
enum { PPROF_SAMPLE_LOCATIONS = 1, PPROF_SAMPLE_VALUES, PPROF_SAMPLE_LABELS };
enum { PPROF_LABEL_KEY = 1, PPROF_LABEL_TEXT, PPROF_LABEL_NUMBER, PPROF_LABEL_UNIT };
enum {
    PPROF_MAPPING_ID = 1,
    PPROF_MAPPING_START,
    PPROF_MAPPING_LIMIT,
    PPROF_MAPPING_OFFSET,
    PPROF_MAPPING_FILENAME,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS,
    PPROF_MAPPING_HAS_FILENAMES,
    PPROF_MAPPING_HAS_LINE_NUMBERS,
    PPROF_MAPPING_HAS_INLINE_FRAMES,
};
enum {
    PPROF_LOCATION_ID = 1,
    PPROF_LOCATION_MAPPING,
    PPROF_LOCATION_ADDRESS,
    PPROF_LOCATION_LINES,
    PPROF_LOCATION_IS_FOLDED,
};
enum { PPROF_LINE_FUNCTION = 1, PPROF_LINE_NUMBER, PPROF_LINE_COLUMN };
enum {
    PPROF_FUNCTION_ID = 1,
    PPROF_FUNCTION_NAME,
    PPROF_FUNCTION_SYSTEM_NAME,
    PPROF_FUNCTION_FILENAME,
    PPROF_FUNCTION_START_LINE,
};

/* The numbers in a message, by their field. Most messages have nothing else. */
typedef struct {
    uint64_t of[PPROF_DOC_URL + 1];
} pc_pprof_numbers;

/* Whether a field of the outermost message is a single number. */
static inline bool pc_pprof_is_number(uint64_t field) {
    return field > PPROF_STRINGS && field <= PPROF_DOC_URL && field != PPROF_PERIOD_TYPE && field != PPROF_COMMENTS;
}

/* The type of each profile that is read: the shown one, and then the others in their order. */
static inline uint32_t pc_pprof_type_at(uint32_t profile, uint32_t shown) {
    return profile == 0 ? shown : profile - (profile <= shown);
}
