#include "exporters/kafka/config.h"

#include <inttypes.h>

#include "base/number.h"
#include "pipeline/profile_options.h"
#include "pprofile/keys.h"

/* Of max_message_bytes, this much or an eighth is left for a record's key, its headers and its framing. */
enum { RECORD_HEAD_BYTES = 4096 };

static const pc_option destination_options[] = {
    {PC_CHOICE(pc_kafka_destination, encoding, PC_NAMES("otlp_proto", "otlp_json")), .preset = "otlp_proto",
     .doc = "Of records."},
    {PC_FIELD(pc_kafka_destination, topic_from_metadata_key),
     .doc = "A request with this header names its own topic. Needs the receiver's `include_metadata`."},
    {PC_FIELD(pc_kafka_destination, message_key_from_metadata_key), .doc = "This header is the record's key."},
    {0},
};

static const pc_schema destination_schema = {.options = destination_options};

static pc_status check_destination(void *settings, const pc_check *check) {
    pc_kafka_destination *d = settings;
    if (!pc_is_kafka_topic(pc_str_of(d->topic))) return pc_check_fail(check, "topic", PC_KAFKA_TOPIC_RULE);
    if (!d->message_key_from_metadata_key || !d->message_key_from_attribute) return PC_OK;
    pc_node *attribute = pc_node_get(check->node, "message_key_from_attribute");
    if (!attribute->is_default)
        return pc_reject(check->reading, attribute, "give this or message_key_from_metadata_key, not both");
    attribute->text = "";
    d->message_key_from_attribute = NULL;
    return PC_OK;
}

static pc_status read_name_or_none(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    return pc_text_option.read(reading, &(pc_option){0}, node, field); /* which may be empty, as it has no default */
}

static const pc_option_type name_or_none_option = {"text", read_name_or_none};

/* The last argument is further rows, or {0}. */
#define DESTINATION_SCHEMA(name, usual_topic, ...)                                                                     \
    static const pc_option name##_options[] = {{PC_FIELD(pc_kafka_destination, topic), .preset = (usual_topic),        \
                                                .doc = "Unless a header or an attribute names another."},              \
                                               {.key = "", .type = &pc_inline_option, .schema = &destination_schema},  \
                                               __VA_ARGS__};                                                           \
    static const pc_schema name##_schema = {.options = name##_options, .check = check_destination}

DESTINATION_SCHEMA(profiles, "otlp_profiles",
                   {PC_FIELD_AS(pc_kafka_destination, message_key_from_attribute, &name_or_none_option),
                    .preset = PC_KEY_SERVICE_NAME,
                    .doc = "Each value of this resource attribute gets its own records, and is their "
                           "[key](kafka.md#records). `\"\"` is for no key."},
                   {0});
DESTINATION_SCHEMA(traces, "otlp_spans", {0});
DESTINATION_SCHEMA(metrics, "otlp_metrics", {0});
DESTINATION_SCHEMA(logs, "otlp_logs", {0});

static const pc_option compression_options[] = {
    {PC_FIELD(pc_kafka_compression_params, level), .preset = "0", .min = "-1", .max = "12",
     .doc = "Up to 9 for gzip, and 12 for lz4 and zstd; 0 and -1 are the codec's default."},
    {0},
};

static const pc_schema compression_schema = {.options = compression_options};

const char *const pc_kafka_codecs[] = {"none", "gzip", "snappy", "lz4", "zstd", NULL};

static const pc_option producer_options[] = {
    {PC_CHOICE(pc_kafka_producer_config, required_acks, PC_NAMES("all", "-1", "0", "1")), .preset = "all",
     .doc = "Who must have a record for it to count as exported: every replica in sync (`all` or `-1`), nobody, or the "
            "leader."},
    {PC_FIELD(pc_kafka_producer_config, max_message_bytes), .preset = "1000000", .min = "1000", .max = "1000000000",
     .doc = "Of a record, before compression. Keep it within the broker's `message.max.bytes`."},
    {PC_CHOICE(pc_kafka_producer_config, compression, pc_kafka_codecs), .preset = "none",
     .doc = "Of the records that travel together."},
    {PC_SECTION(pc_kafka_producer_config, compression_params, compression_schema)},
    {PC_FIELD(pc_kafka_producer_config, linger), .preset = "10ms", .max = "15m",
     .doc = "How long a record waits for others to travel with."},
    {PC_FIELD(pc_kafka_producer_config, flush_max_messages), .preset = "10000", .min = "1", .max = "1000000",
     .doc = "The most that travel together."},
    {PC_FIELD(pc_kafka_producer_config, max_inflight_requests_per_broker), .preset = "1", .min = "1", .max = "1000000",
     .doc = "With `required_acks: all` it is always 5, and the order is still kept."},
    {PC_FIELD(pc_kafka_producer_config, allow_auto_topic_creation), .preset = "true",
     .doc = "Asks the broker to make a topic that is not there."},
    {PC_TUNING("max_broker_write_bytes"), .doc = "each request stays within max_message_bytes"},
    {0},
};

