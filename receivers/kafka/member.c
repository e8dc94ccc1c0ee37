#include "receivers/kafka/member.h"

#include <stdio.h>

#include "base/number.h"
#include "receivers/kafka/partition.h"

enum {
    EVENTS_AT_ONCE = 256,
    LEAVING_MS = 5000,
    HURRIED_LEAVING_MS = 500,
    PROMPT_COMMIT_MS = 50,
    LEAST_FETCH_BYTES = 1000, /* that librdkafka takes */
    /* A member that has not polled for this long is taken for stuck, and the group waits this long for it to rejoin. */
    USUAL_POLL_INTERVAL_MS = 300000,
    SIGN_OF_LIFE_MS = 60000,
    FLUSH_AGAIN_MS = 100, /* what one stage flushes, the next may gather */
};

static uint64_t fetch_bytes(const pc_member *member, uint64_t asked) {
    return PC_MAX(PC_MIN(asked, member->window_bytes / 2), LEAST_FETCH_BYTES);
}

static void configure_fetching(const pc_member *member, pc_kafka_settings *settings) {
    const pc_kafka_receiver_config *c = member->config;
    pc_kafka_set_number(settings, "fetch.min.bytes", PC_MAX(c->min_fetch_size, 1));
    pc_kafka_set_number(settings, "fetch.max.bytes", fetch_bytes(member, c->max_fetch_size));
    pc_kafka_set_number(settings, "message.max.bytes", fetch_bytes(member, c->max_fetch_size));
    pc_kafka_set_number(settings, "max.partition.fetch.bytes", fetch_bytes(member, c->max_partition_fetch_size));
    pc_kafka_set_number(settings, "fetch.wait.max.ms", pc_duration_ms(c->max_fetch_wait));
    pc_kafka_set_number(settings, "queued.max.messages.kbytes", member->window_bytes / 1000 + 1);
    pc_kafka_set_number(settings, "queued.min.messages", member->window_bytes / PC_RECORD_OVERHEAD_BYTES + 1);
    pc_kafka_set(settings, "check.crcs", "true");
    pc_kafka_set_list(settings, "topic.blacklist", pc_kafka_source_of(c, member->signal)->exclude_topics);
}

/* Members with one instance id would push each other out of the group. */
static void set_instance_id(const pc_member *member, pc_kafka_settings *settings) {
    const char *id = member->config->group_instance_id;
    char suffixed[256];
    if (id && member->signal != PC_PROFILES) {
        snprintf(suffixed, sizeof suffixed, "%s-%s", id, pc_signals[member->signal].name);
        id = suffixed;
    }
    pc_kafka_set(settings, "group.instance.id", id);
}

static void configure(void *context, pc_kafka_settings *settings) {
    const pc_member *member = context;
    const pc_kafka_receiver_config *c = member->config;
    uint64_t session_ms = pc_duration_ms(c->session_timeout), revocation_ms = pc_duration_ms(c->revocation_timeout);
    pc_kafka_set(settings, "group.id", c->group_id);
    set_instance_id(member, settings);
    pc_kafka_set_list(settings, "partition.assignment.strategy", c->group_rebalance_strategies);
    pc_kafka_set_number(settings, "session.timeout.ms", session_ms);
    pc_kafka_set_number(settings, "heartbeat.interval.ms", pc_duration_ms(c->heartbeat_interval));
    pc_kafka_set_number(settings, "max.poll.interval.ms", PC_MAX(session_ms + revocation_ms, USUAL_POLL_INTERVAL_MS));
    pc_kafka_set(settings, "auto.offset.reset", c->initial_offset == PC_FROM_EARLIEST ? "earliest" : "latest");
    pc_kafka_set(settings, "enable.auto.offset.store", "false");
    pc_kafka_set_number(settings, "auto.commit.interval.ms",
                        c->autocommit.enable ? pc_duration_ms(c->autocommit.interval) : PROMPT_COMMIT_MS);
    configure_fetching(member, settings);
}

/* Rebalancing. */

static bool is_cooperative(const pc_member *member) {
    return strcmp(rd_kafka_rebalance_protocol(pc_kafka_handle(member->client)), "COOPERATIVE") == 0;
}

static void log_change(const pc_member *member, const char *change, const rd_kafka_topic_partition_list_t *list) {
    pc_buf names = {0};
    for (int i = 0; i < list->cnt; i++)
        pc_buf_printf(&names, "%s%s[%d]", i ? ", " : "", list->elems[i].topic, list->elems[i].partition);
    if (list->cnt) pc_log(PC_LOG_INFO, member->stage->id, "%s %s", change, pc_buf_c_str(&names));
    pc_buf_free(&names);
}

