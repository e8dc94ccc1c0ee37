#include "pprofile/actions.h"

#include <endian.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/memory.h"
#include "pprofile/keys.h"

/* What one action makes of one attribute. */
typedef struct {
    bool known, affected;
    pc_span outputs; /* the attributes that take its place, or that it gives rise to */
} verdict;

struct pc_action_memory {
    PC_TABLE(verdict) verdicts; /* by attribute */
    uint32_t constant;          /* `value` or `default_value` as an attribute; 0 until needed */
};

bool pc_actions_can_redact(pc_actions actions) {
    PC_EACH (action, actions)
        if (action->action != PC_ACTION_INSERT) return true;
    return false;
}

static bool puts_attributes(pc_action_type type) {
    return type <= PC_ACTION_UPSERT || type == PC_ACTION_EXTRACT;
}

bool pc_actions_see_attributes_singly(pc_actions actions) {
    PC_EACH (action, actions)
        if (puts_attributes(action->action)) return false;
    return true;
}

static void output(pc_attribute_editor *editor, pc_attribute attribute) {
    uint32_t index = pc_intern_attribute(editor->builder, attribute);
    pc_builder_check(editor->builder, !editor->text.failed && PC_TABLE_PUSH(&editor->outputs, index));
}

static void output_group(void *context, pc_str name, pc_str text) {
    pc_attribute_editor *editor = context;
    output(editor, (pc_attribute){.key = pc_intern_string(editor->builder, name), .value = pc_string_value(text)});
}

static pc_value as_text(pc_attribute_editor *editor, const pc_value *value) {
    editor->text.size = 0;
    pc_buf_add_value(&editor->text, value);
    return pc_string_value(pc_buf_str(&editor->text));
}

/* Over the same bytes as the Collector's hash. Arrays and maps go by their JSON, so that nothing is left readable. */
static pc_value hashed(pc_attribute_editor *editor, const pc_value *value) {
    uint64_t word = 0;
    pc_str input = {(const char *)&word, value->type == PC_VALUE_BOOL ? 1 : sizeof word};
    if (value->type == PC_VALUE_INT || value->type == PC_VALUE_DOUBLE)
        word = htole64((uint64_t)value->integer); /* or the double's bits */
    else if (value->type == PC_VALUE_BOOL)
        word = htole64(value->boolean);
    else
        input = value->type == PC_VALUE_BYTES ? value->text : as_text(editor, value).text;

    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    pc_builder_check(editor->builder, SHA256((const unsigned char *)input.at, input.size, digest) != NULL);
    return as_text(editor, &(pc_value){.type = PC_VALUE_BYTES, .text = {(const char *)digest, sizeof digest}});
}

static pc_value parsed(pc_attribute_editor *editor, const pc_value *text, pc_conversion to) {
    size_t size = as_text(editor, text).text.size;
    const char *digits = pc_buf_c_str(&editor->text);
    char *end;
    errno = 0;
    pc_value number = to == PC_CONVERT_TO_INT ? (pc_value){.type = PC_VALUE_INT, .integer = strtoll(digits, &end, 10)}
                                              : (pc_value){.type = PC_VALUE_DOUBLE, .real = strtod(digits, &end)};
    bool whole = size && end == digits + size && errno == 0 && pc_str_trim(text->text).size == size;
    return whole ? number : *text;
}

/* A value that has no counterpart in the wanted type stays as it is. */
static pc_value converted(pc_attribute_editor *editor, const pc_value *value, pc_conversion to) {
    if (to == PC_CONVERT_TO_STRING) return as_text(editor, value);
    if (value->type == PC_VALUE_STRING) return parsed(editor, value, to);
    if (value->type == PC_VALUE_DOUBLE) {
        bool fits = to == PC_CONVERT_TO_INT && value->real >= -0x1p63 && value->real < 0x1p63;
        return fits ? (pc_value){.type = PC_VALUE_INT, .integer = (int64_t)value->real} : *value;
    }
    if (value->type != PC_VALUE_INT && value->type != PC_VALUE_BOOL) return *value;
    int64_t integer = value->type == PC_VALUE_INT ? value->integer : value->boolean;
    return to == PC_CONVERT_TO_INT ? (pc_value){.type = PC_VALUE_INT, .integer = integer}
                                   : (pc_value){.type = PC_VALUE_DOUBLE, .real = (double)integer};
}

