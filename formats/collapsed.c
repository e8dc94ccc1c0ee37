#include "formats/collapsed.h"

#include <stdlib.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/frame.h"

typedef struct {
    uint32_t stack;
    int64_t total;
} line;

typedef struct {
    const pc_batch *batch;
    PC_TABLE(line) lines;
    unsigned decimals;
    pc_sink sink;
    pc_buf piece, name, other_name;
} writing;

static pc_status sum_stacks(writing *w, const pc_quantity *quantity, pc_error *err) {
    const pc_batch *batch = w->batch;
    if (!PC_TABLE_APPEND(&w->lines, NULL, batch->stacks.count)) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        PC_EACH (sample, batch->profiles.at[i].samples) {
            int64_t value = pc_multiply_saturating(pc_sample_total(batch, sample), quantity->factors[i]);
            line *sum = &w->lines.writable[sample->stack];
            *sum = (line){sample->stack, pc_add_saturating(sum->total, value)};
        }
    }
    return PC_OK;
}

/* Takes the next byte of a name as it is written. The format has no escapes, so what would split a frame or a line,
 * or start a comment, is replaced. */
static char take_byte(pc_str *name, bool starts_line) {
    size_t control = pc_control_size(*name);
    char byte = name->at[0];
    *name = pc_str_after(*name, control ? control : 1);
    return (char)(control || (starts_line && byte == '#') ? '_' : byte == ';' ? ':' : byte);
}

static int compare_names(pc_str a, pc_str b, bool starts_line) {
    if (pc_str_equal(a, b)) return 0;
    for (; a.size && b.size; starts_line = false) {
        int order = (uint8_t)take_byte(&a, starts_line) - (uint8_t)take_byte(&b, starts_line);
        if (order) return order;
    }
    return (a.size > 0) - (b.size > 0);
}

static int compare_lines(const void *left, const void *right, void *context) {
    writing *w = context;
    pc_frames a = pc_frames_of(w->batch, ((const line *)left)->stack);
    pc_frames b = pc_frames_of(w->batch, ((const line *)right)->stack);
    for (bool is_root = true;; is_root = false) {
        bool a_goes_on = pc_frames_next(&a), b_goes_on = pc_frames_next(&b);
        if (!a_goes_on || !b_goes_on) return a_goes_on - b_goes_on;
        if (a.frame.location == b.frame.location && a.frame.line == b.frame.line) continue;
        int order = compare_names(pc_frame_name(w->batch, a.frame, &w->name),
                                  pc_frame_name(w->batch, b.frame, &w->other_name), is_root);
        if (order) return order;
    }
}

static void drop_zero_lines(writing *w) {
    uint32_t kept = 0;
    PC_EACH (each, w->lines)
        if (each->total) w->lines.writable[kept++] = *each;
    w->lines.count = kept;
}

/* Stacks that differ only in lines or addresses read the same, and become one. */
static void merge_equal_lines(writing *w) {
    drop_zero_lines(w);
    line *lines = w->lines.writable;
    qsort_r(lines, w->lines.count, sizeof *lines, compare_lines, w);
    for (uint32_t i = 1; i < w->lines.count; i++) {
        if (compare_lines(&lines[i - 1], &lines[i], w) != 0) continue;
        lines[i].total = pc_add_saturating(lines[i - 1].total, lines[i].total);
        lines[i - 1].total = 0;
    }
    drop_zero_lines(w);
}

/* The size of the space and the number that a text ends in, or 0. */
static size_t trailing_number_size(pc_str text) {
    size_t start = text.size;
    while (start && text.at[start - 1] && strchr("0123456789.-", text.at[start - 1])) start--;
    return start && start < text.size && text.at[start - 1] == ' ' ? text.size - start + 1 : 0;
}

/* A file in which every line ends in two numbers is a differential one, to its readers. */
static bool looks_like_two_columns(writing *w) {
    PC_EACH (each, w->lines) {
        pc_frames frames = pc_frames_of(w->batch, each->stack);
        while (pc_frames_next(&frames)) continue;
        if (!frames.frame.location || !trailing_number_size(pc_frame_name(w->batch, frames.frame, &w->name)))
            return false;
    }
    return true;
}

static pc_status write_line(writing *w, line l, bool is_ambiguous, pc_error *err) {
    bool starts_line = true;
    for (pc_frames each = pc_frames_of(w->batch, l.stack); pc_frames_next(&each);) {
        PC_TRY(pc_sink_spill(w->sink, &w->piece, err));
        if (!starts_line) pc_buf_add_char(&w->piece, ';');
        for (pc_str name = pc_frame_name(w->batch, each.frame, &w->name); name.size; starts_line = false)
            pc_buf_add_char(&w->piece, take_byte(&name, starts_line));
    }
    size_t number = is_ambiguous ? trailing_number_size(pc_buf_str(&w->piece)) : 0;
    if (number) w->piece.at[w->piece.size - number] = '_';
    pc_buf_add_char(&w->piece, ' ');
    pc_buf_add_fixed(&w->piece, (pc_fixed){l.total, w->decimals});
    pc_buf_add_char(&w->piece, '\n');
    return PC_OK;
}

static pc_status write_lines(writing *w, const pc_quantity *quantity, pc_error *err) {
    PC_TRY(sum_stacks(w, quantity, err));
    merge_equal_lines(w);
    bool is_ambiguous = looks_like_two_columns(w);
    PC_EACH (each, w->lines) PC_TRY(write_line(w, *each, is_ambiguous, err));
    return w->name.failed || w->other_name.failed ? pc_fail_nomem(err) : pc_sink_flush(w->sink, &w->piece, err);
}

pc_status pc_collapsed_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err) {
    writing w = {.batch = batch, .decimals = quantity->unit.decimals, .sink = sink};
    pc_status status = write_lines(&w, quantity, err);
    PC_TABLE_RELEASE(&w.lines);
    pc_buf_free(&w.piece);
    pc_buf_free(&w.name);
    pc_buf_free(&w.other_name);
    return status;
}
