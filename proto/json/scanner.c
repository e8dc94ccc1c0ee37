#include "proto/json/scanner.h"

#include "base/text.h"

#define BYTE_ORDER_MARK PC_STR(PC_BYTE_ORDER_MARK)

enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATES_EACH = 0x400, REPLACEMENT_CHARACTER = 0xfffd };

pc_json_scanner pc_json_scanner_of(const pc_json_document *document, pc_error *err) {
    bool has_mark = pc_str_starts_with(document->text, BYTE_ORDER_MARK);
    pc_str text = pc_str_after(document->text, has_mark ? BYTE_ORDER_MARK.size : 0);
    return (pc_json_scanner){.at = text.at,
                             .end = text.at + text.size,
                             .start = text.at,
                             .max_levels = document->max_levels,
                             .is_plain_line = !has_mark,
                             .err = err};
}

void pc_json_scanner_free(pc_json_scanner *self) {
    pc_buf_free(&self->unescaped);
}

/* Columns count characters. */
__attribute__((cold)) static pc_status fail_here(const pc_json_scanner *self, const char *cause) {
    size_t line = 1, column = 1;
    for (const char *at = self->start; at < self->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + !pc_utf8_is_continuation(*at);
    }
    return pc_fail(self->err, PC_INVALID, "line %zu, column %zu: %s", line, column, cause);
}

static pc_status fail_syntax(const pc_json_scanner *self, const char *cause) {
    return fail_here(self, self->at < self->end ? cause : "the JSON is cut off");
}

pc_status pc_json_fail_to_close(const pc_json_scanner *self, pc_json_token opened) {
    return fail_syntax(self, opened == PC_JSON_LIST ? "a comma or ] must follow an item of a list"
                                                    : "a comma or } must follow a value in an object");
}

static char current(const pc_json_scanner *self) {
    return (char)(self->at < self->end ? *self->at : '\0');
}

/* Unlike pc_json_take, these two work within a token, so they skip no spaces. */
static bool take_char(pc_json_scanner *self, char wanted) {
    bool is_there = current(self) == wanted;
    self->at += is_there;
    return is_there;
}

static bool take_digits(pc_json_scanner *self) {
    const char *first = self->at;
    while (pc_is_digit(current(self))) self->at++;
    return self->at > first;
}

char pc_json_skip_spaces(pc_json_scanner *self) {
    for (;; self->at++) {
        char next = current(self);
        if (next == '\n' || next == '\r' || next == '\v' || next == '\f')
            self->is_plain_line = false;
        else if (next != ' ' && next != '\t')
            return next;
    }
}

pc_status pc_json_expect_object(pc_json_scanner *self) {
    if (pc_json_skip_spaces(self) == '{') return PC_OK;
    return fail_here(self, self->at < self->end ? "the JSON must be an object" : "there is no JSON object");
}

pc_status pc_json_expect_end(pc_json_scanner *self) {
    pc_json_skip_spaces(self);
    return self->at < self->end ? fail_here(self, "more follows the JSON object") : PC_OK;
}

/* Subtracting sets the top bit of a byte that is below the bound, and `~word` rules out those that had it before. */
static bool has_byte_below(uint64_t word, uint8_t bound) {
    return (word - PC_IN_EACH_BYTE(bound)) & ~word & PC_IN_EACH_BYTE(0x80);
}

static bool is_verbatim(uint64_t word) {
    return !has_byte_below(word, ' ') && !has_byte_below(word ^ PC_IN_EACH_BYTE('"'), 1) &&
           !has_byte_below(word ^ PC_IN_EACH_BYTE('\\'), 1);
}

/* The part of a string up to a quote, an escape or a control character. */
static pc_str take_verbatim(pc_json_scanner *self) {
    const char *at = self->at;
    while ((size_t)(self->end - at) >= sizeof(uint64_t) && is_verbatim(pc_word_at(at))) at += sizeof(uint64_t);
    while (at < self->end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ') at++;
    pc_str run = {self->at, (size_t)(at - self->at)};
    self->at = at;
    self->is_plain_line &= pc_utf8_is_valid(run);
    return run;
}

/* The four digits after \u. Stops at the first that is wrong. */
static bool take_code_unit(pc_json_scanner *self, uint32_t *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++, self->at++) {
        int digit = pc_hex_value(current(self));
        if (digit < 0) return false;
        *unit = *unit << 4 | (uint32_t)digit;
    }
    return true;
}

static bool is_among(uint32_t unit, uint32_t surrogates) {
    return unit >= surrogates && unit < surrogates + SURROGATES_EACH;
}

