/* receivers/kafka/partition.h: the records of one partition, from their reading until they are done.
 *
 * Each that is not done has a ticket, and the partition is marked as done up to the first ticket:
 *
 *     read ──> waiting ──> sent ──> done, or skipped
 *                 ↑ ↓        ↓
 *                 owed <─────┘
 *
 * They go to a worker one at a time, which keeps their order, and only until then does a ticket hold bytes. So any
 * number can await their export. A record that fails is owed: the partition pauses, and is later read again from there.
 * Records that are then no longer owed are passed over, as they are if the partition comes back after a rebalance.
 * Ownership: the member's. Threads: the loop's. */
#pragma once

#include "receivers/kafka/member.h"

enum { PC_RECORD_OVERHEAD_BYTES = 512 }; /* of librdkafka's memory, or of ours */

typedef struct pc_partition {
    LIST_ENTRY(pc_partition) link;
    pc_member *member;
    rd_kafka_topic_partition_list_t *self; /* as librdkafka takes it */
    const char *topic;
    int32_t number;
    enum { PC_UNASSIGNED, PC_READING, PC_PAUSED, PC_WINDING_DOWN } state;

    TAILQ_HEAD(, pc_ticket) tickets; /* by offset */
    STAILQ_HEAD(, pc_ticket) waiting;
    struct pc_ticket *awaited;           /* the next that is owed, while it reads */
    size_t under_way;                    /* tickets that are sent */
    const struct pc_ticket *with_worker; /* or NULL; it may be gone just before that is known */
    size_t worker_bytes;                 /* of its record */

    int64_t floor;     /* where this assignment began; what came before is another's matter */
    int64_t unseen;    /* the first offset that was never read */
    int64_t position;  /* the lowest that librdkafka can give next; -1 until it has given one */
    int64_t newest_ms; /* of the timestamps seen */
    pc_timer *resume;
    uint64_t resume_at_ms;
} pc_partition;

pc_partition *pc_partition_find(const pc_member *member, const char *topic, int32_t number); /* or NULL */
pc_partition *pc_partition_add(pc_member *member, const char *topic, int32_t number); /* NULL, logged, without memory */
void pc_partition_free(pc_partition *partition);                                      /* once nothing is under way */

void pc_partition_assign(pc_partition *partition);
void pc_partition_read(pc_partition *partition, const rd_kafka_message_t *record);
void pc_partition_wind_down(pc_partition *partition); /* sends no more, and still marks what gets done */
void pc_partition_unassign(pc_partition *partition);
