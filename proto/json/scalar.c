#include "proto/json/scalar.h"

#include <math.h>

#include "base/digits.h"
#include "proto/writer.h"

#define OUT_OF_RANGE "is out of range"

enum { PROFILE_ID_BYTES = 16 };

const char *pc_json_mismatch(pc_json_form form) {
    switch (form) {
    case PC_JSON_AS_ENUM: return "is neither an integer nor the name of one";
    case PC_JSON_AS_BOOL: return "is not true or false";
    case PC_JSON_AS_DOUBLE: return "is not a number";
    case PC_JSON_AS_TEXT: return "is not a string";
    case PC_JSON_AS_HEX: return "is not a string of bytes in hex";
    case PC_JSON_AS_HEX_OR_BASE64: return "is not an id of 16 bytes in hex or base64";
    case PC_JSON_AS_BASE64: return "is not a string in base64";
    case PC_JSON_AS_MESSAGE: return "is not an object";
    default: return "is not an integer";
    }
}

static uint64_t largest_magnitude(const pc_json_field *field, bool is_negative) {
    uint64_t largest = field->form == PC_JSON_AS_ENUM ? INT32_MAX : field->largest;
    bool is_signed = largest == INT32_MAX || largest == INT64_MAX;
    return !is_negative ? largest : is_signed ? largest + 1 : 0;
}

static const char *read_integer(pc_json_output *out, const pc_json_field *field, pc_str text, uint64_t *bits) {
    pc_integer number = pc_integer_parse(text);
    if (!number.is_integer) return pc_json_mismatch(field->form);
    if (number.is_huge || number.magnitude > largest_magnitude(field, number.is_negative)) return OUT_OF_RANGE;
    out->is_portable &= number.is_plain;
    *bits = number.is_negative ? -number.magnitude : number.magnitude;
    return NULL;
}

static const char *read_enum(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text,
                             uint64_t *bits) {
    const ProtobufCEnumDescriptor *type = field->enumeration;
    if (token == PC_JSON_STRING) out->is_portable = false;
    for (size_t i = 0; i < type->n_values; i++) {
        if (!pc_str_equal(text, pc_str_of(type->values[i].name))) continue;
        *bits = (uint64_t)type->values[i].value;
        return NULL;
    }
    return read_integer(out, field, text, bits);
}

static const char *read_double(pc_json_output *out, pc_str text, uint64_t *bits) {
    double number = 0;
    if (pc_str_equal(text, PC_STR("NaN"))) {
        number = NAN;
    } else if (pc_str_equal(text, PC_STR("Infinity")) || pc_str_equal(text, PC_STR("-Infinity"))) {
        number = text.at[0] == '-' ? -INFINITY : INFINITY;
    } else {
        if (!pc_double_parse(text, out->buf, &number)) return pc_json_mismatch(PC_JSON_AS_DOUBLE);
        if (isinf(number)) return OUT_OF_RANGE;
    }
    memcpy(bits, &number, sizeof number);
    return NULL;
}

static const char *read_number(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text,
                               uint64_t *bits) {
    switch (field->form) {
    case PC_JSON_AS_BOOL:
        *bits = pc_str_equal(text, PC_STR("true"));
        return token == PC_JSON_BOOL ? NULL : pc_json_mismatch(field->form);
    case PC_JSON_AS_ENUM: return read_enum(out, field, token, text, bits);
    case PC_JSON_AS_DOUBLE: return read_double(out, text, bits);
    default: return read_integer(out, field, text, bits);
    }
}

static const char *write_number(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text) {
    uint64_t bits = 0;
    const char *fault = read_number(out, field, token, text, &bits);
    if (!fault) pc_json_write_bits(out->buf, field, bits);
    return fault;
}

/* Returns where the bytes end, or NULL. There is room for as many as the text has. */
static uint8_t *put_binary(pc_json_output *out, pc_json_form form, pc_str text, uint8_t *at) {
    if (form != PC_JSON_AS_BASE64 && pc_hex_decode(text, at)) return at + text.size / 2;
    if (form == PC_JSON_AS_HEX) return NULL;
    pc_base64 decoded = pc_base64_decode(text, at);
    if (!decoded.is_valid || (form == PC_JSON_AS_HEX_OR_BASE64 && decoded.size != PROFILE_ID_BYTES)) return NULL;
    out->is_portable &= decoded.is_standard && form == PC_JSON_AS_BASE64;
    return at + decoded.size;
}

static const char *write_binary(pc_json_output *out, const pc_json_field *field, pc_str text) {
    uint8_t *at = pc_put_room(out->buf, PC_FIELD_BYTES + text.size);
    if (!at) return NULL;
    uint8_t *content = pc_put_start(at, field->number), *end = put_binary(out, field->form, text, content);
    if (!end) return pc_json_mismatch(field->form);
    pc_put_done(out->buf, pc_put_end(content, end));
    return NULL;
}

const char *pc_json_write_scalar(pc_json_output *out, const pc_json_field *field, pc_json_token token, pc_str text) {
    if (field->wire_type != WIRE_BYTES) return write_number(out, field, token, text);
    if (token != PC_JSON_STRING) return pc_json_mismatch(field->form);
    if (field->form != PC_JSON_AS_TEXT) return write_binary(out, field, text);
    pc_write_bytes_always(out->buf, field->number, text);
    return NULL;
}