/* The keys that carry parts of the data model, which `keep` spares unasked. */
static bool is_structural(pc_str key) {
    return pc_str_starts_with(key, PC_STR("pprof.")) || pc_str_starts_with(key, PC_STR("profcol.")) ||
           pc_str_starts_with(key, PC_STR("process.executable.build_id.")) ||
           pc_str_equal(key, PC_STR(PC_KEY_FRAME_TYPE));
}

static bool is_key(pc_str key, const char *wanted) {
    return wanted && pc_str_equal(key, pc_str_of(wanted));
}

static pc_status names_key(const pc_action *action, pc_str key, bool *named, pc_error *err) {
    *named = is_key(key, action->key);
    PC_EACH (listed, action->keys) *named |= is_key(key, *listed);
    return *named || !action->pattern ? PC_OK : pc_regex_test(action->pattern, key, named, err);
}

pc_status pc_actions_find_key(pc_actions actions, const pc_batch *batch, bool *found, pc_error *err) {
    PC_EACH (action, actions) {
        if (action->action != PC_ACTION_DELETE && action->action != PC_ACTION_HASH) continue;
        bool has_one_key = action->key && !action->keys.count && !action->pattern;
        size_t key_size = has_one_key ? strlen(action->key) : 0;
        for (uint32_t i = 1; i < batch->strings.count && !*found; i++)
            if (!has_one_key || batch->strings.at[i].size == key_size)
                PC_TRY(names_key(action, batch->strings.at[i], found, err));
    }
    return PC_OK;
}

static pc_status judge(pc_attribute_editor *editor, const pc_action *action, uint32_t index, bool *affected,
                       pc_error *err) {
    pc_attribute attribute = editor->builder->batch->attributes.at[index];
    pc_str key = pc_attribute_key(editor->builder->batch, index);
    switch (action->action) {
    case PC_ACTION_DELETE: return names_key(action, key, affected, err);
    case PC_ACTION_KEEP:
        PC_TRY(names_key(action, key, affected, err));
        *affected = !*affected && !is_structural(key);
        return PC_OK;
    case PC_ACTION_EXTRACT:
        *affected = is_key(key, action->key) && attribute.value.type == PC_VALUE_STRING;
        return *affected ? pc_regex_extract(action->pattern, attribute.value.text, output_group, editor, err) : PC_OK;
    case PC_ACTION_HASH:
        PC_TRY(names_key(action, key, affected, err));
        if (*affected) attribute = (pc_attribute){.key = attribute.key, .value = hashed(editor, &attribute.value)};
        break;
    case PC_ACTION_CONVERT:
        *affected = is_key(key, action->key);
        if (*affected) attribute.value = converted(editor, &attribute.value, action->converted_type);
        break;
    default:
        *affected = is_key(key, action->from_attribute);
        if (*affected) attribute.key = pc_intern_string(editor->builder, pc_str_of(action->key));
    }
    if (*affected) output(editor, attribute);
    return PC_OK;
}

static pc_status recall(pc_attribute_editor *editor, size_t action, uint32_t attribute, verdict *out, pc_error *err) {
    struct pc_action_memory *memory = &editor->memories[action];
    if (attribute >= memory->verdicts.count &&
        !PC_TABLE_APPEND(&memory->verdicts, NULL, editor->builder->batch->attributes.count - memory->verdicts.count))
        return pc_fail_nomem(err);
    verdict *stored = &memory->verdicts.writable[attribute];
    if (!stored->known) {
        uint32_t start = editor->outputs.count;
        PC_TRY(judge(editor, &editor->actions.at[action], attribute, &stored->affected, err));
        stored->outputs = (pc_span){start, editor->outputs.count - start};
        stored->known = true;
    }
    *out = *stored;
    return PC_OK;
}

