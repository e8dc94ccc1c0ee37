/* net/kafka_settings.h: librdkafka's configuration, as it is being written. It remembers its first failure, so a writer
 * checks once, at the end. Threads: the loop's. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/loop.h"
#include "net/kafka_options.h"

typedef struct {
    rd_kafka_conf_t *conf;
    pc_status status;
    pc_error error;
} pc_kafka_settings;

void pc_kafka_set(pc_kafka_settings *settings, const char *name, const char *value); /* NULL leaves the default */
void pc_kafka_set_number(pc_kafka_settings *settings, const char *name, uint64_t value);
void pc_kafka_set_list(pc_kafka_settings *settings, const char *name, pc_texts values);

/* Where the brokers are, and how to be let in. This reads the certificates. */
void pc_kafka_set_connection(pc_kafka_settings *settings, uv_loop_t *loop, const pc_kafka_config *config);
