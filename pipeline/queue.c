#include "pipeline/queue.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "pipeline/batcher.h"

struct pc_queue_entry {
    pc_shipment shipment;
    pc_queue *queue;
    pc_lot *lot;   /* if it is to go through the batcher */
    uint64_t size; /* in the sizer's unit */
    bool awaits_delivery;
    bool is_promised;     /* nobody else has the data, so a failure is a loss */
    pc_completion sender; /* if it is still to be told */
    LIST_ENTRY(pc_queue_entry) link;
};

typedef enum { RUNNING, RETIRED, HURRIED, ABANDONED } phase;

struct pc_queue {
    pc_stage *stage;
    const pc_queue_config *config;
    size_t sharers;
    pc_batcher *batcher;
    pc_courier *courier;
    LIST_HEAD(, pc_queue_entry) committed;
    uint64_t size;
    size_t reserved_bytes, entry_count;
    phase phase;
    bool releases_senders;
    uint64_t dropped_requests, dropped_items;
    pc_log_limit drop_log;
};

/* Together the queues get half of the intake, so that a dead backend leaves room for the work of the others. */
static size_t share_of_memory(const pc_queue *queue) {
    return pc_memory_intake_limit() / 2 / PC_MAX(queue->sharers, 1);
}

static size_t bytes_held(const pc_queue *queue) {
    return queue->entry_count * sizeof(pc_queue_entry) + queue->reserved_bytes + pc_batcher_bytes(queue->batcher) +
           pc_courier_bytes(queue->courier);
}

static uint64_t size_of(const pc_queue *queue, const pc_pieces *pieces) {
    pc_sizer sizer = queue->config->sizer;
    return sizer == PC_SIZE_IN_ITEMS ? pieces->items : sizer == PC_SIZE_IN_BYTES ? pieces->plain_bytes : 1;
}

static void resize(pc_queue *queue, uint64_t size) {
    queue->size = size;
    if (queue->config->enabled) pc_books_note_queue(queue->stage->books, size, queue->config->queue_size);
}

/* Promised data has nowhere else to go, so it may have to wait but is never too large. */
static pc_status check_room(const pc_queue *queue, const pc_pieces *pieces, pc_error *err) {
    uint64_t size = size_of(queue, pieces), capacity = queue->config->queue_size;
    /* All that an idle queue has reserved is for this same request, which came through several pipelines. */
    bool is_idle = LIST_EMPTY(&queue->committed), is_promised = pieces->first->envelope.is_promised;
    if (queue->phase == ABANDONED) return pc_fail(err, PC_RETRY, "shutting down");
    if (!queue->config->enabled || (is_promised && (is_idle || queue->phase != RUNNING))) return PC_OK;
    if (!is_promised && size + (is_idle ? queue->size : 0) > capacity)
        return pc_fail(err, PC_TOO_LARGE, "the request is larger than the whole sending queue");
    if (queue->size + size > capacity) return pc_fail(err, PC_RETRY, "sending queue is full");
    if (!is_idle && bytes_held(queue) + pieces->bytes > share_of_memory(queue))
        return pc_fail(err, PC_RETRY, "data refused due to high memory usage: sending queue is full");
    return PC_OK;
}

static void free_entry(pc_queue_entry *entry) {
    entry->queue->entry_count--;
    resize(entry->queue, entry->queue->size - entry->size);
    pc_free(entry);
}

static void note_drop(pc_queue *queue, const pc_shipment *lost) {
    static const char *const reasons[PC_DROP_REASON_COUNT] = {
        [PC_DROP_PERMANENT_ERROR] = "the error is permanent",
        [PC_DROP_RETRIES_OFF] = "retry_on_failure is off",
        [PC_DROP_RETRIES_EXHAUSTED] = "max_elapsed_time has run out",
        [PC_DROP_SHUTDOWN] = "profcol is stopping",
    };
    queue->dropped_requests++;
    queue->dropped_items += lost->undelivered;
    pc_books_note_drop(queue->stage->books, lost->undelivered, lost->reason);
    pc_log_limited(&queue->drop_log, PC_LOG_ERROR, queue->stage->id,
                   "Exporting failed. Dropping data: %" PRIu64 " %s, as %s: %s", lost->undelivered,
                   pc_signals[queue->stage->signal].items, reasons[lost->reason], lost->outcome.error.text);
}

