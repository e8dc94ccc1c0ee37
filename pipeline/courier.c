#include "pipeline/courier.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/number.h"

enum { HURRIED_WAIT_MS = 500, HURRIED_RETRIES_MS = 5000, UNQUEUED_PIECES_AT_ONCE = 10 };

TAILQ_HEAD(pc_piece_list, pc_piece);

/* A piece is in one of the two lists, or in neither during an attempt. From its first on, it holds a consumer. */
struct pc_courier {
    pc_stage *stage;
    pc_retry_config retry;
    struct pc_piece_list waiting, resting; /* for a consumer, and for their next attempt */
    pc_timer *wake_resting;
    size_t consumers, busy_consumers, bytes;
    uint64_t last_retry_ms; /* 0 until hurried */
    bool is_paused, is_abandoned, is_dispatching;
    uint64_t turns, random;
    pc_log_limit retry_log, warning_log;
};

const pc_outcome pc_cut_short = {.status = PC_RETRY, .error = {"the wait for the export was cut short"}};

static void dispatch(pc_courier *courier);

/* So that the sender's next try does not count twice; but a request of which a part has arrived is better finished. */
static bool is_unwanted(const pc_piece *piece) {
    const pc_shipment *shipment = piece->shipment;
    return !shipment->has_delivered && !shipment->attempts && shipment->is_unwanted(shipment);
}

static void line_up(pc_courier *courier, pc_shipment *shipment, size_t most) {
    for (pc_piece *piece; most && (piece = shipment->pieces.first); most--) {
        shipment->pieces.first = piece->next;
        piece->courier = courier;
        piece->shipment = shipment;
        shipment->unfinished++;
        TAILQ_INSERT_TAIL(&courier->waiting, piece, link);
    }
}

static void on_removed(void *context, const pc_outcome *outcome) {
    (void)outcome;
    pc_courier *courier = context;
    courier->busy_consumers--;
    dispatch(courier);
}

static void end(pc_courier *courier, pc_shipment *shipment) {
    if (shipment->is_stored && shipment->has_delivered && !shipment->is_put_off) {
        courier->busy_consumers++;
        shipment->removal = (pc_completion){.call = on_removed, .context = courier};
    }
    shipment->end(shipment);
}

static void release(pc_piece *piece) {
    pc_courier *courier = piece->courier;
    pc_shipment *shipment = piece->shipment;
    courier->bytes -= piece->bytes;
    if (piece->turn) {
        courier->busy_consumers--;
        pc_books_note_in_flight(courier->stage->books, -1);
    }
    pc_piece_free(piece);
    line_up(courier, shipment, 1);
    if (--shipment->unfinished == 0) end(courier, shipment);
}

static void record_failure(pc_shipment *shipment, pc_books *books, const pc_envelope *piece, const pc_outcome *outcome,
                           pc_drop_reason reason) {
    bool is_put_off = shipment->is_stored && reason == PC_DROP_SHUTDOWN;
    if (is_put_off)
        pc_books_note_queued(books, -(int64_t)piece->samples);
    else
        pc_books_note_result(books, piece, outcome);
    pc_outcome_join(&shipment->outcome, outcome);
    shipment->undelivered += piece->samples;
    shipment->reason = reason;
    shipment->is_put_off |= is_put_off;
}

void pc_shipment_give_up(pc_shipment *shipment, pc_books *books, pc_outcome failure, pc_drop_reason reason) {
    for (const pc_piece *piece = shipment->pieces.first; piece; piece = piece->next)
        record_failure(shipment, books, &piece->envelope, &failure, reason);
    pc_pieces_free(&shipment->pieces);
    shipment->end(shipment);
}

static void record(const pc_piece *piece, const pc_outcome *outcome, pc_drop_reason reason) {
    pc_courier *courier = piece->courier;
    pc_shipment *shipment = piece->shipment;
    if (outcome->status != PC_OK) {
        record_failure(shipment, courier->stage->books, &piece->envelope, outcome, reason);
        return;
    }
    pc_books_note_result(courier->stage->books, &piece->envelope, outcome);
    pc_outcome_join(&shipment->outcome, outcome);
    shipment->has_delivered = true;
    /* A backend that takes data is worth waiting for, even at a stop. */
    if (courier->last_retry_ms) courier->last_retry_ms = uv_now(courier->stage->loop) + HURRIED_RETRIES_MS;
    if (*outcome->error.text)
        pc_log_limited(&courier->warning_log, PC_LOG_WARN, courier->stage->id, "Partial success: %s",
                       outcome->error.text);
}

static void finish(pc_piece *piece, const pc_outcome *outcome, pc_drop_reason reason) {
    pc_courier *courier = piece->courier;
    record(piece, outcome, reason);
    release(piece);
    dispatch(courier);
}

