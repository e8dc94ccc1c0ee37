#include "receivers/otlp_json_file/cursor.h"

#include <time.h>

#include "base/memory.h"
#include "base/number.h"

#define SEARCH_BYTES (4 * PC_MIB) /* at a time, as other files and the exporters need the disk thread too */

enum { TIMESTAMP_TICK_MS = 20 };

uint64_t pc_cursor_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool pc_cursor_notice(pc_cursor *cursor, const struct stat *status) {
    if (cursor->size == (uint64_t)status->st_size && cursor->ctime.tv_sec == status->st_ctim.tv_sec &&
        cursor->ctime.tv_nsec == status->st_ctim.tv_nsec)
        return false;
    cursor->size = (uint64_t)status->st_size;
    cursor->ctime = status->st_ctim;
    cursor->changed_ms = pc_cursor_clock_ms();
    return true;
}

/* Two changes in one tick of the kernel's clock look like one, so it takes a later look to be sure. */
static bool is_settled(const pc_cursor *cursor) {
    return cursor->verified_ms >= cursor->changed_ms + TIMESTAMP_TICK_MS;
}

pc_status pc_cursor_verify(pc_cursor *cursor, bool *is_intact, pc_error *err) {
    struct stat status;
    if (fstat(cursor->fd, &status) != 0) return pc_fail_errno(err, "cannot read");
    pc_cursor_notice(cursor, &status);
    *is_intact = true;
    if (is_settled(cursor)) return PC_OK;
    uint64_t now_ms = pc_cursor_clock_ms();
    PC_TRY(pc_mark_is_in_file(pc_trail_last(&cursor->trail), cursor->fd, is_intact, err));
    if (*is_intact) cursor->verified_ms = now_ms;
    return PC_OK;
}

static void restart_search(pc_cursor *cursor) {
    pc_mark last = pc_trail_last(&cursor->trail);
    cursor->start = cursor->searched = last.end;
    cursor->number = last.number;
    cursor->has_waited = false;
}

pc_status pc_cursor_resume(pc_cursor *cursor, pc_trail trail, pc_error *err) {
    PC_TRY(pc_trail_rewind(&trail, cursor->fd, err));
    cursor->trail = trail;
    restart_search(cursor);
    return PC_OK;
}

void pc_cursor_pass(pc_cursor *cursor, pc_mark line) {
    pc_trail_add(&cursor->trail, line);
    restart_search(cursor);
}

/* Moves `start` on by a piece at most. Once that is at a line, `searched` is beyond it. */
static pc_status skip_blanks(pc_cursor *cursor, uint64_t end, pc_error *err) {
    pc_piece piece;
    PC_TRY(pc_extent_take(&(pc_extent){cursor->fd, cursor->start, end}, &piece, err));
    if (piece.size == 0) return pc_fail(err, PC_RETRY, "the file has shrunk");
    bool is_marked = pc_str_starts_with((pc_str){piece.at, piece.size}, PC_STR(PC_BYTE_ORDER_MARK));
    size_t skipped = is_marked ? strlen(PC_BYTE_ORDER_MARK) : 0;
    for (; skipped < piece.size && pc_is_blank(piece.at[skipped]); skipped++)
        if (piece.at[skipped] == '\n' && cursor->number) cursor->number++;
    cursor->start += skipped;
    cursor->searched = cursor->start + (skipped == 0);
    return PC_OK;
}

/* Moves `searched` to the end of the next line, or at least to `limit`. */
static pc_status search(pc_cursor *cursor, uint64_t limit, bool *has_line_end, pc_error *err) {
    while (pc_cursor_line_bytes(cursor) == 0 && cursor->start < limit) PC_TRY(skip_blanks(cursor, cursor->size, err));
    pc_extent rest = {cursor->fd, cursor->searched, PC_MAX(limit, cursor->searched)};
    PC_TRY(pc_extent_first_line(&rest, err));
    cursor->searched = rest.end;
    *has_line_end = rest.end < limit;
    return PC_OK;
}

static pc_extent line_of(const pc_cursor *cursor) {
    return (pc_extent){cursor->fd, cursor->start, cursor->searched};
}

static pc_found wait_for_writer(pc_cursor *cursor, bool is_resting) {
    cursor->has_waited = true;
    return is_resting || !is_settled(cursor) ? PC_FOUND_NOT_YET : PC_FOUND_NOTHING;
}