static void assign(pc_member *member, const rd_kafka_topic_partition_list_t *list) {
    rd_kafka_t *handle = pc_kafka_handle(member->client);
    if (is_cooperative(member))
        rd_kafka_error_destroy(rd_kafka_incremental_assign(handle, list));
    else
        rd_kafka_assign(handle, list);
    if (member->phase != PC_MEMBER_READS) return;
    for (int i = 0; i < list->cnt; i++) {
        pc_partition *partition = pc_partition_find(member, list->elems[i].topic, list->elems[i].partition);
        if (!partition) partition = pc_partition_add(member, list->elems[i].topic, list->elems[i].partition);
        if (partition) pc_partition_assign(partition);
    }
    log_change(member, "Reading", list);
}

static bool is_revoked(const pc_member *member, const pc_partition *partition) {
    return rd_kafka_topic_partition_list_find(member->revoked, partition->topic, partition->number);
}

static size_t count_under_way(const pc_member *member, bool only_revoked) {
    size_t count = 0;
    const pc_partition *partition;
    LIST_FOREACH (partition, &member->partitions, link)
        if (!only_revoked || is_revoked(member, partition)) count += partition->under_way;
    return count;
}

static void begin_revocation(pc_member *member, const rd_kafka_topic_partition_list_t *list) {
    member->revoked = rd_kafka_topic_partition_list_copy(list);
    pc_partition *partition;
    LIST_FOREACH (partition, &member->partitions, link)
        if (is_revoked(member, partition)) pc_partition_wind_down(partition);
    size_t under_way = count_under_way(member, true);
    if (!under_way) return;
    pc_log(PC_LOG_INFO, member->stage->id, "Waiting for %zu records, as their partitions are to move", under_way);
    pc_timer_start(member->patience, pc_duration_ms(member->config->revocation_timeout));
}

/* Whatever is not done when a partition moves, its next reader exports again. So it is worth a wait. */
static void end_revocation_if_due(pc_member *member) {
    rd_kafka_t *handle = pc_kafka_handle(member->client);
    size_t under_way = count_under_way(member, true);
    bool is_lost = rd_kafka_assignment_lost(handle);
    if (under_way && !is_lost && pc_timer_is_started(member->patience)) {
        pc_outlet_flush(member->stage->outlet);
        pc_timer_start(member->sign_of_life, FLUSH_AGAIN_MS);
        return;
    }
    if (under_way)
        pc_log(PC_LOG_WARN, member->stage->id, "%zu records may arrive twice, as %s", under_way,
               is_lost ? "the group has taken their partitions away" : "revocation_timeout has run out");
    pc_partition *partition;
    LIST_FOREACH (partition, &member->partitions, link)
        if (is_revoked(member, partition)) pc_partition_unassign(partition);
    if (is_cooperative(member))
        rd_kafka_error_destroy(rd_kafka_incremental_unassign(handle, member->revoked));
    else
        rd_kafka_assign(handle, NULL);
    log_change(member, is_lost ? "Lost" : "Gave up", member->revoked);
    rd_kafka_topic_partition_list_destroy(member->revoked);
    member->revoked = NULL;
    if (member->phase != PC_MEMBER_LEAVES) pc_timer_stop(member->patience);
}

/* Serving. */

/* librdkafka looks for room only now and then, and would fetch no more than one window a second. */
static void note_room(pc_member *member, size_t bytes) {
    member->unroused_bytes += bytes + PC_RECORD_OVERHEAD_BYTES;
    if (member->unroused_bytes < member->window_bytes / 4) return;
    member->unroused_bytes = 0;
    pc_kafka_rouse(member->client);
}

static void read_record(pc_member *member, const rd_kafka_message_t *record) {
    pc_partition *partition = pc_partition_find(member, rd_kafka_topic_name(record->rkt), record->partition);
    if (partition) pc_partition_read(partition, record);
    note_room(member, record->len);
}

static bool handle_next_event(pc_member *member) {
    rd_kafka_event_t *event = pc_kafka_next_event(member->client);
    if (!event) return false;
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_FETCH)
        read_record(member, rd_kafka_event_message_next(event));
    else if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        assign(member, rd_kafka_event_topic_partition_list(event));
    else if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS)
        begin_revocation(member, rd_kafka_event_topic_partition_list(event));
    rd_kafka_event_destroy(event);
    return true;
}

