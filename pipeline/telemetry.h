/* pipeline/telemetry.h: `service.telemetry`, which says where the daemon's own logs and metrics go. */
#pragma once

#include "base/log.h"
#include "pipeline/component.h"

typedef struct {
    pc_log_level level;
    pc_log_encoding encoding;
} pc_logs_config;

typedef struct {
    pc_logs_config logs;
} pc_telemetry_config;

extern const pc_schema pc_telemetry_schema;

/* For the daemon, at start and at each reload, when other threads may be logging. A failure changes nothing. */
pc_status pc_telemetry_configure_logs(const pc_telemetry_config *config, pc_error *err);

/* Serves the metrics. Every service has one among its extensions, whose config is the pc_telemetry_config. */
extern const pc_component pc_telemetry_server;
