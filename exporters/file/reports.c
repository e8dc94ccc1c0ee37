#include "exporters/file/reports.h"

#include <unistd.h>

#include "exporters/file/backups.h"
#include "exporters/file/names.h"

typedef pc_target *target_ref;
typedef PC_TABLE(target_ref) target_list;

static bool has_windows(const pc_reports *reports) {
    return reports->targets->config->window.ns > 0;
}

static void forget_data(pc_reports *reports, pc_target *target) {
    reports->bytes -= target->report.bytes;
    pc_report_free(&target->report);
}

static pc_status replace_file(pc_reports *reports, pc_target *target, pc_error *err) {
    const pc_file_config *config = reports->targets->config;
    pc_packing content = {pc_report_write, &target->report, config->compression, (int)config->compression_params.level};
    size_t bytes_before = target->report.bytes;
    pc_status status = pc_target_replace(reports->targets, target, pc_packing_write, &content, err);
    reports->bytes += target->report.bytes - bytes_before;
    return status;
}

/* The file of an open window stays without a byte until it has data, by which the next run can tell. */
static pc_status begin(pc_reports *reports, pc_target *target, pc_error *err) {
    pc_targets *targets = reports->targets;
    PC_TRY(pc_target_hold(targets, target, err));
    if (pc_target_size(target) && has_windows(reports)) {
        PC_TRY(pc_backup_leftover(targets, target, err));
        PC_TRY(pc_target_hold(targets, target, err));
    } else if (pc_target_size(target) && ftruncate(target->fd, 0) != 0) {
        return pc_fail_errno(err, "cannot truncate %s", target->label);
    }
    target->is_begun = true;
    return PC_OK;
}

static pc_status write_empty(pc_reports *reports, pc_target *target, pc_error *err) {
    return has_windows(reports) ? PC_OK : replace_file(reports, target, err);
}

pc_status pc_reports_begin(pc_reports *reports, pc_error *err) {
    PC_TRY(begin(reports, reports->targets->only, err));
    return write_empty(reports, reports->targets->only, err);
}

static pc_status find_overflow(pc_reports *reports, const char *wanted, pc_target **out, pc_error *err) {
    pc_targets *targets = reports->targets;
    pc_buf path = {0};
    pc_buf_add_overflow_path(&path, &targets->config->pattern);
    const char *text = pc_buf_c_str(&path);
    pc_status status = path.failed ? pc_fail_nomem(err) : pc_targets_find_or_add(targets, text, out, err);
    if (status == PC_OK)
        pc_log_limited(&reports->overflow_log, PC_LOG_WARN, targets->id,
                       "There are more groups than max_reports, so the data for %s goes to %s", wanted, text);
    pc_buf_free(&path);
    return status;
}

/* Does all that can fail. The file is opened now, so that one that cannot be had refuses only its own requests. */
static pc_status take_up(pc_reports *reports, const pc_share *share, uint32_t share_count, pc_target **out,
                         pc_error *err) {
    pc_targets *targets = reports->targets;
    bool overflows = targets->count >= targets->config->group_by.max_reports && !pc_targets_find(targets, share->path);
    PC_TRY(overflows ? find_overflow(reports, share->path, out, err)
                     : pc_targets_find_or_add(targets, share->path, out, err));
    pc_status status = (*out)->is_begun ? PC_OK : begin(reports, *out, err);
    if (status != PC_OK) {
        pc_targets_remove(targets, *out);
        return status;
    }
    return PC_TABLE_RESERVE(&(*out)->report.parts, overflows ? share_count : 1) ? PC_OK : pc_fail_nomem(err);
}

static pc_status add_all(pc_reports *reports, const pc_shares *shares, target_list *chosen, pc_error *err) {
    uint32_t count = shares->all.count;
    if (!PC_TABLE_APPEND(chosen, NULL, count)) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < count; i++) PC_TRY(take_up(reports, &shares->all.at[i], count, &chosen->writable[i], err));
    for (uint32_t i = 0; i < count; i++) {
        pc_target *target = chosen->at[i];
        size_t bytes_before = target->report.bytes;
        PC_TRY(pc_report_add(&target->report, shares->all.at[i].part, err));
        reports->bytes += target->report.bytes - bytes_before;
        target->is_stale = true;
    }
    return PC_OK;
}