/* delete, keep, hash and convert: each affected attribute gives way to its output, if it has one. */
static pc_status replace_affected(pc_attribute_editor *editor, size_t action, pc_error *err) {
    uint32_t kept = 0;
    PC_EACH (attribute, editor->list) {
        verdict v;
        PC_TRY(recall(editor, action, *attribute, &v, err));
        if (!v.affected)
            editor->list.writable[kept++] = *attribute;
        else if (v.outputs.count)
            editor->list.writable[kept++] = editor->outputs.at[v.outputs.start];
    }
    editor->list.count = kept;
    return PC_OK;
}

static void put(pc_attribute_editor *editor, uint32_t attribute, bool may_insert, bool may_update) {
    const pc_batch *batch = editor->builder->batch;
    bool present = false;
    for (uint32_t i = 0; i < editor->list.count; i++) {
        if (!pc_str_equal(pc_attribute_key(batch, editor->list.at[i]), pc_attribute_key(batch, attribute))) continue;
        present = true;
        if (may_update) editor->list.writable[i] = attribute;
    }
    if (!present && may_insert) pc_builder_check(editor->builder, PC_TABLE_PUSH(&editor->list, attribute));
}

/* insert, update, upsert and extract: the outputs of the source attribute, or else the constant, join the list. */
static pc_status put_derived(pc_attribute_editor *editor, size_t index, bool takes_constants, pc_error *err) {
    const pc_action *action = &editor->actions.at[index];
    bool may_insert = action->action != PC_ACTION_UPDATE, may_update = action->action != PC_ACTION_INSERT;
    verdict source = {0};
    for (uint32_t i = 0; !action->value && !source.affected && i < editor->list.count; i++)
        PC_TRY(recall(editor, index, editor->list.at[i], &source, err));
    for (uint32_t i = 0; i < source.outputs.count; i++)
        put(editor, editor->outputs.at[source.outputs.start + i], may_insert, may_update);

    const pc_value *value = action->value ? action->value : action->default_value;
    if (source.affected || !value) return PC_OK;
    uint32_t *constant = &editor->memories[index].constant;
    if (!*constant) *constant = pc_intern_pair(editor->builder, (pc_pair){pc_str_of(action->key), *value});
    put(editor, *constant, may_insert && takes_constants, may_update);
    return PC_OK;
}

pc_status pc_attribute_editor_apply(pc_attribute_editor *editor, pc_index_list attributes, bool takes_constants,
                                    pc_error *err) {
    editor->list.count = 0;
    if (!PC_TABLE_APPEND(&editor->list, attributes.at, attributes.count)) return pc_fail_nomem(err);
    for (size_t i = 0; i < editor->actions.count; i++) {
        bool puts = puts_attributes(editor->actions.at[i].action);
        PC_TRY(puts ? put_derived(editor, i, takes_constants, err) : replace_affected(editor, i, err));
    }
    editor->changed = !pc_index_lists_equal(PC_ALL_ROWS(pc_index_list, editor->list), attributes);
    return pc_builder_status(editor->builder, err);
}

pc_status pc_attribute_editor_start(pc_attribute_editor *editor, pc_builder *builder, pc_actions actions,
                                    pc_error *err) {
    *editor = (pc_attribute_editor){.builder = builder, .actions = actions};
    editor->memories = pc_alloc_zeroed(actions.count, sizeof *editor->memories);
    return editor->memories ? PC_OK : pc_fail_nomem(err);
}

void pc_attribute_editor_free(pc_attribute_editor *editor) {
    for (size_t i = 0; editor->memories && i < editor->actions.count; i++)
        PC_TABLE_RELEASE(&editor->memories[i].verdicts);
    pc_free(editor->memories);
    PC_TABLE_RELEASE(&editor->outputs);
    PC_TABLE_RELEASE(&editor->list);
    pc_buf_free(&editor->text);
}
