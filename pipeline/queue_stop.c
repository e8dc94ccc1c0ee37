/* How a queue is wound up, at a stop or a reload. */
#include "pipeline/queue_parts.h"

static void enter_phase(pc_queue *queue, pc_queue_phase phase) {
    if (queue->backlog && queue->phase == PC_QUEUE_RUNNING) pc_backlog_dismiss_reader(queue->backlog);
    queue->phase = phase;
    pc_queue_update_books(queue);
    pc_lobby_call(queue->lobby);
    pc_batcher_flush(queue->batcher);
}

void pc_queue_hurry(pc_queue *queue) {
    enter_phase(queue, PC_QUEUE_HURRIED);
    if (queue->backlog) pc_courier_dismiss_unwanted(queue->courier);
    pc_courier_hurry(queue->courier);
}

static void answer_early(pc_queue *queue, bool also_unpromised) {
    pc_queue_entry *entry;
    LIST_FOREACH (entry, &queue->sent_on, link) {
        pc_completion sender = entry->sender;
        entry->is_promised |= also_unpromised;
        if (!entry->is_promised || !sender.call) continue;
        entry->sender = (pc_completion){0};
        pc_complete(sender, &(pc_outcome){.is_only_queued = also_unpromised});
    }
}

/* A stored request that has arrived in part gets a few seconds more, and is then left to the heir as a whole. */
void pc_queue_retire(pc_queue *queue) {
    enter_phase(queue, PC_QUEUE_RETIRED);
    pc_courier_dismiss_unwanted(queue->courier);
    if (queue->backlog) pc_courier_hurry(queue->courier);
    answer_early(queue, false);
}

void pc_queue_release_senders(pc_queue *queue) {
    pc_courier_dismiss_unwanted(queue->courier);
    queue->releases_senders = true;
    answer_early(queue, true);
}

void pc_queue_abandon(pc_queue *queue) {
    enter_phase(queue, PC_QUEUE_ABANDONED);
    pc_batcher_abandon(queue->batcher);
    pc_courier_abandon(queue->courier);
    if (queue->entry_count && queue->stage->component->abort) queue->stage->component->abort(queue->stage);
}

static bool can_inherit(const pc_queue *heir) {
    if (heir->phase == PC_QUEUE_ABANDONED) return false;
    return !heir->entry_count || pc_queue_bytes(heir) < pc_queue_share_of_memory(heir);
}

/* What could not be stored is no worse off in memory than before. */
static void on_legacy_stored(pc_queue_entry *entry, const pc_outcome *outcome) {
    (void)outcome;
    pc_queue_send_or_shelve(entry);
}

static bool inherit(pc_piece *piece, void *context) {
    pc_queue *heir = context;
    if (piece->shipment->is_stored || !can_inherit(heir)) return false;
    pc_queue_entry *entry = pc_queue_add_promised(heir, &piece->envelope);
    if (!entry) return false;
    if (heir->backlog)
        pc_queue_store(entry, on_legacy_stored);
    else
        pc_queue_send_on(entry);
    return true;
}

void pc_queue_hand_over(pc_queue *queue, pc_queue *heir) {
    pc_courier_pause(queue->courier, heir && !queue->backlog);
    if (heir && can_inherit(heir)) pc_courier_offer(queue->courier, inherit, heir);
}
