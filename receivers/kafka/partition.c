#include "receivers/kafka/partition.h"

#include <inttypes.h>

#include "base/number.h"
#include "receivers/kafka/failure.h"
#include "receivers/kafka/record.h"

enum { MEMORY_WAIT_MS = 200 };

typedef struct pc_ticket {
    TAILQ_ENTRY(pc_ticket) link;
    STAILQ_ENTRY(pc_ticket) in_line;
    pc_partition *partition;
    int64_t offset;
    enum { OWED, WAITING, SENT, DISOWNED /* sent, and no longer among the tickets */ } state;
    pc_record_copy record; /* while it is waiting */
    pc_failures failures;
} ticket;

static rd_kafka_t *handle_of(const pc_partition *p) {
    return pc_kafka_handle(p->member->client);
}

static rd_kafka_topic_partition_list_t *at_offset(pc_partition *p, int64_t offset) {
    p->self->elems[0].offset = offset;
    return p->self;
}

static void mark(pc_partition *p) {
    if (p->state == PC_UNASSIGNED || p->position < 0) return;
    const ticket *first = TAILQ_FIRST(&p->tickets);
    if (!p->member->config->message_marking.after) /* then what is sent counts as done */
        while (first && first->state == SENT) first = TAILQ_NEXT(first, link);
    rd_kafka_offsets_store(handle_of(p), at_offset(p, first ? first->offset : p->unseen));
}

static void tear_up(ticket *t) {
    TAILQ_REMOVE(&t->partition->tickets, t, link);
    if (t->state == SENT)
        t->state = DISOWNED;
    else
        pc_free(t);
}

static ticket *next_owed(ticket *t) {
    while (t && t->state != OWED) t = TAILQ_NEXT(t, link);
    return t;
}

static size_t bytes_of(const ticket *t) {
    return t->record.value->bytes.size + t->record.metadata->bytes.size + PC_RECORD_OVERHEAD_BYTES;
}

static void let_go(pc_member *member, size_t bytes) {
    if (member->held_bytes >= member->window_bytes) pc_kafka_serve_soon(member->client);
    member->held_bytes -= bytes;
}

/* Pausing and rewinding. */

static void owe_waiting(pc_partition *p) {
    for (ticket *t; (t = STAILQ_FIRST(&p->waiting));) {
        STAILQ_REMOVE_HEAD(&p->waiting, in_line);
        let_go(p->member, bytes_of(t));
        pc_record_copy_free(&t->record);
        t->state = OWED;
    }
}

static void pause_for(pc_partition *p, uint64_t wait_ms) {
    if (p->state == PC_READING) {
        rd_kafka_pause_partitions(handle_of(p), p->self);
        p->state = PC_PAUSED;
        p->resume_at_ms = 0;
    }
    uint64_t at_ms = uv_now(p->member->stage->loop) + wait_ms;
    if (p->state != PC_PAUSED || at_ms <= p->resume_at_ms) return;
    p->resume_at_ms = at_ms;
    pc_timer_start(p->resume, wait_ms);
}

static void on_resume(void *context) {
    pc_partition *p = context;
    p->awaited = next_owed(TAILQ_FIRST(&p->tickets));
    int64_t offset = p->awaited ? p->awaited->offset : p->unseen;
    if (p->position >= 0) { /* or else it has given nothing yet, and starts at the group's offset */
        p->position = offset;
        rd_kafka_error_destroy(rd_kafka_seek_partitions(handle_of(p), at_offset(p, offset), 0));
    }
    rd_kafka_resume_partitions(handle_of(p), p->self);
    p->state = PC_READING;
}

