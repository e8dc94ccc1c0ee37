#include "base/duration.h"

#include <ctype.h>

#include "base/number.h"
#include "base/status.h"

static int64_t nanoseconds_in(pc_str unit) {
    static const char *const names[] = {"ns", "us", "µs", "μs", "ms", "s", "m", "h"};
    static const int64_t sizes[] = {1, 1000, 1000, 1000, 1000000, 1000000000, 60000000000, 3600000000000};
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (pc_str_equal(unit, pc_str_of(names[i]))) return sizes[i];
    return 0;
}

static pc_str take_digits(pc_str *rest) {
    pc_str digits = {rest->at, 0};
    while (digits.size < rest->size && isdigit((unsigned char)digits.at[digits.size])) digits.size++;
    *rest = pc_str_after(*rest, digits.size);
    return digits;
}

/* Takes one number and its unit. */
static bool take_part(pc_str *rest, pc_int128 *ns) {
    pc_str whole = take_digits(rest);
    *rest = pc_str_without_prefix(*rest, PC_STR("."));
    pc_str fraction = take_digits(rest), name = {rest->at, 0};
    while (name.size < rest->size && !strchr(".0123456789", name.at[name.size])) name.size++;
    *rest = pc_str_after(*rest, name.size);

    int64_t unit = nanoseconds_in(name), of_fraction = 0;
    for (size_t i = fraction.size; i--;) of_fraction = (of_fraction + (fraction.at[i] - '0') * unit) / 10;
    *ns = 0;
    for (size_t i = 0; i < whole.size && *ns <= INT64_MAX; i++) *ns = *ns * 10 + (whole.at[i] - '0');
    *ns = *ns * unit + of_fraction;
    return unit && (whole.size || fraction.size);
}

bool pc_duration_parse(pc_str text, int64_t *ns) {
    int sign = pc_str_starts_with(text, PC_STR("-")) ? -1 : 1;
    text = pc_str_without_prefix(text, sign < 0 ? PC_STR("-") : PC_STR("+"));
    *ns = 0;
    if (pc_str_equal(text, PC_STR("0"))) return true;
    do {
        pc_int128 part;
        if (!take_part(&text, &part) || __builtin_add_overflow(*ns, sign * part, ns)) return false;
    } while (text.size);
    return true;
}
