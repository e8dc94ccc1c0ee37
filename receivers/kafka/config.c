#include "receivers/kafka/config.h"

#include <ctype.h>
#include <regex.h>

#include "pipeline/profile_options.h"

#define COOPERATIVE "cooperative-sticky"

/* librdkafka matches with the C library, which would take much of Go's syntax for something else, or ignore the topic.
 */
static pc_status check_pattern(const pc_check *check, const char *key, const char *pattern) {
    bool is_posix = !strstr(pattern, "(?");
    for (const char *c = pattern; is_posix && *c; c++)
        if (*c == '\\') is_posix = *++c && (!isalpha((unsigned char)*c) || *c == 'w');
    regex_t compiled;
    if (!is_posix || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return pc_check_fail(check, key, "\"%s\" is no POSIX extended pattern, which has [0-9] for \\d, and no (?",
                             pattern);
    regfree(&compiled);
    return PC_OK;
}

static pc_status check_source(void *settings, const pc_check *check) {
    const pc_kafka_source *source = settings;
    bool has_pattern = false;
    if (!source->topics.count) return pc_check_fail(check, "topics", "needs at least one entry");
    PC_EACH (topic, source->topics) {
        bool is_pattern = pc_str_starts_with(pc_str_of(*topic), PC_STR("^"));
        if (is_pattern) PC_TRY(check_pattern(check, "topics", *topic));
        if (!is_pattern && !pc_is_kafka_topic(pc_str_of(*topic)))
            return pc_check_fail(check, "topics", PC_KAFKA_TOPIC_RULE);
        has_pattern |= is_pattern;
    }
    PC_EACH (pattern, source->exclude_topics) {
        if (!has_pattern) return pc_check_fail(check, "exclude_topics", "needs a pattern among the topics");
        PC_TRY(check_pattern(check, "exclude_topics", *pattern));
        if (strchr(*pattern, ',')) return pc_check_fail(check, "exclude_topics", "librdkafka takes no comma in these");
    }
    return PC_OK;
}

#define SOURCE_SCHEMA(name, usual_topic)                                                                               \
    static const pc_option name##_options[] = {                                                                        \
        {PC_LIST(pc_kafka_source, topics), .preset = "[" usual_topic "]",                                              \
         .doc = "One that starts with `^` is a POSIX extended pattern."},                                              \
        {PC_LIST(pc_kafka_source, exclude_topics), .doc = "Such patterns."},                                           \
        {PC_CHOICE(pc_kafka_source, encoding, PC_NAMES("otlp_proto", "otlp_json")), .preset = "otlp_proto",            \
         .doc = "Of records."},                                                                                        \
        {0},                                                                                                           \
    };                                                                                                                 \
    static const pc_schema name##_schema = {.options = name##_options, .check = check_source}

SOURCE_SCHEMA(profiles, "otlp_profiles");
SOURCE_SCHEMA(traces, "otlp_spans");
SOURCE_SCHEMA(metrics, "otlp_metrics");
SOURCE_SCHEMA(logs, "otlp_logs");

static const pc_option autocommit_options[] = {
    {PC_FIELD(pc_kafka_autocommit, enable), .preset = "true",
     .doc = "Without it, what is done is committed within 50 ms."},
    {PC_FIELD(pc_kafka_autocommit, interval), .preset = "1s", .min = "1ms", .max = "24h",
     .doc = "How often what is done is committed."},
    {0},
};

static const pc_schema autocommit_schema = {.options = autocommit_options};

static const pc_option marking_options[] = {
    {PC_FIELD(pc_kafka_marking, after), .preset = "true",
     .doc = "A record is done once it has been exported or stored. Otherwise as soon as it is passed on, and a kill "
            "loses it."},
    {PC_FIELD(pc_kafka_marking, on_error), .preset = "false",
     .doc = "Skips a record that is refused for now, in place of [trying again](kafka.md#failures)."},
    {PC_FIELD(pc_kafka_marking, on_permanent_error),
     .doc =
         "Skips a record that fails for good. If not given it follows `on_error`, but an invalid record is skipped."},
    {0},
};

static pc_status check_marking(void *settings, const pc_check *check) {
    pc_kafka_marking *marking = settings;
    const pc_node *given = pc_node_get(check->node, "on_permanent_error");
    bool is_given = given && given->type != PC_NODE_NULL;
    if (!is_given) marking->on_permanent_error = marking->on_error || !marking->after;
    marking->on_invalid = marking->on_permanent_error || !is_given;
    return PC_OK;
}

