#include "pipeline/books.h"

#include "base/log.h"
#include "base/number.h"
#include "pipeline/books_accounts.h"
#include "pipeline/books_scales.h"
#include "pipeline/plan.h"

struct pc_books {
    pc_signal signal;
    pc_log_source log_source;
    pc_accounts accounts;
    pc_scales scales, outgoing_scales; /* the second is for what was held, as samples in a batch take less room */
    int64_t shares[PC_METRIC_COUNT];   /* what it has added to each gauge */
};

static void count_variant(pc_books *books, pc_metric_id metric, size_t variant, uint64_t amount) {
    pc_series_add(books->accounts.of[metric], variant, (int64_t)amount);
}

static void count(pc_books *books, pc_metric_id metric, uint64_t amount) {
    count_variant(books, metric, 0, amount);
}

static void move_gauge(pc_books *books, pc_metric_id gauge, int64_t change) {
    books->shares[gauge] += change;
    pc_series_add(books->accounts.of[gauge], 0, change);
}

static void set_gauge(pc_books *books, pc_metric_id gauge, uint64_t share) {
    move_gauge(books, gauge, (int64_t)share - books->shares[gauge]);
}

/* It is no share, and is not taken back: at a reload, what one stage took may leave by its heir. */
void pc_books_note_queued(pc_books *books, int64_t change) {
    pc_series_add(books->accounts.of[PC_ITEMS_QUEUED], 0, change);
}

pc_books *pc_books_open(const struct pc_stage *stage) {
    pc_books *books = PC_NEW(pc_books);
    if (!books) return NULL;
    pc_metrics_level level = pc_metrics_get_level();
    books->signal = stage->signal;
    books->scales.measures_all = books->outgoing_scales.measures_all = level == PC_METRICS_DETAILED;
    books->log_source = (pc_log_source){.id = stage->id, .kind = pc_role_names[stage->component->role]};
    pc_log_list_source(&books->log_source);
    if (!pc_accounts_open(&books->accounts, stage, level)) pc_books_close(&books);
    return books;
}

void pc_books_close(pc_books **books) {
    if (!*books) return;
    for (pc_metric_id gauge = 0; gauge < PC_METRIC_COUNT; gauge++)
        if ((*books)->shares[gauge]) set_gauge(*books, gauge, 0);
    pc_accounts_close(&(*books)->accounts);
    pc_log_unlist_source(&(*books)->log_source);
    pc_free(*books);
    *books = NULL;
}

/* Receivers. */

static pc_refusal_reason reason_of_outcome(const pc_outcome *outcome) {
    switch (outcome->status) {
    case PC_INVALID: return PC_REFUSED_INVALID;
    case PC_TOO_LARGE: return PC_REFUSED_TOO_LARGE;
    case PC_UNSUITABLE: return PC_REFUSED_UNSUPPORTED;
    case PC_NOMEM: return PC_REFUSED_MEMORY;
    case PC_RETRY: return PC_REFUSED_BUSY;
    default: return PC_REFUSED_FAILED;
    }
}

static pc_refusal_reason reason_of_code(pc_code code) {
    switch (code) {
    case PC_CODE_INVALID_ARGUMENT: return PC_REFUSED_INVALID;
    case PC_CODE_RESOURCE_EXHAUSTED: return PC_REFUSED_TOO_LARGE;
    case PC_CODE_NOT_FOUND:
    case PC_CODE_UNIMPLEMENTED: return PC_REFUSED_UNSUPPORTED;
    case PC_CODE_PERMISSION_DENIED:
    case PC_CODE_UNAUTHENTICATED: return PC_REFUSED_UNAUTHENTICATED;
    case PC_CODE_UNAVAILABLE: return PC_REFUSED_MEMORY; /* no queue has been asked yet */
    default: return PC_REFUSED_FAILED;
    }
}

void pc_books_note_answer(pc_books *books, const pc_envelope *request, const pc_outcome *outcome) {
    bool is_accepted = outcome->status == PC_OK;
    if (!is_accepted) pc_series_add(books->accounts.refusals[request->transport], reason_of_outcome(outcome), 1);
    if (!request->samples) return;
    count_variant(books, PC_RECEIVER_ACCEPTED + request->signal, request->transport, is_accepted * request->samples);
    count_variant(books, PC_RECEIVER_REFUSED + request->signal, request->transport, !is_accepted * request->samples);
    count_variant(books, PC_RECEIVER_FAILED + request->signal, request->transport, 0);
}

void pc_books_note_revision(pc_books *books, const pc_findings *findings) {
    count_variant(books, PC_RECEIVER_REQUESTS, findings->revision, 1);
    if (findings->rival != PC_ANY_REVISION) count(books, PC_RECEIVER_AMBIGUOUS, 1);
}

void pc_books_note_refusal(pc_books *books, pc_transport transport, pc_code code) {
    pc_series_add(books->accounts.refusals[transport], reason_of_code(code), 1);
}

void pc_books_note_scrape(pc_books *books, pc_scrape_outcome outcome) {
    count_variant(books, PC_RECEIVER_SCRAPES, outcome, 1);
}

/* Processors. */