pc_status pc_reports_add(pc_reports *reports, const pc_shares *shares, pc_error *err) {
    target_list chosen = {0};
    pc_status status = add_all(reports, shares, &chosen, err);
    PC_TABLE_RELEASE(&chosen);
    return status;
}

static void log_gap(pc_reports *reports, const pc_target *target, const char *gap) {
    if (*gap) pc_log_limited(&reports->gap_log, PC_LOG_WARN, reports->targets->id, "%s: %s", target->label, gap);
}

/* Trying again will not make it smaller, so requests are not held up for it. A report that was never written starts
 * afresh, as it would in time fill the reports' share of memory. */
static pc_status give_up(pc_reports *reports, pc_target *target, pc_error *err) {
    pc_log_limited(&reports->failure_log, PC_LOG_ERROR, reports->targets->id,
                   "Dropping data that the report cannot hold: %s", err->text);
    if (target->has_content) return PC_OK;
    forget_data(reports, target);
    return write_empty(reports, target, err);
}

static pc_status flush(pc_reports *reports, pc_target *target, pc_error *err) {
    if (pc_report_is_empty(&target->report)) {
        log_gap(reports, target, "the report is empty: no profile so far has its metric");
        return write_empty(reports, target, err);
    }
    pc_status status = replace_file(reports, target, err);
    if (pc_outcome_is_retryable(&(pc_outcome){.status = status})) return status;
    if (status != PC_OK) return give_up(reports, target, err);
    log_gap(reports, target, target->report.omission.text);
    target->has_content = true;
    return PC_OK;
}

/* A group's next window begins with its next data. The only target's begins at once, to keep its lock. */
static pc_status close_window(pc_reports *reports, pc_target *target, pc_error *err) {
    pc_targets *targets = reports->targets;
    bool goes_on = target == targets->only && reports->round != PC_ROUND_LAST;
    if (target->has_content) {
        PC_TRY(pc_backup_make(targets, target, err));
    } else {
        if (!goes_on && pc_target_size(target) == 0) unlinkat(targets->folder, target->name, 0);
        pc_backups_prune(targets, target);
    }
    forget_data(reports, target);
    target->is_begun = target->is_due = target->has_content = false;
    pc_targets_remove(targets, target);
    if (goes_on) begin(reports, targets->only, err); /* if this fails, the next request tries again, and is told */
    return PC_OK;
}

static pc_status update(pc_reports *reports, pc_target *target, pc_error *err) {
    PC_TRY(pc_target_hold(reports->targets, target, err));
    bool was_deleted = target->has_content && pc_target_size(target) == 0;
    if (target->is_stale || was_deleted) PC_TRY(flush(reports, target, err));
    target->is_stale = false;
    return target->is_due ? close_window(reports, target, err) : PC_OK;
}

static pc_target *first_with_work(pc_target *target) {
    while (target && !target->is_stale && !target->is_due) target = TAILQ_NEXT(target, in_all);
    return target;
}

void pc_reports_start_round(pc_reports *reports, pc_round round) {
    pc_target *target;
    if (round != PC_ROUND_FLUSH && has_windows(reports))
        TAILQ_FOREACH (target, &reports->targets->all, in_all) target->is_due = target->is_begun;
    pc_listing_clear(&reports->targets->listing);
    reports->round = round;
    reports->next = first_with_work(TAILQ_FIRST(&reports->targets->all));
}

static void log_failure(pc_reports *reports, const pc_target *target, const char *why) {
    const char *id = reports->targets->id;
    if (reports->round != PC_ROUND_LAST)
        pc_log_limited(&reports->failure_log, PC_LOG_WARN, id, "Writing the report failed. Will retry: %s", why);
    else if (target->is_stale)
        pc_log(PC_LOG_ERROR, id, "Dropping data that the report lacks: %s", why);
    else
        pc_log(PC_LOG_WARN, id, "The last window stays open: %s", why);
}

bool pc_reports_step(pc_reports *reports) {
    pc_target *target = reports->next;
    reports->next = first_with_work(TAILQ_NEXT(target, in_all));
    pc_error err;
    bool is_updated = update(reports, target, &err) == PC_OK;
    if (!is_updated) log_failure(reports, target, err.text);
    if (!reports->next) pc_listing_clear(&reports->targets->listing);
    return is_updated;
}
