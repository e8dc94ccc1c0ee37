#include "pipeline/delivery.h"

static const pc_option queue_options[] = {
    {PC_FIELD(pc_queue_config, enabled), .preset = "true",
     .doc = "Without a queue, the sender waits for the export and its retries, and gets their result."},
    {PC_FIELD(pc_queue_config, num_consumers), .preset = "10", .min = "1",
     .doc = "Exports at once. A request that waits for a retry keeps its place among them."},
    {PC_CHOICE(pc_queue_config, sizer, PC_NAMES("requests", "items", "bytes")), .preset = "requests",
     .doc = "The unit of `queue_size`. Items are samples; bytes are uncompressed."},
    {PC_FIELD(pc_queue_config, queue_size), .preset = "1000", .min = "1",
     .doc = "A full queue refuses requests, and senders try again. So does one that has used its share of memory."},
    {PC_FIELD(pc_queue_config, wait_for_result), .preset = "false",
     .doc = "The sender waits for the export, and gets its result."},
    {PC_UNSUPPORTED("block_on_overflow"), .choices = PC_NAMES("false")},
    {PC_UNSUPPORTED("overflow"), .choices = PC_NAMES("refuse")},
    {PC_UNSUPPORTED("storage")},
    {PC_UNSUPPORTED("batch"), .presence = PC_IF_PRESENT},
    {0},
};

const pc_schema pc_queue_schema = {.options = queue_options, .size = sizeof(pc_queue_config), .name = "sending_queue"};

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

static const pc_schema retry_schema = {retry_options, sizeof(pc_retry_config), check_retry, "retry_on_failure"};

static const pc_option delivery_options[] = {
    {PC_SECTION(pc_delivery_config, sending_queue, pc_queue_schema), .doc = "In memory."},
    {PC_SECTION(pc_delivery_config, retry_on_failure, retry_schema), .doc = "With exponential back-off."},
    {PC_UNSUPPORTED("max_request_bytes")},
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
