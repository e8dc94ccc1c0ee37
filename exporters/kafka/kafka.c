/* Each piece is one record. So the queue's retries never write again what the broker has acknowledged. */
#include "exporters/kafka/config.h"
#include "exporters/kafka/producer.h"
#include "pipeline/metadata.h"

#define SIGNAL_HEADER "otelcol.signal"

static const pc_delivery_config *delivery(const void *config) {
    return &((const pc_kafka_exporter_config *)config)->delivery;
}

static pc_form form(const void *settings) {
    const pc_kafka_exporter_config *config = settings;
    return (pc_form){.dialect = {config->profiles.encoding, config->revision}, .carries_json = true};
}

static pc_status start(pc_stage *stage, pc_error *err) {
    return pc_producer_start(stage->state, stage, err);
}

static void give_up(pc_stage *stage) {
    pc_producer_stop(stage->state, "drain_timeout has run out");
}

static void stop(pc_stage *stage) {
    pc_producer_free(stage->state);
}

static pc_status admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    if (stage->signal == PC_PROFILES || envelope->payload.dialect.encoding == PC_PROTOBUF) return PC_OK;
    return pc_fail(err, PC_UNSUITABLE,
                   "%s in JSON are relayed as they came, and their topic is for otlp_proto; send them as protobuf",
                   pc_signals[stage->signal].name);
}

/* The first value of that name among the entries, or else `otherwise`. Either of the first two may be NULL. */
static pc_str look_up(const pc_blob *entries, const char *name, pc_str otherwise) {
    pc_str rest = entries && name ? entries->bytes : PC_STR(""), value;
    return pc_metadata_find(&rest, pc_str_of(name), &value) && value.size ? value : otherwise;
}

static rd_kafka_headers_t *make_headers(const pc_kafka_exporter_config *config, const pc_envelope *envelope) {
    rd_kafka_headers_t *headers = rd_kafka_headers_new(0);
    PC_EACH (header, config->record_headers) rd_kafka_header_add(headers, header->name, -1, header->value, -1);
    PC_EACH (name, config->include_metadata_keys) {
        pc_str rest = envelope->metadata ? envelope->metadata->bytes : PC_STR(""), value;
        while (pc_metadata_find(&rest, pc_str_of(*name), &value))
            rd_kafka_header_add(headers, *name, -1, value.at, (ssize_t)value.size);
    }
    if (config->signal_header) rd_kafka_header_add(headers, SIGNAL_HEADER, -1, pc_signals[envelope->signal].name, -1);
    return headers;
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    const pc_kafka_exporter_config *config = stage->config;
    const pc_kafka_destination *to = pc_kafka_destination_of(config, stage->signal);
    pc_str topic = look_up(envelope->label, config->topic_from_attribute, pc_str_of(to->topic));
    pc_str key = look_up(envelope->label, to->message_key_from_attribute, PC_STR(""));
    pc_record record = {.topic = look_up(envelope->metadata, to->topic_from_metadata_key, topic),
                        .key = look_up(envelope->metadata, to->message_key_from_metadata_key, key),
                        .value = envelope->payload.bytes,
                        .headers = make_headers(config, envelope)};
    pc_producer_write(stage->state, record, envelope->completion);
}

const pc_component pc_kafka_exporter = {
    .role = PC_EXPORTER,
    .name = "kafka",
    .doc = "Writes OTLP to [Kafka](kafka.md), with a record for each service.",
    .schema = {pc_kafka_exporter_options, sizeof(pc_kafka_exporter_config), pc_kafka_exporter_check, NULL},
    .state_size = sizeof(pc_producer),
    .relays = true,
    .check_signal = pc_kafka_exporter_check_signal,
    .delivery = delivery,
    .form = form,
    .start = start,
    .abort = give_up,
    .stop = stop,
    .admit = admit,
    .consume = consume,
};