/* A sender that is still waiting gets the failure, and keeps its data. But it must not send again what has arrived. */
static void end(pc_shipment *shipment) {
    pc_queue_entry *entry = PC_CONTAINER_OF(shipment, pc_queue_entry, shipment);
    pc_outcome outcome = shipment->outcome;
    if (outcome.status != PC_OK && (entry->is_promised || shipment->has_delivered)) {
        if (shipment->undelivered || !shipment->has_delivered) note_drop(entry->queue, shipment);
        outcome = (pc_outcome){0};
        if (!entry->is_promised)
            outcome.status = pc_fail(&outcome.error, PC_FAILED, "only some pieces of the request were delivered: %s",
                                     shipment->outcome.error.text);
    }
    pc_completion sender = entry->sender;
    LIST_REMOVE(entry, link);
    free_entry(entry);
    if (sender.call) pc_complete(sender, &outcome);
}

/* A stage with no retries of its own leaves them to a sender that waits. */
static bool is_unwanted(const pc_shipment *shipment) {
    const pc_queue_entry *entry = PC_CONTAINER_OF(shipment, const pc_queue_entry, shipment);
    const pc_queue *queue = entry->queue;
    return !entry->is_promised &&
           (!queue->stage->component->delivery || queue->phase == RETIRED || pc_has_given_up(entry->sender));
}

static pc_status add_entry(pc_queue *queue, pc_pieces *pieces, bool needs_packing, pc_queue_entry **out,
                           pc_error *err) {
    const pc_envelope *first = &pieces->first->envelope;
    pc_queue_entry *entry = PC_NEW(pc_queue_entry);
    if (!entry) return pc_fail_nomem(err);
    pc_shipment shipment = {.pieces = *pieces, .items = pieces->items, .end = end, .is_unwanted = is_unwanted};
    *entry = (pc_queue_entry){.shipment = shipment,
                              .queue = queue,
                              .size = size_of(queue, pieces),
                              .awaits_delivery = first->awaits_delivery,
                              .is_promised = first->is_promised || queue->stage->component->only_watches};
    entry->lot = needs_packing ? pc_lot_create(queue->stage, &entry->shipment) : NULL;
    if (needs_packing && !entry->lot) {
        pc_free(entry);
        return pc_fail_nomem(err);
    }
    queue->entry_count++;
    queue->reserved_bytes += pieces->bytes;
    resize(queue, queue->size + entry->size);
    *pieces = (pc_pieces){0};
    *out = entry;
    return PC_OK;
}

static pc_status admit(const pc_queue *queue, const pc_pieces *pieces, pc_error *err) {
    PC_TRY(check_room(queue, pieces, err));
    if (!queue->stage->component->admit) return PC_OK;
    for (const pc_piece *piece = pieces->first; piece; piece = piece->next)
        PC_TRY(queue->stage->component->admit(queue->stage, &piece->envelope, err));
    return PC_OK;
}

pc_status pc_queue_reserve(pc_queue *queue, pc_pieces *pieces, pc_queue_entry **out, pc_error *err) {
    pc_status status = admit(queue, pieces, err);
    if (status == PC_OK) return add_entry(queue, pieces, pc_stage_gathers(queue->stage), out, err);
    if (!pieces->first->envelope.is_promised) pc_books_note_not_taken(queue->stage->books, pieces->items);
    pc_batcher_flush(queue->batcher); /* open lots may be what fills it */
    return status;
}

void pc_queue_cancel(pc_queue_entry *entry) {
    entry->queue->reserved_bytes -= entry->shipment.pieces.bytes;
    pc_lot_free(entry->lot);
    pc_pieces_free(&entry->shipment.pieces);
    free_entry(entry);
}

static void send_on(pc_queue_entry *entry) {
    pc_queue *queue = entry->queue;
    queue->reserved_bytes -= entry->shipment.pieces.bytes;
    LIST_INSERT_HEAD(&queue->committed, entry, link);
    if (!entry->lot) {
        pc_courier_send(queue->courier, &entry->shipment);
        return;
    }
    pc_batcher_add(queue->batcher, entry->lot);
    /* Merging needs as much memory again, and more requests come meanwhile. */
    if (queue->phase != RUNNING || pc_batcher_open_bytes(queue->batcher) > share_of_memory(queue) / 4)
        pc_batcher_flush(queue->batcher);
}

