/* The settings for metrics, and the section as a whole. */
#include "pipeline/telemetry.h"

#include "base/table.h"

#define ONLY_PULLED "profcol's own metrics cannot be pushed; scrape a `pull` reader"
#define NOT_TRACED "profcol makes no traces of its own"

static const pc_option label_options[] = {
    {PC_LIST(pc_label_choice, included), .doc = "Their whole names. Without any, all."},
    {PC_LIST(pc_label_choice, excluded), .doc = "Those to leave out."},
    {0},
};

static bool is_among(pc_texts names, const char *name) {
    PC_EACH (each, names)
        if (strcmp(*each, name) == 0) return true;
    return false;
}

bool pc_label_is_chosen(const pc_label_choice *choice, const char *name) {
    if (!choice->enabled || is_among(choice->excluded, name)) return false;
    return !choice->included.count || is_among(choice->included, name);
}

static pc_status check_labels(void *settings, const pc_check *check) {
    pc_label_choice *choice = settings;
    choice->enabled = true;
    PC_EACH (name, choice->excluded)
        if (is_among(choice->included, *name))
            return pc_check_fail(check, "excluded", "\"%s\" is also included", *name);
    return PC_OK;
}

static const pc_schema label_schema = {.options = label_options, .check = check_labels};

static const pc_option prometheus_options[] = {
    {PC_FIELD(pc_reader_config, host), .doc = "Where `/metrics` is served; `localhost` if left out."},
    {PC_FIELD(pc_reader_config, port), .preset = "8888", .max = "65535", .doc = "0 takes a free one."},
    {PC_FIELD(pc_reader_config, without_type_suffix), .preset = "true",
     .doc = "Unless this and `without_units` are both true, names end in their unit, and counters in `_total`."},
    {PC_FIELD(pc_reader_config, without_units), .preset = "true", .doc = "See `without_type_suffix`."},
    {PC_FIELD(pc_reader_config, without_scope_info), .preset = "true", .doc = "No `otel_scope_*` labels."},
    {PC_SECTION(pc_reader_config, with_resource_constant_labels, label_schema), .presence = PC_IF_NOT_NULL,
     .doc = "Attributes of `telemetry.resource` that label every series."},
    {0},
};

/* Empty text is Go's way to name every address. */
static pc_status check_host(void *settings, const pc_check *check) {
    pc_reader_config *reader = settings;
    const pc_node *written = pc_node_get(check->node, "host");
    if (!reader->host) reader->host = written && written->type == PC_NODE_STRING ? "0.0.0.0" : "localhost";
    return PC_OK;
}

/* The Collector nests a reader's settings three deep. Each level here is read into the same struct. */
#define NESTED(name, inner) .key = (name), .type = &pc_section_option, .schema = &(inner), .required = true

static const pc_schema prometheus_schema = {.options = prometheus_options, .check = check_host, .name = "prometheus"};
static const pc_option exporter_options[] = {
    {NESTED("prometheus", prometheus_schema), .doc = "Serves Prometheus text."},
    {0},
};
static const pc_schema exporter_schema = {.options = exporter_options};
static const pc_option pull_options[] = {{NESTED("exporter", exporter_schema)}, {0}};
static const pc_schema pull_schema = {.options = pull_options};

static const pc_option reader_options[] = {
    {.key = "pull", .type = &pc_section_option, .schema = &pull_schema, .presence = PC_IF_PRESENT},
    {PC_UNSUPPORTED("periodic"), .presence = PC_IF_PRESENT, .doc = ONLY_PULLED},
    {PC_UNSUPPORTED("producers"), .doc = "profcol has no other source of metrics"},
    {0},
};

static pc_status check_reader(void *settings, const pc_check *check) {
    (void)settings;
    return pc_node_get(check->node, "pull") ? PC_OK : pc_check_fail(check, NULL, "\"pull\" is required");
}

static const pc_schema reader_schema = {.options = reader_options, .check = check_reader};

static const pc_option metrics_options[] = {
    {PC_CHOICE(pc_metrics_config, level, PC_NAMES("none", "basic", "normal", "detailed")), .preset = "normal",
     .doc = "[How much](telemetry.md#levels) is counted."},
    {PC_SECTION_LIST(pc_metrics_config, readers, reader_schema),
     .preset = "[pull: {exporter: {prometheus: {host: localhost, port: 8888}}}]",
     .doc = "If the default's port is taken, profcol warns and runs without it."},
    {PC_UNSUPPORTED("views"), .doc = "profcol's own metrics cannot be reshaped; relabel them where they are scraped"},
    {0},
};

static pc_status check_metrics(void *settings, const pc_check *check) {
    pc_metrics_config *config = settings;
    if (config->level != PC_METRICS_NONE && !config->readers.count)
        return pc_check_fail(check, "readers", "needs a reader, unless the level is none");
    config->has_default_reader = pc_check_node(check, "readers")->is_default;
    pc_node *defaults;
    PC_TRY(pc_node_create(check->reading, PC_NODE_MAP, check->node->place, &defaults));
    return pc_schema_read(check->reading, &pc_http_server_schema, defaults, &config->server);
}

static const pc_schema metrics_schema = {.options = metrics_options, .check = check_metrics};

/* Without processors the Collector makes no traces either, so the level alone is harmless. */
static const pc_option traces_options[] = {
    {PC_TUNING("level"), .doc = NOT_TRACED},
    {PC_UNSUPPORTED("processors"), .doc = NOT_TRACED},
    {PC_TUNING("propagators"), .doc = NOT_TRACED ", and passes on no trace context"},
    {PC_UNSUPPORTED("sampler"), .doc = NOT_TRACED},
    {PC_UNSUPPORTED("limits"), .doc = NOT_TRACED},
    {0},
};

static const pc_schema traces_schema = {.options = traces_options};

static const pc_option telemetry_options[] = {
    {PC_SECTION(pc_telemetry_config, logs, pc_logs_schema)},
    {PC_SECTION(pc_telemetry_config, metrics, metrics_schema)},
    {.key = "traces", .type = &pc_section_option, .schema = &traces_schema, .presence = PC_IF_PRESENT},
    {PC_FIELD_AS(pc_telemetry_config, resource, &pc_own_resource_option), .preset = "{}",
     .doc = "[Attributes](telemetry.md#resource) that describe this process in its logs and metrics."},
    {0},
};

const pc_schema pc_telemetry_schema = {.options = telemetry_options};
