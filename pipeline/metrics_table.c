#include "pipeline/metrics_table.h"

#include <time.h>
#include <uv.h>

#include "base/memory.h"

static uint64_t started_ns;

__attribute__((constructor)) static void note_start(void) {
    started_ns = uv_hrtime();
}

static double uptime_seconds(void) {
    return (double)(uv_hrtime() - started_ns) / 1e9;
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static double resident_bytes(void) {
    size_t bytes = 0;
    uv_resident_set_memory(&bytes);
    return (double)bytes;
}

static double limit_bytes(void) {
    return (double)pc_memory_limit();
}

static double intake_bytes(void) {
    return (double)pc_memory_intake_limit();
}

static double used_bytes(void) {
    return (double)pc_memory_used();
}

/* The Collector's buckets, so that quantiles can be taken over a fleet that has both. */
static const uint64_t item_bounds[] = {10,   25,   50,   75,   100,  250,  500,   750,   1000,  2000,  3000,
                                       4000, 5000, 6000, 7000, 8000, 9000, 10000, 20000, 30000, 50000, 100000};
static const uint64_t byte_bounds[] = {1 << 7,  1 << 8,  1 << 9,  1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15,
                                       1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23, 1 << 24};

/* The scopes that the Collector states, for those who select by them. */
#define CORE "go.opentelemetry.io/collector/"
#define RECEIVERS CORE "receiver/receiverhelper"
#define PROCESSORS CORE "processor/processorhelper"
#define LIMITER CORE "processor/memorylimiterprocessor"
#define BATCH CORE "processor/batchprocessor"
#define FILTER "github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor"
#define EXPORTERS CORE "exporter/exporterhelper"
#define SERVICE CORE "service"
#define OURS "profcol"

/* clang-format off */
#define BOUNDS(array) .bounds = {array, PC_COUNT(array)}
#define COUNTERS(id, prefix, scope, what)                                                                              \
    [(id) + PC_PROFILES] = {prefix "_profile_samples", PC_COUNTER, scope, .help = "Samples " what},                    \
    [(id) + PC_TRACES] = {prefix "_spans", PC_COUNTER, scope, .help = "Spans " what},                                  \
    [(id) + PC_METRICS] = {prefix "_metric_points", PC_COUNTER, scope, .help = "Data points " what},                   \
    [(id) + PC_LOGS] = {prefix "_log_records", PC_COUNTER, scope, .help = "Log records " what}

const pc_metric pc_metrics[] = {
    COUNTERS(PC_RECEIVER_ACCEPTED, "otelcol_receiver_accepted", RECEIVERS, "whose sender was told of success."),
    COUNTERS(PC_RECEIVER_REFUSED, "otelcol_receiver_refused", RECEIVERS, "whose sender was given an error."),
    COUNTERS(PC_RECEIVER_FAILED, "otelcol_receiver_failed", RECEIVERS, "that failed otherwise; always 0."),
    [PC_RECEIVER_REQUESTS] = {"profcol_receiver_requests", PC_COUNTER, OURS,
        .help = "Requests with samples, by OTLP revision."},
    [PC_RECEIVER_AMBIGUOUS] = {"profcol_receiver_ambiguous_requests", PC_COUNTER, OURS,
        .help = "Requests that are also valid in an older revision, with another meaning."},
    [PC_RECEIVER_REFUSALS] = {"profcol_receiver_refused_requests", PC_COUNTER, OURS,
        .help = "Requests that were answered with an error."},
    [PC_RECEIVER_SCRAPES] = {"profcol_receiver_scrapes", PC_COUNTER, OURS,
        .help = "Profiles that a receiver went to fetch, by what came of it."},

    [PC_PROCESSOR_IN] = {"otelcol_processor_incoming_items", PC_COUNTER, PROCESSORS,
        .help = "Items that came to a processor."},
    [PC_PROCESSOR_OUT] = {"otelcol_processor_outgoing_items", PC_COUNTER, PROCESSORS,
        .help = "Items that left a processor."},
    COUNTERS(PC_LIMITER_ACCEPTED, "otelcol_processor_memory_limiter_accepted", LIMITER, "that passed the limiter."),
    [PC_FILTER_FILTERED] = {"otelcol_processor_filter_profiles_filtered", PC_COUNTER, FILTER,
        .help = "Samples that a filter removed."},
    [PC_BATCH_SEND_SIZE] = {"otelcol_processor_batch_batch_send_size", PC_HISTOGRAM, BATCH,
        .help = "Items in a request that a batch processor sent on.", BOUNDS(item_bounds)},
    [PC_STEP_IN] = {"profcol_processor_incoming_items", PC_COUNTER, OURS,
        .help = "Items that came to a processor."},
    [PC_STEP_OUT] = {"profcol_processor_outgoing_items", PC_COUNTER, OURS,
        .help = "Items that left a processor."},
    [PC_STEP_IN_BYTES] = {"profcol_processor_incoming_bytes", PC_COUNTER, OURS,
        .help = "The size as uncompressed OTLP of what came to a processor; under load an estimate."},
    [PC_STEP_OUT_BYTES] = {"profcol_processor_outgoing_bytes", PC_COUNTER, OURS,
        .help = "The size as uncompressed OTLP of what left a processor; under load an estimate."},

    COUNTERS(PC_EXPORTER_SENT, "otelcol_exporter_sent", EXPORTERS, "that were delivered."),
    COUNTERS(PC_EXPORTER_SEND_FAILED, "otelcol_exporter_send_failed", EXPORTERS, "whose last attempt failed."),
    COUNTERS(PC_EXPORTER_ENQUEUE_FAILED, "otelcol_exporter_enqueue_failed", EXPORTERS, "that the queue did not take."),
    [PC_EXPORTER_QUEUE_SIZE] = {"otelcol_exporter_queue_size", PC_GAUGE, EXPORTERS,
        .help = "What the sending queue holds, in the unit of its sizer."},
    [PC_EXPORTER_QUEUE_CAPACITY] = {"otelcol_exporter_queue_capacity", PC_GAUGE, EXPORTERS,
        .help = "What the sending queue can hold, in the unit of its sizer."},
    [PC_EXPORTER_IN_FLIGHT] = {"otelcol_exporter_in_flight_requests", PC_GAUGE, EXPORTERS,
        .help = "Requests that are being sent, or wait for a retry."},
    [PC_EXPORTER_ENQUEUE_SIZE] = {"otelcol_exporter_enqueue_size", PC_HISTOGRAM, EXPORTERS,
        .help = "Items in a request that the sending queue took.", BOUNDS(item_bounds)},
    [PC_EXPORTER_ENQUEUE_BYTES] = {"otelcol_exporter_enqueue_size_bytes", PC_HISTOGRAM, EXPORTERS,
        .help = "The uncompressed size of a request that the sending queue took.", BOUNDS(byte_bounds)},
    [PC_EXPORTER_BATCH_SIZE] = {"otelcol_exporter_queue_batch_send_size", PC_HISTOGRAM, EXPORTERS,
        .help = "Items in a batch that left the sending queue.", BOUNDS(item_bounds)},
    [PC_EXPORTER_BATCH_BYTES] = {"otelcol_exporter_queue_batch_send_size_bytes", PC_HISTOGRAM, EXPORTERS,
        .help = "The uncompressed size of a batch that left the sending queue.", BOUNDS(byte_bounds)},
    [PC_EXPORTER_RETRIES] = {"profcol_exporter_retries", PC_COUNTER, OURS,
        .help = "Failed attempts that led to another."},
    [PC_EXPORTER_PARTIAL_SUCCESSES] = {"profcol_exporter_partial_successes", PC_COUNTER, OURS,
        .help = "Delivered requests of which the backend rejected a part."},
    [PC_EXPORTER_REJECTED] = {"profcol_exporter_rejected_records", PC_COUNTER, OURS,
        .help = "The profiles, spans, data points or log records that the backend rejected in those."},
    [PC_EXPORTER_SENT_BYTES] = {"profcol_exporter_sent_bytes", PC_COUNTER, OURS,
        .help = "The uncompressed size of delivered requests."},
    [PC_EXPORTER_SENT_COMPRESSED_BYTES] = {"profcol_exporter_sent_compressed_bytes", PC_COUNTER, OURS,
        .help = "The size of delivered requests after compression."},

    [PC_ITEMS_RESTORED] = {"profcol_restored_items", PC_COUNTER, OURS,
        .help = "Items that a persistent queue held when it was opened."},
    [PC_ITEMS_QUEUED] = {"profcol_queued_items", PC_GAUGE, OURS,
        .help = "Items that were taken, and have not left yet."},
    [PC_ITEMS_MERGED] = {"profcol_merged_items", PC_COUNTER, OURS,
        .help = "Samples that became one with an equal sample."},
    [PC_ITEMS_DROPPED] = {"profcol_dropped_items", PC_COUNTER, OURS,
        .help = "Items that were lost after their sender was told of success."},

    [PC_PROCESS_UPTIME] = {"otelcol_process_uptime", PC_COUNTER, SERVICE,
        .help = "Seconds since the process started.", .unit = "seconds", .read = uptime_seconds},
    [PC_PROCESS_CPU] = {"otelcol_process_cpu_seconds", PC_COUNTER, SERVICE,
        .help = "CPU time, of user and system.", .read = cpu_seconds},
    [PC_PROCESS_RSS] = {"otelcol_process_memory_rss", PC_GAUGE, SERVICE,
        .help = "Resident memory in bytes.", .unit = "bytes", .read = resident_bytes},
    [PC_BUDGET_LIMIT] = {"profcol_memory_limit_bytes", PC_GAUGE, OURS,
        .help = "The memory budget.", .read = limit_bytes},
    [PC_BUDGET_INTAKE] = {"profcol_memory_intake_limit_bytes", PC_GAUGE, OURS,
        .help = "The use beyond which new requests are refused.", .read = intake_bytes},
    [PC_BUDGET_USED] = {"profcol_memory_used_bytes", PC_GAUGE, OURS,
        .help = "What is in use of the budget.", .read = used_bytes},
};
/* clang-format on */
