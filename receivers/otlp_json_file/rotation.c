/* Where an inode is not enough: a file that is truncated or rewritten in place, and a copy that takes the place of its
 * original. A copy has the first line of its original, and goes on from the latest line that they share. */
#include "receivers/otlp_json_file/watch.h"

#include <inttypes.h>

/* For the original to be truncated or removed: after the copy's last change, and in all. Else both files count. */
enum { PATIENCE_MS = 3000, UTMOST_PATIENCE_MS = 60000 };
enum { LEAST_GAP_MS = 250 };

static pc_status leave_ghost(pc_watch *watch, const pc_tail *tail, pc_error *err) {
    pc_tail *ghost = pc_tail_add(watch, tail->path, tail->device, tail->inode);
    if (!ghost) return pc_fail_nomem(err);
    ghost->cursor.trail = tail->cursor.trail;
    ghost->presence = PC_TAIL_GHOST;
    pc_tail_expect_copies(watch, ghost);
    ghost->left_ms = pc_cursor_clock_ms();
    return PC_OK;
}

pc_status pc_tail_recover(pc_watch *watch, pc_tail *tail, pc_error *err) {
    pc_cursor *cursor = &tail->cursor;
    PC_TRY(leave_ghost(watch, tail, err));
    bool starts_over = watch->config->on_truncate == PC_TRUNCATE_READ_WHOLE_FILE;
    PC_TRY(pc_cursor_resume(cursor, starts_over ? (pc_trail){0} : cursor->trail, err));
    tail->fresh_ms = pc_cursor_clock_ms();
    tail->reported_through = 0;
    pc_log_limited(&watch->rotation_log, PC_LOG_INFO, watch->id,
                   "%s was truncated or rewritten; reading on from byte %" PRIu64, tail->path, cursor->start);
    return PC_OK;
}

/* Polls that follow each other closely may all miss a file that is being renamed, so time has to pass as well. */
static bool came_too_late(const pc_tail *copy, const pc_tail *original) {
    return copy->found_in_poll > original->copied_until_poll && copy->fresh_ms > original->left_ms + LEAST_GAP_MS;
}

static bool may_be_original(const pc_tail *other, const pc_tail *copy, pc_mark first) {
    if (other->device == copy->device && other->inode == copy->inode) return false;
    if (other->presence == PC_TAIL_ELSEWHERE) return false;
    if (came_too_late(copy, other)) return false;
    if (other->cursor.trail.count) return pc_mark_equal(other->cursor.trail.at[0], first);
    return other->state == PC_TAIL_BUSY && pc_mark_equal(other->line_out, first);
}

/* A file that is still in its place may be about to be truncated, or has been without having had its turn since. */
static pc_status wait_for_truncation(const pc_tail *original, const pc_tail *copy, pc_mark first, pc_error *err) {
    pc_mark last = pc_trail_last(&original->cursor.trail);
    bool keeps_first = true, may_share_last = true;
    if (original->cursor.fd >= 0) PC_TRY(pc_mark_is_in_file(first, original->cursor.fd, &keeps_first, err));
    if (copy->cursor.size >= last.end) PC_TRY(pc_mark_is_in_file(last, copy->cursor.fd, &may_share_last, err));
    uint64_t now_ms = pc_cursor_clock_ms();
    bool is_early = now_ms - copy->cursor.changed_ms < PATIENCE_MS && now_ms - copy->fresh_ms < UTMOST_PATIENCE_MS;
    if (keeps_first && !(may_share_last && is_early)) return PC_OK;
    return pc_fail(err, PC_RETRY, "it may be a copy");
}

/* Under any name. */
static bool still_exists(const pc_tail *tail) {
    struct stat status;
    return tail->presence == PC_TAIL_MATCHED ||
           (tail->cursor.fd >= 0 && fstat(tail->cursor.fd, &status) == 0 && status.st_nlink > 0);
}

static uint64_t bytes_read(const pc_tail *tail) {
    return pc_trail_last(&tail->cursor.trail).end;
}

/* Which of two files is the copy cannot be known, and once one of them has left it does not matter. */
pc_status pc_tail_take_over(pc_watch *watch, pc_tail *tail, pc_mark first, pc_error *err) {
    const pc_tail *original = NULL;
    PC_EACH (each, watch->tails) {
        const pc_tail *other = *each;
        if (!may_be_original(other, tail, first)) continue;
        if (still_exists(other) && still_exists(tail))
            PC_TRY(wait_for_truncation(other, tail, first, err));
        else if (other->state != PC_TAIL_IDLE && bytes_read(other) < tail->cursor.size)
            return pc_fail(err, PC_RETRY, "its original is still being read");
        else if (!original || bytes_read(other) >= bytes_read(original))
            original = other;
    }
    if (!original) return PC_OK;
    PC_TRY(pc_cursor_resume(&tail->cursor, original->cursor.trail, err));
    if (tail->cursor.trail.count == 0) return pc_fail(err, PC_RETRY, "it was truncated since `first` was read");
    pc_log_limited(&watch->rotation_log, PC_LOG_INFO, watch->id,
                   "%s starts with what was read from %s; reading on from byte %" PRIu64, tail->path, original->path,
                   tail->cursor.start);
    return PC_OK;
}
