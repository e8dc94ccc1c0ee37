/* pipeline/delivery.h: the settings of the queue in front of an exporter. A zeroed one has no queue and no retries. */
#pragma once

#include "base/compress.h"
#include "config/option.h"

typedef enum { PC_SIZE_IN_REQUESTS, PC_SIZE_IN_ITEMS, PC_SIZE_IN_BYTES } pc_sizer;

typedef enum { PC_OVERFLOW_REFUSE, PC_OVERFLOW_DROP_OLDEST } pc_overflow;

typedef struct {
    pc_texts metadata_keys;
    uint32_t cache_size;
} pc_partition_config;

typedef struct {
    bool enabled;
    pc_duration flush_timeout;
    pc_sizer sizer;
    uint64_t min_size, max_size;
    pc_partition_config partition;
    bool adds_up; /* its requests are merged (pprofile/merge.h), and not just joined; no setting, and never with storage
                   */
} pc_batch_config;

typedef struct {
    bool enabled, wait_for_result, block_on_overflow;
    uint32_t num_consumers;
    pc_sizer sizer;
    uint64_t queue_size;
    pc_overflow overflow;
    const char *storage; /* the id of an extension */
    pc_batch_config batch;
} pc_queue_config;

typedef struct {
    bool enabled;
    pc_duration initial_interval, max_interval, max_elapsed_time;
    double multiplier, randomization_factor;
} pc_retry_config;

/* The interval, moved either way by up to `randomization_factor` of itself. All 64 bits of `random` count. */
static inline uint64_t pc_retry_jitter(const pc_retry_config *retry, double interval_ms, uint64_t random) {
    double between_minus_one_and_one = (double)random * 0x1p-63 - 1;
    return (uint64_t)(interval_ms * (1 + retry->randomization_factor * between_minus_one_and_one));
}

typedef struct {
    pc_queue_config sending_queue;
    pc_retry_config retry_on_failure;
    uint64_t max_request_bytes;
    pc_texts sorted_by; /* resource attributes: profiles that differ in one never share a piece */
} pc_delivery_config;

extern const pc_schema pc_queue_schema, pc_retry_schema;
extern const pc_schema pc_delivery_schema; /* both sections, on by default */

/* No queue, and retries without end: for promised data at a stage that has no such settings. */
extern const pc_delivery_config pc_patient_delivery;

/* What one piece may hold; UINT64_MAX is no limit. */
typedef struct {
    uint64_t samples, bytes;
} pc_piece_limits;

pc_piece_limits pc_delivery_limits(const pc_delivery_config *delivery);

pc_status pc_check_metadata_keys(const pc_check *check, pc_texts keys); /* those of the key `metadata_keys` */

/* A pc_compression, by one of the option's `choices`: a Content-Encoding, or `none`. */
extern const pc_option_type pc_compression_option;