static const pc_schema marking_schema = {.options = marking_options, .check = check_marking};

static const pc_option backoff_options[] = {
    {PC_FIELD(pc_retry_config, enabled), .preset = "false",
     .doc = "With `on_error`, tries again before it skips. Without `on_error` that is always done, and without end."},
    {PC_FIELD(pc_retry_config, initial_interval), .preset = "100ms", .doc = "How long a partition pauses at first."},
    {PC_FIELD(pc_retry_config, multiplier), .preset = "1.5", .doc = "How the pause grows for the same record."},
    {PC_FIELD(pc_retry_config, max_interval), .preset = "5s", .doc = "Where it stops growing."},
    {PC_FIELD(pc_retry_config, randomization_factor), .preset = "0.5", .max = "1",
     .doc = "Each pause is longer or shorter by up to this share."},
    {PC_FIELD(pc_retry_config, max_elapsed_time), .preset = "0s",
     .doc = "With `on_error`, a record is skipped this long after it first failed; 0 is never."},
    {0},
};

static const pc_schema backoff_schema = {.options = backoff_options};

static const pc_option extraction_options[] = {
    {PC_FIELD(pc_kafka_header_extraction, extract_headers), .preset = "false", .doc = "Turns `headers` on."},
    {PC_LIST(pc_kafka_header_extraction, headers), .doc = "Each becomes the resource attribute `kafka.header.NAME`."},
    {0},
};

static const char *join(pc_arena *arena, const char *prefix, const char *name) {
    pc_buf text = {0};
    pc_buf_printf(&text, "%s%s", prefix, name);
    const char *joined = text.failed ? NULL : pc_arena_copy(arena, pc_buf_str(&text));
    pc_buf_free(&text);
    return joined;
}

static pc_status check_extraction(void *settings, const pc_check *check) {
    pc_kafka_header_extraction *e = settings;
    if (!e->extract_headers) return PC_OK;
    pc_arena *arena = &check->reading->arena;
    if (!(e->actions.at = PC_ARENA_NEW(arena, pc_action, e->headers.count))) return pc_reject_nomem(check->reading);
    PC_EACH (name, e->headers) {
        pc_action action = {.action = PC_ACTION_UPSERT,
                            .key = join(arena, "kafka.header.", *name),
                            .from_context = join(arena, "metadata.", *name)};
        if (!action.key || !action.from_context) return pc_reject_nomem(check->reading);
        e->actions.at[e->actions.count++] = action;
    }
    return PC_OK;
}

static const pc_schema extraction_schema = {.options = extraction_options, .check = check_extraction};

static const pc_option metric_options[] = {
    {PC_UNSUPPORTED("kafka_receiver_records_delay"), .doc = "ask the broker for the group's lag"},
    {0},
};

static const pc_schema metrics_telemetry_schema = {.options = metric_options};

static const pc_option telemetry_options[] = {
    {.key = "metrics", .type = &pc_section_option, .schema = &metrics_telemetry_schema, .presence = PC_IF_NOT_NULL},
    {0},
};

static const pc_schema telemetry_schema = {.options = telemetry_options};