/* Only workers can fill the window, and never a backend, so it is not long before events are served again. */
static void serve(void *context) {
    pc_member *member = context;
    for (int i = 0; i < EVENTS_AT_ONCE; i++) {
        if (member->revoked) end_revocation_if_due(member);
        if (member->held_bytes >= member->window_bytes || !handle_next_event(member)) return;
    }
    pc_kafka_serve_soon(member->client);
}

static void on_sign_of_life(void *context) {
    pc_member *member = context;
    pc_timer_start(member->sign_of_life, SIGN_OF_LIFE_MS);
    serve(member);
}

static pc_status subscribe(pc_member *member, pc_error *err) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    PC_EACH (topic, pc_kafka_source_of(member->config, member->signal)->topics)
        rd_kafka_topic_partition_list_add(list, *topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(pc_kafka_handle(member->client), list);
    rd_kafka_topic_partition_list_destroy(list);
    return code ? pc_fail(err, PC_FAILED, "cannot subscribe to the topics: %s", rd_kafka_err2str(code)) : PC_OK;
}

pc_status pc_member_start(pc_member *member, pc_stage *stage, pc_signal signal, size_t window_bytes, pc_error *err) {
    const pc_kafka_receiver_config *config = stage->config;
    *member = (pc_member){.stage = stage,
                          .config = config,
                          .signal = signal,
                          .limits = {pc_request_limit(stage->id, NULL, 0), config->max_nesting_depth},
                          .window_bytes = window_bytes,
                          .phase = PC_MEMBER_HAS_LEFT,
                          .patience = pc_timer_create(stage->loop, serve, member),
                          .sign_of_life = pc_timer_create(stage->loop, on_sign_of_life, member)};
    pc_memory_charge(window_bytes);
    if (!member->patience || !member->sign_of_life) return pc_fail_nomem(err);
    pc_kafka_user user = {stage->id, RD_KAFKA_CONSUMER, configure, serve, member};
    PC_TRY(pc_kafka_open(stage->loop, &config->client, user, &member->client, err));
    PC_TRY(subscribe(member, err));
    pc_timer_start(member->sign_of_life, SIGN_OF_LIFE_MS);
    member->phase = PC_MEMBER_READS;
    return PC_OK;
}

/* Stopping. */

static void leave(pc_member *member) {
    if (member->revoked) end_revocation_if_due(member);
    rd_kafka_error_t *error =
        rd_kafka_consumer_close_queue(pc_kafka_handle(member->client), pc_kafka_queue(member->client));
    member->phase = error ? PC_MEMBER_HAS_LEFT : PC_MEMBER_LEAVES;
    rd_kafka_error_destroy(error);
    pc_timer_start(member->patience, member->is_hurried ? HURRIED_LEAVING_MS : LEAVING_MS);
}

bool pc_member_drain(pc_member *member) {
    if (member->phase == PC_MEMBER_READS) {
        member->phase = PC_MEMBER_FINISHES;
        pc_partition *partition;
        LIST_FOREACH (partition, &member->partitions, link) pc_partition_wind_down(partition);
    }
    if (member->phase == PC_MEMBER_FINISHES && !count_under_way(member, false)) leave(member);
    if (member->phase != PC_MEMBER_LEAVES) return member->phase == PC_MEMBER_HAS_LEFT;
    bool is_closed = rd_kafka_consumer_closed(pc_kafka_handle(member->client));
    if (!is_closed && pc_timer_is_started(member->patience)) return false;
    if (!is_closed)
        pc_log(PC_LOG_WARN, member->stage->id,
               "Leaving without the broker's answer: what is not committed is read again");
    member->phase = PC_MEMBER_HAS_LEFT;
    return true;
}

void pc_member_hurry(pc_member *member) {
    member->is_hurried = true;
    if (member->phase == PC_MEMBER_LEAVES) pc_timer_start(member->patience, HURRIED_LEAVING_MS);
}

void pc_member_stop(pc_member *member) {
    for (pc_partition *partition; (partition = LIST_FIRST(&member->partitions));) {
        LIST_REMOVE(partition, link);
        pc_partition_free(partition);
    }
    if (member->revoked) rd_kafka_topic_partition_list_destroy(member->revoked);
    pc_kafka_close(&member->client);
    pc_timer_close(&member->patience);
    pc_timer_close(&member->sign_of_life);
    pc_memory_refund(member->window_bytes);
}
