/* Format: Go's printf, which also says in its output what was wrong with its arguments. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "ottl/convert.h"
#include "ottl/function.h"

enum { LARGEST_WIDTH = 1000000 };

typedef struct {
    bool pads_right, pads_with_zeros, shows_base;
    char plus;            /* what stands before a number that is not negative, or NUL */
    int width, precision; /* the second is -1 if it is not given */
    size_t index;         /* of the argument, from 1; 0 for the next */
    char verb;
} directive;

static bool take(pc_str *rest, char sign) {
    bool is_there = rest->size && *rest->at == sign;
    if (is_there) *rest = pc_str_after(*rest, 1);
    return is_there;
}

static int take_number(pc_str *rest) {
    int number = 0;
    for (; rest->size && isdigit((unsigned char)*rest->at); *rest = pc_str_after(*rest, 1))
        number = PC_MIN(number * 10 + (*rest->at - '0'), LARGEST_WIDTH);
    return number;
}

/* Takes what follows a %. The verb is NUL if the directive is cut short. */
static directive take_directive(pc_str *rest) {
    directive d = {0};
    for (; rest->size && *rest->at && strchr("-0#+ ", *rest->at); *rest = pc_str_after(*rest, 1)) {
        d.pads_right |= *rest->at == '-';
        d.pads_with_zeros |= *rest->at == '0';
        d.shows_base |= *rest->at == '#';
        if (*rest->at == '+' || (*rest->at == ' ' && !d.plus)) d.plus = *rest->at;
    }
    d.width = take_number(rest);
    d.precision = take(rest, '.') ? take_number(rest) : -1;
    if (take(rest, '[') && (!(d.index = (size_t)take_number(rest)) || !take(rest, ']'))) return d;
    if (rest->size) d.verb = *rest->at;
    *rest = pc_str_after(*rest, 1);
    return d;
}

static pc_status check_directive(pc_ottl_run *run, const directive *d) {
    if (d->verb && strchr("%vsqdbocxXeEfFgtT", d->verb)) return PC_OK;
    return pc_ottl_fail(run, "the format has a %% without one of the verbs v s q d b o c x X e E f F g t T");
}

static const char *go_type(const pc_value *value) {
    static const char *const names[] = {"<nil>", "string", "bool", "int64", "float64"};
    return value->type < PC_COUNT(names) ? names[value->type] : pc_ottl_type_name(value->type);
}

