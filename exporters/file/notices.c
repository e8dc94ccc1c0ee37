#include "exporters/file/notices.h"

enum { MOST_REMEMBERED = 1 << 16 };

typedef enum { EMPTINESS, OMISSION, QUANTITY } topic;
typedef enum { UNCHANGED, FIRST, CHANGED } news;

/* What cannot be remembered is merely said again. */
static news remember(pc_notices *notices, const pc_target *target, topic about, const char *text) {
    if (!*text) return UNCHANGED;
    pc_notice notice = {pc_hash(about, target->path, strlen(target->path)), pc_hash(0, text, strlen(text))};
    for (pc_probe probe = pc_index_probe(&notices->by_subject, notice.subject); pc_probe_next(&probe);) {
        pc_notice *latest = &notices->latest.writable[probe.row];
        if (latest->subject != notice.subject) continue;
        if (latest->text == notice.text) return UNCHANGED;
        *latest = notice;
        return CHANGED;
    }
    if (notices->latest.count == MOST_REMEMBERED) pc_notices_free(notices);
    if (PC_TABLE_PUSH(&notices->latest, notice))
        pc_index_add(&notices->by_subject, notice.subject, notices->latest.count - 1);
    return FIRST;
}

static void tell_gap(pc_notices *notices, const char *id, const pc_target *target, topic about, const char *gap) {
    if (remember(notices, target, about, gap) != UNCHANGED)
        pc_log_limited(&notices->gap_log, PC_LOG_WARN, id, "%s: %s", target->label, gap);
}

static void tell_quantity(pc_notices *notices, const char *id, const pc_target *target) {
    const char *shown = target->report.shown.text;
    news found = remember(notices, target, QUANTITY, shown);
    if (found == FIRST) pc_log_limited(&notices->quantity_log, PC_LOG_INFO, id, "%s shows %s", target->label, shown);
    if (found == CHANGED)
        pc_log_limited(&notices->change_log, PC_LOG_WARN, id, "%s now shows %s; set `metric` to keep to one quantity",
                       target->label, shown);
}

void pc_notices_review(pc_notices *notices, const char *id, const pc_target *target) {
    if (pc_report_is_empty(&target->report)) {
        tell_gap(notices, id, target, EMPTINESS, "the report is empty: no profile so far has its metric");
        return;
    }
    if (!target->report.selector) tell_quantity(notices, id, target);
    tell_gap(notices, id, target, OMISSION, target->report.omission.text);
}

void pc_notices_free(pc_notices *notices) {
    PC_TABLE_RELEASE(&notices->latest);
    pc_index_free(&notices->by_subject);
    notices->by_subject = (pc_index){0};
}
