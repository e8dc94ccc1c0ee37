/* Converters that join, cut and test strings. */
#include <arpa/inet.h>
#include <ctype.h>

#include "base/text.h"
#include "ottl/convert.h"
#include "ottl/function.h"

static pc_status concat(pc_ottl_call *call, pc_value *out) {
    pc_ottl_run *run = call->run;
    size_t start = run->text.size;
    PC_EACH (item, call->args[0].items) {
        pc_value part = item->value;
        PC_TRY(pc_ottl_convert(run, &part, PC_VALUE_STRING));
        if (item != call->args[0].items.at) pc_buf_add(&run->text, call->args[1].text);
        pc_buf_add(&run->text, part.type == PC_VALUE_EMPTY ? PC_STR("<nil>") : part.text);
        PC_TRY(pc_ottl_check_size(run, run->text.size));
    }
    return pc_ottl_take_text(run, start, out);
}

/* An empty delimiter splits into characters. */
static pc_status split(pc_ottl_call *call, pc_value *out) {
    pc_str rest = call->args[0].text, delimiter = call->args[1].text;
    pc_ottl_items parts = {.type = PC_VALUE_ARRAY};
    while (rest.size) {
        const char *end = delimiter.size ? memmem(rest.at, rest.size, delimiter.at, delimiter.size)
                                         : rest.at + pc_utf8_first(rest).size;
        if (!end) break;
        pc_str part = {rest.at, (size_t)(end - rest.at)};
        PC_TRY(pc_ottl_add_value(call->run, &parts, pc_string_value(part)));
        rest = pc_str_after(rest, part.size + delimiter.size);
    }
    if (delimiter.size) PC_TRY(pc_ottl_add_value(call->run, &parts, pc_string_value(rest)));
    *out = pc_ottl_finish(&parts);
    return PC_OK;
}

static pc_status substring(pc_ottl_call *call, pc_value *out) {
    pc_str text = call->args[0].text;
    int64_t from = call->args[1].integer, length = call->args[2].integer;
    if (from < 0 || length <= 0 || length > (int64_t)text.size - from)
        return pc_ottl_fail(call->run, "the range is empty, or outside a string of %zu bytes", text.size);
    size_t start = (size_t)from, end = start + (size_t)length;
    while (call->args[3].boolean && start < end && pc_utf8_is_continuation(text.at[start])) start++;
    while (call->args[3].boolean && start < end && end < text.size && pc_utf8_is_continuation(text.at[end])) end--;
    return pc_ottl_make_string(call->run, (pc_str){text.at + start, end - start}, out);
}

static bool is_among(pc_str characters, pc_str character) {
    return characters.size && memmem(characters.at, characters.size, character.at, character.size);
}

static pc_str last_character(pc_str text) {
    size_t start = text.size - 1;
    while (pc_utf8_is_continuation(text.at[start])) start--;
    return pc_str_after(text, start);
}

static pc_status trim(pc_ottl_call *call, pc_value *out) {
    pc_str text = call->args[0].text, unwanted = call->nodes[1] ? call->args[1].text : PC_STR(" ");
    while (text.size && is_among(unwanted, pc_utf8_first(text))) text = pc_str_after(text, pc_utf8_first(text).size);
    while (text.size && is_among(unwanted, last_character(text))) text.size -= last_character(text).size;
    *out = pc_string_value(text);
    return PC_OK;
}

enum { AT_START, AT_END };

static pc_status has_affix(pc_ottl_call *call, pc_value *out) {
    pc_str text = call->args[0].text, affix = call->args[1].text;
    if (call->function->variant == AT_END && text.size > affix.size) text = pc_str_after(text, text.size - affix.size);
    *out = pc_ottl_bool(pc_str_starts_with(text, affix));
    return PC_OK;
}

static pc_status trim_affix(pc_ottl_call *call, pc_value *out) {
    PC_TRY(has_affix(call, out));
    pc_str text = call->args[0].text;
    size_t size = out->boolean ? call->args[1].text.size : 0;
    bool at_end = call->function->variant == AT_END;
    *out = pc_string_value(at_end ? (pc_str){text.at, text.size - size} : pc_str_after(text, size));
    return PC_OK;
}

