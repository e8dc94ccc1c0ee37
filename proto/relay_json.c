#include "proto/relay_json.h"

#include "proto/fields.h"
#include "proto/json/json.h"
#include "proto/json/parser.h"
#include "proto/json/read.h"

/* The lists that lead from a request down to its items, each by its two spellings. */
typedef struct {
    const char *name, *snake_name;
} step;

enum { RESOURCES, SCOPES, MEMBERS, DATA_POINTS, STEP_COUNT };

static const step paths[PC_SIGNAL_COUNT][STEP_COUNT] = {
    [PC_TRACES] = {{"resourceSpans", "resource_spans"}, {"scopeSpans", "scope_spans"}, {"spans", "spans"}},
    [PC_LOGS] = {{"resourceLogs", "resource_logs"}, {"scopeLogs", "scope_logs"}, {"logRecords", "log_records"}},
    [PC_METRICS] = {{"resourceMetrics", "resource_metrics"},
                    {"scopeMetrics", "scope_metrics"},
                    {"metrics", "metrics"},
                    {"dataPoints", "data_points"}},
};

/* What is open around an event. A list and each of its objects are a level; a metric has one more, for its type. */
enum { IN_REQUEST = 1, IN_RESOURCES, IN_RESOURCE, IN_SCOPES, IN_SCOPE, IN_MEMBERS, IN_METRIC, IN_TYPE, IN_DATA_POINTS };

typedef struct {
    pc_signal signal;
    pc_relay_counts *counts;
    pc_error *err;
    size_t levels, levels_on_path;
    bool key_leads_on;
} skimming;

static bool names(const step *list, pc_str key) {
    return pc_str_equal(key, pc_str_of(list->name)) || pc_str_equal(key, pc_str_of(list->snake_name));
}

static pc_status on_key(void *context, pc_str key) {
    skimming *s = context;
    if (s->levels != s->levels_on_path) return PC_OK;
    const step *path = paths[s->signal];
    switch (s->levels) {
    case IN_REQUEST: s->key_leads_on = names(&path[RESOURCES], key); break;
    case IN_RESOURCE: s->key_leads_on = names(&path[SCOPES], key); break;
    case IN_SCOPE: s->key_leads_on = names(&path[MEMBERS], key); break;
    default: s->key_leads_on = names(&path[DATA_POINTS], key);
    }
    return PC_OK;
}

/* Counts a value that lies right on the path, and says whether the path goes on into it. */
static bool follow(skimming *s, pc_json_token token) {
    bool is_object = token == PC_JSON_OBJECT;
    switch (s->levels) {
    case IN_RESOURCES: s->counts->resources++; return is_object;
    case IN_MEMBERS:
        ++*(s->signal == PC_METRICS ? &s->counts->metrics : &s->counts->items);
        return is_object && s->signal == PC_METRICS;
    case IN_DATA_POINTS: s->counts->items++; return false;
    case IN_REQUEST:
    case IN_RESOURCE:
    case IN_SCOPE:
    case IN_TYPE: return s->key_leads_on && token == PC_JSON_LIST;
    default: return is_object; /* the request, a scope, or the one object in a metric, which is its type */
    }
}

static pc_status on_value(void *context, pc_json_token token, pc_str text) {
    (void)text;
    skimming *s = context;
    if (s->levels == IN_REQUEST && s->key_leads_on && token != PC_JSON_LIST && token != PC_JSON_NULL)
        return pc_fail(s->err, PC_INVALID, "%s is not a list", paths[s->signal][RESOURCES].name);
    if (s->levels == s->levels_on_path) s->levels_on_path += follow(s, token);
    s->levels += pc_json_opens(token);
    return PC_OK;
}

static pc_status on_end(void *context) {
    skimming *s = context;
    if (s->levels-- == s->levels_on_path) s->levels_on_path--;
    return PC_OK;
}

pc_status pc_relay_skim_json(pc_signal signal, pc_str request, pc_relay_counts *out, pc_error *err) {
    static const pc_json_handler handler = {on_key, on_value, on_end};
    skimming s = {.signal = signal, .counts = out, .err = err};
    pc_json_document document = {request, pc_json_levels_for(PC_RELAY_MAX_DEPTH)};
    return pc_json_parse(&document, &handler, &s, err);
}

/* It reads as a request of profiles whose list has another name. Its scopes have unknown keys, and are skipped. */
pc_status pc_relay_resources_from_json(pc_signal signal, pc_str request, pc_buf *out, pc_error *err) {
    const pc_json_message *of_profiles = pc_json_message_of(pc_revision_schema(PC_CURRENT_REVISION));
    pc_json_field list = *of_profiles->by_number[DATA_RESOURCES];
    pc_json_name_field(&list, paths[signal][RESOURCES].snake_name);
    pc_json_message type = {of_profiles->descriptor, &list, &list + 1, .next_of_kin = &type};

    pc_json_document document = {request, pc_json_levels_for(PC_RELAY_MAX_DEPTH)};
    return pc_json_read(&document, &type, PC_JSON_REFUSE_FOREIGN_DATA, out, &(pc_findings){0}, err);
}
