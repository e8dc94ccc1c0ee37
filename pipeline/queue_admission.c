/* How a request gets into a queue. Its entry is added first, so all the checks ask whether the queue is overfull. */
#include "base/number.h"
#include "pipeline/queue_parts.h"
#include "pipeline/storage/layout.h"

static const pc_envelope *request_of(const pc_queue_entry *entry) {
    return &entry->shipment.pieces.first->envelope;
}

static uint64_t file_bytes_of(const pc_queue_entry *entry) {
    return entry->queue->backlog ? pc_layout_volume(request_of(entry)).file_bytes : 0;
}

static pc_status check_size(const pc_queue *queue, pc_error *err) {
    bool counts_pieces = queue->backlog && queue->config->sizer == PC_SIZE_IN_REQUESTS;
    if (queue->config->enabled && !counts_pieces && queue->newcomer.size > queue->config->queue_size)
        return pc_fail(err, PC_TOO_LARGE, "the request is larger than the whole sending queue");
    if (queue->newcomer.file_bytes > queue->file_room)
        return pc_fail(err, PC_TOO_LARGE, "the request is larger than the max_size of the sending queue's storage");
    return PC_OK;
}

static bool is_alone(const pc_queue *queue) {
    return queue->entry_count <= PC_MAX(queue->newcomer.entry_count, 1) && !pc_queue_shelved(queue).requests;
}

/* What only the end of older entries can mend. */
static pc_status check_room(const pc_queue *queue, uint64_t unwritten_bytes, pc_error *err) {
    if (is_alone(queue)) return PC_OK;
    if (queue->config->enabled && pc_queue_size(queue) > queue->config->queue_size)
        return pc_fail(err, PC_RETRY, "sending queue is full");
    if (queue->backlog && pc_backlog_file_bytes(queue->backlog) + unwritten_bytes > queue->file_room)
        return pc_fail(err, PC_RETRY, "sending queue is full: its storage has reached max_size");
    if (!queue->backlog && pc_queue_bytes(queue) > pc_queue_share_of_memory(queue))
        return pc_fail(err, PC_RETRY, "data refused due to high memory usage: %s",
                       queue->config->enabled ? "sending queue is full" : "too many senders wait for it");
    return PC_OK;
}

/* With storage, half of the queue's memory is for what waits to be written. */
static pc_status check_pace(const pc_queue_entry *entry, pc_error *err) {
    const pc_queue *queue = entry->queue;
    size_t earlier_bytes = queue->reserved_bytes - entry->shipment.pieces.bytes;
    if (!queue->backlog || is_alone(queue) || earlier_bytes <= pc_queue_share_of_memory(queue) / 2) return PC_OK;
    return pc_fail(err, PC_RETRY, "data refused due to high memory usage: the sending queue's storage is too slow");
}

/* Promised data has nowhere else to go, so it may have to wait but is never too large. Where there is no queue, it
 * still counts for the processor that holds it. */
static pc_status check_limits(const pc_queue_entry *entry, bool has_waited, pc_error *err) {
    const pc_queue *queue = entry->queue;
    bool is_promised = request_of(entry)->is_promised;
    if (is_promised && (!queue->config->enabled || queue->phase != PC_QUEUE_RUNNING)) return PC_OK;
    if (!is_promised) PC_TRY(check_size(queue, err));
    if (!has_waited && !pc_lobby_is_empty(queue->lobby)) return pc_fail(err, PC_RETRY, "sending queue is full");
    PC_TRY(check_room(queue, queue->newcomer.file_bytes, err));
    return check_pace(entry, err);
}

/* For a queue that never refuses. It makes room later, once no other has refused. */
static void doom_if_hopeless(pc_queue_entry *entry) {
    pc_error why;
    bool is_promised = request_of(entry)->is_promised;
    if (is_promised && entry->queue->phase != PC_QUEUE_RUNNING) return;
    if ((!is_promised && check_size(entry->queue, &why) != PC_OK) || check_pace(entry, &why) != PC_OK)
        pc_queue_doom(entry, &why);
}

static pc_status admit(pc_queue_entry *entry, bool has_waited, pc_error *err) {
    const pc_stage *stage = entry->queue->stage;
    if (entry->queue->phase == PC_QUEUE_ABANDONED) return pc_fail(err, PC_RETRY, "shutting down");
    if (pc_queue_drops(entry->queue))
        doom_if_hopeless(entry);
    else if (!stage->component->only_watches)
        PC_TRY(check_limits(entry, has_waited, err));
    if (!stage->component->admit) return PC_OK;
    for (const pc_piece *piece = entry->shipment.pieces.first; piece; piece = piece->next)
        PC_TRY(stage->component->admit(stage, &piece->envelope, err));
    return PC_OK;
}