static const pc_schema producer_schema = {.options = producer_options};

static const pc_option sticky_key_options[] = {
    {PC_CHOICE(pc_kafka_sticky_key, hasher, PC_NAMES("sarama_compat", "murmur2")), .preset = "sarama_compat",
     .doc = "FNV-1a as in the Collector, or the hash of Java's producer."},
    {0},
};

static const pc_schema sticky_key_schema = {.options = sticky_key_options};

static const pc_schema empty_schema = {0};

static const pc_option partitioner_options[] = {
    {PC_SECTION(pc_kafka_partitioner, sticky_key, sticky_key_schema), .presence = PC_IF_PRESENT,
     .doc = "The default: a record's key decides its partition."},
    {PC_SECTION(pc_kafka_partitioner, round_robin, empty_schema), .presence = PC_IF_PRESENT,
     .doc = "Partitions take turns, whatever the key."},
    {PC_UNSUPPORTED("least_backup"), .presence = PC_IF_PRESENT, .doc = "use sticky_key or round_robin"},
    {PC_UNSUPPORTED("extension"), .doc = "use sticky_key or round_robin"},
    {0},
};

static pc_status check_partitioner(void *settings, const pc_check *check) {
    pc_kafka_partitioner *partitioner = settings;
    partitioner->round_robin = pc_node_get(check->node, "round_robin");
    if (!partitioner->round_robin || !pc_node_get(check->node, "sticky_key")) return PC_OK;
    return pc_check_fail(check, "round_robin", "give sticky_key or round_robin, not both");
}

static const pc_schema partitioner_schema = {.options = partitioner_options, .check = check_partitioner};

static const pc_option delivery_options[] = {
    {PC_SECTION(pc_delivery_config, sending_queue, pc_queue_schema)},
    {PC_SECTION(pc_delivery_config, retry_on_failure, pc_retry_schema), .doc = "With exponential back-off."},
    {PC_FIELD(pc_delivery_config, max_request_bytes), .preset = "0",
     .doc = "Larger profiles are cut into several records. 0 is as much as fits in `producer.max_message_bytes`."},
    {0},
};

static const pc_schema delivery_schema = {.options = delivery_options};

#define NEVER_DECODED .preset = "false", .doc = "An error in a pipeline of that signal, which is never decoded."

const pc_option pc_kafka_exporter_options[] = {
    {PC_INLINE(pc_kafka_exporter_config, client, pc_kafka_schema)},
    {PC_SECTION(pc_kafka_exporter_config, profiles, profiles_schema)},
    {PC_SECTION(pc_kafka_exporter_config, traces, traces_schema)},
    {PC_SECTION(pc_kafka_exporter_config, metrics, metrics_schema)},
    {PC_SECTION(pc_kafka_exporter_config, logs, logs_schema)},
    {PC_FIELD(pc_kafka_exporter_config, topic_from_attribute),
     .doc = "A resource with this attribute names its own topic, unless its request does. For profiles only."},
    {PC_LIST(pc_kafka_exporter_config, include_metadata_keys),
     .doc = "These headers of a request go into its records."},
    {PC_FIELD_AS(pc_kafka_exporter_config, record_headers, &pc_headers_option), .doc = "For every record."},
    {PC_FIELD(pc_kafka_exporter_config, signal_header), .preset = "false",
     .doc = "Each record names its signal in the header `otelcol.signal`."},
    {PC_FIELD(pc_kafka_exporter_config, partition_traces_by_id), NEVER_DECODED},
    {PC_FIELD(pc_kafka_exporter_config, partition_metrics_by_resource_attributes), NEVER_DECODED},
    {PC_FIELD(pc_kafka_exporter_config, partition_logs_by_resource_attributes), NEVER_DECODED},
    {PC_FIELD(pc_kafka_exporter_config, partition_logs_by_trace_id), NEVER_DECODED},
    {PC_SECTION(pc_kafka_exporter_config, record_partitioner, partitioner_schema)},
    {PC_SECTION(pc_kafka_exporter_config, producer, producer_schema)},
    {PC_REVISION_TO_WRITE(pc_kafka_exporter_config)},
    {PC_FIELD(pc_kafka_exporter_config, timeout), .preset = "5s", .max = "24h",
     .doc = "For one attempt. The next [waits for the same record](kafka.md#guarantees); 0 is no limit."},
    {PC_INLINE(pc_kafka_exporter_config, delivery, delivery_schema)},
    {0},
};

