#include "cli/configuration.h"

#include "base/log.h"
#include "cli/sources.h"
#include "config/source.h"

static const char built_in_config[] = "receivers:\n"
                                      "  otlp: {protocols: {grpc: {}, http: {}}}\n"
                                      "exporters:\n"
                                      "  web: {}\n"
                                      "service:\n"
                                      "  telemetry: {logs: {disable_zap_resource: true}}\n"
                                      "  pipelines:\n"
                                      "    profiles: {receivers: [otlp], exporters: [web]}\n";

pc_status pc_configuration_load(const pc_arguments *arguments, pc_reading *reading, pc_node **root) {
    if (arguments->configs.count == 0)
        PC_TRY(pc_config_add_text(reading, root, "built-in", pc_str_of(built_in_config)));
    PC_TRY(pc_sources_add(arguments, reading, root));
    return pc_config_expand(reading, *root);
}

void pc_configuration_log_warnings(const pc_reading *reading) {
    for (pc_str rest = pc_buf_str(&reading->warnings); rest.size;)
        pc_log_lines(PC_LOG_WARN, NULL, pc_str_cut(&rest, '\n'), NULL);
}