static void count_incoming(pc_books *books, const pc_parcel *parcel) {
    count(books, PC_PROCESSOR_IN, parcel->envelope.samples);
    count(books, PC_STEP_IN, parcel->envelope.samples);
    count(books, PC_STEP_IN_BYTES, parcel->reckoned_bytes);
}

static void count_outgoing(pc_books *books, const pc_parcel *parcel) {
    count(books, PC_PROCESSOR_OUT, parcel->envelope.samples);
    count(books, PC_STEP_OUT, parcel->envelope.samples);
    count(books, PC_STEP_OUT_BYTES, parcel->reckoned_bytes);
}

static bool counts_steps(const pc_books *books) {
    return books->accounts.of[PC_STEP_IN] != NULL;
}

void pc_books_note_arrival(pc_books *books, pc_parcel *parcel) {
    if (!counts_steps(books)) return;
    pc_scales_weigh(&books->scales, parcel, parcel);
    count_incoming(books, parcel);
}

void pc_books_note_departure(pc_books *books, pc_parcel *parcel) {
    if (!counts_steps(books)) return;
    pc_scales_weigh(&books->outgoing_scales, parcel, parcel);
    count_outgoing(books, parcel);
}

void pc_books_note_step(pc_books *books, pc_parcel *in, pc_parcel *out) {
    if (!counts_steps(books)) return;
    pc_scales_weigh(&books->scales, in, out);
    count_incoming(books, in);
    count_outgoing(books, out);
    count(books, PC_FILTER_FILTERED, in->envelope.samples - out->envelope.samples);
    count(books, PC_LIMITER_ACCEPTED + books->signal, out->envelope.samples);
    pc_series_observe(books->accounts.of[PC_BATCH_SEND_SIZE], out->envelope.samples); /* other signals pass through */
}

/* Queues. */

void pc_books_note_taken(pc_books *books, uint64_t items, uint64_t plain_bytes) {
    pc_books_note_queued(books, (int64_t)items);
    pc_series_observe(books->accounts.of[PC_EXPORTER_ENQUEUE_SIZE], items);
    pc_series_observe(books->accounts.of[PC_EXPORTER_ENQUEUE_BYTES], plain_bytes);
}

void pc_books_note_not_taken(pc_books *books, uint64_t items) {
    count(books, PC_EXPORTER_ENQUEUE_FAILED + books->signal, items);
}

void pc_books_note_merged(pc_books *books, uint64_t items) {
    pc_books_note_queued(books, -(int64_t)items);
    count(books, PC_ITEMS_MERGED, items);
}

void pc_books_note_queue(pc_books *books, uint64_t size, uint64_t capacity) {
    set_gauge(books, PC_EXPORTER_QUEUE_SIZE, size);
    set_gauge(books, PC_EXPORTER_QUEUE_CAPACITY, capacity);
}

void pc_books_note_restored(pc_books *books, uint64_t items) {
    count(books, PC_ITEMS_RESTORED, items);
}

void pc_books_note_shelved(pc_books *books, uint64_t items) {
    set_gauge(books, PC_ITEMS_QUEUED, items);
}

void pc_books_note_in_flight(pc_books *books, int change) {
    move_gauge(books, PC_EXPORTER_IN_FLIGHT, change);
}

void pc_books_note_retry(pc_books *books) {
    count(books, PC_EXPORTER_RETRIES, 1);
}

static void count_delivery(pc_books *books, const pc_envelope *sent, uint64_t rejected) {
    const pc_payload *payload = &sent->payload;
    count(books, PC_EXPORTER_SENT + books->signal, sent->samples);
    pc_series_observe(books->accounts.of[PC_BATCH_SEND_SIZE], sent->samples);
    count(books, PC_EXPORTER_PARTIAL_SUCCESSES, rejected > 0);
    count(books, PC_EXPORTER_REJECTED, PC_MIN(rejected, sent->samples));
    count(books, PC_EXPORTER_SENT_BYTES, payload->plain_bytes);
    if (payload->bytes && payload->compression != PC_UNCOMPRESSED)
        count(books, PC_EXPORTER_SENT_COMPRESSED_BYTES, payload->bytes->bytes.size);
}

static void count_failure(pc_books *books, uint64_t items, const pc_outcome *outcome) {
    pc_code code = outcome->backend_code <= PC_CODE_UNAUTHENTICATED ? outcome->backend_code : PC_CODE_UNKNOWN;
    count(books, PC_EXPORTER_SENT + books->signal, 0);
    count(books, PC_EXPORTER_SEND_FAILED + books->signal, items);
    pc_series_add(books->accounts.failures[!pc_outcome_is_retryable(outcome)], code, (int64_t)items);
}

void pc_books_note_result(pc_books *books, const pc_envelope *sent, const pc_outcome *outcome) {
    pc_books_note_queued(books, -(int64_t)sent->samples);
    pc_series_observe(books->accounts.of[PC_EXPORTER_BATCH_SIZE], sent->samples);
    pc_series_observe(books->accounts.of[PC_EXPORTER_BATCH_BYTES], sent->payload.plain_bytes);
    if (outcome->status == PC_OK)
        count_delivery(books, sent, outcome->rejected);
    else
        count_failure(books, sent->samples, outcome);
}

void pc_books_note_drop(pc_books *books, uint64_t items, pc_drop_reason reason) {
    count_variant(books, PC_ITEMS_DROPPED, reason, items);
}
