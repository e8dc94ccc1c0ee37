#include "formats/jfr/contexts.h"

#include "base/memory.h"
#include "base/text.h"
#include "pprofile/keys.h"
#include "pprofile/labels.h"
#include "proto/reader.h"

enum { CONTEXTS = 1, STRINGS = 2, LABELS = 1, KEY = 1, VALUE = 2 };

/* Each event spells its labels out anew, and without a bound that is quadratic. */
#define MOST_SPELLED_BYTES (1024 * PC_MIB)
enum { BYTES_FOR_A_LABEL = 64 };

/* Of a map from numbers to either numbers or bytes. */
typedef struct {
    uint64_t key, number;
    pc_reader bytes;
} map_entry;

static map_entry read_entry(pc_reader in) {
    map_entry entry = {.bytes = pc_reader_of(PC_STR(""), in.fault)};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(KEY): entry.key = pc_read_varint(&in); break;
        case VARINT(VALUE): entry.number = pc_read_varint(&in); break;
        case BYTES(VALUE): entry.bytes = pc_read_body(&in); break;
        default: pc_read_unknown(&in, tag, VALUE);
        }
    }
    return entry;
}

static bool put(pc_jfr_id_map *map, uint64_t id, pc_str content) {
    uint32_t row = PC_TUPLE_NUMBER(&map->ids, id);
    if (map->ids.failed || (row == map->contents.count && !PC_TABLE_PUSH(&map->contents, content))) return false;
    map->contents.writable[row] = content;
    return true;
}

static pc_str get(const pc_jfr_id_map *map, uint64_t id) {
    uint32_t row;
    return pc_tuples_find_one(&map->ids, id, &row) ? map->contents.at[row] : PC_STR("");
}

static bool put_string(pc_jfr_contexts *contexts, map_entry entry) {
    pc_str text = pc_reader_str(entry.bytes);
    return (pc_utf8_is_valid(text) || pc_utf8_move(&text, &contexts->repaired)) &&
           put(&contexts->strings, entry.key, text);
}

/* It stays bytes, which are checked here. */
static bool put_context(pc_jfr_contexts *contexts, map_entry entry) {
    for (pc_reader in = entry.bytes, label; pc_read_next_body(&in, BYTES(LABELS), &label);) read_entry(label);
    return put(&contexts->contexts, entry.key, pc_reader_str(entry.bytes));
}

pc_status pc_jfr_contexts_read(pc_jfr_contexts *contexts, pc_str message, pc_error *err) {
    pc_fault fault = {.err = err};
    for (pc_reader in = pc_reader_of(message, &fault); pc_reader_has_more(&in) && fault.status == PC_OK;) {
        uint64_t tag = pc_read_varint(&in);
        if (tag != BYTES(CONTEXTS) && tag != BYTES(STRINGS))
            pc_read_unknown(&in, tag, STRINGS);
        else if (!(tag == BYTES(STRINGS) ? put_string : put_context)(contexts, read_entry(pc_read_body(&in))))
            return pc_fail_nomem(err);
    }
    return fault.status;
}

void pc_jfr_contexts_free(pc_jfr_contexts *contexts) {
    pc_tuples_free(&contexts->contexts.ids);
    pc_tuples_free(&contexts->strings.ids);
    PC_TABLE_RELEASE(&contexts->contexts.contents);
    PC_TABLE_RELEASE(&contexts->strings.contents);
    pc_arena_free(&contexts->repaired);
}

static void add_label(pc_jfr_contexts *contexts, pc_str key, pc_str value, pc_builder *builder, pc_indices *out) {
    if (key.size == 0 || value.size == 0) return;
    contexts->spelled_bytes += key.size + value.size;
    uint32_t attribute = pc_intern_pair(builder, (pc_pair){key, pc_string_value(value)});
    pc_builder_check(builder, PC_TABLE_PUSH(out, attribute));
}

void pc_jfr_add_context(pc_jfr_contexts *contexts, uint64_t context_id, uint64_t span_name_id, pc_builder *builder,
                        pc_indices *attributes) {
    pc_error none; /* the bytes have been checked */
    pc_fault fault = {.err = &none};
    pc_reader in = pc_reader_of(context_id ? get(&contexts->contexts, context_id) : PC_STR(""), &fault), label;
    uint32_t own = attributes->count;
    contexts->spelled_bytes += pc_reader_size(&in);
    if (contexts->spelled_bytes > MOST_SPELLED_BYTES) return;
    bool names_span = false;
    while (contexts->spelled_bytes <= MOST_SPELLED_BYTES && pc_read_next_body(&in, BYTES(LABELS), &label)) {
        map_entry ids = read_entry(label);
        pc_str key = get(&contexts->strings, ids.key);
        names_span |= pc_str_equal(key, PC_STR(PC_KEY_SPAN_NAME));
        contexts->spelled_bytes += BYTES_FOR_A_LABEL;
        add_label(contexts, key, get(&contexts->strings, ids.number), builder, attributes);
    }
    if (span_name_id && !names_span)
        add_label(contexts, PC_STR(PC_KEY_SPAN_NAME), get(&contexts->strings, span_name_id), builder, attributes);
    if (attributes->count > own) pc_join_repeated_labels(builder, attributes);
}

pc_status pc_jfr_contexts_status(const pc_jfr_contexts *contexts, pc_error *err) {
    if (contexts->spelled_bytes <= MOST_SPELLED_BYTES) return PC_OK;
    return pc_fail(err, PC_TOO_LARGE, "the labels of its events unfold to more than 1 GiB");
}
