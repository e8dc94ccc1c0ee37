#include "pipeline/telemetry.h"

static const pc_option logs_options[] = {
    {PC_CHOICE(pc_logs_config, level, PC_NAMES("debug", "info", "warn", "error")), .preset = "info",
     .doc = "The least that is logged, on standard error."},
    {PC_CHOICE(pc_logs_config, encoding, PC_NAMES("console", "json")), .preset = "console",
     .doc = "Tab-separated, or a JSON object a line."},
    {PC_TUNING("development")},
    {PC_TUNING("disable_caller"), .doc = "callers are never logged"},
    {PC_TUNING("disable_stacktrace"), .doc = "stack traces are never logged"},
    {PC_TUNING("disable_zap_resource")},
    {PC_UNSUPPORTED("output_paths"), .choices = PC_NAMES("stderr")},
    {PC_UNSUPPORTED("error_output_paths"), .choices = PC_NAMES("stderr")},
    {PC_UNSUPPORTED("sampling")},
    {PC_UNSUPPORTED("initial_fields")},
    {PC_UNSUPPORTED("processors")},
    {0},
};

static const pc_option metrics_options[] = {
    {PC_UNSUPPORTED("level"), .choices = PC_NAMES("none"), .doc = "profcol has no metrics of its own yet"},
    {PC_UNSUPPORTED("readers"), .doc = "profcol has no metrics of its own yet"},
    {PC_UNSUPPORTED("views")},
    {0},
};

static const pc_option traces_options[] = {
    {PC_UNSUPPORTED("level"), .choices = PC_NAMES("none")},
    {PC_UNSUPPORTED("processors")},
    {PC_UNSUPPORTED("propagators")},
    {0},
};

static const pc_schema traces_schema = {.options = traces_options};
static const pc_schema logs_schema = {.options = logs_options}, metrics_schema = {.options = metrics_options};

static const pc_option telemetry_options[] = {
    {PC_SECTION(pc_telemetry_config, logs, logs_schema)},
    {.key = "metrics", .type = &pc_section_option, .schema = &metrics_schema, .presence = PC_IF_PRESENT},
    {.key = "traces", .type = &pc_section_option, .schema = &traces_schema, .presence = PC_IF_PRESENT},
    {PC_UNSUPPORTED("resource")},
    {0},
};

const pc_schema pc_telemetry_schema = {.options = telemetry_options};

pc_status pc_telemetry_configure_logs(const pc_telemetry_config *config, pc_error *err) {
    (void)err;
    pc_log_configure(config->logs.level, config->logs.encoding);
    return PC_OK;
}

const pc_component pc_telemetry_server = {.role = PC_EXTENSION, .name = "telemetry"};
