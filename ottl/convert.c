#include "ottl/convert.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A copy for C's parsers, which would skip blanks at its start, and stop at a NUL. */
static pc_status copy_number(pc_ottl_run *run, pc_str text, char **out) {
    if (text.size == 0 || isspace((unsigned char)*text.at) || memchr(text.at, '\0', text.size))
        return pc_ottl_fail(run, "this string is not a number");
    PC_TRY(pc_ottl_allocate(run, text.size + 1, 1, out));
    memcpy(*out, text.at, text.size);
    return PC_OK;
}

/* Moves past what says the base. */
static int take_base(char **digits) {
    static const char letters[] = "box";
    static const int bases[] = {2, 8, 16};
    if (**digits != '0') return 10;
    const char *letter = (*digits)[1] ? strchr(letters, tolower((unsigned char)(*digits)[1])) : NULL;
    if (letter) *digits += 2;
    return letter ? bases[letter - letters] : 8;
}

static int value_of_digit(unsigned char digit) {
    return isdigit(digit) ? digit - '0' : isalpha(digit) ? tolower(digit) - 'a' + 10 : INT32_MAX;
}

pc_status pc_ottl_parse_int(pc_ottl_run *run, pc_str text, int base, int64_t *out) {
    char *digits;
    PC_TRY(copy_number(run, text, &digits));
    int sign = *digits == '-' ? -1 : 1;
    bool takes_underscores = base == 0;
    digits += *digits == '-' || *digits == '+';
    if (base == 0) base = take_base(&digits);
    *out = 0;
    do {
        digits += takes_underscores && *digits == '_';
        int digit = value_of_digit((unsigned char)*digits);
        if (digit >= base) return pc_ottl_fail(run, "this string is not a whole number");
        if (__builtin_mul_overflow(*out, base, out) || __builtin_add_overflow(*out, sign * digit, out))
            return pc_ottl_fail(run, "this number is too large");
    } while (*++digits);
    return PC_OK;
}

static pc_status to_int(pc_ottl_run *run, const pc_value *value, pc_value *out) {
    if (value->type == PC_VALUE_STRING) return pc_ottl_parse_int(run, value->text, 10, &out->integer);
    if (value->type == PC_VALUE_DOUBLE && !(value->real >= -0x1p63 && value->real < 0x1p63))
        return pc_ottl_fail(run, "this number is too large");
    out->integer = value->type == PC_VALUE_BOOL ? value->boolean : (int64_t)value->real;
    return PC_OK;
}

static pc_status to_double(pc_ottl_run *run, const pc_value *value, pc_value *out) {
    if (value->type != PC_VALUE_STRING) {
        out->real = value->type == PC_VALUE_BOOL ? value->boolean : (double)value->integer;
        return PC_OK;
    }
    char *digits, *end;
    PC_TRY(copy_number(run, value->text, &digits));
    errno = 0;
    out->real = strtod(digits, &end);
    if (*end) return pc_ottl_fail(run, "this string is not a number");
    return errno == ERANGE && isinf(out->real) ? pc_ottl_fail(run, "this number is too large") : PC_OK;
}

static pc_status to_bool(pc_ottl_run *run, const pc_value *value, pc_value *out) {
    static const char *const words[] = {"0",     "1",    "f",     "t",    "F",     "T",
                                        "false", "true", "FALSE", "TRUE", "False", "True"};
    if (value->type != PC_VALUE_STRING) {
        out->boolean = pc_ottl_real(value) != 0;
        return PC_OK;
    }
    for (size_t i = 0; i < PC_COUNT(words); i++) {
        out->boolean = i % 2;
        if (pc_str_equal(value->text, pc_str_of(words[i]))) return PC_OK;
    }
    return pc_ottl_fail(run, "this string is neither true nor false");
}

/* A number becomes its 64 bits, the highest first. */
static pc_status to_bytes(pc_ottl_run *run, const pc_value *value, pc_value *out) {
    if (value->type == PC_VALUE_STRING || value->type == PC_VALUE_BOOL) {
        out->text = value->type == PC_VALUE_STRING ? value->text : value->boolean ? PC_STR("\1") : PC_STR("\0");
        return PC_OK;
    }
    uint64_t *bits;
    PC_TRY(pc_ottl_allocate(run, 1, sizeof *bits, &bits));
    *bits = htobe64((uint64_t)value->integer);
    out->text = (pc_str){(const char *)bits, sizeof *bits};
    return PC_OK;
}

static pc_status to_string(pc_ottl_run *run, pc_value *value) {
    size_t start = run->text.size;
    if (value->type == PC_VALUE_BYTES)
        pc_buf_add_hex(&run->text, value->text.at, value->text.size);
    else
        PC_TRY(pc_ottl_add_json(run, value, PC_JSON_ESCAPED));
    return pc_ottl_take_text(run, start, value);
}

pc_status pc_ottl_convert(pc_ottl_run *run, pc_value *value, pc_value_type type) {
    if (value->type == type || value->type == PC_VALUE_EMPTY) return PC_OK;
    if (type == PC_VALUE_STRING) return to_string(run, value);
    if (value->type > PC_VALUE_DOUBLE)
        return pc_ottl_fail(run, "%s cannot become %s", pc_ottl_type_name(value->type), pc_ottl_type_name(type));
    pc_value original = *value;
    *value = (pc_value){.type = type};
    switch (type) {
    case PC_VALUE_INT: return to_int(run, &original, value);
    case PC_VALUE_DOUBLE: return to_double(run, &original, value);
    case PC_VALUE_BOOL: return to_bool(run, &original, value);
    default: return to_bytes(run, &original, value);
    }
}
