#include "formats/collapsed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"
#include "formats/frame.h"
#include "formats/quantity.h"

typedef struct {
    pc_str frames;
    int64_t total;
} line;

typedef struct {
    const pc_batch *batch;
    pc_quantity quantity;
    PC_TABLE(int64_t) totals; /* by stack */
    PC_TABLE(line) lines;
    pc_arena texts;
    pc_buf frames, name;
} writing;

static pc_status sum_stacks(writing *w, pc_error *err) {
    const pc_batch *batch = w->batch;
    if (!PC_TABLE_APPEND(&w->totals, NULL, batch->stacks.count)) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        PC_EACH (sample, batch->profiles.at[i].samples) {
            int64_t value = pc_multiply_saturating(pc_sample_total(batch, sample), w->quantity.factors[i]);
            w->totals.writable[sample->stack] = pc_add_saturating(w->totals.at[sample->stack], value);
        }
    }
    return PC_OK;
}

/* The format has no escapes, so what would split a frame or a line, or start a comment, is replaced. */
static void add_name(pc_buf *frames, pc_str name) {
    while (name.size) {
        size_t control = pc_control_size(name);
        bool starts_comment = frames->size == 0 && name.at[0] == '#';
        pc_buf_add(frames, control || starts_comment ? PC_STR("_")
                           : name.at[0] == ';'       ? PC_STR(":")
                                                     : (pc_str){name.at, 1});
        name = pc_str_after(name, control ? control : 1);
    }
}

static pc_status add_line(writing *w, uint32_t stack, pc_error *err) {
    w->frames.size = 0;
    for (pc_frames each = pc_frames_of(w->batch, stack); pc_frames_next(&each) && !w->frames.failed;) {
        if (w->frames.size) pc_buf_add_char(&w->frames, ';');
        add_name(&w->frames, pc_frame_name(w->batch, each.frame, &w->name));
    }
    line added = {pc_buf_str(&w->frames), w->totals.at[stack]};
    bool kept = !w->frames.failed && !w->name.failed && pc_str_move(&added.frames, &w->texts);
    return kept && PC_TABLE_PUSH(&w->lines, added) ? PC_OK : pc_fail_nomem(err);
}

static int compare_lines(const void *a, const void *b) {
    return pc_str_compare(((const line *)a)->frames, ((const line *)b)->frames);
}

/* Stacks that differ only in lines or addresses read the same, and become one. */
static void merge_equal_lines(writing *w) {
    line *lines = w->lines.writable;
    if (w->lines.count) qsort(lines, w->lines.count, sizeof *lines, compare_lines);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < w->lines.count;) {
        line merged = lines[i++];
        for (; i < w->lines.count && pc_str_equal(lines[i].frames, merged.frames); i++)
            merged.total = pc_add_saturating(merged.total, lines[i].total);
        if (merged.total) lines[kept++] = merged;
    }
    w->lines.count = kept;
}

/* The offset of the space before a number that ends the text, or its size. */
static size_t space_before_number(pc_str text) {
    size_t start = text.size;
    while (start && strchr("0123456789.-", text.at[start - 1])) start--;
    return start && start < text.size && text.at[start - 1] == ' ' ? start - 1 : text.size;
}

/* A file in which every line ends in two numbers is a differential one, to its readers. */
static bool looks_like_two_columns(const writing *w) {
    PC_EACH (each, w->lines)
        if (space_before_number(each->frames) == each->frames.size) return false;
    return true;
}

static pc_status write_lines(writing *w, const pc_selector *selector, pc_buf *out, pc_error *err) {
    PC_TRY(pc_quantity_choose(&w->quantity, w->batch, selector, err));
    PC_TRY(sum_stacks(w, err));
    for (uint32_t stack = 0; stack < w->totals.count; stack++)
        if (w->totals.at[stack]) PC_TRY(add_line(w, stack, err));
    merge_equal_lines(w);
    bool is_ambiguous = looks_like_two_columns(w);
    PC_EACH (each, w->lines) {
        size_t start = out->size;
        pc_buf_add(out, each->frames);
        if (is_ambiguous && !out->failed) out->at[start + space_before_number(each->frames)] = '_';
        pc_buf_printf(out, " %" PRId64 "\n", each->total);
    }
    return pc_buf_status(out, err);
}

pc_status pc_collapsed_write(const pc_batch *batch, const pc_selector *selector, pc_buf *out, pc_error *err) {
    writing w = {.batch = batch};
    pc_status status = write_lines(&w, selector, out, err);
    pc_quantity_free(&w.quantity);
    PC_TABLE_RELEASE(&w.totals);
    PC_TABLE_RELEASE(&w.lines);
    pc_arena_free(&w.texts);
    pc_buf_free(&w.frames);
    pc_buf_free(&w.name);
    return status;
}
