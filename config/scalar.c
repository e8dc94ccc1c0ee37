/* libyaml leaves the meaning of unquoted scalars to its caller. These are the rules of the Collector's YAML library. */
#include "config/node.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 80 };

static bool is_word(const char *text, const char *lower, const char *title, const char *upper) {
    return strcmp(text, lower) == 0 || strcmp(text, title) == 0 || strcmp(text, upper) == 0;
}

/* Copies what may be a number without its underscores. */
static bool copy_digits(const char *text, char digits[LONGEST_NUMBER]) {
    const char *first = text + (*text == '-' || *text == '+');
    if ((!isdigit((unsigned char)*first) && *first != '.') || strlen(text) >= LONGEST_NUMBER) return false;
    for (; *text; text++)
        if (*text != '_') *digits++ = *text;
    *digits = '\0';
    return true;
}

bool pc_scalar_integer(const char *text, int64_t *out) {
    char digits[LONGEST_NUMBER], *end;
    if (!copy_digits(text, digits)) return false;
    char *prefix = digits + (*digits == '-' || *digits == '+');
    int base = prefix[0] != '0' ? 0 : prefix[1] == 'o' ? 8 : prefix[1] == 'b' ? 2 : 0;
    if (base && prefix[2]) prefix[1] = '0'; /* strtoll knows 0x and a bare 0, but not these two */
    errno = 0;
    *out = strtoll(digits, &end, base);
    return end != digits && *end == '\0' && errno == 0;
}

bool pc_scalar_real(const char *text, double *out) {
    char digits[LONGEST_NUMBER], *end;
    int64_t integer;
    if (pc_scalar_integer(text, &integer)) {
        *out = (double)integer;
        return true;
    }
    if (!copy_digits(text, digits) || digits[strspn(digits, "0123456789+-.eE")]) return false;
    *out = strtod(digits, &end);
    return end != digits && *end == '\0' && isfinite(*out);
}

bool pc_scalar_is_true(const char *text) {
    return is_word(text, "true", "True", "TRUE");
}

pc_node_type pc_scalar_type(const char *text) {
    int64_t integer;
    double real;
    if (*text == '\0' || strcmp(text, "~") == 0 || is_word(text, "null", "Null", "NULL")) return PC_NODE_NULL;
    if (pc_scalar_is_true(text) || is_word(text, "false", "False", "FALSE")) return PC_NODE_BOOL;
    if (pc_scalar_integer(text, &integer)) return PC_NODE_INT;
    return pc_scalar_real(text, &real) ? PC_NODE_FLOAT : PC_NODE_STRING;
}
