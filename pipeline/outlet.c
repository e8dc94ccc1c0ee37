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
    size_t answers_to_come;
} journey;

static pc_status run_routes(journey *j, const pc_outlet *outlet, pc_parcel *parcel, pc_error *err);

static pc_status prepare(journey *j, const pc_station *sink, pc_parcel *parcel, pc_error *err) {
    if (sink->stage.component->role == PC_CONNECTOR) return run_routes(j, sink->stage.outlet, parcel, err);
    if (!PC_TABLE_PUSH(&j->deliveries, (delivery){.sink = sink})) return pc_fail_nomem(err);
    delivery *d = &j->deliveries.writable[j->deliveries.count - 1];
    pc_books_note_arrival(sink->stage.books, parcel);
    PC_TRY(pc_pieces_for_queue(&sink->stage, parcel, &d->pieces, err));
    d->pieces.merged = parcel->envelope.samples - d->pieces.items;
    return PC_OK;
}

/* If the step changes the data, `*current` moves from the shared parcel to the route's own. */
static pc_status apply(const pc_stage *step, pc_parcel **current, pc_parcel *own, pc_error *err) {
    pc_envelope changed = pc_envelope_like(&(*current)->envelope);
    pc_status status =
        step->component->apply ? step->component->apply(step, &(*current)->envelope, &changed, err) : PC_OK;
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

static pc_status run_route(journey *j, const pc_route *route, pc_parcel *parcel, pc_parcel *own, pc_error *err) {
    PC_EACH (step, route->steps) {
        if (parcel->is_empty) break;
        PC_TRY_AT(apply(&(*step)->stage, &parcel, own, err), err, "processor %s", (*step)->stage.id);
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
    pc_parcel received;
    pc_status status = pc_parcel_open(&received, &j->envelope, err);
    j->envelope.samples = received.envelope.samples;
    if (status == PC_OK) {
        j->findings = received.findings;
        pc_books_note_departure(j->outlet->owner->books, &received);
        status = run_routes(j, j->outlet, &received, err);
    }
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

static void on_answer(void *context, const pc_outcome *outcome) {
    journey *j = context;
    pc_outcome_join(&j->outcome, outcome);
    if (--j->answers_to_come) return;
    pc_outlet *outlet = j->outlet;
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

static pc_status reserve_all(journey *j, pc_error *err) {
    for (delivery *d = j->deliveries.writable; (uintptr_t)d < PC_END_OF(j->deliveries); d++)
        PC_TRY_AT(pc_queue_reserve(d->sink->queue, &d->pieces, &d->entry, err), err, "%s", d->sink->stage.id);
    return PC_OK;
}

static void hand_over(pc_job *job) {
    journey *j = PC_CONTAINER_OF(job, journey, job);
    if (j->findings.revision)
        pc_revision_tally_add(&j->outlet->revisions, j->outlet->owner->id, &j->findings, j->envelope.samples);
    if (j->findings.revision && j->envelope.samples) pc_books_note_revision(j->outlet->owner->books, &j->findings);
    if (j->outcome.status == PC_OK) j->outcome.status = reserve_all(j, &j->outcome.error);
    bool is_taken = j->outcome.status == PC_OK;
    j->answers_to_come = 1 + (is_taken ? j->deliveries.count : 0); /* our own comes last, and keeps `j` until then */
    pc_completion answer = {on_answer, j, has_given_up};
    for (delivery *d = j->deliveries.writable; (uintptr_t)d < PC_END_OF(j->deliveries); d++) {
        pc_pieces_free(&d->pieces);
        if (is_taken)
            pc_queue_commit(d->entry, answer);
        else if (d->entry)
            pc_queue_cancel(d->entry);
    }
    pc_complete_ok(answer);
}

void pc_outlet_send(pc_outlet *outlet, pc_envelope envelope) {
    journey *j = PC_NEW(journey);
    if (!j) {
        pc_envelope_clear(&envelope);
        pc_complete_nomem(envelope.completion);
        return;
    }
    *j = (journey){.job = {.work = work, .done = hand_over}, .outlet = outlet, .envelope = envelope};
    outlet->under_way++;
    pc_pool_submit(outlet->owner->workers, &j->job);
}

bool pc_outlet_takes(const pc_outlet *outlet, pc_signal signal) {
    PC_EACH (route, outlet->routes)
        if ((*route)->signal == signal) return true;
    return false;
}