static uint64_t next_wait_ms(pc_piece *piece) {
    pc_courier *courier = piece->courier;
    const pc_retry_config *retry = &courier->retry;
    courier->random = pc_hash(courier->random, &courier->random, sizeof courier->random);
    uint64_t wait_ms = pc_retry_jitter(retry, piece->interval_ms, courier->random);
    piece->interval_ms = fmin(piece->interval_ms * retry->multiplier, (double)pc_duration_ms(retry->max_interval));
    if (courier->last_retry_ms && wait_ms > HURRIED_WAIT_MS) return HURRIED_WAIT_MS;
    return PC_MAX(wait_ms, 1);
}

static bool may_retry(const pc_piece *piece, const pc_outcome *outcome, pc_drop_reason *why_not) {
    const pc_courier *courier = piece->courier;
    uint64_t at_ms = piece->next_attempt_ms, limit_ms = pc_duration_ms(courier->retry.max_elapsed_time);
    bool is_out_of_time = courier->retry.enabled && courier->last_retry_ms && at_ms > courier->last_retry_ms;
    if (!pc_outcome_is_retryable(outcome))
        *why_not = PC_DROP_PERMANENT_ERROR;
    else if (courier->is_abandoned || is_out_of_time || is_unwanted(piece))
        *why_not = PC_DROP_SHUTDOWN;
    else if (!courier->retry.enabled)
        *why_not = PC_DROP_RETRIES_OFF;
    else if (limit_ms && at_ms - piece->first_attempt_ms > limit_ms)
        *why_not = PC_DROP_RETRIES_EXHAUSTED;
    else
        return true;
    return false;
}

static void set_alarm(pc_courier *courier) {
    uint64_t now = uv_now(courier->stage->loop), soonest = UINT64_MAX;
    pc_piece *piece;
    TAILQ_FOREACH (piece, &courier->resting, link) soonest = PC_MIN(soonest, piece->next_attempt_ms);
    if (soonest != UINT64_MAX) pc_timer_start(courier->wake_resting, pc_excess(soonest, now));
}

static void on_attempt_end(void *context, const pc_outcome *outcome) {
    pc_piece *piece = context;
    pc_courier *courier = piece->courier;
    piece->shipment->attempts--;
    uint64_t own_wait_ms = next_wait_ms(piece), wait_ms = PC_MAX(own_wait_ms, outcome->retry_after_ms);
    piece->next_attempt_ms = uv_now(courier->stage->loop) + wait_ms;
    pc_drop_reason why_not;
    if (!may_retry(piece, outcome, &why_not)) {
        finish(piece, outcome, why_not);
        return;
    }
    pc_books_note_retry(courier->stage->books);
    pc_log_limited(&courier->retry_log, PC_LOG_WARN, courier->stage->id,
                   "Exporting failed. Will retry in %" PRIu64 " ms: %s", wait_ms, outcome->error.text);
    TAILQ_INSERT_TAIL(&courier->resting, piece, link);
    set_alarm(courier);
}

static void attempt(pc_piece *piece) {
    pc_stage *stage = piece->courier->stage;
    piece->shipment->attempts++;
    piece->envelope.completion = (pc_completion){.call = on_attempt_end, .context = piece};
    if (piece->courier->is_abandoned)
        on_attempt_end(piece, &(pc_outcome){.status = PC_RETRY, .error = {"drain_timeout has run out"}});
    else
        stage->component->consume(stage, &piece->envelope);
}

/* Attempts those that are due by `until_ms`. They leave the list first, as one that fails at once returns to it. */
static void wake(pc_courier *courier, uint64_t until_ms) {
    if (courier->is_paused) return;
    struct pc_piece_list due = TAILQ_HEAD_INITIALIZER(due);
    for (pc_piece *piece = TAILQ_FIRST(&courier->resting), *next; piece; piece = next) {
        next = TAILQ_NEXT(piece, link);
        if (piece->next_attempt_ms > until_ms) continue;
        TAILQ_REMOVE(&courier->resting, piece, link);
        TAILQ_INSERT_TAIL(&due, piece, link);
    }
    for (pc_piece *piece = TAILQ_FIRST(&due), *next; piece; piece = next) {
        next = TAILQ_NEXT(piece, link);
        if (is_unwanted(piece))
            finish(piece, &pc_cut_short, PC_DROP_SHUTDOWN);
        else
            attempt(piece);
    }
    set_alarm(courier);
}

static void on_alarm(void *context) {
    pc_courier *courier = context;
    wake(courier, uv_now(courier->stage->loop));
    dispatch(courier);
}