const pc_kafka_destination *pc_kafka_destination_of(const pc_kafka_exporter_config *config, pc_signal signal) {
    const pc_kafka_destination *all[] = {&config->profiles, &config->traces, &config->metrics, &config->logs};
    return all[signal];
}

/* Adds the name, unless it is NULL or there already. */
static pc_status add_name(pc_reading *reading, pc_texts *names, const char *name) {
    if (!name) return PC_OK;
    PC_EACH (each, *names)
        if (strcmp(*each, name) == 0) return PC_OK;
    const char **longer = PC_ARENA_NEW(&reading->arena, const char *, names->count + 1);
    if (!longer) return pc_reject_nomem(reading);
    for (size_t i = 0; i < names->count; i++) longer[i] = names->at[i];
    longer[names->count] = name;
    *names = (pc_texts){longer, names->count + 1};
    return PC_OK;
}

/* The headers that shape a record must keep batches apart, and that also has them stored with a request. */
static pc_status keep_needed_metadata(pc_kafka_exporter_config *c, pc_reading *reading) {
    pc_texts *kept = &c->delivery.sending_queue.batch.partition.metadata_keys;
    PC_EACH (name, c->include_metadata_keys) PC_TRY(add_name(reading, kept, *name));
    for (pc_signal signal = 0; signal < PC_SIGNAL_COUNT; signal++) {
        PC_TRY(add_name(reading, kept, pc_kafka_destination_of(c, signal)->topic_from_metadata_key));
        PC_TRY(add_name(reading, kept, pc_kafka_destination_of(c, signal)->message_key_from_metadata_key));
    }
    return PC_OK;
}

static pc_status check_sizes(pc_kafka_exporter_config *c, const pc_check *check) {
    uint64_t most = c->producer.max_message_bytes, *asked = &c->delivery.max_request_bytes;
    if (*asked > most)
        pc_warn(check->reading, pc_check_node(check, "max_request_bytes"),
                "is held to producer.max_message_bytes, which is %" PRIu64, most);
    most -= PC_MIN(RECORD_HEAD_BYTES, most / 8);
    PC_EACH (header, c->record_headers) most = pc_excess(most, strlen(header->name) + strlen(header->value));
    *asked = *asked ? PC_MIN(*asked, most) : most;
    return most ? PC_OK : pc_check_fail(check, "record_headers", "they leave no room in producer.max_message_bytes");
}

pc_status pc_kafka_exporter_check(void *config, const pc_check *check) {
    pc_kafka_exporter_config *c = config;
    if (c->timeout.ns && pc_duration_ms(c->timeout) <= pc_duration_ms(c->producer.linger))
        return pc_check_fail(check, "timeout", "must be longer than producer.linger");
    PC_TRY(check_sizes(c, check));
    PC_TRY(add_name(check->reading, &c->delivery.sorted_by, c->topic_from_attribute));
    PC_TRY(add_name(check->reading, &c->delivery.sorted_by, c->profiles.message_key_from_attribute));
    return keep_needed_metadata(c, check->reading);
}

static const char *key_that_needs_decoding(const pc_kafka_exporter_config *c, pc_signal signal) {
    if (pc_kafka_destination_of(c, signal)->encoding == PC_JSON) return "otlp_json";
    if (signal == PC_TRACES && c->partition_traces_by_id) return "partition_traces_by_id";
    if (signal == PC_METRICS && c->partition_metrics_by_resource_attributes)
        return "partition_metrics_by_resource_attributes";
    if (signal == PC_LOGS && c->partition_logs_by_resource_attributes) return "partition_logs_by_resource_attributes";
    if (signal == PC_LOGS && c->partition_logs_by_trace_id) return "partition_logs_by_trace_id";
    return c->topic_from_attribute ? "topic_from_attribute" : NULL;
}

pc_status pc_kafka_exporter_check_signal(const void *config, pc_signal signal, pc_error *err) {
    const char *key = signal == PC_PROFILES ? NULL : key_that_needs_decoding(config, signal);
    return key ? pc_fail(err, PC_INVALID, "%s would need them decoded, and they are only relayed", key) : PC_OK;
}
