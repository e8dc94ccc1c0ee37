#include "base/duration.h"

#include "base/digits.h"
#include "base/number.h"

static int64_t nanoseconds_in(pc_str unit) {
    static const char *const names[] = {"ns", "us", "µs", "μs", "ms", "s", "m", "h"};
    static const int64_t sizes[] = {1, 1000, 1000, 1000, 1000000, 1000000000, 60000000000, 3600000000000};
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (pc_str_equal(unit, pc_str_of(names[i]))) return sizes[i];
    return 0;
}

static bool is_of_number(char byte) {
    return (byte >= '0' && byte <= '9') || byte == '.';
}

static pc_str take_run(pc_str *rest, bool of_digits) {
    pc_str run = {rest->at, 0};
    while (run.size < rest->size && is_of_number(run.at[run.size]) == of_digits) run.size++;
    *rest = pc_str_after(*rest, run.size);
    return run;
}

bool pc_duration_parse(pc_str text, int64_t *ns) {
    int sign = pc_str_starts_with(text, PC_STR("-")) ? -1 : 1;
    text = pc_str_without_prefix(text, sign < 0 ? PC_STR("-") : PC_STR("+"));
    *ns = 0;
    if (pc_str_equal(text, PC_STR("0"))) return true;
    do {
        pc_fixed number;
        if (pc_fixed_parse(take_run(&text, true), &number) != PC_OK) return false;
        int64_t unit = nanoseconds_in(take_run(&text, false));
        pc_int128 part = (pc_int128)number.scaled * unit * sign / pc_power_of_ten(number.decimals);
        if (unit == 0 || __builtin_add_overflow(*ns, part, ns)) return false;
    } while (text.size);
    return true;
}
