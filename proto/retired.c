#include "proto/retired.h"

#include "pprofile/keys.h"

typedef enum { TEXT, TEXTS, FLAG, ENUM } shape;

static const struct {
    const char *key;
    shape shape;
    const char *names[3]; /* of an enum's values; one without a name travels as its number */
} fields[PC_RETIRED_COUNT] = {
    [PC_RETIRED_TEMPORALITY] = {PC_KEY_TEMPORALITY, ENUM, {NULL, "delta", "cumulative"}},
    [PC_RETIRED_COMMENTS] = {PC_KEY_COMMENTS, TEXTS, {0}},
    [PC_RETIRED_DROP_FRAMES] = {PC_KEY_DROP_FRAMES, TEXT, {0}},
    [PC_RETIRED_KEEP_FRAMES] = {PC_KEY_KEEP_FRAMES, TEXT, {0}},
    [PC_RETIRED_STACK_ID] = {PC_KEY_STACK_ID, TEXT, {0}},
    [PC_RETIRED_FRAME_TYPE] = {PC_KEY_FRAME_TYPE, TEXT, {0}},
    [PC_RETIRED_IS_FOLDED] = {PC_KEY_IS_FOLDED, FLAG, {0}},
    [PC_RETIRED_BUILD_ID] = {PC_KEY_BUILD_ID, TEXT, {0}},
    [PC_RETIRED_BUILD_ID_KIND] = {PC_KEY_BUILD_ID_KIND, ENUM, {NULL, "binary_hash"}},
    [PC_RETIRED_HAS_FUNCTIONS] = {PC_KEY_HAS_FUNCTIONS, FLAG, {0}},
    [PC_RETIRED_HAS_FILENAMES] = {PC_KEY_HAS_FILENAMES, FLAG, {0}},
    [PC_RETIRED_HAS_LINE_NUMBERS] = {PC_KEY_HAS_LINE_NUMBERS, FLAG, {0}},
    [PC_RETIRED_HAS_INLINE_FRAMES] = {PC_KEY_HAS_INLINE_FRAMES, FLAG, {0}},
};

bool pc_retired_is_text(pc_retired_field field) {
    return fields[field].shape == TEXT;
}

static const char *name_of(pc_retired_field field, uint64_t number) {
    return number < PC_COUNT(fields[field].names) ? fields[field].names[number] : NULL;
}

static pc_value value_of(const pc_batch *batch, pc_retired retired) {
    if (fields[retired.field].shape == TEXT) return pc_string_value(batch->strings.at[retired.content]);
    if (fields[retired.field].shape == FLAG) return (pc_value){.type = PC_VALUE_BOOL, .boolean = true};
    const char *name = name_of(retired.field, retired.content);
    return name ? pc_string_value(pc_str_of(name)) : (pc_value){.type = PC_VALUE_INT, .integer = retired.content};
}

uint32_t pc_intern_retired(pc_builder *builder, pc_retired retired) {
    return pc_intern_pair(builder, (pc_pair){pc_str_of(fields[retired.field].key), value_of(builder->batch, retired)});
}

uint32_t pc_intern_comments(pc_builder *builder, pc_index_list strings) {
    pc_pair *items = PC_ARENA_NEW(&builder->batch->store->arena, pc_pair, strings.count);
    if (!pc_builder_check(builder, items != NULL)) return 0;
    for (uint32_t i = 0; i < strings.count; i++)
        items[i].value = pc_string_value(builder->batch->strings.at[strings.at[i]]);
    pc_value comments = {.type = PC_VALUE_ARRAY, .items = {items, strings.count}};
    return pc_intern_pair(builder, (pc_pair){PC_STR(PC_KEY_COMMENTS), comments});
}

/* 0 unless the value is just what value_of gives. */
static uint32_t enum_number(pc_retired_field field, const pc_value *value) {
    if (value->type == PC_VALUE_INT)
        return value->integer > 0 && value->integer <= INT32_MAX && !name_of(field, value->integer)
                   ? (uint32_t)value->integer
                   : 0;
    for (uint32_t number = 1; value->type == PC_VALUE_STRING && name_of(field, number); number++)
        if (pc_str_equal(value->text, pc_str_of(name_of(field, number)))) return number;
    return 0;
}

static bool is_list_of_texts(const pc_value *value) {
    if (value->type != PC_VALUE_ARRAY) return false;
    PC_EACH (item, value->items)
        if (item->value.type != PC_VALUE_STRING) return false;
    return value->items.count > 0;
}

static bool fits(pc_retired_field field, const pc_value *value) {
    switch (fields[field].shape) {
    case TEXT: return value->type == PC_VALUE_STRING && value->text.size > 0;
    case TEXTS: return is_list_of_texts(value);
    case FLAG: return value->type == PC_VALUE_BOOL && value->boolean;
    default: return enum_number(field, value) != 0;
    }
}

pc_retired_field pc_retired_field_of(const pc_batch *batch, uint32_t attribute) {
    const pc_attribute *row = &batch->attributes.at[attribute];
    pc_str key = batch->strings.at[row->key];
    if (batch->strings.at[row->unit].size) return PC_NOT_RETIRED;
    for (pc_retired_field field = PC_NOT_RETIRED + 1; field < PC_RETIRED_COUNT; field++)
        if (pc_str_equal(key, pc_str_of(fields[field].key)) && fits(field, &row->value)) return field;
    return PC_NOT_RETIRED;
}

pc_retired pc_retired_of(pc_builder *builder, const pc_batch *batch, uint32_t attribute) {
    pc_retired_field field = pc_retired_field_of(batch, attribute);
    const pc_value *value = &batch->attributes.at[attribute].value;
    if (field == PC_NOT_RETIRED) return (pc_retired){0};
    switch (fields[field].shape) {
    case TEXT: return (pc_retired){field, pc_intern_string(builder, value->text)};
    case ENUM: return (pc_retired){field, enum_number(field, value)};
    default: return (pc_retired){field, fields[field].shape == FLAG};
    }
}
