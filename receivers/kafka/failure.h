/* receivers/kafka/failure.h: what becomes of a record that has failed. Threads: the loop's. */
#pragma once

#include "receivers/kafka/config.h"

/* Of one record; zeroed at first. */
typedef struct {
    uint32_t count;
    uint64_t first_ms;
} pc_failures;

/* Counts the failure, and says whether the record is tried again, and after how long. If not, it is skipped. */
bool pc_failure_is_retried(const pc_kafka_receiver_config *config, const pc_outcome *outcome, pc_failures *failures,
                           uint64_t now_ms, uint64_t *wait_ms);