/* Says whether it is owed. While the partition is given up, a failure may be our own doing and so is never skipped. */
static bool fail(ticket *t, pc_outcome outcome) {
    pc_partition *p = t->partition;
    pc_member *member = p->member;
    t->state = OWED;
    bool is_retryable = pc_outcome_is_retryable(&outcome);
    if (is_retryable && (p->state == PC_WINDING_DOWN || p->state == PC_UNASSIGNED)) return true;
    if (outcome.status == PC_INVALID && t != p->with_worker) outcome.status = PC_FAILED; /* it was one among many */
    uint64_t wait_ms;
    bool is_retried =
        pc_failure_is_retried(member->config, &outcome, &t->failures, uv_now(member->stage->loop), &wait_ms);
    if (!is_retried) {
        pc_log_limited(&member->failure_log, PC_LOG_ERROR, member->stage->id,
                       "Skipping offset %" PRId64 " of %s[%d], which is lost: %s", t->offset, p->topic, p->number,
                       outcome.error.text);
        tear_up(t);
        return false;
    }
    if (!is_retryable)
        pc_log_limited(&member->failure_log, PC_LOG_ERROR, member->stage->id,
                       "%s[%d] is held up at offset %" PRId64 ", and tries again in %" PRIu64
                       " s; message_marking.on_permanent_error would skip it: %s",
                       p->topic, p->number, t->offset, wait_ms / 1000, outcome.error.text);
    pause_for(p, wait_ms);
    return true;
}

/* Sending. */

static void on_outcome(void *context, const pc_outcome *outcome) {
    ticket *t = context;
    pc_partition *p = t->partition;
    p->under_way--;
    if (t->state == DISOWNED) {
        pc_free(t);
    } else if (outcome->is_only_queued && p->member->config->message_marking.after) {
        pc_log_limited(&p->member->failure_log, PC_LOG_WARN, p->member->stage->id,
                       "Offset %" PRId64 " of %s[%d] may arrive twice, as its export outlasts the reload", t->offset,
                       p->topic, p->number);
        t->state = OWED;
    } else if (outcome->status == PC_OK) {
        TAILQ_REMOVE(&p->tickets, t, link);
        pc_free(t);
    } else if (fail(t, *outcome)) {
        owe_waiting(p);
    }
    mark(p);
    if (p->member->revoked) pc_kafka_serve_soon(p->member->client);
}

/* Then the partition's next reader will send it too. */
static bool has_moved(void *context) {
    const ticket *t = context;
    return t->partition->state == PC_UNASSIGNED && t->partition->member->config->message_marking.after;
}

static void send_next(pc_partition *p);

static void on_handover(void *context, const pc_outcome *outcome) {
    (void)outcome;
    pc_partition *p = context;
    let_go(p->member, p->worker_bytes);
    p->with_worker = NULL;
    send_next(p);
}

static void send_next(pc_partition *p) {
    ticket *t = STAILQ_FIRST(&p->waiting);
    if (!t || p->with_worker) return;
    const pc_member *member = p->member;
    pc_dialect dialect = {pc_kafka_source_of(member->config, member->signal)->encoding, member->config->revision};
    pc_envelope envelope = {.signal = member->signal,
                            .transport = PC_BY_KAFKA,
                            .metadata = t->record.metadata,
                            .payload = {.bytes = t->record.value, .dialect = dialect},
                            .limits = member->limits,
                            .awaits_delivery = member->config->message_marking.after,
                            .completion = {on_outcome, t, has_moved},
                            .handover = {.call = on_handover, .context = p}};
    STAILQ_REMOVE_HEAD(&p->waiting, in_line);
    p->with_worker = t;
    p->worker_bytes = bytes_of(t);
    p->under_way++;
    t->record = (pc_record_copy){0};
    t->state = SENT;
    mark(p);
    pc_outlet_send(member->stage->outlet, envelope);
}

/* Reading. */

static void line_up(ticket *t, const rd_kafka_message_t *record) {
    pc_partition *p = t->partition;
    pc_outcome outcome = {0};
    outcome.status = pc_record_copy_take(record, &t->record, &outcome.error);
    if (outcome.status == PC_OK) {
        t->state = WAITING;
        p->member->held_bytes += bytes_of(t);
        STAILQ_INSERT_TAIL(&p->waiting, t, in_line);
        send_next(p);
        return;
    }
    pc_record_copy_free(&t->record);
    if (outcome.status == PC_NOMEM)
        pause_for(p, MEMORY_WAIT_MS);
    else
        fail(t, outcome);
}

/* Forgets the tickets before `offset`. */
static void begin_at(pc_partition *p, int64_t offset, bool is_new_log) {
    owe_waiting(p);
    for (ticket *t = TAILQ_FIRST(&p->tickets), *next; t && (is_new_log || t->offset < offset); t = next) {
        next = TAILQ_NEXT(t, link);
        tear_up(t);
    }
    p->floor = offset;
    p->unseen = is_new_log ? offset : PC_MAX(p->unseen, offset);
    p->awaited = next_owed(TAILQ_FIRST(&p->tickets));
}

