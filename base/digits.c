#include "base/digits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool is_negative;
    bool has_bare_point; /* as .5 and 5. have */
    pc_str whole, fraction;
    int64_t exponent;
} decimal;

static bool take_char(pc_str *rest, char wanted) {
    if (rest->size == 0 || rest->at[0] != wanted) return false;
    *rest = pc_str_after(*rest, 1);
    return true;
}

static bool take_digits(pc_str *rest, pc_str *digits) {
    *digits = (pc_str){rest->at, 0};
    while (digits->size < rest->size && pc_is_digit(rest->at[digits->size])) digits->size++;
    *rest = pc_str_after(*rest, digits->size);
    return digits->size > 0;
}

static bool take_exponent(pc_str *rest, int64_t *exponent) {
    int64_t sign = !take_char(rest, '+') && take_char(rest, '-') ? -1 : 1;
    pc_str digits;
    if (!take_digits(rest, &digits)) return false;
    for (size_t i = 0; i < digits.size; i++)
        *exponent = pc_add_saturating(pc_multiply_saturating(*exponent, 10), sign * (digits.at[i] - '0'));
    return true;
}

static bool split_loosely(pc_str text, decimal *out) {
    *out = (decimal){.is_negative = take_char(&text, '-')};
    take_digits(&text, &out->whole);
    if (take_char(&text, '.')) out->has_bare_point = !take_digits(&text, &out->fraction) || !out->whole.size;
    if (out->whole.size + out->fraction.size == 0) return false;
    if ((take_char(&text, 'e') || take_char(&text, 'E')) && !take_exponent(&text, &out->exponent)) return false;
    return text.size == 0;
}

static bool split_decimal(pc_str text, decimal *out) {
    return split_loosely(text, out) && !out->has_bare_point;
}

static size_t digit_count(const decimal *parts) {
    return parts->whole.size + parts->fraction.size;
}

static unsigned digit_at(const decimal *parts, size_t i) {
    return (i < parts->whole.size ? parts->whole.at[i] : parts->fraction.at[i - parts->whole.size]) - '0';
}

static void append_digit(pc_integer *number, unsigned digit) {
    number->is_huge |= __builtin_mul_overflow(number->magnitude, 10, &number->magnitude);
    number->is_huge |= __builtin_add_overflow(number->magnitude, digit, &number->magnitude);
}

static pc_integer integer_of(const decimal *parts) {
    pc_integer number = {.is_integer = true, .is_negative = parts->is_negative};
    int64_t places = pc_add_saturating((int64_t)parts->whole.size, parts->exponent); /* left before the point */
    for (size_t i = 0; i < digit_count(parts); i++) {
        if (places <= 0 && digit_at(parts, i)) return (pc_integer){0};
        if (places <= 0) continue;
        append_digit(&number, digit_at(parts, i));
        places--;
    }
    for (; places > 0 && number.magnitude && !number.is_huge; places--) append_digit(&number, 0);
    return number;
}

static pc_integer parse_any_integer(pc_str text) {
    decimal parts;
    if (!split_decimal(text, &parts)) return (pc_integer){0};
    pc_integer number = integer_of(&parts);
    number.is_plain = text.size == parts.is_negative + parts.whole.size && parts.whole.at[0] != '0';
    return number;
}

pc_integer pc_integer_parse(pc_str text) {
    uint64_t magnitude;
    if (text.size == 0 || pc_leading_digits(text, &magnitude) < text.size) return parse_any_integer(text);
    return (pc_integer){magnitude, .is_integer = true, .is_plain = text.size == 1 || text.at[0] != '0'};
}

/* How far behind the point the last digit is that is not 0. */
static int64_t significant_places(const decimal *parts) {
    size_t end = digit_count(parts);
    while (end && digit_at(parts, end - 1) == 0) end--;
    int64_t written = (int64_t)end - (int64_t)parts->whole.size;
    return end ? PC_MAX(0, pc_add_saturating(written, pc_multiply_saturating(parts->exponent, -1))) : 0;
}

pc_status pc_fixed_parse(pc_str text, pc_fixed *out) {
    decimal parts;
    if (!split_loosely(text, &parts)) return PC_INVALID;
    int64_t places = significant_places(&parts);
    if (places > PC_MOST_DECIMALS) return PC_TOO_LARGE;
    parts.exponent += places;
    pc_integer whole = integer_of(&parts);
    if (whole.is_huge || whole.magnitude > (uint64_t)INT64_MAX + whole.is_negative) return PC_TOO_LARGE;
    *out = (pc_fixed){(int64_t)(whole.is_negative ? -whole.magnitude : whole.magnitude), (unsigned)places};
    return PC_OK;
}

