#include "exporters/kafka/producer.h"

#include <stdio.h>

#include "base/number.h"
#include "exporters/kafka/config.h"

enum {
    BUFFER_SHARE = 8,  /* librdkafka's copies of records take at most this part of the memory budget */
    MOST_TOPICS = 1000 /* it never forgets one, and senders may name them */
};

typedef struct pc_pending_record {
    LIST_ENTRY(pc_pending_record) link;
    pc_completion completion;
    size_t bytes;
} pending_record;

/* On any thread. */
static int32_t take_turns(const rd_kafka_topic_t *topic, const void *key, size_t key_size, int32_t partitions,
                          void *topic_context, void *record) {
    (void)key, (void)key_size, (void)topic_context, (void)record;
    static atomic_uint turn;
    int32_t partition = 0;
    for (int32_t tries = 0; tries < partitions; tries++) {
        partition = (int32_t)(turn++ % (unsigned)partitions);
        if (rd_kafka_topic_partition_available(topic, partition)) break;
    }
    return partition;
}

static void set_partitioner(pc_kafka_settings *settings, pc_kafka_partitioner partitioner) {
    bool is_murmur = partitioner.sticky_key.hasher == PC_HASHER_MURMUR2;
    pc_kafka_set(settings, "partitioner", is_murmur ? "murmur2_random" : "fnv1a_random");
    if (!partitioner.round_robin || settings->status != PC_OK) return;
    pc_kafka_set(settings, "sticky.partitioning.linger.ms", "0");
    rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(settings->conf), take_turns);
}

static void configure(void *context, pc_kafka_settings *settings) {
    const pc_kafka_exporter_config *config = ((const pc_producer *)context)->stage->config;
    const pc_kafka_producer_config *p = &config->producer;
    if (p->required_acks == PC_ACKS_ALL || p->required_acks == PC_ACKS_MINUS_ONE) {
        pc_kafka_set(settings, "enable.idempotence", "true");
    } else {
        pc_kafka_set_number(settings, "acks", p->required_acks == PC_ACKS_LEADER);
        pc_kafka_set_number(settings, "max.in.flight", p->max_inflight_requests_per_broker);
    }
    size_t buffer_bytes = PC_MAX(pc_memory_limit() / BUFFER_SHARE, p->max_message_bytes);
    pc_kafka_set_number(settings, "queue.buffering.max.kbytes", PC_MIN(buffer_bytes / 1024 + 1, INT32_MAX));
    pc_kafka_set_number(settings, "message.max.bytes", p->max_message_bytes);
    pc_kafka_set_number(settings, "message.timeout.ms", pc_duration_ms(config->timeout));
    pc_kafka_set_number(settings, "linger.ms", pc_duration_ms(p->linger));
    pc_kafka_set_number(settings, "batch.num.messages", p->flush_max_messages);
    pc_kafka_set_number(settings, "allow.auto.create.topics", p->allow_auto_topic_creation);
    pc_kafka_set(settings, "compression.codec", pc_kafka_codecs[p->compression]);
    if (p->compression_params.level > 0)
        pc_kafka_set_number(settings, "compression.level", (uint64_t)p->compression_params.level);
    set_partitioner(settings, config->record_partitioner);
}

/* All else may pass: a broker comes back, a topic is created, a right is granted. */
static bool is_fault_of_record(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return true;
    default: return false;
    }
}

static pc_status judge(rd_kafka_resp_err_t code, const char *topic, pc_error *err) {
    if (!code) return PC_OK;
    return pc_fail(err, is_fault_of_record(code) ? PC_FAILED : PC_RETRY, "topic %s: %s", topic, rd_kafka_err2str(code));
}

static void settle(pending_record *record, const pc_outcome *outcome) {
    pc_completion completion = record->completion;
    LIST_REMOVE(record, link);
    pc_memory_refund(record->bytes);
    pc_free(record);
    pc_complete(completion, outcome);
}