/* An offset that was seen can stand for another record, once a topic has been made anew or has lost its end. */
static void find_bearings(pc_partition *p, const rd_kafka_message_t *record) {
    int64_t offset = record->offset, time_ms = rd_kafka_message_timestamp(record, NULL);
    bool is_new_log = offset < p->floor || offset < p->position || (offset < p->unseen && time_ms > p->newest_ms);
    if (is_new_log || p->position < 0) begin_at(p, offset, is_new_log);
    p->position = offset + 1;
    p->newest_ms = PC_MAX(p->newest_ms, time_ms);
}

static ticket *take_awaited(pc_partition *p) {
    ticket *t = p->awaited;
    p->awaited = next_owed(TAILQ_NEXT(t, link));
    return t;
}

static ticket *find_or_issue_ticket(pc_partition *p, int64_t offset) {
    while (p->awaited && p->awaited->offset < offset) {
        pc_log_limited(&p->member->failure_log, PC_LOG_ERROR, p->member->stage->id,
                       "Offset %" PRId64 " of %s[%d] is lost: the broker deleted it before it could be exported",
                       p->awaited->offset, p->topic, p->number);
        tear_up(take_awaited(p));
    }
    if (offset < p->unseen) return p->awaited && p->awaited->offset == offset ? take_awaited(p) : NULL;
    ticket *t = PC_NEW(ticket);
    p->unseen = t ? offset + 1 : offset;
    if (!t) {
        pause_for(p, MEMORY_WAIT_MS);
        return NULL;
    }
    *t = (ticket){.partition = p, .offset = offset};
    TAILQ_INSERT_TAIL(&p->tickets, t, link);
    return t;
}

void pc_partition_read(pc_partition *p, const rd_kafka_message_t *record) {
    if (p->state != PC_READING) return;
    find_bearings(p, record);
    ticket *t = find_or_issue_ticket(p, record->offset);
    if (t) line_up(t, record);
    if (!t || !p->with_worker) mark(p); /* sending marks too */
}

/* Coming and going. */

void pc_partition_assign(pc_partition *p) {
    p->state = PC_READING;
    p->position = -1;
}

void pc_partition_wind_down(pc_partition *p) {
    if (p->state == PC_UNASSIGNED) return;
    if (p->state == PC_PAUSED)
        rd_kafka_resume_partitions(handle_of(p), p->self); /* or it would outlast the assignment */
    pc_timer_stop(p->resume);
    p->state = PC_WINDING_DOWN;
    owe_waiting(p);
}

void pc_partition_unassign(pc_partition *p) {
    p->state = PC_UNASSIGNED;
}

pc_partition *pc_partition_find(const pc_member *member, const char *topic, int32_t number) {
    pc_partition *p;
    LIST_FOREACH (p, &member->partitions, link)
        if (p->number == number && strcmp(p->topic, topic) == 0) break;
    return p;
}

pc_partition *pc_partition_add(pc_member *member, const char *topic, int32_t number) {
    pc_partition *p = PC_NEW(pc_partition);
    pc_timer *resume = p ? pc_timer_create(member->stage->loop, on_resume, p) : NULL;
    if (!resume) {
        pc_log(PC_LOG_ERROR, member->stage->id, "%s[%d] is not read, for lack of memory", topic, number);
        pc_free(p);
        return NULL;
    }
    *p = (pc_partition){
        .member = member, .self = rd_kafka_topic_partition_list_new(1), .number = number, .resume = resume};
    p->topic = rd_kafka_topic_partition_list_add(p->self, topic, number)->topic;
    TAILQ_INIT(&p->tickets);
    STAILQ_INIT(&p->waiting);
    LIST_INSERT_HEAD(&member->partitions, p, link);
    return p;
}

void pc_partition_free(pc_partition *p) {
    begin_at(p, 0, true);
    rd_kafka_topic_partition_list_destroy(p->self);
    pc_timer_close(&p->resume);
    pc_free(p);
}
