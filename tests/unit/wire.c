#include "tests/unit/messages.h"

#include "base/number.h"

enum { VARINT, FIXED64, BYTES, GROUP_START, GROUP_END, FIXED32 };
enum { MOST_FIELDS = 16, LONGEST_PREFIX_BYTES = 5, LONGEST_VARINT_BYTES = 10 };

pc_str packed(const request_message *message) {
    uint8_t *bytes = allocate(pb__r10__profiles_data__get_packed_size(message), 1);
    return (pc_str){(const char *)bytes, pb__r10__profiles_data__pack(message, bytes)};
}

static void free_unpacked(void *message) {
    protobuf_c_message_free_unpacked(message, NULL);
}

request_message *unpacked(pc_str bytes) {
    request_message *message = pb__r10__profiles_data__unpack(NULL, bytes.size, (const uint8_t *)bytes.at);
    require(message && pc_arena_adopt(&scratch, message, free_unpacked));
    return message;
}

/* The fields of one message as written, and where each ends. */
typedef struct {
    pc_buf bytes;
    PC_TABLE(size_t) ends;
} records;

static void write_message(liberties taken, const ProtobufCMessage *message, records *out);

static void end_record(records *r) {
    require(!r->bytes.failed && PC_TABLE_PUSH(&r->ends, r->bytes.size));
}

static pc_str records_between(const records *r, size_t first, size_t end) {
    if (first == end) return PC_STR("");
    size_t start = first ? r->ends.at[first - 1] : 0;
    return (pc_str){r->bytes.at + start, r->ends.at[end - 1] - start};
}

static void free_records(records *r) {
    pc_buf_free(&r->bytes);
    PC_TABLE_RELEASE(&r->ends);
}

static void put_varint(liberties taken, pc_buf *out, uint64_t value, unsigned longest) {
    unsigned least = taken.padded && one_in(3) ? 1 + random_below(longest) : 1;
    for (unsigned size = 1; value >= 0x80 || size < least; size++, value >>= 7)
        pc_buf_add_char(out, (char)(value | 0x80));
    pc_buf_add_char(out, (char)value);
}

static void put_fixed(pc_buf *out, uint64_t value, unsigned size) {
    for (unsigned i = 0; i < size; i++) pc_buf_add_char(out, (char)(value >> 8 * i));
}

static void put_tag(liberties taken, pc_buf *out, uint32_t field, unsigned wire_type) {
    put_varint(taken, out, (uint64_t)field << 3 | wire_type, LONGEST_PREFIX_BYTES);
}

static void put_delimited(liberties taken, pc_buf *out, uint32_t field, pc_str content) {
    put_tag(taken, out, field, BYTES);
    put_varint(taken, out, content.size, LONGEST_PREFIX_BYTES);
    pc_buf_add(out, content);
}

static void put_unknown(liberties taken, pc_buf *out, uint32_t least_field) {
    uint32_t field = least_field + random_below(one_in(2) ? 3 : (1 << 29) - least_field);
    unsigned type = ONE_OF(((const unsigned[]){VARINT, FIXED64, FIXED32, BYTES, taken.groups ? GROUP_START : BYTES}));
    if (type == BYTES) {
        put_delimited(taken, out, field, PC_STR("\x12\x02\xff\xff"));
        return;
    }
    put_tag(taken, out, field, type);
    if (type == VARINT) put_varint(taken, out, random_bits(), LONGEST_VARINT_BYTES);
    if (type == FIXED64 || type == FIXED32) put_fixed(out, random_bits(), type == FIXED64 ? 8 : 4);
    if (type != GROUP_START) return;
    while (one_in(2)) put_unknown(taken, out, 1); /* in a group, even the numbers of known fields mean nothing */
    put_tag(taken, out, field, GROUP_END);
}

static bool is_fixed(const ProtobufCFieldDescriptor *field) {
    return field->type == PROTOBUF_C_TYPE_FIXED64 || field->type == PROTOBUF_C_TYPE_DOUBLE;
}

static void put_number(liberties taken, pc_buf *out, const ProtobufCFieldDescriptor *field, const void *item) {
    uint64_t value = 0;
    if (item_bytes(field) == sizeof value)
        memcpy(&value, item, sizeof value);
    else
        value = *(const uint32_t *)item;
    if (is_fixed(field))
        put_fixed(out, value, sizeof value);
    else
        put_varint(taken, out, value, LONGEST_VARINT_BYTES);
}

