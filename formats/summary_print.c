/* A summary for a person, and for a program. */
#include "formats/summary.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"

enum { RESOURCES_SHOWN = 10, WIDEST_TEXT_BYTES = 200, LONGEST_JSON_NAME_BYTES = 4096 };

static pc_str name_at(const pc_summary *summary, uint32_t name) {
    return summary->dictionary.batch->strings.at[name];
}

/* At most so many bytes, ending between characters. */
static pc_str clip(pc_str text, size_t most_bytes) {
    if (text.size <= most_bytes) return text;
    while (most_bytes && pc_utf8_is_continuation(text.at[most_bytes])) most_bytes--;
    return (pc_str){text.at, most_bytes};
}

static void add_clipped(pc_buf *out, pc_str text) {
    pc_buf_add_printable(out, clip(text, WIDEST_TEXT_BYTES));
    if (text.size > WIDEST_TEXT_BYTES) pc_buf_add(out, PC_STR("..."));
}

static void add_kinds(pc_buf *out, unsigned kinds, const char *quote) {
    const char *separator = "";
    for (pc_kind kind = 0; pc_kind_names[kind]; kind++) {
        if (!(kinds & 1U << kind)) continue;
        pc_buf_printf(out, "%s%s%s%s", separator, quote, pc_kind_names[kind], quote);
        separator = ", ";
    }
}

/* For a person. */

static void print_count(pc_buf *out, const char *before, uint64_t count, const char *noun) {
    pc_buf_printf(out, "%s%" PRIu64 " %s%s", before, count, noun, pc_plural(count));
}

static void print_revisions(const pc_summary *summary, pc_buf *out) {
    pc_buf_printf(out, "\nRevision   %s", pc_revision_names[summary->revision]);
    for (pc_revision other = PC_REVISION_1_3; other <= PC_CURRENT_REVISION; other++) {
        if (other == summary->revision || summary->requests_in[other] == 0) continue;
        print_count(out, "; ", summary->requests_in[other], "request");
        pc_buf_printf(out, " in %s", pc_revision_names[other]);
    }
}

static void print_form(const pc_summary *summary, pc_buf *out) {
    pc_buf_printf(out, "Format     %s%s", summary->format->name, summary->is_framed ? ", in records" : "");
    if (summary->compression) pc_buf_printf(out, ", compressed with %s", pc_compression_name(summary->compression));
    bool is_otlp = pc_format_is_otlp(summary->format);
    if (is_otlp) print_revisions(summary, out);
    pc_buf_add(out, PC_STR("\nContent    "));
    if (is_otlp) print_count(out, "", summary->requests, "request");
    print_count(out, is_otlp ? ", " : "", summary->profiles, "profile");
    print_count(out, ", ", summary->samples, "sample");
}

static void print_resource(const pc_resource *resource, pc_buf *out) {
    pc_buf line = {0};
    PC_EACH (pair, resource->attributes) {
        if (line.size) pc_buf_add_char(&line, ' ');
        pc_buf_add(&line, pair->key);
        pc_buf_add_char(&line, '=');
        pc_buf_add_value(&line, &pair->value);
    }
    pc_buf_add(out, PC_STR("\n  "));
    add_clipped(out, line.size ? pc_buf_str(&line) : PC_STR("(no attributes)"));
    out->failed |= line.failed;
    pc_buf_free(&line);
}

static void print_type(const pc_summary *summary, const pc_summary_type *type, pc_buf *out) {
    pc_buf_add_char(out, '\n');
    add_clipped(out, name_at(summary, type->name));
    pc_buf_add(out, PC_STR(", of kind "));
    add_kinds(out, type->kinds, "");
    pc_buf_printf(out, ": %" PRId64, type->total);
    if (type->unit.dimension != PC_MEASURES_OTHER || type->unit.decimals)
        pc_buf_printf(out, " (%s)", pc_amount_of(type->total, type->unit).text);
    print_count(out, " in ", type->profiles, "profile");
    if (type->top.count) pc_buf_printf(out, "\n%14s %7s  function", "self", "share");
    for (uint32_t i = 0; i < type->top.count; i++) {
        const pc_summary_leaf *leaf = &summary->leaves.at[type->top.start + i];
        double percent = type->total ? 100 * (double)leaf->self / (double)type->total : 0;
        pc_buf_printf(out, "\n%14s %6.1f%%  ", pc_amount_of(leaf->self, type->unit).text, percent);
        add_clipped(out, name_at(summary, leaf->name));
    }
    pc_buf_add_char(out, '\n');
}

