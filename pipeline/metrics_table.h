/* pipeline/metrics_table.h: every metric that the daemon has. docs/telemetry.md describes them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/signal.h"

/* The Collector has a metric for each signal: add a pc_signal to such an id. */
#define PC_BY_SIGNAL(id) id, id##_LAST = (id) + PC_SIGNAL_COUNT - 1

typedef enum {
    PC_BY_SIGNAL(PC_RECEIVER_ACCEPTED),
    PC_BY_SIGNAL(PC_RECEIVER_REFUSED),
    PC_BY_SIGNAL(PC_RECEIVER_FAILED),
    PC_RECEIVER_REQUESTS,
    PC_RECEIVER_AMBIGUOUS,
    PC_RECEIVER_REFUSALS,
    PC_RECEIVER_SCRAPES,

    PC_PROCESSOR_IN,
    PC_PROCESSOR_OUT,
    PC_BY_SIGNAL(PC_LIMITER_ACCEPTED),
    PC_FILTER_FILTERED,
    PC_BATCH_SEND_SIZE,
    PC_STEP_IN,
    PC_STEP_OUT,
    PC_STEP_IN_BYTES,
    PC_STEP_OUT_BYTES,

    PC_BY_SIGNAL(PC_EXPORTER_SENT),
    PC_BY_SIGNAL(PC_EXPORTER_SEND_FAILED),
    PC_BY_SIGNAL(PC_EXPORTER_ENQUEUE_FAILED),
    PC_EXPORTER_QUEUE_SIZE,
    PC_EXPORTER_QUEUE_CAPACITY,
    PC_EXPORTER_IN_FLIGHT,
    PC_EXPORTER_ENQUEUE_SIZE,
    PC_EXPORTER_ENQUEUE_BYTES,
    PC_EXPORTER_BATCH_SIZE,
    PC_EXPORTER_BATCH_BYTES,
    PC_EXPORTER_RETRIES,
    PC_EXPORTER_PARTIAL_SUCCESSES,
    PC_EXPORTER_REJECTED,
    PC_EXPORTER_SENT_BYTES,
    PC_EXPORTER_SENT_COMPRESSED_BYTES,

    PC_ITEMS_RESTORED,
    PC_ITEMS_QUEUED,
    PC_ITEMS_MERGED,
    PC_ITEMS_DROPPED,

    PC_PROCESS_UPTIME,
    PC_PROCESS_CPU,
    PC_PROCESS_RSS,
    PC_BUDGET_LIMIT,
    PC_BUDGET_INTAKE,
    PC_BUDGET_USED,
    PC_METRIC_COUNT
} pc_metric_id;

typedef enum { PC_COUNTER, PC_GAUGE, PC_HISTOGRAM } pc_metric_type;

typedef struct {
    const uint64_t *at;
    size_t count;
} pc_bounds;

typedef struct {
    const char *name;
    pc_metric_type type;
    const char *scope, *help;
    const char *unit;     /* if the name lacks it, for readers that want it there */
    pc_bounds bounds;     /* of a histogram's buckets */
    double (*read)(void); /* for one that has no series, as it is about the process */
} pc_metric;

extern const pc_metric pc_metrics[PC_METRIC_COUNT];
