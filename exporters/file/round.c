#include "exporters/file/round.h"

#include <inttypes.h>

#include "base/text.h"

static bool has_work(const pc_target *target) {
    return target->backlog.requests || target->is_due;
}

static pc_target *first_with_work(pc_target *target) {
    while (target && !has_work(target)) target = TAILQ_NEXT(target, in_all);
    return target;
}

void pc_round_start(pc_round *round) {
    pc_targets *targets = round->reports->targets;
    pc_target *target;
    if (round->kind >= PC_ROUND_WINDOW && targets->config->window.ns)
        TAILQ_FOREACH (target, &targets->all, in_all) target->is_due = target->is_begun;
    pc_listing_clear(&targets->listing);
    round->retry_ms = 0;
    round->next = first_with_work(TAILQ_FIRST(&targets->all));
}

static pc_status update(pc_round *round, pc_target *target, pc_error *err) {
    PC_TRY(pc_reports_flush(round->reports, target, err));
    if (target->is_due) return pc_reports_close(round->reports, target, round->kind == PC_ROUND_LAST, err);
    if (target->setback.failures)
        pc_log_limited(&round->failure_log, PC_LOG_INFO, round->reports->targets->id, "%s is written again",
                       target->label);
    target->setback = (pc_setback){0};
    return PC_OK;
}

static void drop_backlog(pc_round *round, pc_target *target) {
    pc_request_tally lost = target->backlog;
    pc_reports_forget(round->reports, target);
    pc_buf time = {0};
    if (lost.time.start_ns) pc_buf_add_time_range(&time, lost.time);
    pc_log(PC_LOG_ERROR, round->reports->targets->id,
           "Dropping data that the report lacks: %" PRIu64 " request%s%s%s. %s: %s", lost.requests,
           pc_plural(lost.requests), time.size ? " with profiles of " : "", pc_buf_c_str(&time),
           target->has_content ? "What was written before is kept" : "Nothing was written before",
           target->setback.reason.text);
    pc_buf_free(&time);
}

/* A report cannot give back what was merged into it. So it ends as a window does, with its last good file, and a new
 * one takes the data that comes next. */
static pc_status give_up(pc_round *round, pc_target *target, pc_error *err) {
    drop_backlog(round, target);
    target->is_due |= round->kind != PC_ROUND_LAST;
    if (!target->is_due) return PC_OK;
    PC_TRY(pc_target_hold(round->reports->targets, target, err));
    return pc_reports_close(round->reports, target, round->kind == PC_ROUND_LAST, err);
}

static void log_failure(pc_round *round, const char *why) {
    const char *id = round->reports->targets->id;
    if (round->kind == PC_ROUND_LAST)
        pc_log(PC_LOG_WARN, id, "The last window stays open: %s", why);
    else
        pc_log_limited(&round->failure_log, PC_LOG_WARN, id, "Writing the report failed. Will retry: %s", why);
}

/* After a success the target may be gone. */
static bool attempt(pc_round *round, pc_target *target) {
    pc_error err;
    pc_status status = update(round, target, &err);
    if (status == PC_OK || round->kind == PC_ROUND_DRAIN) return true;
    bool is_last = round->kind == PC_ROUND_LAST, is_news = pc_setback_note(&target->setback, status, &err);
    bool is_hopeless = is_last || pc_setback_is_hopeless(&target->setback, target->is_due, round->reports->bytes);
    if (is_hopeless && target->backlog.requests) {
        if (give_up(round, target, &err) == PC_OK) return true;
        is_news = true;
    }
    if (is_news || is_last) log_failure(round, err.text);
    return false;
}

void pc_round_step(pc_round *round) {
    pc_target *target = round->next;
    round->next = first_with_work(TAILQ_NEXT(target, in_all));
    bool must_wait = round->kind != PC_ROUND_LAST && pc_setback_wait_ms(target->setback.retry_ms);
    bool is_set_back = must_wait || !attempt(round, target);
    if (is_set_back && (!round->retry_ms || target->setback.retry_ms < round->retry_ms))
        round->retry_ms = target->setback.retry_ms;
    if (!round->next) pc_listing_clear(&round->reports->targets->listing);
}
