#include <inttypes.h>

#include "base/number.h"
#include "pipeline/queue_parts.h"

/* Together the queues get half of the intake, so that a dead backend leaves room for the work of the others. */
size_t pc_queue_share_of_memory(const pc_queue *queue) {
    return pc_memory_intake_limit() / 2 / PC_MAX(queue->sharers, 1);
}

size_t pc_queue_bytes(const pc_queue *queue) {
    return queue->entry_count * sizeof(pc_queue_entry) + queue->reserved_bytes + pc_batcher_bytes(queue->batcher) +
           pc_courier_bytes(queue->courier);
}

static uint64_t size_of(const pc_queue *queue, pc_volume volume) {
    pc_sizer sizer = queue->config->sizer;
    return sizer == PC_SIZE_IN_ITEMS ? volume.items : sizer == PC_SIZE_IN_BYTES ? volume.plain_bytes : volume.requests;
}

uint64_t pc_queue_size(const pc_queue *queue) {
    return queue->size + size_of(queue, pc_queue_shelved(queue));
}

void pc_queue_update_books(const pc_queue *queue) {
    if (!queue->config->enabled) return;
    pc_books_note_queue(queue->stage->books, pc_queue_size(queue), queue->config->queue_size);
    if (queue->backlog) pc_books_note_shelved(queue->stage->books, pc_queue_shelved(queue).items);
}

void pc_queue_note_drop(pc_queue *queue, pc_volume lost, pc_drop_reason reason, const char *why) {
    static const char *const reasons[PC_DROP_REASON_COUNT] = {
        [PC_DROP_PERMANENT_ERROR] = "the error is permanent",
        [PC_DROP_RETRIES_OFF] = "retry_on_failure is off",
        [PC_DROP_RETRIES_EXHAUSTED] = "max_elapsed_time has run out",
        [PC_DROP_SHUTDOWN] = "profcol is stopping",
        [PC_DROP_OVERFLOW] = "overflow is drop_oldest",
        [PC_DROP_DAMAGED] = "the storage was damaged",
    };
    queue->dropped_requests += lost.requests;
    queue->dropped_items += lost.items;
    pc_books_note_drop(queue->stage->books, lost.items, reason);
    pc_log_limited(&queue->drop_log, PC_LOG_ERROR, queue->stage->id,
                   "Exporting failed. Dropping data: %" PRIu64 " %s, as %s: %s", lost.items,
                   pc_signals[queue->stage->signal].items, reasons[reason], why);
}

static void free_entry(pc_queue_entry *entry) {
    pc_queue *queue = entry->queue;
    queue->entry_count--;
    queue->size -= entry->size;
    pc_free(entry);
    pc_queue_update_books(queue);
}

/* A sender that is still waiting gets the failure, and keeps its data. But it must not send again what has arrived. */
static pc_outcome settle(const pc_queue_entry *entry) {
    const pc_shipment *shipment = &entry->shipment;
    if (shipment->outcome.status == PC_OK || !(entry->is_promised || shipment->has_delivered)) return shipment->outcome;
    const char *why = shipment->outcome.error.text;
    if (!shipment->is_put_off && (shipment->undelivered || !shipment->has_delivered))
        pc_queue_note_drop(entry->queue, (pc_volume){1, .items = shipment->undelivered}, shipment->reason, why);
    pc_outcome outcome = {0};
    if (!entry->is_promised)
        outcome.status = pc_fail(&outcome.error, PC_FAILED, "only some pieces of the request were delivered: %s", why);
    return outcome;
}

static void end(pc_shipment *shipment) {
    pc_queue_entry *entry = PC_CONTAINER_OF(shipment, pc_queue_entry, shipment);
    pc_queue *queue = entry->queue;
    pc_outcome outcome = settle(entry);
    pc_completion sender = entry->sender;
    if (shipment->is_put_off)
        pc_backlog_shelve(queue->backlog, entry->deposit);
    else if (entry->deposit)
        pc_backlog_remove(queue->backlog, entry->deposit, shipment->removal);
    LIST_REMOVE(entry, link);
    free_entry(entry);
    pc_lobby_call(queue->lobby);
    if (queue->backlog) pc_backlog_offer(queue->backlog);
    if (sender.call) pc_complete(sender, &outcome);
}

/* A stage with no retries of its own leaves them to a sender that waits. */
static bool is_unwanted(const pc_shipment *shipment) {
    const pc_queue_entry *entry = PC_CONTAINER_OF(shipment, const pc_queue_entry, shipment);
    const pc_queue *queue = entry->queue;
    if (entry->deposit) return queue->phase != PC_QUEUE_RUNNING;
    return !entry->is_promised &&
           (!queue->stage->component->delivery || queue->phase == PC_QUEUE_RETIRED || pc_has_given_up(entry->sender));
}

pc_queue_entry *pc_queue_add(pc_queue *queue, pc_pieces *pieces, bool needs_packing) {
    const pc_envelope *first = &pieces->first->envelope;
    pc_queue_entry *entry = PC_NEW(pc_queue_entry);
    if (!entry) return NULL;
    pc_shipment shipment = {.pieces = *pieces, .items = pieces->items, .end = end, .is_unwanted = is_unwanted};
    *entry = (pc_queue_entry){.shipment = shipment,
                              .queue = queue,
                              .size = size_of(queue, (pc_volume){1, pieces->items, .plain_bytes = pieces->plain_bytes}),
                              .awaits_delivery = first->awaits_delivery,
                              .is_promised = first->is_promised || queue->stage->component->only_watches};
    entry->lot = needs_packing ? pc_lot_create(queue->stage, &entry->shipment) : NULL;
    if (needs_packing && !entry->lot) {
        pc_free(entry);
        return NULL;
    }
    queue->entry_count++;
    queue->size += entry->size;
    queue->reserved_bytes += pieces->bytes;
    pc_queue_update_books(queue);
    *pieces = (pc_pieces){0};
    return entry;
}

