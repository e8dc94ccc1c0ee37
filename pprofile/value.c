#include "pprofile/value.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"

static bool has_items(const pc_value *value) {
    return value->type == PC_VALUE_ARRAY || value->type == PC_VALUE_MAP;
}

static bool has_text(const pc_value *value) {
    return value->type == PC_VALUE_STRING || value->type == PC_VALUE_BYTES;
}

/* All there is to a value without items, its type aside. */
static pc_str content_of(const pc_value *value) {
    switch (value->type) {
    case PC_VALUE_BOOL: return (pc_str){(const char *)&value->boolean, sizeof value->boolean};
    case PC_VALUE_INT: return (pc_str){(const char *)&value->integer, sizeof value->integer};
    case PC_VALUE_DOUBLE: return (pc_str){(const char *)&value->real, sizeof value->real};
    default: return has_text(value) ? value->text : PC_STR("");
    }
}

bool pc_value_equal(const pc_value *a, const pc_value *b) {
    if (a->type != b->type) return false;
    if (!has_items(a)) return pc_str_equal(content_of(a), content_of(b));
    if (a->items.count != b->items.count) return false;
    for (uint32_t i = 0; i < a->items.count; i++) {
        const pc_pair *left = &a->items.at[i], *right = &b->items.at[i];
        if (!pc_str_equal(left->key, right->key) || !pc_value_equal(&left->value, &right->value)) return false;
    }
    return true;
}

uint64_t pc_value_hash(uint64_t so_far, const pc_value *value) {
    pc_str content = content_of(value);
    so_far = pc_hash(so_far + value->type, content.at, content.size);
    if (!has_items(value)) return so_far;
    PC_EACH (item, value->items) so_far = pc_value_hash(pc_hash(so_far, item->key.at, item->key.size), &item->value);
    return so_far + value->items.count;
}

const pc_value *pc_pairs_find(pc_pairs pairs, pc_str key) {
    PC_EACH (pair, pairs)
        if (pc_str_equal(pair->key, key)) return &pair->value;
    return NULL;
}

pc_str pc_pairs_text(pc_pairs pairs, pc_str key) {
    return pc_value_text(pc_pairs_find(pairs, key));
}

bool pc_str_move(pc_str *text, pc_arena *arena) {
    const char *copy = text->size ? pc_arena_copy(arena, *text) : "";
    if (copy) text->at = copy;
    return copy != NULL;
}

bool pc_utf8_move(pc_str *text, pc_arena *arena) {
    pc_buf valid = {0};
    pc_buf_add_utf8(&valid, *text);
    *text = pc_buf_str(&valid);
    bool is_moved = !valid.failed && pc_str_move(text, arena);
    pc_buf_free(&valid);
    return is_moved;
}

bool pc_value_move(pc_value *value, pc_arena *arena) {
    if (has_items(value)) return pc_pairs_move(&value->items, arena);
    return !has_text(value) || pc_str_move(&value->text, arena);
}

bool pc_pairs_move(pc_pairs *pairs, pc_arena *arena) {
    pc_pair *copies = PC_ARENA_NEW(arena, pc_pair, pairs->count);
    if (!copies) return false;
    for (uint32_t i = 0; i < pairs->count; i++) {
        copies[i] = pairs->at[i];
        if (!pc_str_move(&copies[i].key, arena) || !pc_value_move(&copies[i].value, arena)) return false;
    }
    pairs->at = copies;
    return true;
}

static bool has_no_json_type(const pc_value *value) {
    return value->type == PC_VALUE_BYTES || (value->type == PC_VALUE_DOUBLE && !isfinite(value->real));
}

static void add_item(pc_buf *buf, const pc_pair *item, bool with_key) {
    if (with_key) {
        pc_buf_add_quoted(buf, item->key);
        pc_buf_add_char(buf, ':');
    }
    if (item->value.type == PC_VALUE_STRING) {
        pc_buf_add_quoted(buf, item->value.text);
    } else if (item->value.type == PC_VALUE_EMPTY) {
        pc_buf_add(buf, PC_STR("null"));
    } else if (has_no_json_type(&item->value)) {
        pc_buf_add_char(buf, '"');
        pc_buf_add_value(buf, &item->value);
        pc_buf_add_char(buf, '"');
    } else {
        pc_buf_add_value(buf, &item->value);
    }
}

static void add_items(pc_buf *buf, pc_pairs items, bool with_keys) {
    pc_buf_add_char(buf, with_keys ? '{' : '[');
    PC_EACH (item, items) {
        if (item != items.at) pc_buf_add_char(buf, ',');
        add_item(buf, item, with_keys);
    }
    pc_buf_add_char(buf, with_keys ? '}' : ']');
}

void pc_buf_add_value(pc_buf *buf, const pc_value *value) {
    switch (value->type) {
    case PC_VALUE_EMPTY: break;
    case PC_VALUE_STRING: pc_buf_add(buf, value->text); break;
    case PC_VALUE_BYTES: pc_buf_add_hex(buf, value->text.at, value->text.size); break;
    case PC_VALUE_BOOL: pc_buf_add(buf, pc_str_of(value->boolean ? "true" : "false")); break;
    case PC_VALUE_INT: pc_buf_printf(buf, "%" PRId64, value->integer); break;
    case PC_VALUE_DOUBLE: pc_buf_add_double(buf, value->real); break;
    case PC_VALUE_ARRAY: add_items(buf, value->items, false); break;
    case PC_VALUE_MAP: add_items(buf, value->items, true); break;
    }
}
