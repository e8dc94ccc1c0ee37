#include "proto/signal.h"

#include "proto/revision.h"

#define METHOD(package, service) "/opentelemetry.proto.collector." package ".v1." service "Service/Export"

const pc_signal_facts pc_signals[] = {
    [PC_PROFILES] = {"profiles", "samples", PC_OTLP_GRPC_METHOD, PC_OTLP_HTTP_PATH},
    [PC_TRACES] = {"traces", "spans", METHOD("trace", "Trace"), "/v1/traces"},
    [PC_METRICS] = {"metrics", "data points", METHOD("metrics", "Metrics"), "/v1/metrics"},
    [PC_LOGS] = {"logs", "log records", METHOD("logs", "Logs"), "/v1/logs"},
};
