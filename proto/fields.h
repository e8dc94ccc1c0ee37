/* proto/fields.h: wire types, and the field numbers of profiles_1_10.proto and common.proto for the tuned codec.
 * Every message numbers its fields from 1 without a gap, so the last one is also how many it has. */
#pragma once

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_GROUP_START, WIRE_GROUP_END, WIRE_FIXED32 };

#define VARINT(field) ((field) << 3 | WIRE_VARINT)
#define FIXED64(field) ((field) << 3 | WIRE_FIXED64)
#define BYTES(field) ((field) << 3 | WIRE_BYTES)

enum { DATA_RESOURCES = 1, DATA_DICTIONARY };

/* ResourceProfiles and ScopeProfiles have one shape: who, what they hold, and a schema. */
enum { GROUP_HEAD = 1, GROUP_MEMBERS, GROUP_SCHEMA_URL };
enum { RESOURCE_ATTRIBUTES = 1, RESOURCE_DROPPED, RESOURCE_ENTITIES };
enum { ENTITY_SCHEMA_URL = 1, ENTITY_TYPE, ENTITY_ID_KEYS, ENTITY_DESCRIPTION_KEYS };
enum { SCOPE_NAME = 1, SCOPE_VERSION, SCOPE_ATTRIBUTES, SCOPE_DROPPED };

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLES,
    PROFILE_TIME,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_ID,
    PROFILE_DROPPED,
    PROFILE_ORIGINAL_FORMAT,
    PROFILE_ORIGINAL_PAYLOAD,
    PROFILE_ATTRIBUTES,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_STACK = 1, SAMPLE_ATTRIBUTES, SAMPLE_LINK, SAMPLE_VALUES, SAMPLE_TIMESTAMPS };

enum {
    TABLE_MAPPINGS = 1,
    TABLE_LOCATIONS,
    TABLE_FUNCTIONS,
    TABLE_LINKS,
    TABLE_STRINGS,
    TABLE_ATTRIBUTES,
    TABLE_STACKS
};
enum { MAPPING_START = 1, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILENAME, MAPPING_ATTRIBUTES };
enum { LOCATION_MAPPING = 1, LOCATION_ADDRESS, LOCATION_LINES, LOCATION_ATTRIBUTES };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_COLUMN };
enum { FUNCTION_NAME = 1, FUNCTION_SYSTEM_NAME, FUNCTION_FILENAME, FUNCTION_START_LINE };
enum { LINK_TRACE_ID = 1, LINK_SPAN_ID };
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE, ATTRIBUTE_UNIT };
enum { STACK_LOCATIONS = 1 };

enum { PAIR_KEY = 1, PAIR_VALUE, PAIR_KEY_REFERENCE };
enum { ANY_STRING = 1, ANY_BOOL, ANY_INT, ANY_DOUBLE, ANY_ARRAY, ANY_MAP, ANY_BYTES, ANY_STRING_REFERENCE };
enum { LIST_ITEMS = 1 }; /* ArrayValue and KeyValueList */

/* What differs in 1.8 and 1.9. */

enum { SAMPLE_VALUES_BEFORE_1_10 = 2, SAMPLE_ATTRIBUTES_BEFORE_1_10, SAMPLE_LINK_BEFORE_1_10 };

static inline unsigned pc_sample_field_in_1_10(unsigned field_before) {
    switch (field_before) {
    case SAMPLE_VALUES_BEFORE_1_10: return SAMPLE_VALUES;
    case SAMPLE_ATTRIBUTES_BEFORE_1_10: return SAMPLE_ATTRIBUTES;
    case SAMPLE_LINK_BEFORE_1_10: return SAMPLE_LINK;
    default: return field_before;
    }
}

/* In 1.8, comments have the id's number, and push it and all later fields up by one. */
enum { PROFILE_COMMENTS_IN_1_8 = PROFILE_ID, PROFILE_ID_IN_1_8, PROFILE_ATTRIBUTES_IN_1_8 = PROFILE_ATTRIBUTES + 1 };
enum { TYPE_TEMPORALITY_IN_1_8 = TYPE_UNIT + 1 };