/* A search goes on where it waited, and starts over once it seems to be at its end. So it stays linear. */
pc_status pc_cursor_find(pc_cursor *cursor, const pc_line_rules *rules, pc_found *out, pc_error *err) {
    if (cursor->searched > cursor->size || (cursor->has_waited && pc_cursor_line_bytes(cursor) == 0))
        restart_search(cursor);
    bool has_line_end;
    PC_TRY(search(cursor, PC_MIN(cursor->size, cursor->searched + SEARCH_BYTES), &has_line_end, err));
    *out = PC_FOUND_MORE;
    if (!has_line_end && cursor->searched < cursor->size) return PC_OK;

    uint64_t bytes = pc_cursor_line_bytes(cursor);
    bool may_flush = rules->flush_ms && bytes > 0 && bytes <= rules->max_line_bytes;
    bool has_rested = may_flush && pc_cursor_clock_ms() - cursor->changed_ms >= rules->flush_ms;
    if (!has_line_end && !has_rested) {
        *out = wait_for_writer(cursor, may_flush);
    } else if (cursor->has_waited) {
        restart_search(cursor);
    } else {
        pc_line_shape shape = PC_LINE_WHOLE;
        if (!has_line_end) PC_TRY(pc_extent_shape(line_of(cursor), &shape, err));
        *out = shape == PC_LINE_WHOLE ? PC_FOUND_LINE : wait_for_writer(cursor, false);
    }
    return PC_OK;
}

static pc_status trim_end(pc_extent *extent, pc_error *err) {
    pc_piece piece;
    while (extent->end > extent->start) {
        uint64_t start = extent->end - PC_MIN(extent->end - extent->start, sizeof piece.at);
        PC_TRY(pc_extent_take(&(pc_extent){extent->fd, start, extent->end}, &piece, err));
        while (piece.size && pc_is_blank(piece.at[piece.size - 1])) piece.size--;
        extent->end = start + piece.size;
        if (piece.size) break;
    }
    return PC_OK;
}

static pc_status mark_line(pc_extent line, uint64_t number, const pc_line_rules *rules, pc_mark *out, pc_error *err) {
    PC_TRY(trim_end(&line, err));
    if (line.end - line.start > PC_MAX(rules->max_line_bytes, (uint64_t)PC_PIECE_BYTES))
        line.start = line.end - PC_PIECE_BYTES;
    return pc_mark_read(line, number, out, err);
}

pc_status pc_cursor_mark(const pc_cursor *cursor, const pc_line_rules *rules, pc_mark *mark, pc_error *err) {
    return mark_line(line_of(cursor), cursor->number, rules, mark, err);
}

static pc_status read_all(pc_extent extent, pc_buf *out, pc_error *err) {
    pc_piece piece;
    if (!pc_buf_resize(out, extent.end - extent.start)) return pc_fail_nomem(err);
    while (extent.start < extent.end) {
        PC_TRY(pc_extent_take(&extent, &piece, err));
        if (piece.size == 0) return pc_fail(err, PC_RETRY, "the file has shrunk");
        pc_buf_add(out, (pc_str){piece.at, piece.size});
    }
    return PC_OK;
}

pc_status pc_cursor_load(const pc_cursor *cursor, pc_blob **bytes, pc_mark *mark, pc_error *err) {
    pc_buf line = {0};
    pc_status status = read_all(line_of(cursor), &line, err);
    while (line.size && pc_is_blank(line.at[line.size - 1])) line.size--;
    *mark = pc_mark_of(pc_buf_str(&line), cursor->start, cursor->number);
    line.failed |= status != PC_OK;
    *bytes = pc_blob_take(&line);
    return status != PC_OK || *bytes ? status : pc_fail_nomem(err);
}

/* Only the first line and the last are looked at, so the numbers of later ones are not known. */
pc_status pc_cursor_skip(pc_cursor *cursor, uint64_t bytes, const pc_line_rules *rules, pc_error *err) {
    pc_extent old = {cursor->fd, 0, PC_MIN(bytes, cursor->size)}, last = old;
    pc_line_shape shape;
    PC_TRY(pc_extent_last_line(&last, err));
    PC_TRY(pc_extent_shape(last, &shape, err));
    if (shape == PC_LINE_TORN) old.end = last.start;
    PC_TRY(trim_end(&old, err));

    bool has_more_lines;
    pc_mark first, final;
    PC_TRY(pc_cursor_resume(cursor, (pc_trail){0}, err));
    PC_TRY(search(cursor, old.end, &has_more_lines, err));
    if (pc_cursor_line_bytes(cursor) == 0) return PC_OK;
    PC_TRY(pc_cursor_mark(cursor, rules, &first, err));
    pc_cursor_pass(cursor, first);
    if (!has_more_lines) return PC_OK;
    PC_TRY(pc_extent_last_line(&old, err));
    PC_TRY(mark_line(old, 0, rules, &final, err));
    pc_cursor_pass(cursor, final);
    return PC_OK;
}
