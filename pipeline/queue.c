#include "pipeline/queue.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/number.h"

enum { HURRIED_WAIT_MS = 500, HURRIED_RETRIES_MS = 5000 };

struct pc_queue_entry {
    TAILQ_ENTRY(pc_queue_entry) link; /* in `waiting` or `resting`, or in neither during an attempt */
    pc_queue *queue;
    pc_envelope envelope;
    pc_completion sender; /* if it is still to be told */
    uint64_t size;        /* in the sizer's unit */
    size_t bytes;
    uint64_t first_attempt_ms, next_attempt_ms;
    double interval_ms;
};

TAILQ_HEAD(entries, pc_queue_entry);

struct pc_queue {
    pc_stage *stage;
    pc_delivery_config config;
    size_t sharers;
    struct entries waiting, resting; /* for a consumer, and for their next attempt */
    pc_timer *wake_resting;
    size_t entry_count, busy_consumers, bytes;
    uint64_t size;
    uint64_t last_retry_ms; /* 0 until hurried */
    bool is_abandoned, is_dispatching;
    uint64_t random, dropped_requests, dropped_samples;
    pc_log_limit retry_log, drop_log, warning_log;
};

static void dispatch(pc_queue *queue);

static uint64_t size_of(const pc_queue *queue, const pc_envelope *envelope) {
    pc_sizer sizer = queue->config.sending_queue.sizer;
    return sizer == PC_SIZE_IN_ITEMS   ? envelope->samples
           : sizer == PC_SIZE_IN_BYTES ? envelope->payload.plain_bytes
                                       : 1;
}

/* Together the queues get half of the intake, so that a dead backend leaves room for the work of the others. */
static pc_status check_room(const pc_queue *queue, uint64_t size, size_t bytes, pc_error *err) {
    uint64_t capacity = queue->config.sending_queue.queue_size;
    if (queue->is_abandoned) return pc_fail(err, PC_RETRY, "shutting down");
    if (!queue->config.sending_queue.enabled) return PC_OK;
    /* All that an idle queue has reserved is for this same request, which came through several pipelines. */
    bool is_idle = queue->busy_consumers == 0 && TAILQ_EMPTY(&queue->waiting);
    if (size + (is_idle ? queue->size : 0) > capacity)
        return pc_fail(err, PC_TOO_LARGE, "the request is larger than the whole sending queue");
    if (queue->size + size > capacity) return pc_fail(err, PC_RETRY, "sending queue is full");
    if (!is_idle && queue->bytes + bytes > pc_memory_intake_limit() / 2 / queue->sharers)
        return pc_fail(err, PC_RETRY, "data refused due to high memory usage: sending queue is full");
    return PC_OK;
}

pc_status pc_queue_reserve(pc_queue *queue, pc_envelope *envelope, pc_queue_entry **out, pc_error *err) {
    uint64_t size = size_of(queue, envelope);
    size_t bytes = sizeof **out + pc_envelope_bytes(envelope);
    PC_TRY(check_room(queue, size, bytes, err));
    if (queue->stage->component->admit) PC_TRY(queue->stage->component->admit(queue->stage, envelope, err));
    *out = PC_NEW(pc_queue_entry);
    if (!*out) return pc_fail_nomem(err);
    **out = (pc_queue_entry){.queue = queue, .envelope = *envelope, .size = size, .bytes = bytes};
    *envelope = (pc_envelope){0};
    queue->entry_count++;
    queue->size += size;
    queue->bytes += bytes;
    return PC_OK;
}

void pc_queue_cancel(pc_queue_entry *entry) {
    entry->queue->entry_count--;
    entry->queue->size -= entry->size;
    entry->queue->bytes -= entry->bytes;
    pc_envelope_clear(&entry->envelope);
    pc_free(entry);
}

