/* receivers/kafka/record.h: a record as a request. Threads: any. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/buf.h"

/* The metadata has `kafka.topic`, `kafka.partition`, `kafka.offset`, and then the record's headers. */
typedef struct {
    pc_blob *value, *metadata;
} pc_record_copy;

/* Fails if the budget has no room to work on it. Free `*out` whether or not this succeeds. */
pc_status pc_record_copy_take(const rd_kafka_message_t *record, pc_record_copy *out, pc_error *err);
void pc_record_copy_free(pc_record_copy *copy);
