/* net/kafka_options.h: the settings that Kafka's producers and consumers share. */
#pragma once

#include "net/tls.h"

typedef enum { PC_SASL_PLAIN, PC_SASL_SCRAM_256, PC_SASL_SCRAM_512 } pc_sasl_mechanism;

extern const char *const pc_sasl_mechanism_names[];

typedef struct {
    pc_sasl_mechanism mechanism;
    const char *username, *password; /* NULL without SASL */
} pc_sasl_config;

typedef struct {
    pc_sasl_config sasl;
    pc_sasl_config plain_text; /* these two are old names, which the check moves to the new */
    pc_tls_client_config tls;
} pc_kafka_auth_config;

typedef struct {
    pc_duration refresh_interval;
} pc_kafka_metadata_config;

typedef struct {
    pc_texts brokers;
    const char *client_id, *rack_id;
    pc_duration dial_timeout, conn_idle_timeout;
    pc_kafka_metadata_config metadata;
    pc_kafka_auth_config auth;
    pc_tls_client_config tls;
    bool uses_tls; /* follows from the rest */
} pc_kafka_config;

extern const pc_schema pc_kafka_schema;

/* Kafka takes 1 to 249 letters, digits, dots, dashes and underscores. */
enum { PC_KAFKA_LONGEST_TOPIC = 249 };
bool pc_is_kafka_topic(pc_str name);
#define PC_KAFKA_TOPIC_RULE "a topic has up to 249 of a-z, A-Z, 0-9, '.', '_' and '-'"
