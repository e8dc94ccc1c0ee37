/* One request's way through the pipelines. A worker decodes it, runs every route and prepares it for every sink.
 * Back on the loop, all the sinks' queues take it, or none does: profiles add up, so a retry must not count twice. */
#include "pipeline/outlet.h"

#include "base/table.h"

typedef struct {
    const pc_station *sink;
    pc_pieces pieces;
    pc_queue_entry *entry;
} delivery;

typedef struct {
    pc_job job;
    pc_outlet *outlet;
    pc_envelope envelope;
    pc_findings findings;
    pc_outcome outcome;
    PC_TABLE(delivery) deliveries;
    SLIST_HEAD(, pc_receipt) receipts;
    pc_waiter waiter;
    pc_turn turn; /* the next to commit */
    size_t answers_to_come;
} journey;

static pc_status run_routes(journey *j, const pc_outlet *outlet, pc_parcel *parcel, pc_error *err);

/* Stored one by one, the pieces that have arrived are not sent again after a restart. */
static pc_status deliver_pieces_apart(journey *j, const pc_station *sink, pc_error *err) {
    while (j->deliveries.at[j->deliveries.count - 1].pieces.first->next) {
        if (!PC_TABLE_PUSH(&j->deliveries, (delivery){.sink = sink})) return pc_fail_nomem(err);
        delivery *last = &j->deliveries.writable[j->deliveries.count - 1];
        last->pieces = pc_pieces_split_off(&last[-1].pieces);
    }
    return PC_OK;
}

static pc_status prepare(journey *j, const pc_station *sink, pc_parcel *parcel, pc_error *err) {
    if (sink->stage.component->role == PC_CONNECTOR) return run_routes(j, sink->stage.outlet, parcel, err);
    if (!PC_TABLE_PUSH(&j->deliveries, (delivery){.sink = sink})) return pc_fail_nomem(err);
    delivery *d = &j->deliveries.writable[j->deliveries.count - 1];
    pc_books_note_arrival(sink->stage.books, parcel);
    PC_TRY(pc_pieces_for_queue(&sink->stage, parcel, &d->pieces, err));
    d->pieces.merged = parcel->envelope.samples - d->pieces.items;
    return pc_stage_stores(&sink->stage) ? deliver_pieces_apart(j, sink, err) : PC_OK;
}

/* If the step changes the data, `*current` moves from the shared parcel to the route's own. */
static pc_status apply(journey *j, const pc_stage *step, pc_parcel **current, pc_parcel *own, pc_error *err) {
    pc_envelope changed = pc_envelope_like(&(*current)->envelope);
    pc_status status =
        step->component->apply ? step->component->apply(step, &(*current)->envelope, &changed, err) : PC_OK;
    if (changed.receipt) SLIST_INSERT_HEAD(&j->receipts, changed.receipt, link);
    bool has_changed = status == PC_OK && (changed.batch || changed.payload.bytes);
    pc_parcel next = {0};
    if (has_changed) status = pc_parcel_open(&next, &changed, err);
    if (status == PC_OK) pc_books_note_step(step->books, *current, has_changed ? &next : *current);
    pc_envelope_clear(&changed);
    if (!has_changed) return status;
    pc_parcel_free(own);
    *own = next;
    *current = own;
    return status;
}

/* A profile without samples goes no further than the processors, but to `cumulativetodelta` it is a point. */
static bool is_worth_processing(const pc_parcel *parcel) {
    return !parcel->is_empty || (parcel->envelope.batch && parcel->envelope.batch->profiles.count);
}

static pc_status run_route(journey *j, const pc_route *route, pc_parcel *parcel, pc_parcel *own, pc_error *err) {
    PC_EACH (step, route->steps) {
        if (!is_worth_processing(parcel)) break;
        PC_TRY_AT(apply(j, &(*step)->stage, &parcel, own, err), err, "processor %s", (*step)->stage.id);
    }
    if (parcel->is_empty) return PC_OK;
    PC_EACH (sink, route->sinks) PC_TRY_AT(prepare(j, *sink, parcel, err), err, "%s", (*sink)->stage.id);
    return PC_OK;
}

