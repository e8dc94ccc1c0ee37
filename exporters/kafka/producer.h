/* exporters/kafka/producer.h: writes records, and completes each when the broker has acknowledged it.
 * Ownership: the stage outlives its producer, which starts zeroed but for that. Threads: the loop's. */
#pragma once

#include "base/hash.h"
#include "net/kafka.h"
#include "pipeline/component.h"

typedef struct {
    const pc_stage *stage;
    pc_kafka *client; /* NULL after it was given up, until the next record */
    LIST_HEAD(, pc_pending_record) pending;
    pc_index topics; /* hashes alone, of those that the client has written to */
} pc_producer;

typedef struct {
    pc_str topic, key, value;    /* an empty key is none */
    rd_kafka_headers_t *headers; /* taken over */
} pc_record;

pc_status pc_producer_start(pc_producer *producer, pc_error *err);
void pc_producer_write(pc_producer *producer, pc_record record, pc_completion completion); /* copies the record */
void pc_producer_stop(pc_producer *producer, const char *why); /* what is pending fails, in a way that passes */
