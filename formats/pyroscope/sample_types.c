/* The Go SDK describes each sample type: {"delay": {"display-name": "mutex_duration", "cumulative": false}}. */
#include "formats/pyroscope/upload.h"
#include "proto/json/parser.h"

enum { LEVEL_OF_SETTINGS = 2, MOST_LEVELS = 8 };

typedef struct {
    pc_upload_series *series;
    unsigned level;
    enum { OTHER, DISPLAY_NAME, CUMULATIVE } setting; /* whose value comes next */
} reading;

static pc_status on_key(void *context, pc_str key) {
    reading *r = context;
    if (r->level != LEVEL_OF_SETTINGS) return PC_OK;
    if (pc_str_equal(key, PC_STR("display-name"))) r->setting = DISPLAY_NAME;
    if (pc_str_equal(key, PC_STR("cumulative"))) r->setting = CUMULATIVE;
    return PC_OK;
}

static pc_status on_value(void *context, pc_json_token token, pc_str text) {
    reading *r = context;
    pc_upload_series *series = r->series;
    if (r->setting == DISPLAY_NAME && token == PC_JSON_STRING && series->stamp.profile_name.size == 0)
        series->stamp.profile_name = pc_contention_name(pc_str_cut(&text, '_'));
    bool is_true = token == PC_JSON_BOOL && pc_str_equal(text, PC_STR("true"));
    if (r->setting == CUMULATIVE && is_true) series->temporality = PC_IS_CUMULATIVE;
    r->setting = OTHER;
    r->level += pc_json_opens(token);
    return PC_OK;
}

static pc_status on_end(void *context) {
    ((reading *)context)->level--;
    return PC_OK;
}

pc_status pc_read_sample_type_config(pc_upload_series *series, pc_str json, pc_error *err) {
    static const pc_json_handler handler = {on_key, on_value, on_end};
    return pc_json_parse(&(pc_json_document){json, MOST_LEVELS}, &handler, &(reading){.series = series}, err);
}