static pc_status run_routes(journey *j, const pc_outlet *outlet, pc_parcel *parcel, pc_error *err) {
    PC_EACH (route, outlet->routes) {
        if ((*route)->signal != parcel->envelope.signal) continue;
        pc_parcel own = {0};
        pc_status status = run_route(j, *route, parcel, &own, err);
        pc_parcel_free(&own);
        PC_TRY(status);
    }
    return PC_OK;
}

static pc_status open_and_run(journey *j, pc_error *err) {
    const pc_stage *owner = j->outlet->owner;
    pc_parcel received, amended = {0}, *current = &received;
    pc_status status = pc_parcel_open(&received, &j->envelope, err);
    j->envelope.samples = received.envelope.samples;
    if (status == PC_OK) {
        j->findings = received.findings;
        pc_books_note_departure(owner->books, &received);
        if (owner->component->role == PC_RECEIVER) status = apply(j, owner, &current, &amended, err);
    }
    if (status == PC_OK) status = run_routes(j, j->outlet, current, err);
    pc_parcel_free(&amended);
    pc_parcel_free(&received);
    return status;
}

static void work(pc_job *job) {
    journey *j = PC_CONTAINER_OF(job, journey, job);
    pc_outcome *outcome = &j->outcome;
    pc_memory_begin_request(pc_envelope_bytes(&j->envelope), j->envelope.is_promised);
    outcome->status = pc_memory_end_request(open_and_run(j, &outcome->error), &outcome->error);
    if (outcome->status == PC_OK) *outcome->error.text = '\0';
}

/* From here on, the loop. */

#define EACH_DELIVERY(d, j)                                                                                            \
    for (delivery *d = (j)->deliveries.writable; (uintptr_t)(d) < PC_END_OF((j)->deliveries); (d)++)

static void cancel_all(journey *j) {
    EACH_DELIVERY (d, j) {
        if (d->entry) pc_queue_cancel(d->entry, &d->pieces);
        d->entry = NULL;
    }
}

static void settle_receipts(journey *j) {
    bool was_committed = j->turn > 0;
    for (pc_receipt *receipt; (receipt = SLIST_FIRST(&j->receipts));) {
        SLIST_REMOVE_HEAD(&j->receipts, link);
        receipt->settle(receipt, was_committed && !pc_outcome_is_retryable(&j->outcome));
    }
}

static void finish(journey *j) {
    pc_outlet *outlet = j->outlet;
    cancel_all(j);
    EACH_DELIVERY (d, j) pc_pieces_free(&d->pieces);
    settle_receipts(j);
    if (j->outcome.status != PC_OK)
        pc_log_limited(&outlet->refusal_log, PC_LOG_WARN, outlet->owner->id, "Refused a request: %s",
                       j->outcome.error.text);
    outlet->under_way--;
    if (outlet->owner->component->role == PC_RECEIVER)
        pc_books_note_answer(outlet->owner->books, &j->envelope, &j->outcome);
    pc_complete(j->envelope.completion, &j->outcome);
    PC_TABLE_RELEASE(&j->deliveries);
    pc_free(j);
}

static bool has_given_up(void *context) {
    return pc_has_given_up(((journey *)context)->envelope.completion);
}

static void commit_next_turn(journey *j);

/* After a failure that the sender will not retry, the remaining queues still get the request. */
static void on_answer(void *context, const pc_outcome *outcome) {
    journey *j = context;
    pc_outcome_join(&j->outcome, outcome);
    if (--j->answers_to_come) return;
    if (j->turn == PC_TURN_COUNT || pc_outcome_is_retryable(&j->outcome))
        finish(j);
    else
        commit_next_turn(j);
}

/* A step asks for one of these first and completes it last, which keeps `j` until then. */
static pc_completion expect_answer(journey *j) {
    j->answers_to_come++;
    return (pc_completion){on_answer, j, has_given_up};
}