/* Without a queue even the sender of promised data waits, which holds it back. */
void pc_queue_commit(pc_queue_entry *entry, pc_completion completion) {
    pc_queue *queue = entry->queue;
    const pc_pieces *pieces = &entry->shipment.pieces;
    pc_books_note_taken(queue->stage->books, pieces->items + pieces->merged, pieces->plain_bytes);
    pc_books_note_merged(queue->stage->books, pieces->merged);
    bool answers_now = queue->config->enabled && !queue->config->wait_for_result && !entry->awaits_delivery;
    answers_now |= queue->releases_senders || (entry->is_promised && queue->phase == RETIRED);
    entry->is_promised |= answers_now;
    if (answers_now)
        pc_complete_ok(completion);
    else
        entry->sender = completion;
    send_on(entry);
}

bool pc_queue_is_empty(const pc_queue *queue) {
    return queue->entry_count == 0;
}

void pc_queue_hurry(pc_queue *queue) {
    queue->phase = HURRIED;
    pc_batcher_flush(queue->batcher);
    pc_courier_hurry(queue->courier);
}

static void answer_early(pc_queue *queue, bool also_unpromised) {
    pc_queue_entry *entry;
    LIST_FOREACH (entry, &queue->committed, link) {
        pc_completion sender = entry->sender;
        entry->is_promised |= also_unpromised;
        if (!entry->is_promised || !sender.call) continue;
        entry->sender = (pc_completion){0};
        pc_complete_ok(sender);
    }
}

void pc_queue_retire(pc_queue *queue) {
    queue->phase = RETIRED;
    pc_batcher_flush(queue->batcher);
    pc_courier_dismiss_unwanted(queue->courier);
    answer_early(queue, false);
}

void pc_queue_release_senders(pc_queue *queue) {
    pc_courier_dismiss_unwanted(queue->courier);
    queue->releases_senders = true;
    answer_early(queue, true);
}

void pc_queue_abandon(pc_queue *queue) {
    queue->phase = ABANDONED;
    pc_batcher_abandon(queue->batcher);
    pc_courier_abandon(queue->courier);
    if (queue->entry_count && queue->stage->component->abort) queue->stage->component->abort(queue->stage);
}

static bool can_inherit(const pc_queue *heir) {
    return heir->phase != ABANDONED && (pc_queue_is_empty(heir) || bytes_held(heir) < share_of_memory(heir));
}

/* The heir may want another form, so the bytes are packed anew. */
static bool inherit(pc_piece *piece, void *heir) {
    if (!can_inherit(heir)) return false;
    pc_envelope envelope = pc_envelope_like(&piece->envelope);
    pc_envelope_share(&envelope, &piece->envelope);
    envelope.is_promised = true;
    pc_pieces pieces = {0};
    pc_queue_entry *entry = NULL;
    pc_error ignored;
    if (pc_pieces_add(&pieces, &envelope, &ignored) == PC_OK &&
        add_entry(heir, &pieces, true, &entry, &ignored) == PC_OK)
        send_on(entry);
    pc_pieces_free(&pieces);
    pc_envelope_clear(&envelope);
    return entry != NULL;
}

void pc_queue_hand_over(pc_queue *queue, pc_queue *heir) {
    pc_courier_pause(queue->courier, heir != NULL);
    if (heir && can_inherit(heir)) pc_courier_offer(queue->courier, inherit, heir);
}

pc_queue *pc_queue_create(pc_stage *stage, size_t sharers) {
    const pc_delivery_config *delivery = pc_stage_delivery(stage);
    const pc_queue_config *config = &delivery->sending_queue;
    pc_queue *queue = PC_NEW(pc_queue);
    if (!queue) return NULL;
    *queue = (pc_queue){.stage = stage, .config = config, .sharers = sharers};
    queue->courier = pc_courier_create(stage, config->enabled ? config->num_consumers : 0, delivery->retry_on_failure);
    queue->batcher = pc_batcher_create(stage, queue->courier);
    resize(queue, 0);
    if (!queue->courier || !queue->batcher) pc_queue_close(&queue);
    return queue;
}

/* The log skips messages when many come at once, so the total is stated at the end. */
void pc_queue_close(pc_queue **closing) {
    pc_queue *queue = *closing;
    *closing = NULL;
    if (!queue) return;
    if (queue->dropped_requests)
        pc_log(PC_LOG_ERROR, queue->stage->id, "Dropped in all: %" PRIu64 " %s in %" PRIu64 " requests",
               queue->dropped_items, pc_signals[queue->stage->signal].items, queue->dropped_requests);
    pc_batcher_close(&queue->batcher);
    pc_courier_close(&queue->courier);
    pc_free(queue);
}
