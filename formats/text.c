#include "formats/text.h"

#include <stdlib.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/call_tree.h"

enum { STACKS_SHOWN = 200, VALUE_WIDTH = 16 };

/* A stack or a function. */
typedef struct {
    int64_t self;
    uint32_t name, call;
} entry;

typedef struct {
    const pc_quantity *quantity;
    pc_call_tree tree;
    PC_TABLE(entry) entries;
    pc_sink sink;
    pc_buf out, cell;
} writing;

static double percent_of(const writing *w, int64_t value) {
    return w->tree.total ? 100 * (double)value / (double)w->tree.total : 0;
}

static void add_value(writing *w, int64_t value) {
    pc_buf_add_fixed(&w->out, (pc_fixed){value, w->quantity->unit.decimals});
    pc_buf_add_char(&w->out, ' ');
    pc_buf_add_printable(&w->out, w->quantity->unit_name);
}

static pc_status end_line_with_name(writing *w, uint32_t name, pc_error *err) {
    pc_buf_add_printable(&w->out, pc_call_tree_name(&w->tree, name));
    pc_buf_add_char(&w->out, '\n');
    return pc_sink_spill(w->sink, &w->out, err);
}

static void write_totals(writing *w) {
    const pc_quantity *quantity = w->quantity;
    pc_buf *out = &w->out;
    pc_buf_add(out, PC_STR("--- Execution profile ---\nQuantity            : "));
    pc_buf_add_printable(out, quantity->name);
    pc_buf_add(out, PC_STR("\nTotal               : "));
    add_value(w, w->tree.total);
    if (quantity->unit.dimension != PC_MEASURES_OTHER)
        pc_buf_printf(out, " (%s)", pc_amount_of(w->tree.total, quantity->unit).text);
    int64_t stackless = w->tree.calls.at[0].self;
    if (stackless) {
        pc_buf_add(out, PC_STR("\nWithout a stack     : "));
        add_value(w, stackless);
        pc_buf_printf(out, " (%.2f%%)", percent_of(w, stackless));
    }
    if (quantity->service.size) {
        pc_buf_add(out, PC_STR("\nService             : "));
        pc_buf_add_printable(out, quantity->service);
    }
    if (quantity->time.start_ns) {
        pc_buf_add(out, PC_STR("\nTime                : "));
        pc_buf_add_time_range(out, quantity->time);
    }
    pc_buf_add_char(out, '\n');
}

/* In a difference of two profiles, a large loss matters as much as a large gain. */
static int compare_entries(const void *left, const void *right, void *tree) {
    const entry *a = left, *b = right;
    if (pc_magnitude(a->self) != pc_magnitude(b->self)) return pc_magnitude(a->self) > pc_magnitude(b->self) ? -1 : 1;
    if (a->name != b->name) return pc_str_compare(pc_call_tree_name(tree, a->name), pc_call_tree_name(tree, b->name));
    return (a->call > b->call) - (a->call < b->call);
}

/* Heaviest first, and without zeros. */
static void rank_entries(writing *w) {
    uint32_t kept = 0;
    PC_EACH (each, w->entries)
        if (each->self) w->entries.writable[kept++] = *each;
    w->entries.count = kept;
    if (kept) qsort_r(w->entries.writable, kept, sizeof(entry), compare_entries, &w->tree);
}

static pc_status write_stack(writing *w, entry stack, pc_error *err) {
    pc_buf_add(&w->out, PC_STR("\n--- "));
    add_value(w, stack.self);
    pc_buf_printf(&w->out, " (%.2f%%)\n", percent_of(w, stack.self));
    for (uint32_t call = stack.call, depth = 0; call; call = w->tree.calls.at[call].caller) {
        pc_buf_printf(&w->out, "  [%2u] ", depth++);
        PC_TRY(end_line_with_name(w, w->tree.calls.at[call].name, err));
    }
    return PC_OK;
}

static pc_status write_stacks(writing *w, pc_error *err) {
    for (uint32_t i = 1; i < w->tree.calls.count; i++) {
        const pc_call *call = &w->tree.calls.at[i];
        if (call->self && !PC_TABLE_PUSH(&w->entries, (entry){call->self, call->name, i})) return pc_fail_nomem(err);
    }
    rank_entries(w);
    for (uint32_t i = 0; i < w->entries.count && i < STACKS_SHOWN; i++) PC_TRY(write_stack(w, w->entries.at[i], err));
    if (w->entries.count > STACKS_SHOWN)
        pc_buf_printf(&w->out, "\nThese are the heaviest %d of %u stacks.\n", STACKS_SHOWN, w->entries.count);
    return PC_OK;
}

/* Moves what is in `cell` to the first column of the table. */
static void add_cell(writing *w) {
    pc_buf_printf(&w->out, "%*s", w->cell.size < VALUE_WIDTH ? VALUE_WIDTH - (int)w->cell.size : 0, "");
    pc_buf_add(&w->out, pc_buf_str(&w->cell));
    w->out.failed |= w->cell.failed;
    w->cell.size = 0;
}

static pc_status write_functions(writing *w, pc_error *err) {
    w->entries.count = 0;
    if (!PC_TABLE_APPEND(&w->entries, NULL, w->tree.names.batch->strings.count)) return pc_fail_nomem(err);
    PC_EACH (call, w->tree.calls) {
        entry *function = &w->entries.writable[call->name];
        if (call->name) *function = (entry){.self = pc_add_saturating(function->self, call->self), .name = call->name};
    }
    rank_entries(w);

    pc_buf_add_char(&w->out, '\n');
    pc_buf_add_printable(&w->cell, w->quantity->unit_name);
    add_cell(w);
    pc_buf_printf(&w->out, "  percent  top\n%*s  -------  ---\n", VALUE_WIDTH, "-----------");
    PC_EACH (function, w->entries) {
        pc_buf_add_fixed(&w->cell, (pc_fixed){function->self, w->quantity->unit.decimals});
        add_cell(w);
        pc_buf_printf(&w->out, "  %6.2f%%  ", percent_of(w, function->self));
        PC_TRY(end_line_with_name(w, function->name, err));
    }
    return PC_OK;
}

static pc_status write_report(writing *w, const pc_batch *batch, pc_error *err) {
    PC_TRY(pc_call_tree_build(&w->tree, batch, w->quantity, err));
    write_totals(w);
    PC_TRY(write_stacks(w, err));
    PC_TRY(write_functions(w, err));
    return pc_sink_flush(w->sink, &w->out, err);
}

pc_status pc_text_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err) {
    writing w = {.quantity = quantity, .sink = sink};
    pc_status status = write_report(&w, batch, err);
    pc_call_tree_free(&w.tree);
    PC_TABLE_RELEASE(&w.entries);
    pc_buf_free(&w.out);
    pc_buf_free(&w.cell);
    return status;
}
