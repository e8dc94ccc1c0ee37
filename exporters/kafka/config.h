/* exporters/kafka/config.h: the settings of the `kafka` exporter. */
#pragma once

#include "net/headers.h"
#include "net/kafka_options.h"
#include "pipeline/component.h"

typedef struct {
    const char *topic, *topic_from_metadata_key, *message_key_from_metadata_key;
    const char *message_key_from_attribute; /* for profiles alone */
    pc_encoding encoding;
} pc_kafka_destination;

typedef enum { PC_ACKS_ALL, PC_ACKS_MINUS_ONE, PC_ACKS_NONE, PC_ACKS_LEADER } pc_kafka_acks;

typedef struct {
    int64_t level;
} pc_kafka_compression_params;

typedef struct {
    pc_kafka_acks required_acks;
    uint32_t max_message_bytes, flush_max_messages, max_inflight_requests_per_broker;
    unsigned compression; /* among pc_kafka_codecs */
    pc_kafka_compression_params compression_params;
    pc_duration linger;
    bool allow_auto_topic_creation;
} pc_kafka_producer_config;

typedef struct {
    enum { PC_HASHER_SARAMA, PC_HASHER_MURMUR2 } hasher;
} pc_kafka_sticky_key;

typedef struct {
    pc_kafka_sticky_key sticky_key;
    bool round_robin;
} pc_kafka_partitioner;

typedef struct {
    pc_kafka_config client;
    pc_kafka_destination profiles, traces, metrics, logs;
    const char *topic_from_attribute;
    pc_texts include_metadata_keys;
    pc_headers record_headers;
    bool signal_header;
    bool partition_traces_by_id, partition_metrics_by_resource_attributes, partition_logs_by_resource_attributes,
        partition_logs_by_trace_id;
    pc_kafka_partitioner record_partitioner;
    pc_kafka_producer_config producer;
    pc_revision revision;
    pc_duration timeout;
    pc_delivery_config delivery;
} pc_kafka_exporter_config;

extern const char *const pc_kafka_codecs[];
extern const pc_option pc_kafka_exporter_options[];

pc_status pc_kafka_exporter_check(void *config, const pc_check *check);
pc_status pc_kafka_exporter_check_signal(const void *config, pc_signal signal, pc_error *err);

const pc_kafka_destination *pc_kafka_destination_of(const pc_kafka_exporter_config *config, pc_signal signal);
