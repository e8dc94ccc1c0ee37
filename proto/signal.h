/* proto/signal.h: OTLP's four signals, and where each is sent. Only profiles are decoded. Threads: any. */
#pragma once

typedef enum { PC_PROFILES, PC_TRACES, PC_METRICS, PC_LOGS, PC_SIGNAL_COUNT } pc_signal;

typedef struct {
    const char *name;
    const char *items; /* what is counted, in the plural */
    const char *grpc_method, *http_path;
} pc_signal_facts;

extern const pc_signal_facts pc_signals[PC_SIGNAL_COUNT];
