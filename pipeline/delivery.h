/* pipeline/delivery.h: the settings of the queue in front of an exporter. A zeroed one has no queue and no retries. */
#pragma once

#include "base/compress.h"
#include "config/option.h"

typedef enum { PC_SIZE_IN_REQUESTS, PC_SIZE_IN_ITEMS, PC_SIZE_IN_BYTES } pc_sizer;

typedef struct {
    bool enabled, wait_for_result;
    uint32_t num_consumers;
    pc_sizer sizer;
    uint64_t queue_size;
} pc_queue_config;

typedef struct {
    bool enabled;
    pc_duration initial_interval, max_interval, max_elapsed_time;
    double multiplier, randomization_factor;
} pc_retry_config;

typedef struct {
    pc_queue_config sending_queue;
    pc_retry_config retry_on_failure;
} pc_delivery_config;

extern const pc_schema pc_queue_schema;
extern const pc_schema pc_delivery_schema; /* both sections, on by default */

/* A pc_compression, by one of the option's `choices`: a Content-Encoding, or `none`. */
extern const pc_option_type pc_compression_option;
