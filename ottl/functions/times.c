/* Converters of times, which are all in UTC, and of durations. */
#include "ottl/times.h"
#include "base/clock.h"
#include "base/duration.h"
#include "ottl/function.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND PC_OTTL_SECOND
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

static int64_t divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

static pc_status now(pc_ottl_call *call, pc_value *out) {
    return pc_ottl_make_time(call->run, pc_unix_now_ns(), out);
}

static pc_status from_unix(pc_ottl_call *call, pc_value *out) {
    return pc_ottl_make_time(call->run, (pc_int128)call->args[0].integer * SECOND + call->args[1].integer, out);
}

static pc_status to_unix(pc_ottl_call *call, pc_value *out) {
    *out = pc_ottl_int(divide_down(call->args[0].integer, call->function->variant));
    return PC_OK;
}

/* As in Go, the steps are counted from the start of the year 1. */
static pc_status truncate_time(pc_ottl_call *call, pc_value *out) {
    pc_int128 time = call->args[0].integer, before_1970 = (pc_int128)62135596800 * SECOND;
    int64_t step = call->args[1].integer;
    return pc_ottl_make_time(call->run, step > 0 ? time - (time + before_1970) % step : time, out);
}

enum { YEAR, MONTH, DAY, WEEKDAY, HOUR_OF_DAY, MINUTE_OF_HOUR, SECOND_OF_MINUTE, FRACTION };

static pc_status part_of_time(pc_ottl_call *call, pc_value *out) {
    pc_ottl_date date = pc_ottl_date_of(call->args[0].integer);
    struct tm t = date.parts;
    int64_t parts[] = {t.tm_year + 1900, t.tm_mon + 1, t.tm_mday, t.tm_wday,
                       t.tm_hour,        t.tm_min,     t.tm_sec,  date.fraction_ns};
    *out = pc_ottl_int(parts[call->function->variant]);
    return PC_OK;
}

static pc_status duration(pc_ottl_call *call, pc_value *out) {
    *out = (pc_value){.type = PC_OTTL_DURATION};
    if (pc_duration_parse(call->args[0].text, &out->integer)) return PC_OK;
    return pc_ottl_fail(call->run, "expected a duration such as 500ms, 1.5m or 1h30m");
}

/* Seconds and what is longer come with a fraction. */
static pc_status duration_in(pc_ottl_call *call, pc_value *out) {
    int64_t unit = call->function->variant, whole = call->args[0].integer / unit, rest = call->args[0].integer % unit;
    *out = unit < SECOND ? pc_ottl_int(whole) : pc_ottl_double((double)whole + (double)rest / (double)unit);
    return PC_OK;
}

#define OF_TIME .parameters = {{"time", PC_ARG_TIME}}
#define OF_DURATION .parameters = {{"duration", PC_ARG_DURATION}}

const pc_ottl_function pc_ottl_time_functions[] = {
    {"Now", now, .uses = PC_USES_CHANCE},
    {"Unix", from_unix, .parameters = {{"seconds", PC_ARG_INT}, {"nanoseconds", PC_ARG_INT | PC_ARG_OPTIONAL}}},
    {"UnixNano", to_unix, .variant = 1, OF_TIME},
    {"UnixMicro", to_unix, .variant = MICROSECOND, OF_TIME},
    {"UnixMilli", to_unix, .variant = MILLISECOND, OF_TIME},
    {"UnixSeconds", to_unix, .variant = SECOND, OF_TIME},
    {"TruncateTime", truncate_time, .parameters = {{"time", PC_ARG_TIME}, {"duration", PC_ARG_DURATION}}},
    {"Year", part_of_time, .variant = YEAR, OF_TIME},
    {"Month", part_of_time, .variant = MONTH, OF_TIME},
    {"Day", part_of_time, .variant = DAY, OF_TIME},
    {"Weekday", part_of_time, .variant = WEEKDAY, OF_TIME},
    {"Hour", part_of_time, .variant = HOUR_OF_DAY, OF_TIME},
    {"Minute", part_of_time, .variant = MINUTE_OF_HOUR, OF_TIME},
    {"Second", part_of_time, .variant = SECOND_OF_MINUTE, OF_TIME},
    {"Nanosecond", part_of_time, .variant = FRACTION, OF_TIME},
    {"Duration", duration, .parameters = {{"duration", PC_ARG_STRING}}},
    {"Nanoseconds", duration_in, .variant = 1, OF_DURATION},
    {"Microseconds", duration_in, .variant = MICROSECOND, OF_DURATION},
    {"Milliseconds", duration_in, .variant = MILLISECOND, OF_DURATION},
    {"Seconds", duration_in, .variant = SECOND, OF_DURATION},
    {"Minutes", duration_in, .variant = MINUTE, OF_DURATION},
    {"Hours", duration_in, .variant = HOUR, OF_DURATION},
    {0},
};