void pc_summary_print(const pc_summary *summary, pc_buf *out) {
    const pc_batch *known = summary->dictionary.batch;
    print_form(summary, out);
    if (summary->time.start_ns) {
        pc_buf_add(out, PC_STR("\nTime       "));
        pc_buf_add_time_range(out, summary->time);
    }
    pc_buf_printf(out, "\nResources  %u", known->resources.count);
    for (uint32_t i = 0; i < known->resources.count && i < RESOURCES_SHOWN; i++)
        print_resource(&known->resources.at[i], out);
    if (known->resources.count > RESOURCES_SHOWN)
        pc_buf_printf(out, "\n  and %u more", known->resources.count - RESOURCES_SHOWN);
    pc_buf_add_char(out, '\n');
    PC_EACH (type, summary->types) print_type(summary, type, out);
}

/* For a program. */

static void add_total(const pc_summary *summary, const pc_summary_type *type, pc_buf *out) {
    (void)summary;
    pc_buf_printf(out, "%" PRId64, type->total);
}

static void add_kind_list(const pc_summary *summary, const pc_summary_type *type, pc_buf *out) {
    (void)summary;
    pc_buf_add_char(out, '[');
    add_kinds(out, type->kinds, "\"");
    pc_buf_add_char(out, ']');
}

static void add_top(const pc_summary *summary, const pc_summary_type *type, pc_buf *out) {
    pc_buf_add_char(out, '[');
    for (uint32_t i = 0; i < type->top.count; i++) {
        const pc_summary_leaf *leaf = &summary->leaves.at[type->top.start + i];
        pc_buf_printf(out, "%s\n      [", i ? "," : "");
        pc_buf_add_quoted(out, clip(name_at(summary, leaf->name), LONGEST_JSON_NAME_BYTES));
        pc_buf_printf(out, ", %" PRId64 "]", leaf->self);
    }
    pc_buf_add(out, pc_str_of(type->top.count ? "\n    ]" : "]"));
}

static void add_map_of_types(const pc_summary *summary, const char *key, __typeof__(add_top) *add_value, pc_buf *out) {
    pc_buf_printf(out, ",\n  \"%s\": {", key);
    PC_EACH (type, summary->types) {
        pc_buf_printf(out, "%s\n    ", type == summary->types.at ? "" : ",");
        pc_buf_add_quoted(out, name_at(summary, type->name));
        pc_buf_add(out, PC_STR(": "));
        add_value(summary, type, out);
    }
    pc_buf_add(out, pc_str_of(summary->types.count ? "\n  }" : "}"));
}

static void add_revisions(const pc_summary *summary, pc_buf *out) {
    const char *separator = "";
    pc_buf_printf(out, ",\n  \"revision\": \"%s\",\n  \"revisions\": {", pc_revision_names[summary->revision]);
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++) {
        if (summary->requests_in[revision] == 0) continue;
        pc_buf_printf(out, "%s\"%s\": %" PRIu64, separator, pc_revision_names[revision],
                      summary->requests_in[revision]);
        separator = ", ";
    }
    pc_buf_add_char(out, '}');
}

static void add_resources(const pc_batch *known, pc_buf *out) {
    pc_buf_add(out, PC_STR(",\n  \"resources\": ["));
    PC_EACH (resource, known->resources) {
        pc_buf_printf(out, "%s\n    ", resource == known->resources.at ? "" : ",");
        pc_buf_add_value(out, &(pc_value){.type = PC_VALUE_MAP, .items = resource->attributes});
    }
    pc_buf_add(out, pc_str_of(known->resources.count ? "\n  ]" : "]"));
}

void pc_summary_print_json(const pc_summary *summary, pc_buf *out) {
    pc_buf_printf(out, "{\n  \"format\": \"%s\"", summary->format->name);
    if (pc_format_is_otlp(summary->format))
        add_revisions(summary, out);
    else
        pc_buf_add(out, PC_STR(",\n  \"revision\": null,\n  \"revisions\": {}"));
    pc_buf_printf(out, ",\n  \"requests\": %" PRIu64 ",\n  \"profiles\": %" PRIu64 ",\n  \"samples\": %" PRIu64,
                  summary->requests, summary->profiles, summary->samples);
    add_map_of_types(summary, "totals", add_total, out);
    add_map_of_types(summary, "kinds", add_kind_list, out);
    add_map_of_types(summary, "top_self", add_top, out);
    add_resources(summary->dictionary.batch, out);
    pc_buf_add(out, PC_STR("\n}\n"));
}