pc_queue_entry *pc_queue_add_promised(pc_queue *queue, const pc_envelope *bytes) {
    pc_envelope envelope = pc_envelope_like(bytes);
    pc_envelope_share(&envelope, bytes);
    envelope.signal = queue->stage->signal;
    envelope.is_promised = true;
    bool needs_packing = !pc_is_ready_for_stage(queue->stage, &envelope);
    pc_pieces pieces = {0};
    pc_error ignored;
    pc_queue_entry *entry =
        pc_pieces_add(&pieces, &envelope, &ignored) == PC_OK ? pc_queue_add(queue, &pieces, needs_packing) : NULL;
    pc_pieces_free(&pieces);
    pc_envelope_clear(&envelope);
    return entry;
}

void pc_queue_doom(pc_queue_entry *entry, const pc_error *why) {
    entry->shipment.outcome = (pc_outcome){.status = PC_RETRY, .error = *why};
}

bool pc_queue_is_doomed(const pc_queue_entry *entry) {
    return entry->shipment.outcome.status != PC_OK;
}

void pc_queue_withdraw(pc_queue_entry *entry, pc_pieces *out) {
    *out = entry->shipment.pieces;
    entry->queue->reserved_bytes -= out->bytes;
    pc_lot_free(entry->lot);
    free_entry(entry);
}

/* Joining needs as much memory again, and more requests come meanwhile; a sum is mostly made already. A queue that
 * drops must not fill up with open lots while its backend has nothing to do. */
static bool must_flush(const pc_queue *queue) {
    bool is_half_full = queue->size > queue->config->queue_size / 2 ||
                        (queue->backlog && pc_backlog_file_bytes(queue->backlog) > queue->file_room / 2);
    bool is_at_risk = pc_queue_drops(queue) && is_half_full && pc_courier_bytes(queue->courier) == 0;
    return queue->phase != PC_QUEUE_RUNNING || is_at_risk ||
           pc_batcher_open_bytes(queue->batcher) >
               pc_queue_share_of_memory(queue) / (queue->config->batch.adds_up ? 2 : 4);
}

void pc_queue_send_on(pc_queue_entry *entry) {
    pc_queue *queue = entry->queue;
    pc_shipment *shipment = &entry->shipment;
    queue->reserved_bytes -= shipment->pieces.bytes;
    LIST_INSERT_HEAD(&queue->sent_on, entry, link);
    shipment->is_stored = entry->deposit != NULL;
    if (pc_queue_is_doomed(entry)) {
        pc_lot_free(entry->lot);
        pc_shipment_give_up(shipment, queue->stage->books, shipment->outcome, PC_DROP_OVERFLOW);
    } else if (entry->lot) {
        pc_batcher_add(queue->batcher, entry->lot);
        if (must_flush(queue)) pc_batcher_flush(queue->batcher);
    } else {
        pc_courier_send(queue->courier, shipment);
    }
}

void pc_queue_flush(pc_queue *queue) {
    pc_batcher_flush(queue->batcher);
}

static pc_status equip(pc_queue *queue, pc_error *err) {
    pc_stage *stage = queue->stage;
    size_t consumers = queue->config->enabled ? queue->config->num_consumers : 0;
    queue->lobby = pc_lobby_create(stage->loop);
    queue->courier = pc_courier_create(stage, consumers, pc_stage_delivery(stage)->retry_on_failure);
    queue->batcher = pc_batcher_create(stage, queue->courier);
    if (!queue->lobby || !queue->courier || !queue->batcher) return pc_fail_nomem(err);
    if (pc_stage_stores(stage)) PC_TRY_AT(pc_queue_open_storage(queue, err), err, "sending_queue.storage");
    pc_queue_update_books(queue);
    return PC_OK;
}

pc_status pc_queue_open(pc_stage *stage, size_t sharers, pc_queue **out, pc_error *err) {
    pc_queue *queue = *out = PC_NEW(pc_queue);
    if (!queue) return pc_fail_nomem(err);
    *queue = (pc_queue){.stage = stage, .config = &pc_stage_delivery(stage)->sending_queue, .sharers = sharers};
    pc_status status = equip(queue, err);
    if (status != PC_OK) pc_queue_close(out);
    return status;
}

bool pc_queue_is_done(const pc_queue *queue) {
    return queue->entry_count == 0 && pc_courier_is_idle(queue->courier) &&
           (!queue->backlog || pc_backlog_can_close(queue->backlog));
}

/* The log skips messages when many come at once, so the total is stated at the end. */
void pc_queue_close(pc_queue **closing) {
    pc_queue *queue = *closing;
    *closing = NULL;
    if (!queue) return;
    if (queue->dropped_requests)
        pc_log(PC_LOG_ERROR, queue->stage->id, "Dropped in all: %" PRIu64 " %s in %" PRIu64 " requests",
               queue->dropped_items, pc_signals[queue->stage->signal].items, queue->dropped_requests);
    pc_backlog_close(&queue->backlog);
    pc_batcher_close(&queue->batcher);
    pc_courier_close(&queue->courier);
    pc_lobby_close(&queue->lobby);
    pc_free(queue);
}
