/* receivers/kafka/member.h: a member of the consumer group, which reads the topics of one signal.
 * It marks how far each partition is done. librdkafka commits the marks: at intervals, and before it gives a partition
 * up. Only it knows when the group is between generations, and a commit then would cost the member its place.
 * Ownership: the stage outlives its member, which starts zeroed. Threads: the loop's. */
#pragma once

#include "base/log.h"
#include "net/kafka.h"
#include "receivers/kafka/config.h"

typedef struct pc_member {
    pc_stage *stage;
    const pc_kafka_receiver_config *config;
    pc_signal signal;
    pc_kafka *client;
    pc_limits limits;
    LIST_HEAD(, pc_partition) partitions; /* all that it ever had: their records may outlast an assignment */

    size_t window_bytes;   /* librdkafka fetches this far ahead, and as much again may be in hand */
    size_t held_bytes;     /* of the records that wait for a worker or are with one */
    size_t unroused_bytes; /* read since librdkafka was last told of room */

    rd_kafka_topic_partition_list_t *revoked; /* while their records are waited for */
    enum { PC_MEMBER_READS, PC_MEMBER_FINISHES, PC_MEMBER_LEAVES, PC_MEMBER_HAS_LEFT } phase;
    pc_timer *patience; /* with what is revoked, or with leaving; it has run out once it is not started */
    bool is_hurried;
    pc_timer *sign_of_life;
    pc_log_limit failure_log;
} pc_member;

/* Stop it whether or not this succeeds. */
pc_status pc_member_start(pc_member *member, pc_stage *stage, pc_signal signal, size_t window_bytes, pc_error *err);

/* Reads no more, waits for the records under way, commits, and leaves the group. True once that is done or given up. */
bool pc_member_drain(pc_member *member);
void pc_member_hurry(pc_member *member); /* gives the broker only a moment more */
void pc_member_stop(pc_member *member);