static void serve(void *context) {
    pc_producer *producer = context;
    for (rd_kafka_event_t *event; (event = pc_kafka_next_event(producer->client)); rd_kafka_event_destroy(event)) {
        for (const rd_kafka_message_t *report; (report = rd_kafka_event_message_next(event));) {
            pc_outcome outcome = {0};
            outcome.status = judge(report->err, rd_kafka_topic_name(report->rkt), &outcome.error);
            settle(report->_private, &outcome);
        }
    }
    if (rd_kafka_fatal_error(pc_kafka_handle(producer->client), NULL, 0))
        pc_producer_stop(producer, "the Kafka client has given up, and is replaced");
    else if (producer->topics.count >= MOST_TOPICS && LIST_EMPTY(&producer->pending))
        pc_producer_stop(producer, "");
}

pc_status pc_producer_start(pc_producer *producer, pc_error *err) {
    const pc_stage *stage = producer->stage;
    const pc_kafka_exporter_config *config = stage->config;
    pc_kafka_user user = {stage->id, RD_KAFKA_PRODUCER, configure, serve, producer};
    pc_status status = pc_kafka_open(stage->loop, &config->client, user, &producer->client, err);
    if (status != PC_OK) pc_kafka_close(&producer->client);
    return status;
}

/* A completion may write the next record, which then starts a new client. */
void pc_producer_stop(pc_producer *producer, const char *why) {
    pc_kafka_close(&producer->client);
    pc_index_free(&producer->topics);
    pc_outcome outcome = {0};
    outcome.status = pc_fail(&outcome.error, PC_RETRY, "%s", why);
    for (pending_record *record = LIST_FIRST(&producer->pending), *next; record; record = next) {
        next = LIST_NEXT(record, link);
        settle(record, &outcome);
    }
}

/* At the limit it takes no more records, so that `serve` soon finds it idle and replaces the client. */
static pc_status count_topic(pc_producer *producer, pc_str topic, pc_error *err) {
    if (producer->topics.count >= MOST_TOPICS) {
        pc_kafka_serve_soon(producer->client);
        return pc_fail(err, PC_RETRY, "the Kafka client has written to %d topics, and is replaced", MOST_TOPICS);
    }
    uint64_t hash = pc_hash(0, topic.at, topic.size);
    pc_probe probe = pc_index_probe(&producer->topics, hash);
    return pc_probe_next(&probe) || pc_index_add(&producer->topics, hash, 0) ? PC_OK : pc_fail_nomem(err);
}

static pc_status produce(pc_producer *producer, pc_record record, pending_record *pending, pc_error *err) {
    if (!pc_is_kafka_topic(record.topic))
        return pc_fail(err, PC_FAILED, "\"%.*s\" is no topic: " PC_KAFKA_TOPIC_RULE, PC_STR_ARG(record.topic));
    if (!producer->client && pc_producer_start(producer, err) != PC_OK) return PC_RETRY;
    PC_TRY(count_topic(producer, record.topic, err));
    char topic[PC_KAFKA_LONGEST_TOPIC + 1];
    snprintf(topic, sizeof topic, "%.*s", (int)record.topic.size, record.topic.at);
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic}},
        {RD_KAFKA_VTYPE_KEY, {.mem = {record.key.size ? (char *)record.key.at : NULL, record.key.size}}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {(char *)record.value.at, record.value.size}}},
        {RD_KAFKA_VTYPE_HEADERS, {.headers = record.headers}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}}, /* as a client that is closed may still read it */
        {RD_KAFKA_VTYPE_OPAQUE, {.ptr = pending}},
    };
    rd_kafka_error_t *error = rd_kafka_produceva(pc_kafka_handle(producer->client), parts, PC_COUNT(parts));
    pc_status status = judge(rd_kafka_error_code(error), topic, err);
    rd_kafka_error_destroy(error);
    return status;
}

void pc_producer_write(pc_producer *producer, pc_record record, pc_completion completion) {
    pc_outcome outcome = {0};
    pending_record *pending = PC_NEW(pending_record);
    outcome.status = pending ? produce(producer, record, pending, &outcome.error) : pc_fail_nomem(&outcome.error);
    if (outcome.status != PC_OK) {
        rd_kafka_headers_destroy(record.headers);
        pc_free(pending);
        pc_complete(completion, &outcome);
        return;
    }
    *pending = (pending_record){.completion = completion, .bytes = record.key.size + record.value.size};
    pc_memory_charge(pending->bytes);
    LIST_INSERT_HEAD(&producer->pending, pending, link);
}
