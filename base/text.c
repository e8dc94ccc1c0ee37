#include "base/text.h"

#include <langinfo.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t size;
    bool valid;
} sequence;

/* Measures the first character, or the longest start of one (table 3-7 of the Unicode standard). */
static sequence first_sequence(pc_str text) {
    const uint8_t *bytes = (const uint8_t *)text.at;
    uint8_t lead = bytes[0];
    if (lead < 0xc2 || lead > 0xf4) return (sequence){1, lead < 0x80};
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;  /* no overlong forms */
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf; /* no surrogates, nothing past U+10FFFF */
    for (size_t i = 1; i < size; i++) {
        if (i == text.size || bytes[i] < low || bytes[i] > high) return (sequence){i, false};
        low = 0x80;
        high = 0xbf;
    }
    return (sequence){size, true};
}

pc_str pc_utf8_first(pc_str text) {
    return (pc_str){text.at, first_sequence(text).size};
}

uint32_t pc_utf8_code_point(pc_str character) {
    uint32_t code = (uint8_t)*character.at & (character.size == 1 ? 0x7fU : 0x7fU >> character.size);
    for (size_t i = 1; i < character.size; i++) code = code << 6 | (character.at[i] & 0x3f);
    return code;
}

void pc_buf_add_code_point(pc_buf *buf, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    pc_buf_add_char(buf, (char)(leads[more] | code >> 6 * more));
    while (more--) pc_buf_add_char(buf, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static bool is_ascii(uint64_t word) {
    return !(word & PC_IN_EACH_BYTE(0x80));
}

size_t pc_ascii_size(pc_str text) {
    const size_t word = sizeof(uint64_t);
    size_t size = 0;
    for (; text.size - size >= 4 * word; size += 4 * word) {
        const char *at = text.at + size;
        if (!is_ascii(pc_word_at(at) | pc_word_at(at + word) | pc_word_at(at + 2 * word) | pc_word_at(at + 3 * word)))
            break;
    }
    while (text.size - size >= word && is_ascii(pc_word_at(text.at + size))) size += word;
    if (text.size >= word && text.size - size < word && is_ascii(pc_word_at(text.at + text.size - word)))
        return text.size;
    while (size < text.size && is_ascii((uint8_t)text.at[size])) size++;
    return size;
}

bool pc_utf8_is_valid(pc_str text) {
    while (text.size) {
        sequence first = is_ascii((uint8_t)*text.at) ? (sequence){pc_ascii_size(text), true} : first_sequence(text);
        if (!first.valid) return false;
        text = pc_str_after(text, first.size);
    }
    return true;
}

size_t pc_control_size(pc_str text) {
    const uint8_t *bytes = (const uint8_t *)text.at;
    if (text.size >= 1 && (bytes[0] < 0x20 || bytes[0] == 0x7f)) return 1;
    if (text.size >= 2 && bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0) return 2;
    return pc_str_starts_with(text, PC_STR("\u2028")) || pc_str_starts_with(text, PC_STR("\u2029")) ? 3 : 0;
}

static void add_escape(pc_buf *buf, pc_str control) {
    unsigned last = (uint8_t)control.at[control.size - 1];
    if (last == '\n' || last == '\t' || last == '\r')
        pc_buf_printf(buf, "\\%c", last == '\n' ? 'n' : last == '\t' ? 't' : 'r');
    else
        pc_buf_printf(buf, "\\u%04x", control.size == 3 ? 0x2000 | (last & 0x3f) : last);
}

typedef enum { ESCAPE_NOTHING, ESCAPE_CONTROLS, ESCAPE_QUOTES_TOO } escaping;

/* How many bytes at the start of `text` are ASCII that is never escaped. */
static size_t plain_size(pc_str text) {
    size_t size = 0;
    for (; size < text.size; size++) {
        uint8_t byte = (uint8_t)text.at[size];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') break;
    }
    return size;
}

static void add_text(pc_buf *buf, pc_str text, escaping escape) {
    while (text.size && !buf->failed) {
        pc_str plain = {text.at, plain_size(text)};
        pc_buf_add(buf, plain);
        text = pc_str_after(text, plain.size);
        if (text.size == 0) return;
        sequence first = first_sequence(text);
        pc_str character = first.valid ? (pc_str){text.at, first.size} : PC_STR("\ufffd");
        if (escape == ESCAPE_QUOTES_TOO && (text.at[0] == '"' || text.at[0] == '\\')) pc_buf_add_char(buf, '\\');
        if (escape != ESCAPE_NOTHING && pc_control_size(character))
            add_escape(buf, character);
        else
            pc_buf_add(buf, character);
        text = pc_str_after(text, first.size);
    }
}

void pc_buf_add_utf8(pc_buf *buf, pc_str text) {
    add_text(buf, text, ESCAPE_NOTHING);
}

void pc_buf_add_printable(pc_buf *buf, pc_str text) {
    add_text(buf, text, ESCAPE_CONTROLS);
}

void pc_buf_add_quoted(pc_buf *buf, pc_str text) {
    pc_buf_add_char(buf, '"');
    add_text(buf, text, ESCAPE_QUOTES_TOO);
    pc_buf_add_char(buf, '"');
}

void pc_buf_add_double(pc_buf *buf, double number) {
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number) break;
    }
    const char *point = nl_langinfo(RADIXCHAR), *found = strstr(digits, point); /* a program may have set a locale */
    if (found) {
        pc_buf_add(buf, (pc_str){digits, (size_t)(found - digits)});
        pc_buf_add_char(buf, '.');
    }
    pc_buf_add(buf, pc_str_of(found ? found + strlen(point) : digits));
}
