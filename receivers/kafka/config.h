/* receivers/kafka/config.h: the settings of the `kafka` receiver. */
#pragma once

#include "net/kafka_options.h"
#include "pipeline/component.h"
#include "pprofile/actions.h"

typedef struct {
    pc_texts topics, exclude_topics;
    pc_encoding encoding;
} pc_kafka_source;

typedef struct {
    bool enable;
    pc_duration interval;
} pc_kafka_autocommit;

typedef struct {
    bool after, on_error, on_permanent_error;
    bool on_invalid; /* follows from the rest: whether a record that is no OTLP is skipped */
} pc_kafka_marking;

typedef struct {
    bool extract_headers;
    pc_texts headers;
    pc_actions actions; /* follow from the rest */
} pc_kafka_header_extraction;

typedef struct {
    pc_kafka_config client;
    pc_kafka_source profiles, traces, metrics, logs;
    const char *group_id, *group_instance_id, *group_rebalance_strategy;
    pc_texts group_rebalance_strategies;
    enum { PC_FROM_LATEST, PC_FROM_EARLIEST } initial_offset;
    pc_duration session_timeout, heartbeat_interval, revocation_timeout, max_fetch_wait;
    uint32_t min_fetch_size, max_fetch_size, max_partition_fetch_size;
    pc_kafka_autocommit autocommit;
    pc_kafka_marking message_marking;
    pc_retry_config error_backoff;
    pc_kafka_header_extraction header_extraction;
    pc_revision revision;
    uint32_t max_nesting_depth;
} pc_kafka_receiver_config;

extern const pc_option pc_kafka_receiver_options[];

pc_status pc_kafka_receiver_check(void *config, const pc_check *check);

const pc_kafka_source *pc_kafka_source_of(const pc_kafka_receiver_config *config, pc_signal signal);