static bool take_low_surrogate(pc_json_scanner *self, uint32_t *unit) {
    const char *before = self->at;
    if (take_char(self, '\\') && take_char(self, 'u') && take_code_unit(self, unit) && is_among(*unit, LOW_SURROGATES))
        return true;
    self->at = before;
    return false;
}

static pc_status scan_code_point(pc_json_scanner *self) {
    uint32_t code, low;
    if (!take_code_unit(self, &code)) return fail_syntax(self, "four hex digits must follow \\u");
    if (is_among(code, HIGH_SURROGATES) && take_low_surrogate(self, &low)) {
        code = 0x10000 + (code - HIGH_SURROGATES) * SURROGATES_EACH + (low - LOW_SURROGATES);
    } else if (is_among(code, HIGH_SURROGATES) || is_among(code, LOW_SURROGATES)) {
        code = REPLACEMENT_CHARACTER;
        self->is_plain_line = false;
    }
    pc_buf_add_code_point(&self->unescaped, code);
    return PC_OK;
}

/* What follows a backslash. */
static pc_status scan_escape(pc_json_scanner *self) {
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    if (take_char(self, 'u')) return scan_code_point(self);
    const char *found = current(self) ? strchr(written, current(self)) : NULL;
    if (!found) return fail_syntax(self, "invalid escape in a string");
    self->at++;
    pc_buf_add_char(&self->unescaped, meant[found - written]);
    return PC_OK;
}

/* `text` comes as the part before the first escape. */
static pc_status scan_escaped_string(pc_json_scanner *self, pc_str *text) {
    self->unescaped.size = 0;
    pc_buf_add(&self->unescaped, *text);
    while (take_char(self, '\\')) {
        PC_TRY(scan_escape(self));
        pc_buf_add(&self->unescaped, take_verbatim(self));
    }
    *text = pc_buf_str(&self->unescaped);
    return pc_buf_status(&self->unescaped, self->err);
}

static pc_status scan_string(pc_json_scanner *self, pc_str *text) {
    self->at++;
    *text = take_verbatim(self);
    if (current(self) == '\\') PC_TRY(scan_escaped_string(self, text));
    return take_char(self, '"') ? PC_OK : fail_syntax(self, "a control character in a string must be escaped");
}

static bool take_number(pc_json_scanner *self) {
    take_char(self, '-');
    if (!take_char(self, '0') && !take_digits(self)) return false;
    if (take_char(self, '.') && !take_digits(self)) return false;
    if (!take_char(self, 'e') && !take_char(self, 'E')) return true;
    if (!take_char(self, '+')) take_char(self, '-');
    return take_digits(self);
}

static pc_status scan_number(pc_json_scanner *self, pc_str *text) {
    const char *first = self->at;
    if (current(self) != '-' && !pc_is_digit(current(self))) return fail_syntax(self, "a value must start here");
    bool is_sound = take_number(self), is_cut_off = self->levels && self->at == self->end;
    *text = (pc_str){first, (size_t)(self->at - first)};
    return is_sound && !is_cut_off ? PC_OK : fail_syntax(self, "a digit is missing from a number");
}

static pc_status scan_word(pc_json_scanner *self, pc_str word, pc_str *text) {
    for (size_t i = 0; i < word.size; i++)
        if (!take_char(self, word.at[i])) return fail_syntax(self, "a bare word must be true, false or null");
    *text = word;
    return PC_OK;
}

static pc_status scan_opening(pc_json_scanner *self, pc_json_token token, pc_str *text) {
    *text = (pc_str){self->at, 1};
    return pc_json_take_opening(self, token) ? PC_OK : fail_here(self, "values are nested too deep");
}

pc_status pc_json_scan_value(pc_json_scanner *self, pc_json_token *token, pc_str *text) {
    switch (pc_json_skip_spaces(self)) {
    case '"': *token = PC_JSON_STRING; return scan_string(self, text);
    case '{': *token = PC_JSON_OBJECT; return scan_opening(self, *token, text);
    case '[': *token = PC_JSON_LIST; return scan_opening(self, *token, text);
    case 't': *token = PC_JSON_BOOL; return scan_word(self, PC_STR("true"), text);
    case 'f': *token = PC_JSON_BOOL; return scan_word(self, PC_STR("false"), text);
    case 'n': *token = PC_JSON_NULL; return scan_word(self, PC_STR("null"), text);
    default: *token = PC_JSON_NUMBER; return scan_number(self, text);
    }
}

pc_status pc_json_scan_key(pc_json_scanner *self, pc_str *key) {
    if (pc_json_skip_spaces(self) != '"') return fail_syntax(self, "invalid object key (must be a string)");
    PC_TRY(scan_string(self, key));
    return pc_json_take(self, ':') ? PC_OK : fail_syntax(self, "a colon must follow a key");
}
