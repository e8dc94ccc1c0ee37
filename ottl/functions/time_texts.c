/* Converters between times and texts. Their formats look like those of strftime, but several letters differ. */
#include <ctype.h>
#include <strings.h>

#include "base/digits.h"
#include "ottl/function.h"
#include "ottl/times.h"

/* A piece of a format, for strftime and for strptime. The second is NULL if it cannot be read. */
typedef struct {
    const char *letters, *written, *read;
} directive;

static const directive directives[] = {
    {"Y", "%Y", "%Y"},
    {"y", "%y", "%y"},
    {"m", "%m", "%m"},
    {"o", "%_m", "%m"},
    {"q", "%-m", "%m"},
    {"bh", "%b", "%b"},
    {"B", "%B", "%B"},
    {"d", "%d", "%d"},
    {"e", "%e", "%d"},
    {"g", "%-d", "%d"},
    {"a", "%a", "%a"},
    {"A", "%A", "%A"},
    {"H", "%H", "%H"},
    {"I", "%I", "%I"},
    {"l", "%-I", "%I"},
    {"p", "%p", "%p"},
    {"P", "%P", "%p"},
    {"M", "%M", "%M"},
    {"S", "%S", "%S"},
    {"z", "Z", "%z"},
    {"i", "+00", "%z"},
    {"j", "+00:00", "%z"},
    {"k", "+00:00:00", NULL},
    {"w", "+000000", NULL},
    {"Z", "UTC", "UTC"},
    {"Dx", "%m/%d/%Y", "%m/%d/%Y"},
    {"F", "%F", "%F"},
    {"TX", "%T", "%T"},
    {"r", "%I:%M:%S %P", "%I:%M:%S %p"},
    {"R", "%R", "%R"},
    {"c", "%a %b %d %T %Y", "%a %b %d %T %Y"},
    {"n", "%n", "%n"},
    {"t", "%t", "%t"},
    {"%", "%%", "%%"},
};

/* One of: a directive, a fraction of a second with the point or comma before it, or a byte that stands for itself. */
typedef struct {
    const directive *directive;
    unsigned fraction_digits;
    char byte;
} piece;

static const directive *find_directive(char letter) {
    for (size_t i = 0; letter && i < PC_COUNT(directives); i++)
        if (strchr(directives[i].letters, letter)) return &directives[i];
    return NULL;
}

static bool is_point(char byte) {
    return byte == '.' || byte == ',';
}

static piece take_piece(pc_str *rest) {
    const char *at = rest->at;
    piece taken = {.byte = *at};
    if (rest->size >= 3 && is_point(at[0]) && at[1] == '%')
        taken.fraction_digits = at[2] == 'L' ? 3 : at[2] == 'f' ? 6 : at[2] == 's' ? 9 : 0;
    if (rest->size >= 2 && at[0] == '%') taken.directive = find_directive(at[1]);
    *rest = pc_str_after(*rest, taken.fraction_digits ? 3 : taken.directive ? 2 : 1);
    return taken;
}

static pc_status check_format(pc_ottl_call *call, bool is_read) {
    pc_str rest = call->args[1].text;
    if (!rest.size) return pc_ottl_fail(call->run, "format cannot be empty");
    while (rest.size) {
        piece next = take_piece(&rest);
        if (isdigit((unsigned char)next.byte)) return pc_ottl_fail(call->run, "format cannot hold digits");
        if (next.directive && is_read && !next.directive->read)
            return pc_ottl_fail(call->run, "%%%s is not supported; use %%z", next.directive->letters);
        if (next.byte == '%' && !next.directive)
            return pc_ottl_fail(call->run, "format has an unknown directive, or %%L, %%f or %%s after no point");
    }
    return PC_OK;
}

static pc_status check_format_time(pc_ottl_call *call) {
    return check_format(call, false);
}

static pc_status check_time(pc_ottl_call *call) {
    if (call->nodes[2] && !pc_str_equal(call->args[2].text, PC_STR("UTC")))
        return pc_ottl_fail(call->run, "no location is supported but \"UTC\"");
    return check_format(call, true);
}

