/* `service.telemetry.logs`, and how it becomes the settings of base/log.h. */
#include "pipeline/telemetry.h"

#include "base/table.h"
#include "base/text.h"
#include "config/log_path.h"
#include "config/yaml.h"

#define LEVEL_NAMES PC_NAMES("debug", "info", "warn", "warning", "error", "dpanic", "panic", "fatal")

static pc_status read_level(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    static const pc_log_level levels[] = {PC_LOG_DEBUG, PC_LOG_INFO, PC_LOG_WARN, PC_LOG_WARN, PC_LOG_ERROR};
    unsigned chosen = PC_LOG_INFO;
    bool is_blank = node->type == PC_NODE_STRING && !*node->text; /* as a template leaves it */
    if (!is_blank) PC_TRY(pc_choice_option.read(reading, option, node, &chosen));
    *(pc_log_level *)field = chosen < PC_COUNT(levels) ? levels[chosen] : PC_LOG_NOTHING;
    return PC_OK;
}

static pc_status read_fields(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    if (node->type != PC_NODE_MAP && node->type != PC_NODE_NULL) return pc_reject_type(reading, node, "a map");
    return pc_unread_option.read(reading, option, node, field);
}

static const pc_option_type level_option = {"name", read_level}, fields_option = {"map", read_fields};

static const pc_option sampling_options[] = {
    {PC_FIELD(pc_sampling_config, enabled), .preset = "true", .doc = "Whether equal messages are thinned out."},
    {PC_FIELD(pc_sampling_config, tick), .preset = "10s", .doc = "After this the count starts again."},
    {PC_FIELD(pc_sampling_config, initial), .preset = "10", .doc = "So many are logged in each tick,"},
    {PC_FIELD(pc_sampling_config, thereafter), .preset = "100", .doc = "and then one in so many; with 0, none."},
    {0},
};

static const pc_schema sampling_schema = {.options = sampling_options};

static const pc_option logs_options[] = {
    {PC_FIELD_AS(pc_logs_config, level, &level_option), .choices = LEVEL_NAMES, .preset = "info",
     .doc = "The least that is logged. Nothing is above `error`."},
    {PC_CHOICE(pc_logs_config, encoding, PC_NAMES("console", "json")), .preset = "console",
     .doc = "Tab-separated, or a JSON object a line."},
    {PC_LIST_AS(pc_logs_config, output_paths, &pc_log_path_option), .preset = "[stderr]",
     .doc = "`stdout`, `stderr`, or files to append to."},
    {PC_LIST_AS(pc_logs_config, error_output_paths, &pc_log_path_option), .preset = "[stderr]",
     .doc = "Where to say that the log itself cannot be written."},
    {PC_SECTION(pc_logs_config, sampling, sampling_schema)},
    {PC_FIELD_AS(pc_logs_config, initial_fields, &fields_option), .doc = "Added to every entry."},
    {PC_FIELD(pc_logs_config, disable_zap_resource), .preset = "false", .doc = "Leaves `resource` out of entries."},
    {PC_TUNING("development")},
    {PC_TUNING("disable_caller"), .doc = "callers are never logged"},
    {PC_TUNING("disable_stacktrace"), .doc = "stack traces are never logged"},
    {PC_UNSUPPORTED("processors"), .doc = "profcol's own log cannot be pushed; collect it from `output_paths`"},
    {0},
};

const pc_schema pc_logs_schema = {.options = logs_options};

/* The members of a map, without its braces and on one line. JSON has no line end inside a string. */
static void add_members(pc_buf *fields, const pc_node *map) {
    pc_buf json = {0};
    pc_json_print(map, false, &json);
    fields->failed |= json.failed;
    pc_str lines = pc_buf_str(&json);
    pc_str_cut(&lines, '\n');
    while (lines.size > strlen("}\n")) {
        pc_str line = pc_str_trim(pc_str_cut(&lines, '\n'));
        pc_buf_add(fields, line);
        if (line.size && line.at[line.size - 1] == ',') pc_buf_add_char(fields, ' ');
    }
    pc_buf_free(&json);
}

static void add_resource(pc_buf *fields, pc_own_resource resource) {
    pc_buf_printf(fields, "%s\"resource\": {", fields->size ? ", " : "");
    PC_EACH (attribute, resource) {
        if (attribute != resource.at) pc_buf_add(fields, PC_STR(", "));
        pc_buf_add_quoted(fields, pc_str_of(attribute->name));
        pc_buf_add(fields, PC_STR(": "));
        pc_buf_add_quoted(fields, pc_str_of(attribute->value));
    }
    pc_buf_add_char(fields, '}');
}

pc_status pc_telemetry_configure_logs(const pc_telemetry_config *config, pc_error *err) {
    const pc_logs_config *logs = &config->logs;
    const pc_sampling_config *sampling = &logs->sampling;
    pc_buf fields = {0};
    if (logs->initial_fields) add_members(&fields, logs->initial_fields);
    if (!logs->disable_zap_resource && config->resource.count) add_resource(&fields, config->resource);
    pc_log_settings settings = {
        .least = logs->level,
        .encoding = logs->encoding,
        .sampling = {sampling->enabled ? pc_duration_ms(sampling->tick) : 0, sampling->initial, sampling->thereafter},
        .paths = {logs->output_paths.at, logs->output_paths.count},
        .error_paths = {logs->error_output_paths.at, logs->error_output_paths.count},
        .fields = pc_buf_str(&fields),
    };
    pc_status status = fields.failed ? pc_fail_nomem(err) : pc_log_open(&settings, err);
    pc_buf_free(&fields);
    return status;
}
