/* proto/json/write.c: protobuf to JSON. Every value is written with a comma after it, which the closing bracket then
 * takes the place of. */
#include "proto/json/json.h"

#include <math.h>

#include "base/digits.h"
#include "base/text.h"
#include "proto/json/schema.h"
#include "proto/reader.h"

static void write_message(pc_buf *out, const pc_json_message *type, pc_reader in);

static void write_key(pc_buf *out, const pc_json_field *field) {
    if (!pc_buf_reserve(out, sizeof field->key.text)) return;
    memcpy(out->at + out->size, field->key.text,
           sizeof field->key.text); /* a fixed size is quicker than the true one */
    out->size += field->key.size;
}

static void close_with(pc_buf *out, char bracket) {
    if (!out->failed && out->at[out->size - 1] == ',') out->size--;
    pc_buf_add_char(out, bracket);
}

static void write_integer(pc_buf *out, uint64_t bits, bool is_signed, bool is_quoted) {
    if (!pc_buf_reserve(out, PC_DECIMAL_BYTES + strlen("\"-\""))) return;
    char *at = out->at + out->size;
    bool is_negative = is_signed && (int64_t)bits < 0;
    if (is_quoted) *at++ = '"';
    if (is_negative) *at++ = '-';
    at = pc_put_decimal(at, is_negative ? -bits : bits);
    if (is_quoted) *at++ = '"';
    out->size = (size_t)(at - out->at);
}

static void write_double(pc_buf *out, uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    if (isfinite(number))
        pc_buf_add_double(out, number);
    else
        pc_buf_add_quoted(out, pc_str_of(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity"));
}

static void write_binary(pc_buf *out, pc_json_form form, pc_str bytes) {
    pc_buf_add_char(out, '"');
    if (form == PC_JSON_AS_BASE64)
        pc_buf_add_base64(out, bytes);
    else
        pc_buf_add_hex(out, bytes.at, bytes.size);
    pc_buf_add_char(out, '"');
}

static void write_value(pc_buf *out, const pc_json_field *field, pc_reader *in) {
    switch (field->form) {
    case PC_JSON_AS_INT32:
    case PC_JSON_AS_ENUM: write_integer(out, (uint64_t)(int32_t)pc_read_varint(in), true, false); break;
    case PC_JSON_AS_UINT32: write_integer(out, (uint32_t)pc_read_varint(in), false, false); break;
    case PC_JSON_AS_INT64: write_integer(out, pc_read_varint(in), true, true); break;
    case PC_JSON_AS_UINT64: write_integer(out, pc_read_varint(in), false, true); break;
    case PC_JSON_AS_FIXED64: write_integer(out, pc_read_fixed64(in), false, true); break;
    case PC_JSON_AS_BOOL: pc_buf_add(out, pc_read_varint(in) ? PC_STR("true") : PC_STR("false")); break;
    case PC_JSON_AS_DOUBLE: write_double(out, pc_read_fixed64(in)); break;
    case PC_JSON_AS_TEXT: pc_buf_add_quoted(out, pc_read_str(in)); break;
    case PC_JSON_AS_HEX:
    case PC_JSON_AS_HEX_OR_BASE64:
    case PC_JSON_AS_BASE64: write_binary(out, field->form, pc_read_str(in)); break;
    case PC_JSON_AS_MESSAGE: write_message(out, field->message, pc_read_body(in)); break;
    }
    pc_buf_add_char(out, ',');
}

static unsigned tag_of(const pc_json_field *field) {
    return field->number << 3 | field->wire_type;
}

/* Gathers the items from all of `in`, as JSON has no way to add to a list later. */
static void write_list(pc_buf *out, const pc_json_field *field, pc_reader in) {
    size_t start = out->size;
    write_key(out, field);
    pc_buf_add_char(out, '[');
    size_t first_item = out->size;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag == tag_of(field))
            write_value(out, field, &in);
        else if (tag == BYTES(field->number))
            for (pc_reader packed = pc_read_body(&in); pc_reader_has_more(&packed);) write_value(out, field, &packed);
        else
            pc_read_unknown(&in, tag, 0);
    }
    if (out->size == first_item) {
        out->size = start;
        return;
    }
    close_with(out, ']');
    pc_buf_add_char(out, ',');
}

static void write_single(pc_buf *out, const pc_json_field *field, pc_reader *in) {
    pc_reader ahead = *in;
    if (field->wire_type == WIRE_BYTES && !field->message && !field->is_choice && pc_read_varint(&ahead) == 0) {
        *in = ahead;
        return;
    }
    write_key(out, field);
    write_value(out, field, in);
}

static void write_message(pc_buf *out, const pc_json_message *type, pc_reader in) {
    pc_buf_add_char(out, '{');
    for (uint32_t written = 0; pc_reader_has_more(&in);) {
        pc_reader from_here = in;
        uint64_t tag = pc_read_varint(&in);
        const pc_json_field *field = tag >> 3 < PC_JSON_FIELD_NUMBERS ? type->by_number[tag >> 3] : NULL;
        uint32_t bit = field ? 1U << field->number : 0;
        if (field && field->is_list) {
            if (!(written & bit)) write_list(out, field, from_here);
            pc_read_unknown(&in, tag, 0);
        } else if (field && tag == tag_of(field) && !(written & bit)) {
            write_single(out, field, &in);
        } else {
            PC_READER_FAIL(&in, "field %u of %s is unknown, repeated or of the wrong type", (unsigned)(tag >> 3),
                           type->descriptor->short_name);
        }
        written |= bit;
    }
    close_with(out, '}');
}

pc_status pc_json_from_protobuf(pc_str message, pc_revision revision, pc_buf *out, pc_error *err) {
    pc_fault fault = {.err = err};
    write_message(out, pc_json_message_of(pc_revision_schema(revision)), pc_reader_of(message, &fault));
    PC_TRY(fault.status);
    return pc_buf_status(out, err);
}
