/* proto/json/scanner.h: JSON text, a token at a time, for a caller that knows what should come next. The syntax is that
 * of RFC 8259, but that vertical tabs and form feeds are spaces too, and that strings may hold bad UTF-8.
 * Ownership: a scanner borrows its text until it is freed. The text of a key or a value lasts until the next one.
 * Threads: a scanner belongs to one thread at a time. */
#pragma once

#include "base/buf.h"
#include "base/digits.h"
#include "base/hints.h"

typedef enum {
    PC_JSON_NULL,
    PC_JSON_BOOL,
    PC_JSON_NUMBER,
    PC_JSON_STRING,
    PC_JSON_OBJECT,
    PC_JSON_LIST,
} pc_json_token;

typedef struct {
    pc_str text;
    size_t max_levels; /* how many objects and lists may be open at once */
} pc_json_document;

typedef struct {
    const char *at, *end, *start;
    size_t levels, max_levels;
    bool is_plain_line; /* the text so far is one line, and one that a strict parser takes as it came */
    pc_buf unescaped;
    pc_error *err; /* a fault is named with its line and column */
} pc_json_scanner;

/* Starts after the byte-order mark, if there is one. */
pc_json_scanner pc_json_scanner_of(const pc_json_document *document, pc_error *err);
void pc_json_scanner_free(pc_json_scanner *self);

pc_status pc_json_expect_object(pc_json_scanner *self); /* at the start of the text; takes nothing */
pc_status pc_json_expect_end(pc_json_scanner *self);

/* The text is as written, but that a string is unescaped, with U+FFFD for a lone surrogate, and has no quotes. Of an
 * object or a list this takes only the opening bracket; pc_json_parse_value shows how to scan the rest. */
pc_status pc_json_scan_value(pc_json_scanner *self, pc_json_token *token, pc_str *text);
pc_status pc_json_scan_key(pc_json_scanner *self, pc_str *key); /* with its colon */

/* The rare halves of the inline functions below. */
char pc_json_skip_spaces(pc_json_scanner *self); /* returns the character that follows them; NUL at the end */
__attribute__((cold)) pc_status pc_json_fail_to_close(const pc_json_scanner *self, pc_json_token opened);

static inline bool pc_json_opens(pc_json_token token) {
    return token == PC_JSON_OBJECT || token == PC_JSON_LIST;
}

static inline pc_str pc_json_rest(const pc_json_scanner *self) {
    return (pc_str){self->at, (size_t)(self->end - self->at)};
}

static inline bool pc_json_is_at(pc_json_scanner *self, char punctuation) {
    if (self->at == self->end) return false;
    return *self->at == punctuation || (*self->at <= ' ' && pc_json_skip_spaces(self) == punctuation);
}

static inline bool pc_json_take(pc_json_scanner *self, char punctuation) {
    if (!pc_json_is_at(self, punctuation)) return false;
    self->at++;
    return true;
}

static inline bool pc_json_is_empty(pc_json_scanner *self, pc_json_token opened) {
    return pc_json_is_at(self, opened == PC_JSON_LIST ? ']' : '}');
}

static inline pc_status pc_json_close(pc_json_scanner *self, pc_json_token opened) {
    if (!pc_json_take(self, opened == PC_JSON_LIST ? ']' : '}')) return pc_json_fail_to_close(self, opened);
    self->levels--;
    return PC_OK;
}

/* Takes the opening bracket of that kind, if it is next and there is room for another level. */
static inline bool pc_json_take_opening(pc_json_scanner *self, pc_json_token token) {
    if (self->levels == self->max_levels || !pc_json_take(self, token == PC_JSON_LIST ? '[' : '{')) return false;
    self->levels++;
    return true;
}

/* Shortcuts for what nearly all of a request is made of. Each takes what comes next only if that is sound and spelled
 * in the usual way, without spaces, and else leaves it to pc_json_scan_key or pc_json_scan_value. */

enum { PC_JSON_KEY_BYTES = 32 };

/* A key as it is usually written, with its quotes and its colon. */
typedef struct {
    char text[PC_JSON_KEY_BYTES];
    uint8_t mask[PC_JSON_KEY_BYTES]; /* 0xff for each byte that is in use */
    size_t size;
} pc_json_key;

static inline bool pc_json_take_key(pc_json_scanner *self, const pc_json_key *key) {
    if (pc_json_rest(self).size < PC_JSON_KEY_BYTES) return false;
    for (size_t i = 0; i < key->size; i += sizeof(uint64_t))
        if ((pc_word_at(self->at + i) ^ pc_word_at(key->text + i)) & pc_word_at(key->mask + i)) return false;
    self->at += key->size;
    return true;
}

/* How many digits `text` starts with, if they spell a number up to `largest` and something follows them; else 0. */
PC_HOT size_t pc_json_plain_digits(pc_str text, uint64_t largest, uint64_t *out) {
    size_t count = pc_leading_digits(text, out);
    return count == text.size || (*text.at == '0' && count > 1) || *out > largest ? 0 : count;
}

/* From 0 to `largest`, in bare digits or in quotes. */
PC_HOT bool pc_json_take_integer(pc_json_scanner *self, uint64_t largest, uint64_t *out) {
    pc_str rest = pc_json_rest(self);
    if (rest.size && *rest.at == '"') {
        size_t count = pc_json_plain_digits((pc_str){rest.at + 1, rest.size - 1}, largest, out);
        if (!count || rest.at[count + 1] != '"') return false;
        self->at += count + 2;
    } else {
        size_t count = pc_json_plain_digits(rest, largest, out);
        if (!count || (rest.at[count] != ',' && rest.at[count] != ']' && rest.at[count] != '}')) return false;
        self->at += count;
    }
    return true;
}
