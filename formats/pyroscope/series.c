/* Labels become the attributes of a resource, but for those that speak of the scope or of the profile. */
#include "base/text.h"
#include "formats/pyroscope/upload.h"
#include "pprofile/keys.h"

enum { MOST_LABELS = 256 };

static bool is(pc_str text, const char *word) {
    return pc_str_equal(text, pc_str_of(word));
}

/* The last value of a key counts. */
static pc_status set_attribute(pc_upload_series *series, pc_str key, pc_str text, pc_error *err) {
    uint32_t row = 0;
    while (row < series->attributes.count && !pc_str_equal(series->attributes.at[row].key, key)) row++;
    if (row == MOST_LABELS) return pc_fail(err, PC_TOO_LARGE, "there are more than %d labels", MOST_LABELS);
    if (row == series->attributes.count && !PC_TABLE_APPEND(&series->attributes, NULL, 1)) return pc_fail_nomem(err);
    series->attributes.writable[row] = (pc_pair){key, pc_string_value(text)};
    return PC_OK;
}

static bool has_attribute(const pc_upload_series *series, pc_str key) {
    return pc_pairs_find(PC_ALL_ROWS(pc_pairs, series->attributes), key) != NULL;
}

/* As in Prometheus, an empty label is none, and one that starts with two underscores is not for storing. */
pc_status pc_upload_series_add_label(pc_upload_series *series, pc_str name, pc_str value, pc_error *err) {
    if (name.size == 0) return pc_fail(err, PC_INVALID, "a label has no name");
    if (value.size == 0) return PC_OK;
    if (!pc_utf8_move(&name, &series->text) || !pc_utf8_move(&value, &series->text)) return pc_fail_nomem(err);
    if (is(name, "__name__") && pc_contention_name(value).size)
        series->stamp.profile_name = pc_contention_name(value);
    else if (is(name, "__delta__")) /* whether the server is to subtract */
        series->temporality = is(value, "false") ? PC_IS_DELTA : PC_IS_CUMULATIVE;
    else if (is(name, "__session_id__"))
        series->session_id = value;
    else if (is(name, "otel.scope.name"))
        series->stamp.scope_name = value;
    else if (is(name, "otel.scope.version"))
        series->stamp.scope_version = value;
    else if (!pc_str_starts_with(name, PC_STR("__")))
        return set_attribute(series, is(name, "service_name") ? PC_STR(PC_KEY_SERVICE_NAME) : name, value, err);
    return PC_OK;
}

/* There is no escaping, so a value can hold neither a comma nor a closing brace. */
pc_status pc_upload_series_add_labels(pc_upload_series *series, pc_str list, pc_error *err) {
    list = pc_str_trim(list);
    if (list.size == 0 || list.at[--list.size] != '}') return pc_fail(err, PC_INVALID, "its labels do not end in }");
    while (list.size) {
        pc_str value = pc_str_trim(pc_str_cut(&list, ','));
        if (value.size == 0) continue;
        if (!memchr(value.at, '=', value.size))
            return pc_fail(err, PC_INVALID, "the label \"%.*s\" has no =", PC_STR_ARG(value));
        pc_str name = pc_str_trim(pc_str_cut(&value, '='));
        PC_TRY(pc_upload_series_add_label(series, name, pc_str_trim(value), err));
    }
    return PC_OK;
}

/* As in Pyroscope, a label that names the service comes before the application's name. */
pc_status pc_upload_series_finish(pc_upload_series *series, pc_str application, pc_error *err) {
    if (!pc_utf8_move(&application, &series->text)) return pc_fail_nomem(err);
    pc_str key = has_attribute(series, PC_STR(PC_KEY_SERVICE_NAME)) ? PC_STR("app_name") : PC_STR(PC_KEY_SERVICE_NAME);
    if (application.size) PC_TRY(set_attribute(series, key, application, err));
    if (series->session_id.size && !has_attribute(series, PC_STR(PC_KEY_SERVICE_INSTANCE)))
        PC_TRY(set_attribute(series, PC_STR(PC_KEY_SERVICE_INSTANCE), series->session_id, err));
    series->stamp.resource = PC_ALL_ROWS(pc_pairs, series->attributes);
    return PC_OK;
}

void pc_upload_series_free(pc_upload_series *series) {
    PC_TABLE_RELEASE(&series->attributes);
    pc_arena_free(&series->text);
}
