/* How mistakes and warnings read. */
#include "config/node.h"

#include <stdio.h>

#include "base/text.h"

static void add_path(pc_buf *out, const pc_node *node) {
    if (node->parent->parent) add_path(out, node->parent);
    if (node->key) {
        if (node->parent->parent) pc_buf_add_char(out, '.');
        pc_buf_add(out, pc_str_of(node->key));
        return;
    }
    size_t index = 0;
    for (const pc_node *sibling = node->parent->first; sibling != node; sibling = sibling->next) index++;
    pc_buf_printf(out, "[%zu]", index);
}

void pc_remark(pc_buf *remarks, const pc_node *node, const char *format, ...) {
    pc_buf line = {0};
    if (node && node->place.source) pc_buf_printf(&line, "%s:%zu: ", node->place.source, node->place.line);
    if (node && node->parent) {
        add_path(&line, node);
        pc_buf_add(&line, PC_STR(": "));
    }
    va_list args;
    va_start(args, format);
    pc_buf_vprintf(&line, format, args);
    va_end(args);
    pc_buf_add_printable(remarks, pc_buf_str(&line));
    pc_buf_add_char(remarks, '\n');
    pc_buf_free(&line);
}

void pc_names_add(pc_names *names, const char *name) {
    if (names->count < PC_COUNT(names->at)) names->at[names->count++] = name;
}

void pc_names_add_all(pc_names *names, const char *const *until_null) {
    for (; *until_null; until_null++) pc_names_add(names, *until_null);
}

const char *pc_names_nearest(const pc_names *names, pc_str wrong) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < names->count; i++) {
        pc_str name = pc_str_of(names->at[i]);
        bool abbreviated = wrong.size >= 3 && pc_str_starts_with(name, wrong);
        size_t distance = 2 * pc_str_edit_distance(wrong, name);
        if (abbreviated && distance > 3) distance = 3; /* worse than one slip, better than two */
        if (distance >= least) continue;
        nearest = names->at[i];
        least = distance;
    }
    return nearest;
}

pc_status pc_reject_name(pc_reading *reading, const pc_node *node, const char *what, pc_str wrong,
                         const pc_names *valid) {
    const char *nearest = pc_names_nearest(valid, wrong);
    pc_buf advice = {0};
    if (!nearest)
        pc_buf_add(&advice, PC_STR("there are none to choose from"));
    else if (pc_str_edit_distance(wrong, pc_str_of(nearest)) <= wrong.size / 2 ||
             pc_str_starts_with(pc_str_of(nearest), wrong))
        pc_buf_printf(&advice, "did you mean \"%s\"?", nearest);
    else /* more likely something that the Collector has than a slip */
        pc_buf_printf(&advice, "it is not supported, or misspelt. The nearest is \"%s\".", nearest);
    for (size_t i = 0; valid->count > 1 && i < valid->count; i++)
        pc_buf_printf(&advice, "%s%s", i ? ", " : " Valid: ", valid->at[i]);
    pc_remark(&reading->mistakes, node, "unknown %s \"%.*s\"; %s", what, PC_STR_ARG(wrong), pc_buf_c_str(&advice));
    pc_buf_free(&advice);
    return PC_INVALID;
}

const char *pc_no_break_space_hint(pc_str text) {
    pc_str space = PC_STR("\u00a0");
    if (text.size == 0 || !memmem(text.at, text.size, space.at, space.size)) return "";
    return "; it has a no-break space (U+00A0), which YAML does not take for a space";
}
