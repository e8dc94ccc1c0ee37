#include "exporters/file/reports.h"

#include <unistd.h>

#include "exporters/file/backups.h"
#include "exporters/file/foreign.h"
#include "exporters/file/names.h"

typedef pc_target *target_ref;
typedef PC_TABLE(target_ref) target_list;

static bool has_windows(const pc_reports *reports) {
    return reports->targets->config->window.ns > 0;
}

static pc_status replace_file(pc_reports *reports, pc_target *target, pc_error *err) {
    const pc_file_config *config = reports->targets->config;
    pc_packing content = {pc_report_write, &target->report, config->compression, (int)config->compression_params.level};
    size_t bytes_before = target->report.pile.bytes;
    pc_status status = pc_target_replace(reports->targets, target, pc_packing_write, &content, err);
    reports->bytes += target->report.pile.bytes - bytes_before;
    return status;
}

/* The file of an open window stays without a byte until it has data, by which the next run can tell. */
static pc_status begin(pc_reports *reports, pc_target *target, pc_error *err) {
    pc_targets *targets = reports->targets;
    PC_TRY(pc_target_hold(targets, target, err));
    if (pc_history_find(&targets->history, target->path)) {
        PC_TRY(pc_backup_outdated(targets, target, err));
        pc_history_note(&targets->history, target->path, PC_UNKNOWN_CONTENT);
    }
    PC_TRY(pc_target_refuse_foreign(targets, target, err));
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
    if (status == PC_OK && !reports->has_overflowed)
        pc_log(PC_LOG_WARN, targets->id,
               "There are more groups than max_reports, so the data for %s goes to %s, as will that of any others",
               wanted, text);
    reports->has_overflowed |= status == PC_OK;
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
    if ((*out)->setback.failures)
        return pc_fail(err, PC_RETRY, "the report cannot be written: %s", (*out)->setback.reason.text);
    pc_status status = (*out)->is_begun ? PC_OK : begin(reports, *out, err);
    if (status != PC_OK) {
        pc_targets_remove(targets, *out);
        return status;
    }
    return PC_TABLE_RESERVE(&(*out)->report.pile.parts, overflows ? share_count : 1) ? PC_OK : pc_fail_nomem(err);
}

static void count_in(pc_request_tally *tally, const pc_batch *part) {
    tally->requests++;
    PC_EACH (profile, part->profiles) pc_time_range_cover(&tally->time, profile);
}

static pc_status add_all(pc_reports *reports, const pc_shares *shares, target_list *chosen, pc_error *err) {
    uint32_t count = shares->all.count;
    if (!PC_TABLE_APPEND(chosen, NULL, count)) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < count; i++) PC_TRY(take_up(reports, &shares->all.at[i], count, &chosen->writable[i], err));
    for (uint32_t i = 0; i < count; i++) {
        pc_target *target = chosen->at[i];
        size_t bytes_before = target->report.pile.bytes;
        PC_TRY(pc_report_add(&target->report, shares->all.at[i].part, err));
        reports->bytes += target->report.pile.bytes - bytes_before;
        count_in(&target->added, shares->all.at[i].part);
        count_in(&target->backlog, shares->all.at[i].part);
    }
    return PC_OK;
}

pc_status pc_reports_add(pc_reports *reports, const pc_shares *shares, pc_error *err) {
    target_list chosen = {0};
    pc_status status = add_all(reports, shares, &chosen, err);
    PC_TABLE_RELEASE(&chosen);
    return status;
}

pc_status pc_reports_flush(pc_reports *reports, pc_target *target, pc_error *err) {
    PC_TRY(pc_target_hold(reports->targets, target, err));
    if (target->has_content && pc_target_size(target) == 0) { /* it was deleted, and so lacks everything */
        target->backlog = target->added;
        target->has_content = false;
    }
    if (!target->backlog.requests) return PC_OK;
    bool is_empty = pc_report_is_empty(&target->report);
    PC_TRY(is_empty ? write_empty(reports, target, err) : replace_file(reports, target, err));
    target->has_content = !is_empty;
    target->backlog = (pc_request_tally){0};
    pc_notices_review(&reports->notices, reports->targets->id, target);
    return PC_OK;
}

void pc_reports_forget(pc_reports *reports, pc_target *target) {
    reports->bytes -= target->report.pile.bytes;
    pc_report_free(&target->report);
    target->added = target->backlog = (pc_request_tally){0};
}

/* A group's next report begins with its next data. The only target's begins at once, to keep its lock. */
pc_status pc_reports_close(pc_reports *reports, pc_target *target, bool is_last, pc_error *err) {
    pc_targets *targets = reports->targets;
    bool goes_on = target == targets->only && !is_last;
    if (target->has_content) {
        PC_TRY(pc_backup_make(targets, target, err));
    } else {
        if (!goes_on && pc_target_size(target) == 0) unlinkat(targets->folder, target->name, 0);
        pc_backups_prune(targets, target);
    }
    pc_reports_forget(reports, target);
    target->is_begun = target->is_due = target->has_content = false;
    target->setback = (pc_setback){0};
    pc_targets_remove(targets, target);
    if (goes_on) pc_reports_begin(reports, err); /* if this fails, the next request tries again, and is told */
    return PC_OK;
}

void pc_reports_free(pc_reports *reports) {
    pc_notices_free(&reports->notices);
}