const pc_option pc_kafka_receiver_options[] = {
    {PC_INLINE(pc_kafka_receiver_config, client, pc_kafka_schema)},
    {PC_SECTION(pc_kafka_receiver_config, profiles, profiles_schema)},
    {PC_SECTION(pc_kafka_receiver_config, traces, traces_schema)},
    {PC_SECTION(pc_kafka_receiver_config, metrics, metrics_schema)},
    {PC_SECTION(pc_kafka_receiver_config, logs, logs_schema)},
    {PC_FIELD(pc_kafka_receiver_config, group_id), .preset = "otel-collector",
     .doc = "Receivers with the same one divide the partitions."},
    {PC_CHOICE(pc_kafka_receiver_config, initial_offset, PC_NAMES("latest", "earliest")), .preset = "latest",
     .doc = "Where a partition is read from, if the group has no offset in it."},
    {PC_FIELD(pc_kafka_receiver_config, group_instance_id),
     .doc = "Lets it restart within `session_timeout` and keep its partitions. Each receiver needs its own."},
    {PC_LIST(pc_kafka_receiver_config, group_rebalance_strategies), .preset = "[" COOPERATIVE "]",
     .doc = "That alone, or any of `range` and `roundrobin`."},
    {PC_FIELD(pc_kafka_receiver_config, group_rebalance_strategy), .doc = "The old name, for one."},
    {PC_FIELD(pc_kafka_receiver_config, session_timeout), .preset = "10s", .min = "1ms", .max = "1h",
     .doc = "How long the partitions of a dead receiver wait for another."},
    {PC_FIELD(pc_kafka_receiver_config, heartbeat_interval), .preset = "3s", .min = "1ms", .max = "1h",
     .doc = "Also how soon it hears of a rebalance."},
    {PC_FIELD(pc_kafka_receiver_config, revocation_timeout), .preset = "1m", .max = "1h",
     .doc = "How long a partition that [is to move](kafka.md#rebalancing) waits for its records to be exported."},
    {PC_FIELD(pc_kafka_receiver_config, min_fetch_size), .preset = "1", .max = "100000000",
     .doc = "The bytes that a fetch waits for."},
    {PC_FIELD(pc_kafka_receiver_config, max_fetch_size), .preset = "1048576",
     .doc = "Held to a [share of the memory budget](kafka.md#memory). A larger record is still read."},
    {PC_FIELD(pc_kafka_receiver_config, max_partition_fetch_size), .preset = "1048576",
     .doc = "The same for one partition."},
    {PC_FIELD(pc_kafka_receiver_config, max_fetch_wait), .preset = "250ms", .max = "30s",
     .doc = "How long it waits for them."},
    {PC_SECTION(pc_kafka_receiver_config, autocommit, autocommit_schema)},
    {PC_SECTION(pc_kafka_receiver_config, message_marking, marking_schema)},
    {PC_SECTION(pc_kafka_receiver_config, error_backoff, backoff_schema)},
    {PC_SECTION(pc_kafka_receiver_config, header_extraction, extraction_schema)},
    {PC_REVISION_TO_READ(pc_kafka_receiver_config)},
    {PC_MAX_NESTING_DEPTH(pc_kafka_receiver_config)},
    {PC_TUNING("partition_processing"), .doc = "partitions never wait for each other, and each stays in order"},
    {PC_UNSUPPORTED("max_decompress_batch_bytes"), .choices = PC_NAMES("1073741824"),
     .doc = "librdkafka has no such limit"},
    {.key = "telemetry", .type = &pc_section_option, .schema = &telemetry_schema, .presence = PC_IF_NOT_NULL},
    {0},
};

/* The old key takes the place of the new one's default, also in what `print-config` shows. */
static pc_status adopt_old_strategy(pc_kafka_receiver_config *c, const pc_check *check) {
    const pc_node *list = pc_check_node(check, "group_rebalance_strategies");
    if (list->is_default) c->group_rebalance_strategies.at[0] = list->first->text = c->group_rebalance_strategy;
    if (pc_node_count(list) == 1 && strcmp(list->first->text, c->group_rebalance_strategy) == 0) return PC_OK;
    return pc_reject(check->reading, list, "give this or group_rebalance_strategy, not both");
}

static pc_status check_strategies(pc_kafka_receiver_config *c, const pc_check *check) {
    const char *key = "group_rebalance_strategies";
    if (c->group_rebalance_strategy) PC_TRY(adopt_old_strategy(c, check));
    if (!c->group_rebalance_strategies.count) return pc_check_fail(check, key, "needs at least one entry");
    PC_EACH (strategy, c->group_rebalance_strategies) {
        pc_str name = pc_str_of(*strategy);
        bool is_eager = pc_str_equal(name, PC_STR("range")) || pc_str_equal(name, PC_STR("roundrobin"));
        if (!is_eager && !(pc_str_equal(name, PC_STR(COOPERATIVE)) && c->group_rebalance_strategies.count == 1))
            return pc_check_fail(check, key,
                                 "not supported: librdkafka takes " COOPERATIVE " alone, or range and roundrobin");
    }
    return PC_OK;
}

pc_status pc_kafka_receiver_check(void *config, const pc_check *check) {
    pc_kafka_receiver_config *c = config;
    if (c->heartbeat_interval.ns >= c->session_timeout.ns)
        return pc_check_fail(check, "heartbeat_interval", "must be shorter than session_timeout");
    if (c->max_fetch_size < c->min_fetch_size)
        return pc_check_fail(check, "max_fetch_size", "must not be less than min_fetch_size");
    return check_strategies(c, check);
}

const pc_kafka_source *pc_kafka_source_of(const pc_kafka_receiver_config *config, pc_signal signal) {
    const pc_kafka_source *all[] = {&config->profiles, &config->traces, &config->metrics, &config->logs};
    return all[signal];
}
