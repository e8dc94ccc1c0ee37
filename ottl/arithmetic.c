#include "ottl/evaluate.h"

/* As in Go, whole numbers wrap around. */
static int64_t with_ints(int64_t a, char sign, int64_t b) {
    switch (sign) {
    case '+': return (int64_t)((uint64_t)a + (uint64_t)b);
    case '-': return (int64_t)((uint64_t)a - (uint64_t)b);
    case '*': return (int64_t)((uint64_t)a * (uint64_t)b);
    default: return b == -1 ? with_ints(0, '-', a) : a / b;
    }
}

static double with_doubles(double a, char sign, double b) {
    return sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b;
}

/* Nil if there is no such operation. */
static pc_value_type type_with_times(pc_value_type a, char sign, pc_value_type b) {
    if (sign != '+' && sign != '-') return PC_VALUE_EMPTY;
    if (b == PC_OTTL_DURATION && (a == PC_OTTL_TIME || a == PC_OTTL_DURATION)) return a;
    if (b == PC_OTTL_TIME && a == PC_OTTL_TIME && sign == '-') return PC_OTTL_DURATION;
    return b == PC_OTTL_TIME && a == PC_OTTL_DURATION && sign == '+' ? PC_OTTL_TIME : PC_VALUE_EMPTY;
}

pc_status pc_ottl_calculate(pc_ottl_run *run, pc_value *total, char sign, const pc_value *operand) {
    if (pc_ottl_is_number(total) && pc_ottl_is_number(operand)) {
        if (sign == '/' && pc_ottl_real(operand) == 0) return pc_ottl_fail(run, "division by zero");
        if (total->type == PC_VALUE_INT && operand->type == PC_VALUE_INT)
            total->integer = with_ints(total->integer, sign, operand->integer);
        else
            *total = pc_ottl_double(with_doubles(pc_ottl_real(total), sign, pc_ottl_real(operand)));
        return PC_OK;
    }
    pc_value_type type = type_with_times(total->type, sign, operand->type);
    if (type == PC_VALUE_EMPTY)
        return pc_ottl_fail(run, "%s %c %s cannot be calculated", pc_ottl_type_name(total->type), sign,
                            pc_ottl_type_name(operand->type));
    total->type = type;
    bool overflows = sign == '+' ? __builtin_add_overflow(total->integer, operand->integer, &total->integer)
                                 : __builtin_sub_overflow(total->integer, operand->integer, &total->integer);
    return overflows ? pc_ottl_fail(run, "the result does not fit into 64 bits of nanoseconds") : PC_OK;
}