static void add_int(pc_buf *out, const directive *d, int64_t number) {
    unsigned base = d->verb == 'b' ? 2 : d->verb == 'o' ? 8 : tolower(d->verb) == 'x' ? 16 : 10;
    char digits[64];
    int count = 0;
    for (uint64_t rest = pc_magnitude(number); rest || !count; rest /= base)
        digits[count++] = (d->verb == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[rest % base];
    if (number < 0 || d->plus) pc_buf_add_char(out, (char)(number < 0 ? '-' : d->plus));
    if (d->shows_base && base != 10) pc_buf_printf(out, "0%.*s", base != 8, &d->verb);
    for (int i = count; i < d->precision; i++) pc_buf_add_char(out, '0');
    while (count) pc_buf_add_char(out, digits[--count]);
}

static void add_double(pc_buf *out, const directive *d, double number) {
    int precision = d->precision < 0 ? 6 : d->precision;
    if (d->plus && isfinite(number) && !signbit(number)) pc_buf_add_char(out, d->plus);
    if (!isfinite(number))
        pc_buf_add(out, pc_str_of(isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf"));
    else if (tolower(d->verb) == 'f')
        pc_buf_printf(out, "%.*f", precision, number);
    else if (tolower(d->verb) == 'e')
        pc_buf_printf(out, d->verb == 'e' ? "%.*e" : "%.*E", precision, number);
    else if (d->precision >= 0)
        pc_buf_printf(out, "%.*g", precision, number);
    else
        pc_ottl_add_shortest(out, number, -4, d->verb == 'v' ? 20 : 5);
}

static void add_string(pc_buf *out, const directive *d, pc_str text) {
    if (d->precision >= 0) {
        size_t size = 0;
        for (int i = 0; i < d->precision && size < text.size; i++) size += pc_utf8_first(pc_str_after(text, size)).size;
        text.size = size;
    }
    if (d->verb == 'q')
        pc_buf_add_quoted(out, text);
    else if (tolower(d->verb) != 'x')
        pc_buf_add(out, text);
    else
        for (size_t i = 0; i < text.size; i++)
            pc_buf_printf(out, d->verb == 'x' ? "%02x" : "%02X", (unsigned char)text.at[i]);
}

static bool suits(char verb, const pc_value *value) {
    static const char *const verbs[] = {
        [PC_VALUE_EMPTY] = "",       [PC_VALUE_STRING] = "sqxX", [PC_VALUE_BOOL] = "t", [PC_VALUE_INT] = "dbocxX",
        [PC_VALUE_DOUBLE] = "eEfFg", [PC_VALUE_ARRAY] = "s",     [PC_VALUE_MAP] = "s",  [PC_VALUE_BYTES] = "sqxX"};
    return verb == 'v' || verb == 'T' || (value->type < PC_COUNT(verbs) && strchr(verbs[value->type], verb));
}

static pc_status add_plain(pc_ottl_run *run, const directive *d, const pc_value *value) {
    pc_buf *out = &run->text;
    if (d->verb == 'T' || value->type == PC_VALUE_EMPTY)
        pc_buf_add(out, pc_str_of(go_type(value)));
    else if (d->verb == 'c')
        pc_buf_add_code_point(out, value->integer < 0 || value->integer > 0x10ffff ? 0xfffd : (uint32_t)value->integer);
    else if (value->type == PC_VALUE_INT)
        add_int(out, d, value->integer);
    else if (value->type == PC_VALUE_DOUBLE)
        add_double(out, d, value->real);
    else if (value->type == PC_VALUE_STRING || (value->type == PC_VALUE_BYTES && d->verb != 'v'))
        add_string(out, d, value->text);
    else
        return pc_ottl_add_json(run, value, PC_JSON_PLAIN);
    return PC_OK;
}

/* Pads what the text holds from `start` on. Zeros go after a number's sign. */
static void pad(pc_buf *out, size_t start, const directive *d, bool is_number) {
    ptrdiff_t missing = d->width;
    for (size_t i = start; i < out->size; i++) missing -= !pc_utf8_is_continuation(out->at[i]);
    if (missing <= 0 || !pc_buf_reserve(out, (size_t)missing)) return;
    bool with_zeros = d->pads_with_zeros && !d->pads_right;
    size_t at = d->pads_right ? out->size : start + (with_zeros && is_number && strchr("+- ", out->at[start]));
    memmove(out->at + at + missing, out->at + at, out->size - at);
    memset(out->at + at, with_zeros ? '0' : ' ', (size_t)missing);
    out->size += (size_t)missing;
}

static pc_status add_with_type(pc_ottl_run *run, const pc_value *value) {
    if (value->type != PC_VALUE_EMPTY) pc_buf_printf(&run->text, "%s=", go_type(value));
    return add_plain(run, &(directive){.verb = 'v', .precision = -1}, value);
}

static pc_status add_argument(pc_ottl_run *run, const directive *d, const pc_value *value);

static pc_status add_list(pc_ottl_run *run, const directive *d, pc_pairs items) {
    pc_buf_add_char(&run->text, '[');
    PC_EACH (item, items) {
        if (item != items.at) pc_buf_add_char(&run->text, ' ');
        PC_TRY(add_argument(run, d, &item->value));
    }
    pc_buf_add_char(&run->text, ']');
    return PC_OK;
}

/* `value` is NULL if there are too few. */
static pc_status add_argument(pc_ottl_run *run, const directive *d, const pc_value *value) {
    if (value && value->type == PC_VALUE_ARRAY && d->verb != 'T') return add_list(run, d, value->items);
    size_t start = run->text.size;
    if (value && suits(d->verb, value)) {
        PC_TRY(add_plain(run, d, value));
        pad(&run->text, start, d, pc_ottl_is_number(value));
    } else {
        pc_buf_printf(&run->text, "%%!%c(%s", d->verb, value ? "" : d->index ? "BADINDEX" : "MISSING");
        if (value) PC_TRY(add_with_type(run, value));
        pc_buf_add_char(&run->text, ')');
    }
    return pc_ottl_check_size(run, run->text.size);
}

static pc_status add_extras(pc_ottl_run *run, pc_pairs values, size_t first) {
    for (size_t i = first; i < values.count; i++) {
        pc_buf_add(&run->text, i == first ? PC_STR("%!(EXTRA ") : PC_STR(", "));
        PC_TRY(add_with_type(run, &values.at[i].value));
        PC_TRY(pc_ottl_check_size(run, run->text.size));
    }
    if (first < values.count) pc_buf_add_char(&run->text, ')');
    return PC_OK;
}

static pc_status format(pc_ottl_call *call, pc_value *out) {
    pc_ottl_run *run = call->run;
    pc_pairs values = call->args[1].items;
    size_t start = run->text.size, next = 0;
    bool is_reordered = false;
    for (pc_str rest = call->args[0].text; rest.size;) {
        size_t size = rest.size;
        pc_str plain = pc_str_cut(&rest, '%');
        pc_buf_add(&run->text, plain);
        if (plain.size == size) break;
        directive d = take_directive(&rest);
        PC_TRY(check_directive(run, &d));
        if (d.verb == '%') {
            pc_buf_add_char(&run->text, '%');
            continue;
        }
        is_reordered |= d.index != 0;
        if (d.index) next = d.index - 1;
        PC_TRY(add_argument(run, &d, next < values.count ? &values.at[next++].value : NULL));
    }
    if (!is_reordered) PC_TRY(add_extras(run, values, next));
    return pc_ottl_take_text(run, start, out);
}

static pc_status check_format(pc_ottl_call *call) {
    return format(call, &(pc_value){0});
}

const pc_ottl_function pc_ottl_format_functions[] = {
    {"Format", format, check_format, .parameters = {{"format", PC_ARG_STRING | PC_ARG_LITERAL}, {"vals", PC_ARG_LIST}}},
    {0},
};