pc_status pc_queue_reserve(pc_queue *queue, pc_pieces *pieces, bool has_waited, pc_queue_entry **out, pc_error *err) {
    const pc_stage *stage = queue->stage;
    bool needs_packing =
        queue->backlog ? !pc_is_ready_for_stage(stage, &pieces->first->envelope) : pc_stage_gathers(stage);
    pc_queue_entry *entry = pc_queue_add(queue, pieces, needs_packing);
    if (!entry) return pc_fail_nomem(err);
    queue->newcomer.entry_count++;
    queue->newcomer.size += entry->size;
    queue->newcomer.file_bytes += file_bytes_of(entry);
    entry->outgrows_file = queue->newcomer.file_bytes > queue->file_room;
    pc_status status = admit(entry, has_waited, err);
    if (status == PC_OK) {
        *out = entry;
        return PC_OK;
    }
    pc_queue_cancel(entry, pieces);
    pc_batcher_flush(queue->batcher); /* open lots may be what fills it */
    return status;
}

/* Those who wait hold their data, so they get a share of memory too. */
pc_lobby *pc_queue_line_up(pc_queue *queue, pc_waiter *waiter) {
    bool blocks = queue->config->enabled && queue->config->block_on_overflow && queue->phase == PC_QUEUE_RUNNING;
    return blocks && pc_lobby_enter(queue->lobby, waiter, pc_queue_share_of_memory(queue) / 2) ? queue->lobby : NULL;
}

/* Shelved requests are dropped as they are read, and until then the queue may be over its size. */
static bool can_make_room_later(const pc_queue_entry *entry) {
    const pc_queue *queue = entry->queue;
    return pc_queue_shelved(queue).requests && pc_queue_size(queue) / 2 <= queue->config->queue_size &&
           pc_backlog_file_bytes(queue->backlog) + file_bytes_of(entry) <= queue->file_room;
}

/* What is being exported cannot be called back, so it may be the newcomer that has to go. */
static void make_room(pc_queue_entry *entry) {
    pc_queue *queue = entry->queue;
    if (request_of(entry)->is_promised && queue->phase != PC_QUEUE_RUNNING) return;
    for (pc_error why; check_room(queue, file_bytes_of(entry), &why) != PC_OK;) {
        if (pc_courier_drop_oldest(queue->courier, &why)) continue;
        pc_batcher_flush(queue->batcher);
        if (!can_make_room_later(entry)) pc_queue_doom(entry, &why);
        return;
    }
}

/* At a stop, memory is the last chance of promised data. */
static bool can_do_without_storage(const pc_queue_entry *entry) {
    return request_of(entry)->is_promised && entry->queue->phase != PC_QUEUE_RUNNING;
}

static void on_stored(pc_queue_entry *entry, const pc_outcome *outcome) {
    bool has_failed = outcome->status != PC_OK && !can_do_without_storage(entry);
    if (has_failed && !pc_queue_drops(entry->queue)) {
        if (!entry->is_promised) pc_books_note_not_taken(entry->queue->stage->books, entry->shipment.items);
        pc_complete(entry->secured, outcome);
        return;
    }
    if (has_failed) pc_queue_doom(entry, &outcome->error);
    pc_complete_ok(entry->secured);
}

void pc_queue_secure(pc_queue_entry *entry, pc_completion completion) {
    pc_queue *queue = entry->queue;
    queue->newcomer = (struct pc_newcomer){0};
    if (pc_queue_drops(queue) && !pc_queue_is_doomed(entry)) make_room(entry);
    entry->secured = completion;
    if (queue->backlog && !pc_queue_is_doomed(entry) && !entry->outgrows_file)
        pc_queue_store(entry, on_stored);
    else
        pc_complete_ok(completion);
}

void pc_queue_cancel(pc_queue_entry *entry, pc_pieces *out) {
    entry->queue->newcomer = (struct pc_newcomer){0};
    if (entry->deposit) pc_backlog_remove(entry->queue->backlog, entry->deposit, (pc_completion){0});
    pc_queue_withdraw(entry, out);
}

/* Without a queue even the sender of promised data waits, which holds it back. */
static bool answers_at_once(const pc_queue_entry *entry) {
    const pc_queue *queue = entry->queue;
    const pc_queue_config *config = queue->config;
    bool is_awaited = config->wait_for_result || (entry->awaits_delivery && !entry->deposit && !pc_queue_drops(queue));
    return (config->enabled && !is_awaited) || queue->releases_senders ||
           (entry->is_promised && queue->phase == PC_QUEUE_RETIRED);
}

pc_turn pc_queue_turn(const pc_queue_entry *entry) {
    if (entry->is_promised || answers_at_once(entry)) return PC_TURN_OF_SURE;
    return entry->queue->stage->component->form ? PC_TURN_OF_NETWORK : PC_TURN_OF_LOCAL;
}

void pc_queue_commit(pc_queue_entry *entry, pc_completion completion) {
    pc_books *books = entry->queue->stage->books;
    const pc_pieces *pieces = &entry->shipment.pieces;
    pc_books_note_taken(books, pieces->items + pieces->merged, pieces->plain_bytes);
    pc_books_note_merged(books, pieces->merged);
    if (answers_at_once(entry)) {
        entry->is_promised = true;
        pc_complete(completion, &(pc_outcome){.is_only_queued = entry->queue->releases_senders && !entry->deposit});
    } else {
        entry->sender = completion;
    }
    pc_queue_send_or_shelve(entry);
}