/* It has no zeros at its end, and no point if that leaves nothing. */
static void add_fraction(pc_buf *out, piece fraction, int64_t ns) {
    int64_t digits = ns / pc_power_of_ten(9 - fraction.fraction_digits);
    if (!digits) return;
    pc_buf_add_char(out, fraction.byte);
    pc_buf_add(out, pc_str_of(pc_fixed_print((pc_fixed){digits, fraction.fraction_digits}).text + strlen("0.")));
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the formats are those of the table */

static pc_status format_time(pc_ottl_call *call, pc_value *out) {
    pc_buf *text = &call->run->text;
    size_t start = text->size;
    pc_ottl_date date = pc_ottl_date_of(call->args[0].integer);
    for (pc_str rest = call->args[1].text; rest.size;) {
        piece next = take_piece(&rest);
        char spelled[32];
        if (next.directive)
            pc_buf_add(text,
                       (pc_str){spelled, strftime(spelled, sizeof spelled, next.directive->written, &date.parts)});
        else if (next.fraction_digits)
            add_fraction(text, next, date.fraction_ns);
        else
            pc_buf_add_char(text, next.byte);
    }
    return pc_ottl_take_text(call->run, start, out);
}

/* These return what follows, or NULL if `text` does not fit. */

static const char *read_any_fraction(const char *text, int64_t *ns) {
    if (!text || !is_point(text[0]) || !isdigit((unsigned char)text[1])) return text;
    *ns = 0;
    for (int64_t weight = PC_OTTL_SECOND / 10; isdigit((unsigned char)*++text); weight /= 10)
        *ns += (*text - '0') * weight;
    return text;
}

/* strptime joins %p to an hour only within one call. */
static const char *read_half_of_day(const char *text, bool *is_after_noon) {
    *is_after_noon = strncasecmp(text, "pm", 2) == 0;
    return *is_after_noon || strncasecmp(text, "am", 2) == 0 ? text + 2 : NULL;
}

static const char *read_date(const char *text, pc_str format, pc_ottl_date *date) {
    bool is_after_noon = false;
    while (text && format.size) {
        piece next = take_piece(&format);
        const char *read = next.directive ? next.directive->read : (char[]){next.byte, '\0'};
        if (strcmp(read, "%p") == 0)
            text = read_half_of_day(text, &is_after_noon);
        else if (!next.fraction_digits)
            text = strptime(text, read, &date->parts);
        bool ends_in_seconds = strcmp(read, "%S") == 0 || strcmp(read, "%T") == 0;
        if (ends_in_seconds || next.fraction_digits) text = read_any_fraction(text, &date->fraction_ns);
    }
    if (is_after_noon && date->parts.tm_hour < 12) date->parts.tm_hour += 12;
    return text;
}

/* What the format leaves out is that of the start of this year. */
static pc_status parse_time(pc_ottl_call *call, pc_value *out) {
    pc_str given = call->args[0].text;
    const char *text = pc_arena_copy(&call->run->scratch, given);
    if (!text) return pc_fail_nomem(call->run->err);
    int this_year = pc_ottl_date_of(time(NULL) * PC_OTTL_SECOND).parts.tm_year;
    pc_ottl_date date = {.parts = {.tm_year = this_year, .tm_mday = 1}};
    if (read_date(text, call->args[1].text, &date) != text + given.size)
        return pc_ottl_fail(call->run, "the text does not fit the format");
    struct tm normal = date.parts;
    pc_int128 seconds = timegm(&normal) - date.parts.tm_gmtoff;
    if (normal.tm_mday != date.parts.tm_mday || normal.tm_sec != date.parts.tm_sec)
        return pc_ottl_fail(call->run, "there is no such date");
    return pc_ottl_make_time(call->run, seconds * PC_OTTL_SECOND + date.fraction_ns, out);
}

const pc_ottl_function pc_ottl_time_text_functions[] = {
    {"FormatTime", format_time, check_format_time,
     .parameters = {{"time", PC_ARG_TIME}, {"format", PC_ARG_STRING | PC_ARG_LITERAL}}},
    {"Time", parse_time, check_time,
     .parameters = {{"time", PC_ARG_STRING},
                    {"format", PC_ARG_STRING | PC_ARG_LITERAL},
                    {"location", PC_ARG_STRING | PC_ARG_LITERAL | PC_ARG_OPTIONAL}}},
    {0},
};
