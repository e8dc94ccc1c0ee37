#include "exporters/kafka/producer.h"

#include <stdio.h>

#include "base/number.h"
#include "exporters/kafka/config.h"

enum {
    BUFFER_SHARE = 8,  /* librdkafka's copies of records take at most this part of the memory budget */
    MOST_TOPICS = 1000 /* it never forgets one, and senders may name them */
};

typedef struct pc_pending_record {
    TAILQ_ENTRY(pc_pending_record) link;
    enum { AWAITED, OVERDUE, ACKNOWLEDGED /* while overdue */ } state;
    pc_completion completion; /* of the latest attempt. By its context and `value` the next one is known */
    pc_blob *value;
    uint64_t due_ms;
    size_t copied_bytes;
} pending_record;

static const pc_kafka_exporter_config *config_of(const pc_producer *producer) {
    return producer->stage->config;
}

static bool is_idempotent(const pc_kafka_producer_config *p) {
    return p->required_acks == PC_ACKS_ALL || p->required_acks == PC_ACKS_MINUS_ONE;
}

/* librdkafka cannot take a record back. So it keeps one only if the queue will ask again, whatever a sender does. */
static bool keeps_overdue_records(const pc_kafka_exporter_config *config) {
    const pc_queue_config *queue = &config->delivery.sending_queue;
    return is_idempotent(&config->producer) && config->timeout.ns && config->delivery.retry_on_failure.enabled &&
           queue->enabled && !queue->wait_for_result && queue->overflow != PC_OVERFLOW_DROP_OLDEST;
}

/* 0 is no limit. */
static uint64_t lifetime_ms(const pc_kafka_exporter_config *config) {
    uint64_t attempt_ms = pc_duration_ms(config->timeout);
    uint64_t retries_ms = pc_duration_ms(config->delivery.retry_on_failure.max_elapsed_time);
    if (!keeps_overdue_records(config)) return attempt_ms;
    return retries_ms ? PC_MIN(PC_MAX(retries_ms, attempt_ms), INT32_MAX) : 0;
}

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
    const pc_kafka_exporter_config *config = config_of(context);
    const pc_kafka_producer_config *p = &config->producer;
    if (is_idempotent(p)) {
        pc_kafka_set(settings, "enable.idempotence", "true");
    } else {
        pc_kafka_set_number(settings, "acks", p->required_acks == PC_ACKS_LEADER);
        pc_kafka_set_number(settings, "max.in.flight", p->max_inflight_requests_per_broker);
    }
    size_t buffer_bytes = PC_MAX(pc_memory_limit() / BUFFER_SHARE, p->max_message_bytes);
    pc_kafka_set_number(settings, "queue.buffering.max.kbytes", PC_MIN(buffer_bytes / 1024 + 1, INT32_MAX));
    pc_kafka_set_number(settings, "message.max.bytes", p->max_message_bytes);
    pc_kafka_set_number(settings, "message.timeout.ms", lifetime_ms(config));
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

static void forget(struct pc_pending_records *list, pending_record *record) {
    TAILQ_REMOVE(list, record, link);
    pc_memory_refund(record->copied_bytes);
    pc_blob_release(&record->value);
    pc_free(record);
}

/* librdkafka is done with it. After a failure, the next attempt writes it anew. */
static void settle(pc_producer *producer, pending_record *record, const pc_outcome *outcome) {
    if (record->state == AWAITED) {
        pc_completion completion = record->completion;
        forget(&producer->awaited, record);
        pc_complete(completion, outcome);
    } else if (outcome->status == PC_OK) {
        record->state = ACKNOWLEDGED;
    } else {
        forget(&producer->overdue, record);
    }
}

static void on_due(void *context) {
    pc_producer *producer = context;
    uint64_t now_ms = uv_now(producer->stage->loop);
    pc_outcome outcome = {0};
    outcome.status = pc_fail(&outcome.error, PC_RETRY, "timed out, with no answer from a broker");
    pending_record *record;
    while ((record = TAILQ_FIRST(&producer->awaited)) && record->due_ms <= now_ms) {
        TAILQ_REMOVE(&producer->awaited, record, link);
        TAILQ_INSERT_TAIL(&producer->overdue, record, link);
        record->state = OVERDUE;
        pc_complete(record->completion, &outcome);
    }
    if (record) pc_timer_start(producer->due, record->due_ms - now_ms);
}

static void await(pc_producer *producer, pending_record *record, pc_completion completion) {
    uint64_t timeout_ms = pc_duration_ms(config_of(producer)->timeout);
    record->state = AWAITED;
    record->completion = completion;
    record->due_ms = uv_now(producer->stage->loop) + timeout_ms;
    if (TAILQ_EMPTY(&producer->awaited) && keeps_overdue_records(config_of(producer)))
        pc_timer_start(producer->due, timeout_ms);
    TAILQ_INSERT_TAIL(&producer->awaited, record, link);
}

