#include "pipeline/plan.h"

static const pc_option service_options[] = {
    {PC_FIELD(pc_service_config, pipelines), .required = true,
     .doc = "A map from `SIGNAL` or `SIGNAL/NAME` to its `receivers`, `processors` and `exporters`, each a list of "
            "ids."},
    {PC_LIST(pc_service_config, extensions), .doc = "The ids of the extensions to run."},
    {PC_FIELD(pc_service_config, workers), .preset = "0", .max = "1024",
     .doc = "Threads that decode, process and encode. 0 is one for each CPU that the cgroup allows."},
    {PC_FIELD(pc_service_config, drain_timeout), .preset = "20s", .min = "1ms",
     .doc = "How long a stop waits for queued data to leave. What is left then is dropped, and logged."},
    {PC_SECTION(pc_service_config, telemetry, pc_telemetry_schema)},
    {0},
};

const pc_schema pc_service_schema = {.options = service_options, .size = sizeof(pc_service_config)};
