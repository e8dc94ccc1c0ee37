/* Converters that test and change types. */
#include <math.h>

#include "ottl/convert.h"
#include "ottl/function.h"

static pc_status is_of_type(pc_ottl_call *call, pc_value *out) {
    *out = pc_ottl_bool(call->args[0].type == call->function->variant);
    return PC_OK;
}

static pc_status is_empty(pc_ottl_call *call, pc_value *out) {
    const pc_value *value = &call->args[0];
    *out = pc_ottl_bool(pc_ottl_same(call->run, value, &(pc_value){.type = value->type}));
    return PC_OK;
}

/* The parameter has done the work. */
static pc_status as_converted(pc_ottl_call *call, pc_value *out) {
    *out = call->args[0];
    return PC_OK;
}

static pc_status logarithm(pc_ottl_call *call, pc_value *out) {
    if (call->args[0].real <= 0) return pc_ottl_fail(call->run, "expected a number above 0");
    *out = pc_ottl_double(log(call->args[0].real));
    return PC_OK;
}

static pc_status parse_int(pc_ottl_call *call, pc_value *out) {
    int64_t base = call->args[1].integer;
    if (base < 0 || base == 1 || base > 36) return pc_ottl_fail(call->run, "base must be 0, or from 2 to 36");
    *out = pc_ottl_int(0);
    return pc_ottl_parse_int(call->run, call->args[0].text, (int)base, &out->integer);
}

static pc_status parse_json(pc_ottl_call *call, pc_value *out) {
    PC_TRY(pc_ottl_parse_json(call->run, call->args[0].text, out));
    return pc_ottl_is_collection(out) ? PC_OK : pc_ottl_fail_type(call->run, "a JSON object or array", out);
}

#define TARGET(takes) .parameters = {{"target", takes}}

const pc_ottl_function pc_ottl_type_functions[] = {
    {"IsBool", is_of_type, .variant = PC_VALUE_BOOL, TARGET(PC_ARG_ANY)},
    {"IsDouble", is_of_type, .variant = PC_VALUE_DOUBLE, TARGET(PC_ARG_ANY)},
    {"IsInt", is_of_type, .variant = PC_VALUE_INT, TARGET(PC_ARG_ANY)},
    {"IsList", is_of_type, .variant = PC_VALUE_ARRAY, TARGET(PC_ARG_ANY)},
    {"IsMap", is_of_type, .variant = PC_VALUE_MAP, TARGET(PC_ARG_ANY)},
    {"IsString", is_of_type, .variant = PC_VALUE_STRING, TARGET(PC_ARG_ANY)},
    {"IsEmpty", is_empty, TARGET(PC_ARG_ANY)},
    {"Bool", as_converted, TARGET(PC_ARG_BOOL | PC_ARG_CONVERTED)},
    {"Double", as_converted, TARGET(PC_ARG_DOUBLE | PC_ARG_CONVERTED)},
    {"Int", as_converted, TARGET(PC_ARG_INT | PC_ARG_CONVERTED)},
    {"String", as_converted, TARGET(PC_ARG_STRING | PC_ARG_CONVERTED)},
    {"Log", logarithm, TARGET(PC_ARG_DOUBLE | PC_ARG_CONVERTED)},
    {"ParseInt", parse_int, .parameters = {{"target", PC_ARG_STRING}, {"base", PC_ARG_INT}}},
    {"ParseJSON", parse_json, TARGET(PC_ARG_STRING)},
    {0},
};
