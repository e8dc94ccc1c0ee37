#include "config/manual.h"

#include <stdio.h>

/* One schema with its sections flattened: a table, and the two lists of keys that have no row in it. */
typedef struct {
    pc_manual *manual;
    pc_buf rows, tuning, unsupported;
} page;

static void link_to(pc_manual *manual, const pc_schema *schema, pc_buf *out) {
    size_t i = 0;
    while (i < manual->shared_count && manual->shared[i] != schema) i++;
    if (i == manual->shared_count && i < PC_COUNT(manual->shared)) manual->shared[manual->shared_count++] = schema;
    pc_buf_printf(out, "[%s](#%s)", schema->name, schema->name);
}

static void add_type(page *p, const pc_option *option) {
    pc_buf *out = &p->rows;
    if (option->item_bytes) pc_buf_add(out, PC_STR("list of "));
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        pc_buf_printf(out, "%s`%s`", choice == option->choices ? "" : ", ", **choice ? *choice : "\"\"");
    if (option->schema && option->schema->name)
        link_to(p->manual, option->schema, out);
    else if (!option->choices)
        pc_buf_add(out, pc_str_of(option->type->name));
    if (option->min) pc_buf_printf(out, " from %s", option->min);
    if (option->max) pc_buf_printf(out, " up to %s", option->max);
    if (option->secret) pc_buf_add(out, PC_STR(", secret"));
}

static void add_row(page *p, const pc_option *option, const char *path) {
    pc_buf_printf(&p->rows, "| `%s` | ", path);
    add_type(p, option);
    if (option->preset)
        pc_buf_printf(&p->rows, " | `%s`", option->preset);
    else
        pc_buf_printf(&p->rows, " | %s", option->required ? "required" : option->presence != PC_ALWAYS ? "off" : "");
    pc_buf_printf(&p->rows, " | %s |\n", option->doc);
}

static void add_to_list(pc_buf *list, const pc_option *option, const char *path) {
    pc_buf_printf(list, "%s`%s`", list->size ? ", " : "", path);
    if (option->choices) pc_buf_printf(list, " (unless `%s`)", option->choices[0]);
}

static void add_options(page *p, const pc_schema *schema, const char *prefix) {
    for (const pc_option *option = schema->options; option && option->key; option++) {
        char path[256], inner_prefix[sizeof path + 4];
        snprintf(path, sizeof path, "%s%s", prefix, option->key);
        snprintf(inner_prefix, sizeof inner_prefix, "%s%s.", path, option->item_bytes ? "[]" : "");
        if (option->type == &pc_inline_option) {
            add_options(p, option->schema, prefix);
        } else if (option->type == &pc_tuning_option || option->type == &pc_unsupported_option) {
            add_to_list(option->type == &pc_tuning_option ? &p->tuning : &p->unsupported, option, path);
        } else {
            if (option->doc) add_row(p, option, path);
            if (option->schema && !option->schema->name) add_options(p, option->schema, inner_prefix);
        }
    }
}

void pc_manual_add_schema(pc_manual *manual, const pc_schema *schema) {
    page p = {.manual = manual};
    add_options(&p, schema, "");
    pc_buf *out = &manual->text;
    if (p.rows.size)
        pc_buf_printf(out, "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n%s", pc_buf_c_str(&p.rows));
    if (p.tuning.size) pc_buf_printf(out, "\nAccepted with a warning: %s.\n", pc_buf_c_str(&p.tuning));
    if (p.unsupported.size) pc_buf_printf(out, "\nNot supported: %s.\n", pc_buf_c_str(&p.unsupported));
    out->failed |= p.rows.failed || p.tuning.failed || p.unsupported.failed;
    pc_buf_free(&p.rows);
    pc_buf_free(&p.tuning);
    pc_buf_free(&p.unsupported);
}

void pc_manual_add_shared(pc_manual *manual) {
    for (size_t i = 0; i < manual->shared_count; i++) {
        pc_buf_printf(&manual->text, "\n### %s\n", manual->shared[i]->name);
        pc_manual_add_schema(manual, manual->shared[i]);
    }
}
