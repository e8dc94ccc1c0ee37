#include "formats/jfr/wire.h"

#include "base/text.h"

enum { SEVEN_BIT_GROUPS = 8 }; /* a ninth byte has eight bits */

void pc_jfr_fault(pc_jfr_cursor *in, const char *cause) {
    if (pc_jfr_ok(in)) *in->guard = (pc_jfr_guard){.fault = cause, .fault_at = in->at};
    in->at = in->end;
}

bool pc_jfr_spend(pc_jfr_cursor *in, size_t effort) {
    if (effort > in->guard->effort_left)
        pc_jfr_fault(in, "the chunk spells out to far more than any recording of its size");
    else
        in->guard->effort_left -= effort;
    return pc_jfr_ok(in);
}

pc_str pc_jfr_read_bytes(pc_jfr_cursor *in, size_t size) {
    if (size > (size_t)(in->end - in->at)) {
        pc_jfr_fault(in, "a value runs past the end of its event");
        return (pc_str){0};
    }
    in->at += size;
    return (pc_str){in->at - size, size};
}

uint8_t pc_jfr_read_byte(pc_jfr_cursor *in) {
    pc_str byte = pc_jfr_read_bytes(in, 1);
    return byte.size ? (uint8_t)byte.at[0] : 0;
}

uint64_t pc_jfr_read_varint(pc_jfr_cursor *in) {
    uint64_t number = 0;
    for (int group = 0; group < SEVEN_BIT_GROUPS; group++) {
        uint8_t byte = pc_jfr_read_byte(in);
        number |= (uint64_t)(byte & 0x7f) << 7 * group;
        if (byte < 0x80) return number;
    }
    return number | (uint64_t)pc_jfr_read_byte(in) << 7 * SEVEN_BIT_GROUPS;
}

size_t pc_jfr_read_count(pc_jfr_cursor *in) {
    uint64_t count = pc_jfr_read_varint(in);
    if (count > (size_t)(in->end - in->at)) pc_jfr_fault(in, "a count is larger than the rest of its event");
    return pc_jfr_ok(in) ? count : 0;
}

static bool is_surrogate(uint32_t unit) {
    return (unit & 0xf800) == 0xd800;
}

static void add_character(pc_buf *out, uint32_t character) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (is_surrogate(character)) character = 0xfffd;
    int followers = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    pc_buf_add_char(out, (char)(leads[followers] | character >> 6 * followers));
    while (followers--) pc_buf_add_char(out, (char)(0x80 | (character >> 6 * followers & 0x3f)));
}

/* The character that two code units of UTF-16 make, or 0 if they are no pair. */
static uint32_t paired(uint32_t high, uint32_t low) {
    if ((high & 0xfc00) != 0xd800 || (low & 0xfc00) != 0xdc00) return 0;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static void read_utf16(pc_jfr_cursor *in, size_t units, pc_buf *out) {
    while (units--) {
        uint32_t unit = (uint16_t)pc_jfr_read_varint(in);
        if (!out) continue;
        pc_jfr_cursor ahead = *in;
        uint32_t pair = units && is_surrogate(unit) ? paired(unit, (uint16_t)pc_jfr_read_varint(&ahead)) : 0;
        add_character(out, pair ? pair : unit);
        if (!pair) continue;
        *in = ahead;
        units--;
    }
}

static uint32_t three_byte_surrogate(pc_str text) {
    const uint8_t *bytes = (const uint8_t *)text.at;
    return text.size >= 3 && bytes[0] == 0xed ? 0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f) : 0;
}

/* The JVM's symbols have NUL in two bytes, and a character above U+FFFF in six. */
static void add_modified_utf8(pc_buf *out, pc_str text) {
    for (size_t plain = 0; plain < text.size;) {
        pc_str rest = pc_str_after(text, plain);
        uint32_t character = paired(three_byte_surrogate(rest), three_byte_surrogate(pc_str_after(rest, 3)));
        if (!character && !pc_str_starts_with(rest, PC_STR("\xc0\x80"))) {
            plain++;
            continue;
        }
        pc_buf_add_utf8(out, (pc_str){text.at, plain});
        add_character(out, character);
        text = pc_str_after(rest, character ? 6 : 2);
        plain = 0;
    }
    pc_buf_add_utf8(out, text);
}

static void read_characters(pc_jfr_cursor *in, uint8_t tag, pc_buf *out) {
    size_t count = pc_jfr_read_count(in);
    if ((out || tag == PC_JFR_UTF16_TAG) && !pc_jfr_spend(in, count)) return;
    if (tag == PC_JFR_UTF16_TAG) {
        read_utf16(in, count, out);
        return;
    }
    pc_str bytes = pc_jfr_read_bytes(in, count);
    if (!out) return;
    if (tag == PC_JFR_LATIN1_TAG)
        for (size_t i = 0; i < bytes.size; i++) add_character(out, (uint8_t)bytes.at[i]);
    else if (pc_utf8_is_valid(bytes))
        pc_buf_add(out, bytes);
    else
        add_modified_utf8(out, bytes);
}

void pc_jfr_read_string(pc_jfr_cursor *in, pc_buf *out) {
    uint8_t tag = pc_jfr_read_byte(in);
    if (tag > PC_JFR_LATIN1_TAG)
        pc_jfr_fault(in, "a string has an unknown encoding");
    else if (tag == PC_JFR_POOLED_TAG)
        pc_jfr_read_varint(in);
    else if (tag > PC_JFR_POOLED_TAG)
        read_characters(in, tag, out);
}

void pc_jfr_add_varint(pc_buf *out, uint64_t number) {
    for (int group = 0; group < SEVEN_BIT_GROUPS && number >= 0x80; group++, number >>= 7)
        pc_buf_add_char(out, (char)(number | 0x80));
    pc_buf_add_char(out, (char)number);
}

void pc_jfr_add_string(pc_buf *out, pc_str text) {
    pc_buf_add_char(out, PC_JFR_UTF8_TAG);
    pc_jfr_add_varint(out, text.size);
    pc_buf_add(out, text);
}

uint64_t pc_jfr_event_size(uint64_t body_bytes) {
    uint64_t own_bytes = 1;
    while (own_bytes <= SEVEN_BIT_GROUPS && (body_bytes + own_bytes) >> 7 * own_bytes) own_bytes++;
    return body_bytes + own_bytes;
}
