/* net/kafka.h: a client of librdkafka on the loop. Its threads put all that they have to say into one queue of events,
 * and wake the loop; its log and its errors go to our log.
 * Ownership: the config and the user's id outlive the client. Threads: the loop's. */
#pragma once

#include "net/kafka_settings.h"

typedef struct {
    const char *id; /* for the log */
    rd_kafka_type_t type;
    void (*configure)(void *context, pc_kafka_settings *settings); /* adds what only its type has */
    void (*serve)(void *context); /* there may be events. It is not called again for those that it leaves */
    void *context;
} pc_kafka_user;

typedef struct pc_kafka pc_kafka;

/* Waits for no broker. Close `*out` whether or not this succeeds. */
pc_status pc_kafka_open(uv_loop_t *loop, const pc_kafka_config *config, pc_kafka_user user, pc_kafka **out,
                        pc_error *err);

/* Drops all that is under way, with no more events. Destroy events and lists of partitions first. Clears *closing,
 * which may be NULL. */
void pc_kafka_close(pc_kafka **closing);

rd_kafka_t *pc_kafka_handle(const pc_kafka *client);
rd_kafka_queue_t *pc_kafka_queue(const pc_kafka *client);

rd_kafka_event_t *pc_kafka_next_event(pc_kafka *client); /* or NULL; the caller destroys it */
void pc_kafka_serve_soon(pc_kafka *client);              /* in the loop's next turn */

/* Has a consumer's threads look whether there is room to fetch more, which by themselves they do once a second. */
void pc_kafka_rouse(pc_kafka *client);
