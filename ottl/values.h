/* ottl/values.h: what expressions come to. These are the values of attributes, with nil as the empty one, and four
 * more types that no attribute can hold. A value never changes: an edit makes a new one, in the run's scratch. */
#pragma once

#include "ottl/run.h"

#define PC_OTTL_TIME ((pc_value_type)(PC_VALUE_BYTES + 1))       /* `integer` is nanoseconds since 1970 */
#define PC_OTTL_DURATION ((pc_value_type)(PC_VALUE_BYTES + 2))   /* `integer` is nanoseconds */
#define PC_OTTL_SAMPLES ((pc_value_type)(PC_VALUE_BYTES + 3))    /* a profile's; `integer` is how many */
#define PC_OTTL_VALUE_TYPE ((pc_value_type)(PC_VALUE_BYTES + 4)) /* `items` are a type and a unit, or none */

static inline pc_value pc_ottl_bool(bool truth) {
    return (pc_value){.type = PC_VALUE_BOOL, .boolean = truth};
}

static inline pc_value pc_ottl_int(int64_t number) {
    return (pc_value){.type = PC_VALUE_INT, .integer = number};
}

static inline pc_value pc_ottl_double(double number) {
    return (pc_value){.type = PC_VALUE_DOUBLE, .real = number};
}

static inline bool pc_ottl_is_collection(const pc_value *value) {
    return value->type == PC_VALUE_ARRAY || value->type == PC_VALUE_MAP;
}

static inline bool pc_ottl_is_number(const pc_value *value) {
    return value->type == PC_VALUE_INT || value->type == PC_VALUE_DOUBLE;
}

static inline double pc_ottl_real(const pc_value *number) {
    return number->type == PC_VALUE_INT ? (double)number->integer : number->real;
}

const char *pc_ottl_type_name(pc_value_type type); /* "a string" */

#define pc_ottl_fail_type(run, expected, value)                                                                        \
    pc_ottl_fail(run, "expected %s, but this is %s", expected, pc_ottl_type_name((value)->type))

static inline pc_status pc_ottl_expect(pc_ottl_run *run, const pc_value *value, pc_value_type type) {
    return value->type == type ? PC_OK : pc_ottl_fail_type(run, pc_ottl_type_name(type), value);
}

/* Fails if the value is too large or too deep. Parts that it holds twice count twice. */
pc_status pc_ottl_check_growth(pc_ottl_run *run, const pc_value *value);
pc_status pc_ottl_check_storable(pc_ottl_run *run, const pc_value *value); /* also, if no attribute could hold it */

/* Of one type, and alike but for the order of keys. If the effort is spent, false, and the next spending fails. */
bool pc_ottl_same(pc_ottl_run *run, const pc_value *a, const pc_value *b);

/* `sign` is one of == != < <= > >=. */
bool pc_ottl_compare(pc_ottl_run *run, const pc_value *a, const char *sign, const pc_value *b);

/* A list or a map in the making. Zeroed but for `type`, it is empty. */
typedef struct {
    pc_value_type type;
    pc_pair *at;
    uint32_t count, capacity;
    pc_index *index; /* of a map with many keys; the scratch frees it */
} pc_ottl_items;

pc_status pc_ottl_reserve(pc_ottl_run *run, pc_ottl_items *items, size_t more);
pc_status pc_ottl_add(pc_ottl_run *run, pc_ottl_items *items, pc_pair item); /* whether or not its key is there */
pc_status pc_ottl_add_value(pc_ottl_run *run, pc_ottl_items *list, pc_value value);

/* For a map that is filled by pc_ottl_put alone. What is found stays put until the next key is added. */
pc_status pc_ottl_put(pc_ottl_run *run, pc_ottl_items *map, pc_pair item);
pc_value *pc_ottl_find(const pc_ottl_items *map, pc_str key);

static inline pc_value pc_ottl_finish(const pc_ottl_items *items) {
    return (pc_value){.type = items->type, .items = {items->at, items->count}};
}