static void commit_next_turn(journey *j) {
    pc_completion own = expect_answer(j);
    pc_turn turn = j->turn++;
    EACH_DELIVERY (d, j) {
        pc_queue_entry *entry = d->entry;
        if (!entry || pc_queue_turn(entry) > turn) continue;
        d->entry = NULL;
        pc_queue_commit(entry, expect_answer(j));
    }
    pc_complete_ok(own);
}

static void secure_all(journey *j) {
    pc_completion own = expect_answer(j);
    EACH_DELIVERY (d, j) pc_queue_secure(d->entry, expect_answer(j));
    pc_complete_ok(own);
}

/* Returns the delivery that failed, with nothing reserved, or NULL. */
static const delivery *reserve_all(journey *j, pc_outcome *failure) {
    EACH_DELIVERY (d, j) {
        failure->status = pc_queue_reserve(d->sink->queue, &d->pieces, j->waiter.lobby, &d->entry, &failure->error);
        if (failure->status == PC_OK) continue;
        pc_error_prepend(&failure->error, "%s", d->sink->stage.id);
        cancel_all(j);
        return d;
    }
    return NULL;
}

/* Returns the lobby in which it has to wait, or NULL, and then `j` may be gone. */
static pc_lobby *seek_room(journey *j) {
    pc_outcome failure = {0};
    const delivery *refused = reserve_all(j, &failure);
    pc_lobby *lobby = refused && failure.status == PC_RETRY ? pc_queue_line_up(refused->sink->queue, &j->waiter) : NULL;
    if (lobby) return lobby;
    pc_lobby_leave(&j->waiter);
    if (!refused) {
        secure_all(j);
        return NULL;
    }
    EACH_DELIVERY (d, j)
        if (d->sink == refused->sink && !j->envelope.is_promised)
            pc_books_note_not_taken(d->sink->stage.books, d->pieces.items);
    j->outcome = failure;
    finish(j);
    return NULL;
}

static bool try_again(pc_waiter *waiter) {
    journey *j = PC_CONTAINER_OF(waiter, journey, waiter);
    const pc_lobby *lobby = waiter->lobby;
    if (!has_given_up(j)) return seek_room(j) == lobby;
    pc_lobby_leave(waiter);
    j->outcome.status = pc_fail(&j->outcome.error, PC_RETRY, "its sender gave up waiting for room in a sending queue");
    finish(j);
    return false;
}

static void hand_over(pc_job *job) {
    journey *j = PC_CONTAINER_OF(job, journey, job);
    if (j->findings.revision)
        pc_revision_tally_add(&j->outlet->revisions, j->outlet->owner->id, &j->findings, j->envelope.samples);
    if (j->findings.revision && j->envelope.samples) pc_books_note_revision(j->outlet->owner->books, &j->findings);
    j->waiter = (pc_waiter){try_again, j->envelope.completion, .bytes = sizeof *j};
    EACH_DELIVERY (d, j) j->waiter.bytes += d->pieces.bytes;
    pc_completion handover = j->envelope.handover;
    if (j->outcome.status == PC_OK)
        seek_room(j);
    else
        finish(j);
    if (handover.call) pc_complete_ok(handover);
}

void pc_outlet_send(pc_outlet *outlet, pc_envelope envelope) {
    journey *j = PC_NEW(journey);
    if (!j) {
        pc_envelope_clear(&envelope);
        pc_complete_nomem(envelope.completion);
        if (envelope.handover.call) pc_complete_nomem(envelope.handover);
        return;
    }
    *j = (journey){.job = {.work = work, .done = hand_over}, .outlet = outlet, .envelope = envelope};
    outlet->under_way++;
    pc_pool_submit(outlet->owner->workers, &j->job);
}

void pc_outlet_flush(const pc_outlet *outlet) {
    PC_EACH (route, outlet->routes) {
        PC_EACH (sink, (*route)->sinks) {
            if ((*sink)->queue) pc_queue_flush((*sink)->queue);
            pc_outlet_flush((*sink)->stage.outlet);
        }
    }
}

bool pc_outlet_takes(const pc_outlet *outlet, pc_signal signal) {
    PC_EACH (route, outlet->routes)
        if ((*route)->signal == signal) return true;
    return false;
}
