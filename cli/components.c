#include "cli/components.h"

#include "base/text.h"
#include "base/version.h"
#include "config/manual.h"

#define EACH_COMPONENT(X)                                                                                              \
    X(pc_kafka_receiver)                                                                                               \
    X(pc_nop_receiver)                                                                                                 \
    X(pc_otlp_receiver)                                                                                                \
    X(pc_otlp_json_file_receiver)                                                                                      \
    X(pc_pprof_receiver)                                                                                               \
    X(pc_pyroscope_receiver)                                                                                           \
    X(pc_aggregate_processor)                                                                                          \
    X(pc_attributes_processor)                                                                                         \
    X(pc_batch_processor)                                                                                              \
    X(pc_cumulativetodelta_processor)                                                                                  \
    X(pc_filter_processor)                                                                                             \
    X(pc_fold_processor)                                                                                               \
    X(pc_memory_limiter_processor)                                                                                     \
    X(pc_resource_processor)                                                                                           \
    X(pc_resource_detection_processor)                                                                                 \
    X(pc_sample_type_processor)                                                                                        \
    X(pc_transform_processor)                                                                                          \
    X(pc_debug_exporter)                                                                                               \
    X(pc_file_exporter)                                                                                                \
    X(pc_kafka_exporter)                                                                                               \
    X(pc_nop_exporter)                                                                                                 \
    X(pc_otlp_grpc_exporter)                                                                                           \
    X(pc_otlp_http_exporter)                                                                                           \
    X(pc_web_exporter)                                                                                                 \
    X(pc_forward_connector)                                                                                            \
    X(pc_basicauth_extension)                                                                                          \
    X(pc_bearertokenauth_extension)                                                                                    \
    X(pc_file_storage_extension)                                                                                       \
    X(pc_health_check_extension)

#define DECLARE(name) extern const pc_component name;
#define ADDRESS(name) &(name),

EACH_COMPONENT(DECLARE)

const pc_component *const pc_components[] = {EACH_COMPONENT(ADDRESS) NULL};

static void describe(const pc_component *component, pc_buf *out) {
    pc_buf_printf(out, "\n  - name: %s\n    module: profcol v" PC_VERSION "\n    description: ", component->name);
    pc_buf_add_quoted(out, pc_str_of(component->doc));
    if (component->old_name) pc_buf_printf(out, "\n    alias: %s", component->old_name);
    pc_buf_add(out, PC_STR("\n    stability:\n      profiles: Alpha\n    keys: ["));
    pc_names keys = {0};
    pc_schema_keys(&component->schema, &keys);
    for (size_t i = 0; i < keys.count; i++) pc_buf_printf(out, "%s%s", i ? ", " : "", keys.at[i]);
    pc_buf_add_char(out, ']');
}

void pc_components_describe(pc_buf *out) {
    pc_buf_add(out, PC_STR("buildinfo:\n  command: profcol\n  description: A collector for OpenTelemetry profiles\n"
                           "  version: " PC_VERSION "\n"));
    for (pc_role role = 0; role < PC_ROLE_COUNT; role++) {
        pc_buf_printf(out, "%s:", pc_role_sections[role]);
        size_t start = out->size;
        for (pc_catalogue each = pc_components; *each; each++)
            if ((*each)->role == role) describe(*each, out);
        pc_buf_add(out, pc_str_of(out->size == start ? " []\n" : "\n"));
    }
    pc_buf_add(out, PC_STR("providers:\n  - scheme: env\n  - scheme: file\n  - scheme: http\n  - scheme: https\n"
                           "  - scheme: yaml\n"));
}

void pc_components_manual(pc_buf *out) {
    pc_manual manual = {.text = *out};
    pc_buf_add(&manual.text,
               PC_STR("# Configuration reference\n\n"
                      "Made from the option tables by `profcol reference`. [Configuration](configuration.md) has the\n"
                      "file's structure and syntax. A key that is \"not supported\" is an error unless it is off.\n\n"
                      "## service\n"));
    pc_manual_add_schema(&manual, &pc_service_schema);
    for (pc_catalogue each = pc_components; *each; each++) {
        if (each == pc_components || (*each)->role != each[-1]->role)
            pc_buf_printf(&manual.text, "\n## %s\n", pc_role_sections[(*each)->role]);
        pc_buf_printf(&manual.text, "\n### %s\n\n%s", (*each)->name, (*each)->doc);
        if ((*each)->old_name) pc_buf_printf(&manual.text, " Its old name `%s` works too.", (*each)->old_name);
        pc_buf_add_char(&manual.text, '\n');
        pc_manual_add_schema(&manual, &(*each)->schema);
    }
    pc_buf_add(&manual.text, PC_STR("\n## Shared sections\n"));
    pc_manual_add_shared(&manual);
    *out = manual.text;
}