static pc_status is_valid_luhn(pc_ottl_call *call, pc_value *out) {
    PC_TRY(pc_ottl_expect(call->run, &call->args[0], PC_VALUE_STRING));
    pc_str text = call->args[0].text;
    size_t sum = 0, count = 0;
    while (text.size--) {
        unsigned char digit = (unsigned char)text.at[text.size];
        if (digit == ' ') continue;
        if (!isdigit(digit)) return pc_ottl_fail(call->run, "expected only digits and spaces");
        size_t weighted = (size_t)(digit - '0') << (count++ % 2);
        sum += weighted / 10 + weighted % 10;
    }
    *out = pc_ottl_bool(count && sum % 10 == 0);
    return PC_OK;
}

/* The size of the address in bits, or 0 if `text` is none. */
static int64_t parse_address(pc_str text, uint8_t bytes[16]) {
    char terminated[INET6_ADDRSTRLEN] = "";
    if (text.size == 0 || text.size >= sizeof terminated || memchr(text.at, '\0', text.size)) return 0;
    memcpy(terminated, text.at, text.size);
    return inet_pton(AF_INET, terminated, bytes) == 1 ? 32 : inet_pton(AF_INET6, terminated, bytes) == 1 ? 128 : 0;
}

static pc_status is_in_cidr(pc_ottl_call *call, pc_value *out) {
    uint8_t address[16] = {0}, network[16] = {0};
    int64_t bits = parse_address(call->args[0].text, address), fixed_bits = -1;
    if (bits == 128 && memcmp(address, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0) {
        memcpy(address, address + 12, 4);
        bits = 32;
    }
    *out = pc_ottl_bool(false);
    PC_EACH (item, call->args[1].items) {
        pc_str rest = item->value.text;
        int64_t network_bits = parse_address(pc_str_cut(&rest, '/'), network), same = 0;
        if (rest.size) PC_TRY(pc_ottl_parse_int(call->run, rest, 10, &fixed_bits));
        if (!network_bits || !rest.size || fixed_bits < 0 || fixed_bits > network_bits)
            return pc_ottl_fail(call->run, "expected networks such as 10.0.0.0/8");
        while (same < fixed_bits && !((address[same / 8] ^ network[same / 8]) & 0x80 >> same % 8)) same++;
        out->boolean |= bits == network_bits && same == fixed_bits;
    }
    return PC_OK;
}

static pc_status check_networks(pc_ottl_call *call) {
    return is_in_cidr(call, &(pc_value){0});
}

#define TARGET                                                                                                         \
    { "target", PC_ARG_STRING }

const pc_ottl_function pc_ottl_string_functions[] = {
    {"Concat", concat, .parameters = {{"vals", PC_ARG_LIST}, {"delimiter", PC_ARG_STRING}}},
    {"Split", split, .parameters = {TARGET, {"delimiter", PC_ARG_STRING}}},
    {"Substring", substring,
     .parameters = {TARGET,
                    {"start", PC_ARG_INT},
                    {"length", PC_ARG_INT},
                    {"utf8_safe", PC_ARG_BOOL | PC_ARG_LITERAL | PC_ARG_OPTIONAL}}},
    {"Trim", trim, .parameters = {TARGET, {"replacement", PC_ARG_STRING | PC_ARG_LITERAL | PC_ARG_OPTIONAL}}},
    {"TrimPrefix", trim_affix, .variant = AT_START, .parameters = {TARGET, {"prefix", PC_ARG_STRING}}},
    {"TrimSuffix", trim_affix, .variant = AT_END, .parameters = {TARGET, {"suffix", PC_ARG_STRING}}},
    {"HasPrefix", has_affix, .variant = AT_START, .parameters = {TARGET, {"prefix", PC_ARG_STRING}}},
    {"HasSuffix", has_affix, .variant = AT_END, .parameters = {TARGET, {"suffix", PC_ARG_STRING}}},
    {"IsValidLuhn", is_valid_luhn, .parameters = {{"target", PC_ARG_STRING | PC_ARG_CONVERTED}}},
    {"IsInCIDR", is_in_cidr, check_networks, .parameters = {TARGET, {"networks", PC_ARG_STRINGS}}},
    {0},
};
