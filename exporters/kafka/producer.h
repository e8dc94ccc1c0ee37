/* exporters/kafka/producer.h: writes records, and completes each when the broker has acknowledged it.
 * A broker that does not answer may still have stored a record, and only librdkafka can send it again so that the
 * broker knows it. So a record whose attempt times out stays there, and the next attempt just waits for it again.
 * Ownership: the stage outlives its producer. Threads: the loop's. */
#pragma once

#include "base/hash.h"
#include "net/kafka.h"
#include "pipeline/component.h"

TAILQ_HEAD(pc_pending_records, pc_pending_record);

typedef struct {
    const pc_stage *stage;
    pc_kafka *client;                           /* NULL after it was given up, until the next record */
    struct pc_pending_records awaited, overdue; /* during an attempt, the oldest first; and between two */
    pc_timer *due;
    pc_index topics; /* hashes alone, of those that the client has written to */
} pc_producer;

typedef struct {
    pc_str topic, key; /* an empty key is none */
    pc_blob *value;
    rd_kafka_headers_t *headers; /* taken over */
} pc_record;

/* Free it whether or not this succeeds. */
pc_status pc_producer_start(pc_producer *producer, const pc_stage *stage, pc_error *err);
void pc_producer_write(pc_producer *producer, pc_record record, pc_completion completion); /* copies the record */
void pc_producer_stop(pc_producer *producer, const char *why); /* what is pending fails, in a way that passes */
void pc_producer_free(pc_producer *producer);                  /* once no attempt is under way */
