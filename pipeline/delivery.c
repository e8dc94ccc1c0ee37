#include "pipeline/delivery.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/table.h"

#define SIZERS PC_NAMES("requests", "items", "bytes")

const pc_delivery_config pc_patient_delivery = {
    .retry_on_failure = {
        .enabled = true, .initial_interval = {50000000}, .max_interval = {1000000000}, .multiplier = 2}};

pc_piece_limits pc_delivery_limits(const pc_delivery_config *delivery) {
    pc_piece_limits limits = {UINT64_MAX, delivery->max_request_bytes ? delivery->max_request_bytes : UINT64_MAX};
    const pc_batch_config *batch = &delivery->sending_queue.batch;
    uint64_t *limit = batch->sizer == PC_SIZE_IN_BYTES ? &limits.bytes : &limits.samples;
    if (delivery->sending_queue.enabled && batch->enabled && batch->max_size) *limit = PC_MIN(*limit, batch->max_size);
    return limits;
}

pc_status pc_check_metadata_keys(const pc_check *check, pc_texts keys) {
    PC_EACH (key, keys) {
        if (!*key) return pc_check_fail(check, "metadata_keys", "has an empty name");
        for (const char **earlier = keys.at; earlier < key; earlier++)
            if (pc_str_equal_any_case(pc_str_of(*earlier), pc_str_of(*key)))
                return pc_check_fail(check, "metadata_keys", "has \"%s\" twice", *key);
    }
    return PC_OK;
}

static const pc_option partition_options[] = {
    {PC_LIST(pc_partition_config, metadata_keys),
     .doc = "Requests mix only if these headers agree. Needs the receiver's `include_metadata`."},
    {PC_FIELD(pc_partition_config, cache_size), .preset = "10000", .min = "1",
     .doc = "With more batches open than this, the oldest leaves early."},
    {PC_TUNING("idle_timeout"), .doc = "nothing is kept of a partition between its batches"},
    {0},
};

static pc_status check_partition(void *settings, const pc_check *check) {
    return pc_check_metadata_keys(check, ((const pc_partition_config *)settings)->metadata_keys);
}

static const pc_schema partition_schema = {.options = partition_options, .check = check_partition};

static const pc_option batch_options[] = {
    {PC_FIELD(pc_batch_config, enabled), .preset = "true"},
    {PC_FIELD(pc_batch_config, flush_timeout), .preset = "200ms", .min = "1ns",
     .doc = "A batch leaves this long after its first request came."},
    {PC_CHOICE(pc_batch_config, sizer, SIZERS), .preset = "items",
     .doc = "The unit of the two sizes, `items` or `bytes`. If only the queue's `sizer` is written, that counts."},
    {PC_FIELD(pc_batch_config, min_size), .preset = "8192", .doc = "A batch leaves as soon as it has this much."},
    {PC_FIELD(pc_batch_config, max_size), .preset = "0", .doc = "One that has more is cut; 0 is no limit."},
    {PC_SECTION(pc_batch_config, partition, partition_schema)},
    {0},
};

static const pc_schema batch_schema = {.options = batch_options};

static const pc_option queue_options[] = {
    {PC_FIELD(pc_queue_config, enabled), .preset = "true",
     .doc = "Without a queue, the sender waits for the export and its retries, and gets their result."},
    {PC_FIELD(pc_queue_config, num_consumers), .preset = "10", .min = "1",
     .doc = "Exports at once. A request that waits for a retry keeps its place among them."},
    {PC_CHOICE(pc_queue_config, sizer, SIZERS), .preset = "requests",
     .doc = "The unit of `queue_size`. Items are samples; bytes are uncompressed."},
    {PC_FIELD(pc_queue_config, queue_size), .preset = "1000", .min = "1",
     .doc = "The queue is [full](reliability.md#a-full-queue) at this size, or when it has used its share of memory."},
    {PC_CHOICE(pc_queue_config, overflow, PC_NAMES("refuse", "drop_oldest")), .preset = "refuse",
     .doc = "A full queue has requests refused for all exporters, or drops its own oldest data."},
    {PC_FIELD(pc_queue_config, block_on_overflow), .preset = "false",
     .doc = "The sender waits for room, in place of being refused."},
    {PC_FIELD(pc_queue_config, storage), .doc = "The id of a `file_storage` extension, which makes the queue "
                                                "[persistent](storage.md)."},
    {PC_FIELD(pc_queue_config, wait_for_result), .preset = "false",
     .doc = "The sender waits for the export, and gets its result."},
    {PC_SECTION(pc_queue_config, batch, batch_schema), .presence = PC_IF_PRESENT,
     .doc = "Joins requests into [batches](delivery.md#batching). On if present, even empty."},
    {0},
};

