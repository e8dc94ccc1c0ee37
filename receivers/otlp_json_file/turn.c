/* Files take turns, of one line each, so that none starves the others. */
#include "receivers/otlp_json_file/watch.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"

/* Once for each line, as one that is too long may take many turns to end. */
static void report_skipped(pc_watch *watch, pc_tail *tail, const char *why) {
    const pc_cursor *cursor = &tail->cursor;
    if (cursor->start < tail->reported_through) return;
    tail->reported_through = cursor->start + 1;
    watch->skipped_lines++;
    char line[32] = "the line";
    if (cursor->number) snprintf(line, sizeof line, "line %" PRIu64, cursor->number);
    pc_log_limited(&watch->skip_log, PC_LOG_ERROR, watch->id, "Skipping %s at byte %" PRIu64 " of %s: %s", line,
                   cursor->start, tail->path, why);
}

static pc_status check_length(const pc_watch *watch, uint64_t bytes, pc_error *err) {
    if (bytes <= watch->rules.max_line_bytes) return PC_OK;
    return pc_fail(err, PC_TOO_LARGE, "it is longer than the limit of %" PRIu64 " bytes; see max_log_size",
                   watch->rules.max_line_bytes);
}

/* Lines that are out stay in memory until they are taken. So that they cannot keep each other from being decoded,
 * those beyond a small share of the budget go one at a time. */
static bool has_room(const pc_watch *watch, uint64_t bytes) {
    return watch->bytes_out == 0 || watch->bytes_out + bytes <= pc_memory_intake_limit() / 64;
}

/* Whether the line that was found is still the next: the file may have been truncated meanwhile, or be a copy. */
static pc_status confirm(pc_watch *watch, pc_tail *tail, pc_mark line, bool *is_next, pc_error *err) {
    PC_TRY(pc_cursor_verify(&tail->cursor, is_next, err));
    if (!pc_tail_may_be_copy(tail)) return PC_OK;
    PC_TRY(pc_tail_take_over(watch, tail, line, err));
    *is_next = tail->cursor.trail.count == 0;
    return PC_OK;
}

static pc_status load(pc_watch *watch, pc_tail *tail, pc_file_line *line, pc_error *err) {
    bool is_next;
    PC_TRY(pc_memory_admit(0, pc_cursor_line_bytes(&tail->cursor), err));
    PC_TRY(pc_cursor_load(&tail->cursor, &line->bytes, &tail->line_out, err));
    PC_TRY(confirm(watch, tail, tail->line_out, &is_next, err));
    if (is_next) line->tail = tail;
    return PC_OK;
}

static pc_status skip(pc_watch *watch, pc_tail *tail, pc_error *err) {
    pc_mark mark;
    bool is_next;
    report_skipped(watch, tail, err->text);
    PC_TRY(pc_cursor_mark(&tail->cursor, &watch->rules, &mark, err));
    PC_TRY(confirm(watch, tail, mark, &is_next, err));
    if (is_next) pc_cursor_pass(&tail->cursor, mark);
    return PC_OK;
}

static pc_status find_line(pc_watch *watch, pc_tail *tail, pc_found *found, pc_error *err) {
    bool is_intact;
    PC_TRY(pc_tail_open(watch, tail, true, err));
    PC_TRY(pc_cursor_verify(&tail->cursor, &is_intact, err));
    if (!is_intact) PC_TRY(pc_tail_recover(watch, tail, err));
    PC_TRY(pc_cursor_find(&tail->cursor, &watch->rules, found, err));
    if (check_length(watch, pc_cursor_line_bytes(&tail->cursor), err) == PC_OK) return PC_OK;
    report_skipped(watch, tail, err->text);
    return *found == PC_FOUND_LINE ? PC_TOO_LARGE : PC_OK;
}

static void end_turn(pc_watch *watch, pc_tail *tail, pc_status status, pc_found found) {
    bool is_lost = status == PC_IO && tail->presence != PC_TAIL_MATCHED;
    if (is_lost || (status == PC_OK && found == PC_FOUND_NOTHING))
        tail->state = PC_TAIL_IDLE;
    else if (status != PC_OK || found == PC_FOUND_NOT_YET)
        tail->state = PC_TAIL_WAITING;
    else
        pc_tail_enqueue(watch, tail);
}

bool pc_watch_take_turn(pc_watch *watch, pc_file_line *line) {
    pc_tail *tail = TAILQ_FIRST(&watch->due);
    if (!tail) return false;
    pc_error err;
    pc_found found = PC_FOUND_NOTHING;
    pc_status status = find_line(watch, tail, &found, &err);
    if (status == PC_OK && found == PC_FOUND_LINE) {
        if (!has_room(watch, pc_cursor_line_bytes(&tail->cursor))) return false;
        status = load(watch, tail, line, &err);
    }
    if (status == PC_TOO_LARGE) status = skip(watch, tail, &err);
    if (status == PC_IO) pc_watch_warn_once(watch, tail->path, err.text);

    TAILQ_REMOVE(&watch->due, tail, due_link);
    if (line->tail) {
        tail->state = PC_TAIL_BUSY;
        watch->bytes_out += line->bytes->bytes.size;
    } else {
        pc_blob_release(&line->bytes);
        end_turn(watch, tail, status, found);
    }
    return !TAILQ_EMPTY(&watch->due);
}

void pc_watch_settle(pc_watch *watch, pc_file_line *line, const pc_outcome *outcome) {
    pc_tail *tail = line->tail;
    if (outcome->status != PC_OK) report_skipped(watch, tail, outcome->error.text);
    pc_cursor_pass(&tail->cursor, tail->line_out);
    pc_tail_enqueue(watch, tail);
    watch->bytes_out -= line->bytes->bytes.size;
    pc_blob_release(&line->bytes);
    line->tail = NULL;
}
