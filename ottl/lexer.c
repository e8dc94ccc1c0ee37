#include "ottl/lexer.h"

#include "base/digits.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool has_at(pc_str text, size_t at, const char *any_of) {
    return at < text.size && text.at[at] && strchr(any_of, text.at[at]);
}

static size_t skip(pc_str text, size_t at, const char *any_of) {
    while (has_at(text, at, any_of)) at++;
    return at;
}

static pc_token token_of(pc_token_kind kind, pc_str text, size_t size) {
    return (pc_token){kind, {text.at, size}};
}

static pc_token number(pc_str text) {
    size_t end = skip(text, 2, DIGITS "abcdefABCDEF");
    if (pc_str_starts_with(text, PC_STR("0x")) && end > 2) return token_of(PC_TOKEN_BYTES, text, end);
    end = skip(text, 0, DIGITS);
    if (!has_at(text, end, ".")) return token_of(PC_TOKEN_INT, text, end);
    end = skip(text, end + 1, DIGITS);
    size_t exponent = end + 1 + has_at(text, end + 1, "+-");
    if (has_at(text, end, "eE") && has_at(text, exponent, DIGITS)) end = skip(text, exponent, DIGITS);
    return token_of(PC_TOKEN_FLOAT, text, end);
}

static pc_token string(pc_str text) {
    for (size_t at = 1; at < text.size; at += text.at[at] == '\\' ? 2 : 1)
        if (text.at[at] == '"') return token_of(PC_TOKEN_STRING, text, at + 1);
    return token_of(PC_TOKEN_STRAY, text, text.size);
}

static pc_token first_token(pc_str text) {
    if (text.size == 0) return token_of(PC_TOKEN_END, text, 0);
    if (has_at(text, 0, LETTERS)) return token_of(PC_TOKEN_WORD, text, skip(text, 0, LETTERS DIGITS));
    if (has_at(text, has_at(text, 0, "."), DIGITS)) return number(text);
    if (has_at(text, 0, "\"")) return string(text);
    if ((has_at(text, 0, "=!<>") && has_at(text, 1, "=")) || pc_str_starts_with(text, PC_STR("=>")))
        return token_of(PC_TOKEN_SIGN, text, 2);
    if (has_at(text, 0, "=<>+-*/(){}[]:,.")) return token_of(PC_TOKEN_SIGN, text, 1);
    return (pc_token){PC_TOKEN_STRAY, pc_utf8_first(text)};
}

pc_token pc_token_take(pc_str *rest) {
    size_t blanks = skip(*rest, 0, " \t\n\f\r");
    pc_token token = first_token((pc_str){rest->at + blanks, rest->size - blanks});
    *rest = (pc_str){token.text.at + token.text.size, rest->size - blanks - token.text.size};
    return token;
}

static bool take_code(pc_str *rest, size_t digits, uint32_t *code) {
    uint8_t bytes[4];
    if (rest->size < digits || !pc_hex_decode((pc_str){rest->at, digits}, bytes)) return false;
    for (size_t i = 0; i < digits / 2; i++) *code = *code << 8 | bytes[i];
    *rest = pc_str_after(*rest, digits);
    return true;
}

/* `*rest` starts after the backslash. */
static bool add_escape(pc_str *rest, pc_buf *out) {
    static const char letters[] = "abfnrtv\\\"", meanings[] = "\a\b\f\n\r\t\v\\\"";
    pc_str escape = *rest;
    uint32_t code = 0;
    *rest = pc_str_after(escape, 1);
    if (has_at(escape, 0, "uU")) {
        bool is_whole = take_code(rest, *escape.at == 'u' ? 4 : 8, &code);
        pc_buf_add_code_point(out, code);
        return is_whole && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    }
    if (has_at(escape, 0, letters)) {
        code = (uint8_t)meanings[strchr(letters, *escape.at) - letters];
    } else if (has_at(escape, 0, "0123") && has_at(escape, 1, "01234567") && has_at(escape, 2, "01234567")) {
        for (size_t i = 0; i < 3; i++) code = code * 8 + (uint32_t)(escape.at[i] - '0');
        *rest = pc_str_after(escape, 3);
    } else if (!has_at(escape, 0, "x") || !take_code(rest, 2, &code)) {
        return false;
    }
    pc_buf_add_code_point(out, code); /* unlike in Go, \xff is a character and not a byte */
    return true;
}

bool pc_token_unquote(pc_token token, pc_buf *out) {
    for (pc_str rest = {token.text.at + 1, token.text.size - 2}; rest.size;) {
        char first = *rest.at;
        rest = pc_str_after(rest, 1);
        if (first != '\\')
            pc_buf_add_char(out, first);
        else if (!add_escape(&rest, out))
            return false;
    }
    return true;
}