pc_fixed_text pc_fixed_print(pc_fixed number) {
    for (; number.decimals && number.scaled % 10 == 0; number.decimals--) number.scaled /= 10;
    uint64_t magnitude = pc_magnitude(number.scaled);
    uint64_t one = (uint64_t)pc_power_of_ten(number.decimals);
    pc_fixed_text printed;
    /* With no decimals the fraction is 0, which a precision of 0 prints as nothing. */
    snprintf(printed.text, sizeof printed.text, "%s%" PRIu64 "%s%.*" PRIu64, number.scaled < 0 ? "-" : "",
             magnitude / one, number.decimals ? "." : "", (int)number.decimals, magnitude % one);
    return printed;
}

void pc_buf_add_fixed(pc_buf *buf, pc_fixed number) {
    pc_buf_add(buf, pc_str_of(pc_fixed_print(number).text));
}

/* strtod takes the decimal point from the locale, so it gets the digits without one. */
bool pc_double_parse(pc_str text, pc_buf *scratch, double *out) {
    decimal parts;
    if (!split_decimal(text, &parts)) return false;
    size_t start = scratch->size;
    pc_buf_add(scratch, parts.whole);
    pc_buf_add(scratch, parts.fraction);
    pc_buf_printf(scratch, "e%lld", (long long)pc_add_saturating(parts.exponent, -(int64_t)parts.fraction.size));
    if (!scratch->failed) *out = (parts.is_negative ? -1 : 1) * strtod(scratch->at + start, NULL);
    scratch->size = start;
    return !scratch->failed;
}

char *pc_put_decimal(char *at, uint64_t number) {
    char *end = at + 1;
    for (uint64_t power = 10; end < at + PC_DECIMAL_BYTES && number >= power; power *= 10) end++;
    for (char *digit = end; digit > at; number /= 10) *--digit = (char)('0' + number % 10);
    return end;
}

int pc_hex_value(char digit) {
    int letter = (digit | 0x20) - 'a';
    return pc_is_digit(digit) ? digit - '0' : letter >= 0 && letter < 6 ? letter + 10 : -1;
}

bool pc_hex_decode(pc_str text, uint8_t *out) {
    if (text.size % 2) return false;
    for (size_t i = 0; i < text.size; i += 2) {
        int high = pc_hex_value(text.at[i]), low = pc_hex_value(text.at[i + 1]);
        if (high < 0 || low < 0) return false;
        *out++ = (uint8_t)(high << 4 | low);
    }
    return true;
}

static int base64_value(char digit) {
    if (digit >= 'A' && digit <= 'Z') return digit - 'A';
    if (digit >= 'a' && digit <= 'z') return digit - 'a' + 26;
    if (pc_is_digit(digit)) return digit - '0' + 52;
    return digit == '+' || digit == '-' ? 62 : digit == '/' || digit == '_' ? 63 : -1;
}

pc_base64 pc_base64_decode(pc_str text, uint8_t *out) {
    pc_base64 result = {.is_standard = text.size % 4 == 0};
    for (int pads = 0; result.is_standard && pads < 2 && text.size && text.at[text.size - 1] == '='; pads++)
        text.size--;
    unsigned bits = 0, bit_count = 0;
    for (size_t i = 0; i < text.size; i++) {
        int value = base64_value(text.at[i]);
        if (value < 0) return result;
        result.is_standard &= text.at[i] != '-' && text.at[i] != '_';
        bits = bits << 6 | (unsigned)value;
        bit_count += 6;
        if (bit_count < 8) continue;
        bit_count -= 8;
        out[result.size++] = (uint8_t)(bits >> bit_count);
    }
    result.is_valid = text.size % 4 != 1;
    return result;
}

void pc_buf_add_base64(pc_buf *buf, pc_str bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!pc_buf_reserve(buf, (bytes.size + 2) / 3 * 4)) return;
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = PC_MIN(bytes.size - i, 3);
        unsigned group = 0;
        for (size_t j = 0; j < count; j++) group |= (unsigned)(uint8_t)bytes.at[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buf->at[buf->size++] = (char)(j <= count ? digits[group >> (18 - 6 * j) & 63] : '=');
    }
}
