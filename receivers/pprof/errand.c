#include "receivers/pprof/errand.h"

#include "base/clock.h"
#include "base/number.h"
#include "formats/pprof/pprof.h"
#include "formats/stranger.h"

enum { FIRST_PAUSE_MS = 50, LONGEST_PAUSE_MS = 1000 };

pc_status pc_read_stamped_pprof(const void *stamp, pc_blob *bytes, size_t max_bytes, pc_batch **out, pc_error *err) {
    if (pc_is_go_debug_text(bytes->bytes)) return pc_fail(err, PC_INVALID, "%s", pc_explain_stranger(bytes->bytes));
    PC_TRY_AT(pc_pprof_decode(bytes, max_bytes, out, err), err, "as pprof");
    pc_stamp dated = *(const pc_stamp *)stamp;
    if (!dated.time_ns) dated.time_ns = pc_unix_now_ns();
    return pc_batch_stamp(out, &dated, err);
}

/* The rhythm. */

static uint64_t now_ms(const pc_errand *errand) {
    return uv_now(errand->stage->loop);
}

static uint64_t interval_ms(const pc_errand *errand) {
    return pc_duration_ms(errand->schedule->collection_interval);
}

static void on_due(void *context) {
    pc_errand *errand = context;
    errand->on_due(errand);
}

static void wait_until(pc_errand *errand, uint64_t due_ms) {
    errand->due_ms = PC_MAX(due_ms, now_ms(errand));
    if (!errand->is_stopping) pc_timer_start(errand->due_timer, errand->due_ms - now_ms(errand));
}

void pc_errand_begin(pc_errand *errand) {
    wait_until(errand, now_ms(errand) + pc_duration_ms(errand->schedule->initial_delay));
}

void pc_errand_repeat(pc_errand *errand) {
    wait_until(errand, errand->due_ms + interval_ms(errand));
}

/* The offer. */

static void on_outcome(void *context, const pc_outcome *outcome) {
    pc_errand *errand = context;
    uint64_t left_ms = errand->is_stopping ? 0 : pc_excess(errand->give_up_ms, now_ms(errand));
    if (pc_outcome_is_retryable(outcome) && left_ms) {
        pc_timer_start(errand->retry_timer, PC_MIN(PC_MAX(errand->pause_ms, outcome->retry_after_ms), left_ms));
        errand->pause_ms = PC_MIN(2 * errand->pause_ms, (uint64_t)LONGEST_PAUSE_MS);
        return;
    }
    bool is_taken = outcome->status == PC_OK;
    if (!is_taken)
        pc_log_limited(errand->log, PC_LOG_WARN, errand->stage->id, "Dropped the profile from %s: %s",
                       errand->offer.name, outcome->error.text);
    pc_books_note_scrape(errand->stage->books, is_taken ? PC_SCRAPE_ACCEPTED : PC_SCRAPE_DROPPED);
    pc_blob_release(&errand->offer.bytes);
    errand->on_settled(errand);
}

static void attempt(void *context) {
    pc_errand *errand = context;
    pc_outlet_send(errand->stage->outlet, (pc_envelope){.transport = errand->transport,
                                                        .payload.bytes = pc_blob_retain(errand->offer.bytes),
                                                        .limits.max_bytes = pc_scrape_limit(errand->stage),
                                                        .translator = {pc_read_stamped_pprof, &errand->offer.stamp},
                                                        .completion = {.call = on_outcome, .context = errand}});
}

void pc_errand_offer(pc_errand *errand, pc_offer offer) {
    errand->offer = offer;
    errand->pause_ms = FIRST_PAUSE_MS;
    errand->give_up_ms = now_ms(errand) + interval_ms(errand);
    attempt(errand);
}

void pc_errand_note_failure(pc_errand *errand, const char *name, const char *why) {
    pc_log_limited(errand->log, PC_LOG_WARN, errand->stage->id, "Cannot scrape %s: %s", name, why);
    pc_books_note_scrape(errand->stage->books, PC_SCRAPE_FAILED);
}

/* Its life. */

pc_status pc_errand_start(pc_errand *errand, pc_error *err) {
    errand->due_timer = pc_timer_create(errand->stage->loop, on_due, errand);
    errand->retry_timer = pc_timer_create(errand->stage->loop, attempt, errand);
    return errand->due_timer && errand->retry_timer ? PC_OK : pc_fail_nomem(err);
}

void pc_errand_hurry(pc_errand *errand) {
    errand->is_stopping = true;
    pc_timer_close(&errand->due_timer);
    if (errand->retry_timer && pc_timer_is_started(errand->retry_timer)) pc_timer_start(errand->retry_timer, 0);
}

void pc_errand_close(pc_errand *errand) {
    pc_timer_close(&errand->due_timer);
    pc_timer_close(&errand->retry_timer);
}