static void write_submessage(liberties taken, const ProtobufCFieldDescriptor *field, const void *item, records *out) {
    records inner = {0};
    write_message(taken, *(ProtobufCMessage *const *)item, &inner);
    size_t done = 0;
    while (taken.in_parts && field->label != PROTOBUF_C_LABEL_REPEATED && one_in(3)) {
        size_t end = done + random_below(inner.ends.count - done + 1);
        put_delimited(taken, &out->bytes, field->id, records_between(&inner, done, end));
        end_record(out);
        done = end;
    }
    put_delimited(taken, &out->bytes, field->id, records_between(&inner, done, inner.ends.count));
    free_records(&inner);
}

/* Writes the first of `count` items, or a packed run of them, and says how many that was. */
static size_t write_items(liberties taken, const ProtobufCFieldDescriptor *field, const char *items, size_t count,
                          records *out) {
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        write_submessage(taken, field, items, out);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *bytes = (const void *)items;
        put_delimited(taken, &out->bytes, field->id, (pc_str){(const char *)bytes->data, bytes->len});
    } else if (field->label != PROTOBUF_C_LABEL_REPEATED || (taken.unpacked && one_in(2))) {
        put_tag(taken, &out->bytes, field->id, is_fixed(field) ? FIXED64 : VARINT);
        put_number(taken, &out->bytes, field, items);
    } else {
        size_t run = taken.unpacked ? random_below(count + 1) : count;
        pc_buf numbers = {0};
        for (size_t i = 0; i < run; i++) put_number(taken, &numbers, field, items + i * item_bytes(field));
        put_delimited(taken, &out->bytes, field->id, pc_buf_str(&numbers));
        pc_buf_free(&numbers);
        return run;
    }
    return 1;
}

/* The items of a field that are still to be written. */
typedef struct {
    const ProtobufCFieldDescriptor *field;
    const char *items;
    size_t count;
} pending;

static pending items_of(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    const void *member = member_at(message, field->offset), *quantifier = member_at(message, field->quantifier_offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return (pending){field, *(const char *const *)member, *(const size_t *)quantifier};
    if (!field->quantifier_offset) return (pending){field, member, *(const void *const *)member != NULL};
    uint32_t if_present = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
    return (pending){field, member, *(const uint32_t *)quantifier == if_present};
}

static void write_message(liberties taken, const ProtobufCMessage *message, records *out) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    pending fields[MOST_FIELDS];
    size_t left = 0;
    for (unsigned i = type->n_fields; i-- > 0;) {
        fields[left] = items_of(message, &type->fields[taken.descending ? type->n_fields - 1 - i : i]);
        left += fields[left].count > 0;
    }
    while (true) {
        while ((taken.unknown_fields || taken.groups) && one_in(8)) {
            put_unknown(taken, &out->bytes, type->n_fields + 1);
            end_record(out);
        }
        if (left == 0) return;
        pending *next = &fields[taken.any_order ? random_below(left) : left - 1];
        size_t written = write_items(taken, next->field, next->items, next->count, out);
        end_record(out);
        next->items += written * item_bytes(next->field);
        next->count -= written;
        if (next->count == 0) *next = fields[--left];
    }
}

pc_str written_freely(const request_message *message, liberties taken) {
    records whole = {0};
    write_message(taken, &message->base, &whole);
    PC_TABLE_RELEASE(&whole.ends);
    return keep_bytes(&whole.bytes)->bytes;
}

pc_str mutated(pc_str request) {
    static const char telling[] = {0, 1, 2, 0x7f, (char)0x80, (char)0xff};
    char *bytes = (char *)c_string(request);
    size_t size = request.size;
    do {
        size_t at = random_below(size), from = random_below(size), run = 1 + random_below(8);
        switch (random_below(6)) {
        case 0: bytes[at] = (char)(bytes[at] ^ 1 << random_below(8)); break;
        case 1: bytes[at] = (char)(bytes[at] + (one_in(2) ? 1 : -1)); break;
        case 2: bytes[at] = ONE_OF(telling); break;
        case 3: bytes[at] = (char)random_bits(); break;
        case 4: memmove(bytes + at, bytes + from, PC_MIN(run, size - PC_MAX(at, from))); break;
        default: size = one_in(4) ? at : size;
        }
    } while (one_in(3));
    return (pc_str){bytes, size};
}