static void serve(void *context) {
    pc_producer *producer = context;
    for (rd_kafka_event_t *event; (event = pc_kafka_next_event(producer->client)); rd_kafka_event_destroy(event)) {
        for (const rd_kafka_message_t *report; (report = rd_kafka_event_message_next(event));) {
            pc_outcome outcome = {0};
            outcome.status = judge(report->err, rd_kafka_topic_name(report->rkt), &outcome.error);
            settle(producer, report->_private, &outcome);
        }
    }
    if (rd_kafka_fatal_error(pc_kafka_handle(producer->client), NULL, 0))
        pc_producer_stop(producer, "the Kafka client has given up, and is replaced");
    else if (producer->topics.count >= MOST_TOPICS && TAILQ_EMPTY(&producer->awaited))
        pc_producer_stop(producer, "");
}

static pc_status open_client(pc_producer *producer, pc_error *err) {
    const pc_stage *stage = producer->stage;
    pc_kafka_user user = {stage->id, RD_KAFKA_PRODUCER, configure, serve, producer};
    pc_status status = pc_kafka_open(stage->loop, &config_of(producer)->client, user, &producer->client, err);
    if (status != PC_OK) pc_kafka_close(&producer->client);
    return status;
}

static void close_client(pc_producer *producer) {
    pc_kafka_close(&producer->client);
    pc_index_free(&producer->topics);
}

pc_status pc_producer_start(pc_producer *producer, const pc_stage *stage, pc_error *err) {
    *producer = (pc_producer){.stage = stage, .due = pc_timer_create(stage->loop, on_due, producer)};
    TAILQ_INIT(&producer->awaited);
    TAILQ_INIT(&producer->overdue);
    return producer->due ? open_client(producer, err) : pc_fail_nomem(err);
}

/* A completion may write the next record, which then starts a new client. */
void pc_producer_stop(pc_producer *producer, const char *why) {
    close_client(producer);
    pc_outcome outcome = {0};
    outcome.status = pc_fail(&outcome.error, PC_RETRY, "%s", why);
    for (pending_record *record = TAILQ_FIRST(&producer->overdue), *next; record; record = next) {
        next = TAILQ_NEXT(record, link);
        if (record->state == OVERDUE) settle(producer, record, &outcome);
    }
    const pending_record *last = TAILQ_LAST(&producer->awaited, pc_pending_records);
    for (bool is_over = !last; !is_over;) {
        pending_record *record = TAILQ_FIRST(&producer->awaited);
        is_over = record == last;
        settle(producer, record, &outcome);
    }
}

void pc_producer_free(pc_producer *producer) {
    close_client(producer);
    while (!TAILQ_EMPTY(&producer->overdue)) forget(&producer->overdue, TAILQ_FIRST(&producer->overdue));
    pc_timer_close(&producer->due);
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
    if (!producer->client && open_client(producer, err) != PC_OK) return PC_RETRY;
    PC_TRY(count_topic(producer, record.topic, err));
    char topic[PC_KAFKA_LONGEST_TOPIC + 1];
    snprintf(topic, sizeof topic, "%.*s", (int)record.topic.size, record.topic.at);
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic}},
        {RD_KAFKA_VTYPE_KEY, {.mem = {record.key.size ? (char *)record.key.at : NULL, record.key.size}}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {(char *)record.value->bytes.at, record.value->bytes.size}}},
        {RD_KAFKA_VTYPE_HEADERS, {.headers = record.headers}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}}, /* as a client that is closed may still read it */
        {RD_KAFKA_VTYPE_OPAQUE, {.ptr = pending}},
    };
    rd_kafka_error_t *error = rd_kafka_produceva(pc_kafka_handle(producer->client), parts, PC_COUNT(parts));
    pc_status status = judge(rd_kafka_error_code(error), topic, err);
    rd_kafka_error_destroy(error);
    return status;
}

/* On the way it forgets those that were acknowledged after their queue had given them up. */
static pending_record *find_overdue(pc_producer *producer, const pc_blob *value, pc_completion completion) {
    for (pending_record *record = TAILQ_FIRST(&producer->overdue), *next; record; record = next) {
        next = TAILQ_NEXT(record, link);
        if (record->value == value && record->completion.context == completion.context) return record;
        if (record->state == ACKNOWLEDGED && !pc_refs_are_shared(&record->value->refs))
            forget(&producer->overdue, record);
    }
    return NULL;
}

static void resume(pc_producer *producer, pending_record *record, pc_completion completion) {
    bool is_acknowledged = record->state == ACKNOWLEDGED;
    TAILQ_REMOVE(&producer->overdue, record, link);
    await(producer, record, completion);
    if (is_acknowledged) settle(producer, record, &(pc_outcome){0});
}

void pc_producer_write(pc_producer *producer, pc_record record, pc_completion completion) {
    pending_record *overdue = find_overdue(producer, record.value, completion);
    if (overdue) {
        rd_kafka_headers_destroy(record.headers);
        resume(producer, overdue, completion);
        return;
    }
    pc_outcome outcome = {0};
    pending_record *pending = PC_NEW(pending_record);
    outcome.status = pending ? produce(producer, record, pending, &outcome.error) : pc_fail_nomem(&outcome.error);
    if (outcome.status != PC_OK) {
        rd_kafka_headers_destroy(record.headers);
        pc_free(pending);
        pc_complete(completion, &outcome);
        return;
    }
    *pending = (pending_record){.value = pc_blob_retain(record.value),
                                .copied_bytes = record.key.size + record.value->bytes.size};
    pc_memory_charge(pending->copied_bytes);
    await(producer, pending, completion);
}
