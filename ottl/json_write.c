/* Values as JSON, byte for byte as Go writes them, since users match and hash the result. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/text.h"
#include "ottl/convert.h"
#include "ottl/times.h"

void pc_ottl_add_shortest(pc_buf *out, double number, int lowest, int highest) {
    char text[32];
    int decimals = -1;
    if (signbit(number)) pc_buf_add_char(out, '-');
    do snprintf(text, sizeof text, "%.*e", ++decimals, fabs(number));
    while (strtod(text, NULL) != fabs(number));
    int power = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (power < lowest || power > highest)
        pc_buf_add(out, pc_str_of(text));
    else if (power < decimals)
        pc_buf_printf(out, "%.*f", decimals - power, fabs(number));
    else
        pc_buf_printf(out, "%c%.*s%.*d", *text, decimals, text + 2, power - decimals, 0);
}

static pc_status add_double(pc_ottl_run *run, double number, pc_json_style style) {
    pc_buf *out = &run->text;
    if (!isfinite(number)) return pc_ottl_fail(run, "JSON has no NaN and no infinity");
    size_t start = out->size;
    pc_ottl_add_shortest(out, number, -6, 20);
    if (style == PC_JSON_PLAIN && out->size - start > 4 && memcmp(out->at + out->size - 4, "e-0", 3) == 0) {
        out->size--;
        out->at[out->size - 1] = out->at[out->size];
    }
    return PC_OK;
}

static void add_string(pc_buf *out, pc_str text, pc_json_style style) {
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    pc_buf_add_char(out, '"');
    for (pc_str character; text.size; text = pc_str_after(text, character.size)) {
        character = pc_utf8_first(text);
        uint32_t code = pc_utf8_code_point(character);
        const char *special = memchr(plain, *character.at, sizeof plain - 1);
        bool is_markup = code == '<' || code == '>' || code == '&';
        if (special)
            pc_buf_printf(out, "\\%c", escaped[special - plain]);
        else if (code < ' ' || code == 0x2028 || code == 0x2029 || (is_markup && style == PC_JSON_ESCAPED))
            pc_buf_printf(out, "\\u%04" PRIx32, code);
        else
            pc_buf_add(out, character);
    }
    pc_buf_add_char(out, '"');
}

static void add_time(pc_buf *out, int64_t ns) {
    pc_ottl_date date = pc_ottl_date_of(ns);
    char text[32];
    strftime(text, sizeof text, "%FT%T", &date.parts);
    pc_buf_printf(out, "\"%s%sZ\"", text, pc_fixed_print((pc_fixed){date.fraction_ns, 9}).text + 1);
}

static int compare_keys(const void *a, const void *b) {
    return pc_str_compare(((const pc_pair *)a)->key, ((const pc_pair *)b)->key);
}

static pc_status add_items(pc_ottl_run *run, const pc_value *collection, pc_json_style style) {
    bool is_map = collection->type == PC_VALUE_MAP;
    pc_pairs items = collection->items;
    if (is_map && items.count > 1) {
        pc_pair *sorted;
        PC_TRY(pc_ottl_allocate(run, items.count, sizeof *sorted, &sorted));
        items.at = memcpy(sorted, items.at, items.count * sizeof *sorted);
        qsort(sorted, items.count, sizeof *sorted, compare_keys);
    }
    pc_buf_add_char(&run->text, is_map ? '{' : '[');
    PC_EACH (item, items) {
        if (item != items.at) pc_buf_add_char(&run->text, ',');
        if (is_map) add_string(&run->text, item->key, style);
        if (is_map) pc_buf_add_char(&run->text, ':');
        PC_TRY(pc_ottl_add_json(run, &item->value, style));
        PC_TRY(pc_ottl_check_size(run, run->text.size));
    }
    pc_buf_add_char(&run->text, is_map ? '}' : ']');
    return PC_OK;
}

pc_status pc_ottl_add_json(pc_ottl_run *run, const pc_value *value, pc_json_style style) {
    pc_buf *out = &run->text;
    switch ((int)value->type) {
    case PC_VALUE_ARRAY:
    case PC_VALUE_MAP: return add_items(run, value, style);
    case PC_VALUE_DOUBLE: return add_double(run, value->real, style);
    case PC_VALUE_EMPTY: pc_buf_add(out, PC_STR("null")); break;
    case PC_VALUE_STRING: add_string(out, value->text, style); break;
    case PC_VALUE_BOOL: pc_buf_add_value(out, value); break;
    case PC_VALUE_INT:
    case PC_OTTL_DURATION: pc_buf_printf(out, "%" PRId64, value->integer); break;
    case PC_OTTL_TIME: add_time(out, value->integer); break;
    case PC_VALUE_BYTES:
        pc_buf_add_char(out, '"');
        pc_buf_add_base64(out, value->text);
        pc_buf_add_char(out, '"');
        break;
    default: return pc_ottl_fail(run, "%s cannot become a string", pc_ottl_type_name(value->type));
    }
    return PC_OK;
}
