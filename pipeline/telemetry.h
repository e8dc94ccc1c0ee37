/* pipeline/telemetry.h: `service.telemetry`, which says where the daemon's own logs and metrics go. */
#pragma once

#include "base/log.h"
#include "net/http_server.h"
#include "pipeline/component.h"
#include "pipeline/metrics.h"
#include "pipeline/telemetry_resource.h"

typedef struct {
    bool enabled;
    pc_duration tick;
    uint32_t initial, thereafter;
} pc_sampling_config;

typedef struct {
    pc_log_level level;
    pc_log_encoding encoding;
    pc_texts output_paths, error_output_paths;
    pc_sampling_config sampling;
    pc_node *initial_fields;
    bool disable_zap_resource;
} pc_logs_config;

typedef struct {
    bool enabled;
    pc_texts included, excluded;
} pc_label_choice;

bool pc_label_is_chosen(const pc_label_choice *choice, const char *name);

typedef struct {
    const char *host;
    uint32_t port;
    bool without_type_suffix, without_units, without_scope_info;
    pc_label_choice with_resource_constant_labels;
} pc_reader_config;

typedef struct {
    pc_metrics_level level;
    struct {
        pc_reader_config *at;
        size_t count;
    } readers;
    bool has_default_reader; /* which nobody asked for */
    pc_http_server_config server;
} pc_metrics_config;

typedef struct {
    pc_logs_config logs;
    pc_metrics_config metrics;
    pc_own_resource resource;
} pc_telemetry_config;

extern const pc_schema pc_telemetry_schema, pc_logs_schema;

/* For the daemon, at start and at each reload, when other threads may be logging. A failure changes nothing. */
pc_status pc_telemetry_configure_logs(const pc_telemetry_config *config, pc_error *err);

/* Serves the metrics. Every service has one among its extensions, whose config is the pc_telemetry_config. */
extern const pc_component pc_telemetry_server;
