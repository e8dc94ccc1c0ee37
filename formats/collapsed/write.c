#include "formats/collapsed/collapsed.h"

#include <stdlib.h>

#include "base/digits.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/collapsed/syntax.h"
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
    int64_t *totals;
    PC_TRY(pc_quantity_by_stack(quantity, w->batch, &totals, err));
    bool has_room = PC_TABLE_RESERVE(&w->lines, w->batch->stacks.count);
    for (uint32_t i = 0; has_room && i < w->batch->stacks.count; i++)
        w->lines.writable[w->lines.count++] = (line){i, totals[i]};
    pc_free(totals);
    return has_room ? PC_OK : pc_fail_nomem(err);
}

/* The size of what `name` starts with, if a reader would take it for a line end or a comment, or trim it; else 0. */
static size_t unsafe_size(pc_str name, bool starts_line) {
    pc_str mark = PC_STR(PC_BYTE_ORDER_MARK);
    if (name.at[0] == ' ') return starts_line || name.size == 1;
    if (starts_line && name.at[0] == '#') return 1;
    return starts_line && pc_str_starts_with(name, mark) ? mark.size : pc_control_size(name);
}

/* Takes the next byte of a name as it is written. The format has no escapes, so what would be misread is replaced. */
static char take_byte(pc_str *name, bool starts_line) {
    size_t unsafe = unsafe_size(*name, starts_line);
    char byte = name->at[0];
    *name = pc_str_after(*name, unsafe ? unsafe : 1);
    return (char)(unsafe ? '_' : byte == ';' ? ':' : byte);
}

static void add_name(pc_buf *out, pc_str name, bool starts_line) {
    for (; name.size; starts_line = false) pc_buf_add_char(out, take_byte(&name, starts_line));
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

static bool leaf_ends_in_number(writing *w, uint32_t stack) {
    pc_frames frames = pc_frames_of(w->batch, stack);
    size_t depth = 0;
    while (pc_frames_next(&frames)) depth++;
    w->other_name.size = 0;
    if (depth) add_name(&w->other_name, pc_frame_name(w->batch, frames.frame, &w->name), depth == 1);
    return pc_ends_in_number(pc_buf_str(&w->other_name));
}

/* A file in which every line ends in two numbers is a differential one, to its readers. */
static bool looks_like_two_columns(writing *w) {
    PC_EACH (each, w->lines)
        if (!leaf_ends_in_number(w, each->stack)) return false;
    return true;
}

/* A comment keeps a first frame such as `{"a"` from making the file JSON. */
static void write_heading(writing *w) {
    if (w->lines.count == 0) return;
    pc_frames frames = pc_frames_of(w->batch, w->lines.at[0].stack);
    if (pc_frames_next(&frames) && pc_starts_like_json(pc_frame_name(w->batch, frames.frame, &w->name)))
        pc_buf_add(&w->piece, PC_STR("# collapsed stacks\n"));
}

/* Gives the leaf as it is written, which is at the end of the piece. */
static pc_status write_stack(writing *w, uint32_t stack, pc_str *leaf, pc_error *err) {
    bool starts_line = true;
    for (pc_frames each = pc_frames_of(w->batch, stack); pc_frames_next(&each); starts_line = false) {
        PC_TRY(pc_sink_spill(w->sink, &w->piece, err));
        if (!starts_line) pc_buf_add_char(&w->piece, ';');
        size_t start = w->piece.size;
        add_name(&w->piece, pc_frame_name(w->batch, each.frame, &w->name), starts_line);
        *leaf = pc_str_after(pc_buf_str(&w->piece), start);
    }
    return pc_buf_status(&w->piece, err);
}

static pc_status write_line(writing *w, line l, bool hides_number, pc_error *err) {
    pc_str leaf = {0};
    PC_TRY(write_stack(w, l.stack, &leaf, err));
    if (hides_number && pc_ends_in_number(leaf)) w->piece.at[w->piece.size - pc_last_word_of(leaf).word.size - 1] = '_';
    pc_fixed_text value = pc_fixed_print((pc_fixed){l.total, w->decimals});
    pc_buf_printf(&w->piece, "%s%s\n", pc_could_be_one_number(leaf, pc_str_of(value.text)) ? "  " : " ", value.text);
    return PC_OK;
}

static pc_status write_lines(writing *w, const pc_quantity *quantity, pc_error *err) {
    PC_TRY(sum_stacks(w, quantity, err));
    merge_equal_lines(w);
    bool hides_numbers = looks_like_two_columns(w);
    write_heading(w);
    PC_EACH (each, w->lines) PC_TRY(write_line(w, *each, hides_numbers, err));
    if (w->name.failed || w->other_name.failed) return pc_fail_nomem(err);
    return pc_sink_flush(w->sink, &w->piece, err);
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