/* A sender that is still waiting gets the failure, and keeps its data. Any other failure is a loss. */
static void finish(pc_queue_entry *entry, const pc_outcome *outcome, const char *why_not_retried) {
    pc_queue *queue = entry->queue;
    pc_completion sender = entry->sender;
    if (outcome->status == PC_OK && *outcome->error.text) {
        pc_log_limited(&queue->warning_log, PC_LOG_WARN, queue->stage->id, "Partial success: %s", outcome->error.text);
    } else if (outcome->status != PC_OK && !sender.call) {
        queue->dropped_requests++;
        queue->dropped_samples += entry->envelope.samples;
        pc_log_limited(&queue->drop_log, PC_LOG_ERROR, queue->stage->id,
                       "Exporting failed. Dropping data: %" PRIu64 " samples, as %s: %s", entry->envelope.samples,
                       why_not_retried, outcome->error.text);
    }
    pc_queue_cancel(entry);
    queue->busy_consumers--;
    if (sender.call) pc_complete(sender, outcome);
    dispatch(queue);
}

static uint64_t next_wait_ms(pc_queue_entry *entry) {
    pc_queue *queue = entry->queue;
    const pc_retry_config *retry = &queue->config.retry_on_failure;
    queue->random = pc_hash(queue->random, &queue->random, sizeof queue->random);
    double between_minus_one_and_one = (double)queue->random * 0x1p-63 - 1;
    uint64_t wait_ms = (uint64_t)(entry->interval_ms * (1 + retry->randomization_factor * between_minus_one_and_one));
    entry->interval_ms = fmin(entry->interval_ms * retry->multiplier, (double)pc_duration_ms(retry->max_interval));
    if (queue->last_retry_ms && wait_ms > HURRIED_WAIT_MS) return HURRIED_WAIT_MS;
    return PC_MAX(wait_ms, 1);
}

static const char *why_not_retry(const pc_queue_entry *entry, const pc_outcome *outcome, uint64_t at_ms) {
    const pc_queue *queue = entry->queue;
    uint64_t limit_ms = pc_duration_ms(queue->config.retry_on_failure.max_elapsed_time);
    if (!pc_outcome_is_retryable(outcome)) return "the error is permanent";
    if (!queue->config.retry_on_failure.enabled) return "retry_on_failure is off";
    if (queue->is_abandoned || (queue->last_retry_ms && at_ms > queue->last_retry_ms)) return "profcol is stopping";
    return limit_ms && at_ms - entry->first_attempt_ms > limit_ms ? "max_elapsed_time has run out" : NULL;
}

static void set_alarm(pc_queue *queue) {
    uint64_t now = uv_now(queue->stage->loop), soonest = UINT64_MAX;
    pc_queue_entry *entry;
    TAILQ_FOREACH (entry, &queue->resting, link) soonest = PC_MIN(soonest, entry->next_attempt_ms);
    if (soonest != UINT64_MAX) pc_timer_start(queue->wake_resting, soonest > now ? soonest - now : 0);
}

static void on_attempt_end(void *context, const pc_outcome *outcome) {
    pc_queue_entry *entry = context;
    pc_queue *queue = entry->queue;
    uint64_t own_wait_ms = next_wait_ms(entry), wait_ms = PC_MAX(own_wait_ms, outcome->retry_after_ms);
    entry->next_attempt_ms = uv_now(queue->stage->loop) + wait_ms;
    const char *obstacle = why_not_retry(entry, outcome, entry->next_attempt_ms);
    if (outcome->status == PC_OK || obstacle) {
        finish(entry, outcome, obstacle);
        return;
    }
    pc_log_limited(&queue->retry_log, PC_LOG_WARN, queue->stage->id,
                   "Exporting failed. Will retry in %" PRIu64 " ms: %s", wait_ms, outcome->error.text);
    TAILQ_INSERT_TAIL(&queue->resting, entry, link);
    set_alarm(queue);
}

static void attempt(pc_queue_entry *entry) {
    pc_stage *stage = entry->queue->stage;
    entry->envelope.completion = (pc_completion){.call = on_attempt_end, .context = entry};
    if (entry->queue->is_abandoned)
        on_attempt_end(entry, &(pc_outcome){.status = PC_RETRY, .error = {"drain_timeout has run out"}});
    else
        stage->component->consume(stage, &entry->envelope);
}

