#include "formats/page.h"

#include <inttypes.h>

#include "base/digits.h"
#include "base/text.h"
#include "formats/call_tree.h"

extern const pc_str pc_report_page; /* formats/page/report.html, with all that it refers to */

typedef struct {
    pc_call_tree tree;
    pc_sink sink;
    pc_buf out, printable, quoted;
} writing;

/* A control character becomes a visible escape, as in every report. Without a `<`, no text can end the script element
 * that it stands in. */
static void add_text(writing *w, const char *before, pc_str text) {
    w->printable.size = w->quoted.size = 0;
    pc_buf_add_printable(&w->printable, text);
    pc_buf_add_quoted(&w->quoted, pc_buf_str(&w->printable));
    w->out.failed |= w->printable.failed || w->quoted.failed;
    pc_buf_add(&w->out, pc_str_of(before));
    pc_str rest = pc_buf_str(&w->quoted);
    for (pc_buf_add(&w->out, pc_str_cut(&rest, '<')); rest.size; pc_buf_add(&w->out, pc_str_cut(&rest, '<')))
        pc_buf_add(&w->out, PC_STR("\\u003c"));
}

static void add_heading(writing *w, const pc_quantity *quantity) {
    static const char *const dimensions[] = {
        [PC_MEASURES_OTHER] = "other", [PC_MEASURES_TIME] = "time", [PC_MEASURES_BYTES] = "bytes"};
    add_text(w, "{\"quantity\":", quantity->name);
    add_text(w, ",\"unit\":", quantity->unit_name);
    add_text(w, ",\"omission\":", pc_str_of(quantity->omission.text));
    add_text(w, ",\"service\":", quantity->service);
    pc_buf_printf(&w->out, ",\"dimension\":\"%s\",\"scale\":%" PRId64 ",\"decimals\":%u,\"total\":\"",
                  dimensions[quantity->unit.dimension], quantity->unit.scale, quantity->unit.decimals);
    pc_buf_add_fixed(&w->out, (pc_fixed){w->tree.total, quantity->unit.decimals});
    pc_buf_add(&w->out, PC_STR("\",\"time\":\""));
    if (quantity->time.start_ns) pc_buf_add_time_range(&w->out, quantity->time);
    pc_buf_add(&w->out, PC_STR("\",\"types\":["));
    for (size_t i = 0; pc_frame_type_names[i]; i++) add_text(w, i ? "," : "", pc_str_of(pc_frame_type_names[i]));
}

static pc_status write_data(writing *w, const pc_batch *batch, const pc_quantity *quantity, pc_error *err) {
    PC_TRY(pc_call_tree_build(&w->tree, batch, quantity, err));
    add_heading(w, quantity);
    for (uint32_t i = 0; i < w->tree.names.batch->strings.count; i++) {
        add_text(w, i ? "," : "],\n\"names\":[", pc_call_tree_name(&w->tree, i));
        PC_TRY(pc_sink_spill(w->sink, &w->out, err));
    }
    for (uint32_t i = 0; i < w->tree.calls.count; i++) {
        const pc_call *call = &w->tree.calls.at[i];
        pc_buf_printf(&w->out, "%s%u,%u,%u,%" PRId64, i ? "," : "],\n\"calls\":[", i - call->caller, call->name,
                      call->type, call->self);
        PC_TRY(pc_sink_spill(w->sink, &w->out, err));
    }
    pc_buf_add(&w->out, PC_STR("]}"));
    return pc_sink_flush(w->sink, &w->out, err);
}

pc_status pc_page_data_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err) {
    writing w = {.sink = sink};
    pc_status status = write_data(&w, batch, quantity, err);
    pc_call_tree_free(&w.tree);
    pc_buf_free(&w.out);
    pc_buf_free(&w.printable);
    pc_buf_free(&w.quoted);
    return status;
}

/* Writes the page up to a slot that it has, and leaves in *rest what comes after that. */
static pc_status write_up_to(pc_str slot, pc_str *rest, pc_sink sink, pc_error *err) {
    pc_str before = {rest->at, (size_t)((const char *)memmem(rest->at, rest->size, slot.at, slot.size) - rest->at)};
    *rest = pc_str_after(*rest, before.size + slot.size);
    return sink.write(sink.context, before, err);
}

static pc_status write_page(pc_str view, const pc_batch *batch, const pc_quantity *quantity, pc_sink sink,
                            pc_error *err) {
    pc_str rest = pc_report_page;
    PC_TRY(write_up_to(PC_STR("@VIEW@"), &rest, sink, err));
    PC_TRY(sink.write(sink.context, view, err));
    PC_TRY(write_up_to(PC_STR("\"@DATA@\""), &rest, sink, err));
    PC_TRY(pc_page_data_write(batch, quantity, sink, err));
    return sink.write(sink.context, rest, err);
}

pc_status pc_flame_graph_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err) {
    return write_page(PC_STR("flame"), batch, quantity, sink, err);
}

pc_status pc_tree_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err) {
    return write_page(PC_STR("tree"), batch, quantity, sink, err);
}
