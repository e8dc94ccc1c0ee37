#include "formats/amount.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/digits.h"
#include "base/number.h"

pc_amount pc_amount_of(int64_t value, pc_unit unit) {
    static const struct {
        double step;
        const char *names[6];
    } ladders[] = {
        [PC_MEASURES_TIME] = {1000, {"ns", "us", "ms", "s"}},
        [PC_MEASURES_BYTES] = {1024, {"B", "KiB", "MiB", "GiB", "TiB"}},
    };
    pc_amount shown;
    double size = (double)value * (double)unit.scale, step = ladders[unit.dimension].step;
    const char *const *name = ladders[unit.dimension].names;
    for (; name[1] && fabs(size) >= step; name++) size /= step;
    if (*name)
        snprintf(shown.text, sizeof shown.text, "%.*f %s", name == ladders[unit.dimension].names ? 0 : 2, size, *name);
    else
        snprintf(shown.text, sizeof shown.text, "%s", pc_fixed_print((pc_fixed){value, unit.decimals}).text);
    return shown;
}

void pc_time_range_cover(pc_time_range *range, const pc_profile *profile) {
    if (profile->time_ns == 0) return;
    uint64_t end_ns = pc_add_saturating_unsigned(profile->time_ns, profile->duration_ns);
    range->start_ns = range->start_ns ? PC_MIN(range->start_ns, profile->time_ns) : profile->time_ns;
    range->end_ns = PC_MAX(range->end_ns, end_ns);
}

static void add_time(pc_buf *buf, const char *before, uint64_t time_ns) {
    char text[32];
    time_t seconds = (time_t)(time_ns / PC_NS_PER_SECOND);
    strftime(text, sizeof text, "%F %T UTC", gmtime_r(&seconds, &(struct tm){0}));
    pc_buf_printf(buf, "%s%s", before, text);
}

void pc_buf_add_time_range(pc_buf *buf, pc_time_range range) {
    add_time(buf, "", range.start_ns);
    uint64_t span_ns = range.end_ns - range.start_ns;
    if (span_ns > 600 * PC_NS_PER_SECOND)
        add_time(buf, " to ", range.end_ns);
    else if (span_ns)
        pc_buf_printf(buf, ", for %s", pc_amount_of((int64_t)span_ns, pc_unit_named(PC_STR("ns"))).text);
}