static void start(pc_courier *courier, pc_piece *piece) {
    courier->busy_consumers++;
    piece->turn = ++courier->turns;
    pc_books_note_in_flight(courier->stage->books, 1);
    piece->first_attempt_ms = uv_now(courier->stage->loop);
    piece->interval_ms = (double)pc_duration_ms(courier->retry.initial_interval);
    if ((piece->shipment->outcome.status != PC_OK || piece->shipment->is_stored) && is_unwanted(piece))
        finish(piece, &pc_cut_short, PC_DROP_SHUTDOWN);
    else
        attempt(piece);
}

/* An attempt may end at once and come back here, which must not nest as deep as the queue is long. */
static void dispatch(pc_courier *courier) {
    if (courier->is_dispatching || courier->is_paused) return;
    courier->is_dispatching = true;
    while (!TAILQ_EMPTY(&courier->waiting) && (!courier->consumers || courier->busy_consumers < courier->consumers)) {
        pc_piece *piece = TAILQ_FIRST(&courier->waiting);
        TAILQ_REMOVE(&courier->waiting, piece, link);
        start(courier, piece);
    }
    courier->is_dispatching = false;
}

void pc_courier_send(pc_courier *courier, pc_shipment *shipment) {
    courier->bytes += shipment->pieces.bytes;
    line_up(courier, shipment, courier->consumers ? SIZE_MAX : UNQUEUED_PIECES_AT_ONCE);
    dispatch(courier);
}

size_t pc_courier_bytes(const pc_courier *courier) {
    return courier->bytes;
}

bool pc_courier_is_idle(const pc_courier *courier) {
    return courier->busy_consumers == 0;
}

void pc_courier_hurry(pc_courier *courier) {
    courier->last_retry_ms = uv_now(courier->stage->loop) + HURRIED_RETRIES_MS;
    wake(courier, UINT64_MAX);
}

void pc_courier_pause(pc_courier *courier, bool is_paused) {
    if (courier->is_paused == is_paused || courier->is_abandoned) return;
    courier->is_paused = is_paused;
    wake(courier, UINT64_MAX);
    dispatch(courier);
}

void pc_courier_abandon(pc_courier *courier) {
    courier->is_abandoned = true;
    courier->is_paused = false;
    wake(courier, UINT64_MAX);
    dispatch(courier);
}

bool pc_courier_drop_oldest(pc_courier *courier, const pc_error *why) {
    struct pc_piece_list *list = TAILQ_EMPTY(&courier->resting) ? &courier->waiting : &courier->resting;
    pc_piece *oldest = TAILQ_FIRST(list), *piece;
    if (!oldest) return false;
    TAILQ_FOREACH (piece, &courier->resting, link)
        if (piece->turn < oldest->turn) oldest = piece;
    TAILQ_REMOVE(list, oldest, link);
    record(oldest, &(pc_outcome){.status = PC_RETRY, .error = *why}, PC_DROP_OVERFLOW);
    release(oldest);
    pc_timer_start(courier->wake_resting, 0); /* not at once: the next in line may have to go too */
    return true;
}

void pc_courier_offer(pc_courier *courier, bool (*is_taken)(pc_piece *piece, void *context), void *context) {
    struct pc_piece_list *lists[] = {&courier->resting, &courier->waiting}, gone = TAILQ_HEAD_INITIALIZER(gone);
    for (size_t i = 0; i < PC_COUNT(lists); i++) {
        for (pc_piece *piece = TAILQ_FIRST(lists[i]), *next; piece; piece = next) {
            next = TAILQ_NEXT(piece, link);
            if (!is_taken(piece, context)) continue;
            TAILQ_REMOVE(lists[i], piece, link);
            TAILQ_INSERT_TAIL(&gone, piece, link);
        }
    }
    for (pc_piece *piece = TAILQ_FIRST(&gone), *next; piece; piece = next) {
        next = TAILQ_NEXT(piece, link);
        release(piece);
    }
    dispatch(courier);
}

static bool fail_if_unwanted(pc_piece *piece, void *unused) {
    (void)unused;
    if (!is_unwanted(piece)) return false;
    record(piece, &pc_cut_short, PC_DROP_SHUTDOWN);
    return true;
}

void pc_courier_dismiss_unwanted(pc_courier *courier) {
    pc_courier_offer(courier, fail_if_unwanted, NULL);
}

pc_courier *pc_courier_create(pc_stage *stage, size_t consumers, pc_retry_config retry) {
    pc_courier *courier = PC_NEW(pc_courier);
    pc_timer *timer = courier ? pc_timer_create(stage->loop, on_alarm, courier) : NULL;
    if (!timer) {
        pc_free(courier);
        return NULL;
    }
    *courier = (pc_courier){.stage = stage, .retry = retry, .wake_resting = timer, .consumers = consumers};
    TAILQ_INIT(&courier->waiting);
    TAILQ_INIT(&courier->resting);
    return courier;
}

void pc_courier_close(pc_courier **closing) {
    if (*closing) pc_timer_close(&(*closing)->wake_resting);
    pc_free(*closing);
    *closing = NULL;
}