/* A sender that has stopped waiting still has its data, and will send it again. Ours would then count twice. */
static void attempt_again(pc_queue_entry *entry) {
    if (pc_has_given_up(entry->sender))
        finish(entry, &(pc_outcome){.status = PC_RETRY, .error = {"the sender stopped waiting for the export"}}, NULL);
    else
        attempt(entry);
}

/* Attempts those that are due by `until_ms`. They leave the list first, as one that fails at once returns to it. */
static void wake(pc_queue *queue, uint64_t until_ms) {
    struct entries due = TAILQ_HEAD_INITIALIZER(due);
    for (pc_queue_entry *entry = TAILQ_FIRST(&queue->resting), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->next_attempt_ms > until_ms) continue;
        TAILQ_REMOVE(&queue->resting, entry, link);
        TAILQ_INSERT_TAIL(&due, entry, link);
    }
    for (pc_queue_entry *entry = TAILQ_FIRST(&due), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        attempt_again(entry);
    }
    set_alarm(queue);
}

static void on_alarm(void *context) {
    pc_queue *queue = context;
    wake(queue, uv_now(queue->stage->loop));
}

/* An attempt may end at once and come back here, which must not nest as deep as the queue is long. */
static void dispatch(pc_queue *queue) {
    if (queue->is_dispatching) return;
    queue->is_dispatching = true;
    const pc_queue_config *config = &queue->config.sending_queue;
    while (!TAILQ_EMPTY(&queue->waiting) && (!config->enabled || queue->busy_consumers < config->num_consumers)) {
        pc_queue_entry *entry = TAILQ_FIRST(&queue->waiting);
        TAILQ_REMOVE(&queue->waiting, entry, link);
        queue->busy_consumers++;
        entry->first_attempt_ms = uv_now(queue->stage->loop);
        entry->interval_ms = (double)pc_duration_ms(queue->config.retry_on_failure.initial_interval);
        attempt(entry);
    }
    queue->is_dispatching = false;
}

void pc_queue_commit(pc_queue_entry *entry, pc_completion completion) {
    pc_queue *queue = entry->queue;
    const pc_queue_config *config = &queue->config.sending_queue;
    bool answers_now = config->enabled && !config->wait_for_result && !entry->envelope.awaits_delivery;
    if (!answers_now) entry->sender = completion;
    TAILQ_INSERT_TAIL(&queue->waiting, entry, link);
    if (answers_now) pc_complete_ok(completion);
    dispatch(queue);
}

void pc_queue_hurry(pc_queue *queue) {
    queue->last_retry_ms = uv_now(queue->stage->loop) + HURRIED_RETRIES_MS;
    wake(queue, UINT64_MAX);
}

void pc_queue_abandon(pc_queue *queue) {
    queue->is_abandoned = true;
    wake(queue, UINT64_MAX);
    if (queue->entry_count && queue->stage->component->abort) queue->stage->component->abort(queue->stage);
}

bool pc_queue_is_empty(const pc_queue *queue) {
    return queue->entry_count == 0;
}

pc_queue *pc_queue_create(pc_stage *stage, size_t sharers) {
    pc_queue *queue = PC_NEW(pc_queue);
    pc_timer *timer = queue ? pc_timer_create(stage->loop, on_alarm, queue) : NULL;
    if (!timer) {
        pc_free(queue);
        return NULL;
    }
    *queue = (pc_queue){.stage = stage, .sharers = sharers, .wake_resting = timer};
    if (stage->component->delivery) queue->config = *stage->component->delivery(stage->config);
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->resting);
    return queue;
}

/* The log skips messages when many come at once, so the total is stated at the end. */
void pc_queue_close(pc_queue **closing) {
    pc_queue *queue = *closing;
    *closing = NULL;
    if (!queue) return;
    if (queue->dropped_requests)
        pc_log(PC_LOG_ERROR, queue->stage->id, "Dropped in all: %" PRIu64 " samples in %" PRIu64 " requests",
               queue->dropped_samples, queue->dropped_requests);
    pc_timer_close(&queue->wake_resting);
    pc_free(queue);
}
