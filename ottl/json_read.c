/* JSON as values. */
#include "base/text.h"
#include "ottl/convert.h"
#include "proto/json/parser.h"

typedef struct {
    pc_ottl_run *run;
    pc_status status; /* of building the value, which tells its failures from those of the syntax */
    size_t depth;
    struct level {
        pc_ottl_items items;
        pc_str key;
    } open[PC_OTTL_MOST_DEPTH + 1]; /* the first is a list, which gets the whole */
} reader;

static pc_status add(reader *r, pc_value value) {
    struct level *level = &r->open[r->depth];
    if (level->items.type == PC_VALUE_ARRAY) return pc_ottl_add_value(r->run, &level->items, value);
    return pc_ottl_put(r->run, &level->items, (pc_pair){level->key, value});
}

static pc_status copy_text(reader *r, pc_str text, pc_value *out) {
    size_t start = r->run->text.size;
    pc_buf_add(&r->run->text, text);
    return pc_ottl_take_text(r->run, start, out);
}

static pc_status begin(reader *r, pc_value_type type) {
    if (r->depth == PC_OTTL_MOST_DEPTH)
        return pc_ottl_fail(r->run, "this JSON is nested more than %d deep", PC_OTTL_MOST_DEPTH);
    r->open[++r->depth] = (struct level){.items.type = type};
    return PC_OK;
}

static pc_status add_scalar(reader *r, pc_json_token token, pc_str text) {
    pc_value value = {0};
    if (token == PC_JSON_BOOL) value = pc_ottl_bool(pc_str_equal(text, PC_STR("true")));
    if (token == PC_JSON_STRING) PC_TRY(copy_text(r, text, &value));
    if (token == PC_JSON_NUMBER) {
        value = pc_string_value(text);
        PC_TRY(pc_ottl_convert(r->run, &value, PC_VALUE_DOUBLE));
    }
    return add(r, value);
}

static pc_status on_key(void *context, pc_str text) {
    reader *r = context;
    pc_value key;
    r->status = copy_text(r, text, &key);
    if (r->status == PC_OK) r->open[r->depth].key = key.text;
    return r->status;
}

static pc_status on_value(void *context, pc_json_token token, pc_str text) {
    reader *r = context;
    if (pc_json_opens(token)) return r->status = begin(r, token == PC_JSON_LIST ? PC_VALUE_ARRAY : PC_VALUE_MAP);
    return r->status = add_scalar(r, token, text);
}

static pc_status on_end(void *context) {
    reader *r = context;
    return r->status = add(r, pc_ottl_finish(&r->open[r->depth--].items));
}

static pc_status parse(reader *r, pc_str text) {
    if (pc_str_starts_with(text, PC_STR(PC_BYTE_ORDER_MARK)) || !pc_utf8_is_valid(text)) return PC_INVALID;
    pc_json_scanner scanner = pc_json_scanner_of(&(pc_json_document){text, PC_COUNT(r->open)}, r->run->err);
    pc_status status = pc_json_parse_value(&scanner, &(pc_json_handler){on_key, on_value, on_end}, r);
    if (status == PC_OK) status = pc_json_expect_end(&scanner);
    pc_json_scanner_free(&scanner);
    return status;
}

pc_status pc_ottl_parse_json(pc_ottl_run *run, pc_str text, pc_value *out) {
    reader r = {.run = run, .open[0].items.type = PC_VALUE_ARRAY};
    pc_status status = parse(&r, text);
    if (status == PC_INVALID && r.status == PC_OK) return pc_ottl_fail(run, "this string is not JSON");
    if (status == PC_OK) *out = r.open[0].items.at->value;
    return status;
}
