/* ottl/times.h: a time as a value, and as a date in UTC. */
#pragma once

#include <time.h>

#include "base/number.h"
#include "ottl/values.h"

#define PC_OTTL_SECOND INT64_C(1000000000)

static inline pc_status pc_ottl_make_time(pc_ottl_run *run, pc_int128 ns, pc_value *out) {
    *out = (pc_value){.type = PC_OTTL_TIME, .integer = (int64_t)ns};
    return out->integer == ns ? PC_OK : pc_ottl_fail(run, "a time lies between the years 1678 and 2262");
}

typedef struct {
    struct tm parts;
    int64_t fraction_ns;
} pc_ottl_date;

static inline pc_ottl_date pc_ottl_date_of(int64_t ns) {
    bool borrows = ns % PC_OTTL_SECOND < 0;
    pc_ottl_date date = {.fraction_ns = ns % PC_OTTL_SECOND + (borrows ? PC_OTTL_SECOND : 0)};
    gmtime_r(&(time_t){ns / PC_OTTL_SECOND - borrows}, &date.parts);
    return date;
}