static pc_status check_batch(pc_queue_config *queue, const pc_check *check) {
    pc_batch_config *batch = &queue->batch;
    if (!batch->enabled) return PC_OK;
    const pc_check in_batch = {check->reading, pc_check_node(check, "batch")};
    pc_node *sizer = pc_node_get(in_batch.node, "sizer");
    const pc_node *queue_sizer = pc_check_node(check, "sizer");
    if (sizer->is_default && !queue_sizer->is_default && !in_batch.node->is_default) {
        batch->sizer = queue->sizer;
        sizer->text = queue_sizer->text;
    }
    if (batch->sizer == PC_SIZE_IN_REQUESTS)
        return pc_check_fail(&in_batch, "sizer", "must be items or bytes, not requests");
    if (batch->max_size && batch->max_size < batch->min_size)
        return pc_check_fail(&in_batch, "max_size", "must not be less than min_size, which is %" PRIu64,
                             batch->min_size);
    if (batch->sizer == queue->sizer && batch->min_size > queue->queue_size)
        return pc_check_fail(&in_batch, "min_size", "must not be more than queue_size, which is %" PRIu64,
                             queue->queue_size);
    return PC_OK;
}

static void check_unused(const pc_queue_config *queue, const pc_check *check) {
    const char *key = queue->storage                          ? "storage"
                      : queue->overflow != PC_OVERFLOW_REFUSE ? "overflow"
                      : queue->block_on_overflow              ? "block_on_overflow"
                                                              : NULL;
    if (key) pc_warn(check->reading, pc_check_node(check, key), "has no effect, as the queue is not enabled");
}

static pc_status check_queue(void *settings, const pc_check *check) {
    pc_queue_config *queue = settings;
    PC_TRY(check_batch(queue, check));
    if (!queue->enabled) {
        check_unused(queue, check);
        return PC_OK;
    }
    if (queue->storage && queue->wait_for_result)
        return pc_check_fail(check, "wait_for_result",
                             "cannot be used with storage, which answers once it has written");
    if (queue->overflow == PC_OVERFLOW_DROP_OLDEST && (queue->block_on_overflow || queue->wait_for_result))
        return pc_check_fail(check, "overflow", "drop_oldest never makes a sender wait, so it cannot be used with %s",
                             queue->block_on_overflow ? "block_on_overflow" : "wait_for_result");
    return PC_OK;
}

const pc_schema pc_queue_schema = {queue_options, sizeof(pc_queue_config), check_queue, "sending_queue"};

static const pc_option retry_options[] = {
    {PC_FIELD(pc_retry_config, enabled), .preset = "true",
     .doc = "Tries again after the failures that OTLP calls retryable."},
    {PC_FIELD(pc_retry_config, initial_interval), .preset = "5s",
     .doc = "The first wait. A longer one that the backend asks for wins."},
    {PC_FIELD(pc_retry_config, multiplier), .preset = "1.5", .doc = "How each wait grows."},
    {PC_FIELD(pc_retry_config, max_interval), .preset = "30s", .doc = "Where it stops growing."},
    {PC_FIELD(pc_retry_config, randomization_factor), .preset = "0.5", .max = "1",
     .doc = "Each wait is longer or shorter by up to this share."},
    {PC_FIELD(pc_retry_config, max_elapsed_time), .preset = "5m",
     .doc = "A request whose next attempt would come later than this after its first is dropped; 0 is never."},
    {0},
};

static pc_status check_retry(void *settings, const pc_check *check) {
    const pc_retry_config *retry = settings;
    uint64_t limit = retry->max_elapsed_time.ns;
    if (limit == 0 || (limit >= retry->initial_interval.ns && limit >= retry->max_interval.ns)) return PC_OK;
    return pc_check_fail(check, "max_elapsed_time", "must not be less than initial_interval or max_interval");
}

const pc_schema pc_retry_schema = {retry_options, sizeof(pc_retry_config), check_retry, "retry_on_failure"};

static const pc_option delivery_options[] = {
    {PC_SECTION(pc_delivery_config, sending_queue, pc_queue_schema)},
    {PC_SECTION(pc_delivery_config, retry_on_failure, pc_retry_schema), .doc = "With exponential back-off."},
    {PC_FIELD(pc_delivery_config, max_request_bytes), .preset = "4194304",
     .doc = "Before compression. Larger profiles requests are [cut](delivery.md#batching); 0 is no limit."},
    {0},
};

const pc_schema pc_delivery_schema = {.options = delivery_options, .size = sizeof(pc_delivery_config)};

static pc_status read_compression(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    unsigned choice = 0;
    PC_TRY(pc_choice_option.read(reading, option, node, &choice));
    if (!pc_compression_named(pc_str_of(option->choices[choice]), field)) *(pc_compression *)field = PC_UNCOMPRESSED;
    return PC_OK;
}

const pc_option_type pc_compression_option = {"name", read_compression};
