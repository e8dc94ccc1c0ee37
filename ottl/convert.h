/* ottl/convert.h: values as other types, spelled as Go spells them. */
#pragma once

#include "ottl/values.h"

/* To a string, a bool, an int, a double or bytes, in place. Nil stays nil. */
pc_status pc_ottl_convert(pc_ottl_run *run, pc_value *value, pc_value_type type);

/* As strconv.ParseInt. With base 0, a prefix decides. */
pc_status pc_ottl_parse_int(pc_ottl_run *run, pc_str text, int base, int64_t *out);

/* The Collector has two writers. The first escapes < > &, and writes 1e-07 where the second has 1e-7. */
typedef enum { PC_JSON_ESCAPED, PC_JSON_PLAIN } pc_json_style;

/* Adds JSON to the run's text, with sorted keys and bytes in base64. */
pc_status pc_ottl_add_json(pc_ottl_run *run, const pc_value *value, pc_json_style style);

/* Adds the fewest digits that read back as the finite `number`: as a plain decimal if its power of ten is from `lowest`
 * to `highest`, and else with an exponent of at least two digits. */
void pc_ottl_add_shortest(pc_buf *out, double number, int lowest, int highest);

pc_status pc_ottl_parse_json(pc_ottl_run *run, pc_str text, pc_value *out); /* every number becomes a double */
