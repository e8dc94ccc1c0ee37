#include "pipeline/metrics_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "base/text.h"

typedef struct {
    const pc_reader_config *reader;
    pc_own_resource resource;
    pc_buf *out;
    const pc_metric *metric;
    char name[128];
    bool is_announced;
    pc_buf labels; /* of the line in hand */
} writer;

/* Takes the first label off `labels`, and returns its name with the comma before it. */
static pc_str take_label(pc_str *labels) {
    pc_str name = pc_str_cut(labels, '=');
    size_t closing_quote = 1;
    while (labels->at[closing_quote] != '"') closing_quote += labels->at[closing_quote] == '\\' ? 2 : 1;
    *labels = pc_str_after(*labels, closing_quote + 1);
    return name;
}

static bool has_label(pc_str labels, pc_str name) {
    while (labels.size)
        if (pc_str_equal(take_label(&labels), name)) return true;
    return false;
}

/* A name that came twice would spoil the whole page, so the first stays. `a.b` and `a_b` are one name here. */
static void add_attribute(pc_buf *labels, const pc_own_attribute *attribute) {
    size_t start = labels->size;
    pc_buf_add_char(labels, ',');
    pc_labels_add_name(labels, attribute->name);
    if (labels->failed || has_label((pc_str){labels->at, start}, pc_str_after(pc_buf_str(labels), start))) {
        labels->size = start;
        return;
    }
    pc_buf_add(labels, PC_STR("=\""));
    pc_labels_add_value(labels, pc_str_of(attribute->value));
    pc_buf_add_char(labels, '"');
}

static void add_common_labels(writer *w) {
    if (w->metric->scope && !w->reader->without_scope_info)
        pc_buf_printf(&w->labels, ",otel_scope_name=\"%s\",otel_scope_schema_url=\"\",otel_scope_version=\"\"",
                      w->metric->scope);
    PC_EACH (attribute, w->resource)
        if (pc_label_is_chosen(&w->reader->with_resource_constant_labels, attribute->name))
            add_attribute(&w->labels, attribute);
}

/* As in the Collector, asking for either suffix gives both. */
static void begin_metric(writer *w, const pc_metric *metric) {
    bool has_suffixes = !w->reader->without_units || !w->reader->without_type_suffix;
    bool has_unit = has_suffixes && metric->unit;
    snprintf(w->name, sizeof w->name, "%s%s%s%s", metric->name, has_unit ? "_" : "", has_unit ? metric->unit : "",
             has_suffixes && metric->type == PC_COUNTER ? "_total" : "");
    w->metric = metric;
    w->is_announced = false;
}

/* Writes all but the value, and uses up the labels. */
static void begin_line(writer *w, const char *name_ending) {
    static const char *const types[] = {[PC_COUNTER] = "counter", [PC_GAUGE] = "gauge", [PC_HISTOGRAM] = "histogram"};
    if (!w->is_announced)
        pc_buf_printf(w->out, "# HELP %s %s\n# TYPE %s %s\n", w->name, w->metric->help, w->name,
                      types[w->metric->type]);
    w->is_announced = true;
    add_common_labels(w);
    pc_buf_printf(w->out, "%s%s", w->name, name_ending);
    if (w->labels.size) pc_buf_printf(w->out, "{%.*s}", (int)w->labels.size - 1, w->labels.at + 1);
    pc_buf_add_char(w->out, ' ');
    w->labels.size = 0;
}

static void write_count(writer *w, const char *name_ending, int64_t count) {
    begin_line(w, name_ending);
    pc_buf_printf(w->out, "%" PRId64 "\n", count);
}

static void write_cells(writer *w, const pc_series *series) {
    for (size_t i = 0; i < series->cell_count; i++) {
        if (!series->cells[i].is_shown) continue;
        pc_buf_add(&w->labels, series->labels);
        if (series->variants)
            pc_labels_add(&w->labels, series->variants->label, pc_str_of(series->variants->values[i]));
        write_count(w, "", series->cells[i].value);
    }
}

/* `le` is matched as text, so it is spelt as Go spells it: with an exponent from a million on. */
static void add_bound(pc_buf *labels, uint64_t bound) {
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, bound);
    if (count <= 6)
        pc_buf_printf(labels, ",le=\"%s\"", digits);
    else
        pc_buf_printf(labels, ",le=\"%.*e\"", count - 1, (double)bound);
}

static void write_histogram(writer *w, const pc_series *series) {
    pc_bounds bounds = w->metric->bounds;
    const struct pc_cell *sum = &series->cells[series->cell_count - 1];
    if (!sum->is_shown) return;
    int64_t count = 0;
    for (size_t i = 0; i <= bounds.count; i++) {
        pc_buf_add(&w->labels, series->labels);
        if (i < bounds.count)
            add_bound(&w->labels, bounds.at[i]);
        else
            pc_labels_add(&w->labels, "le", PC_STR("+Inf"));
        count += series->cells[i].value;
        write_count(w, "_bucket", count);
    }
    pc_buf_add(&w->labels, series->labels);
    write_count(w, "_sum", sum->value);
    pc_buf_add(&w->labels, series->labels);
    write_count(w, "_count", count);
}

static void write_metric(writer *w, pc_metric_id id) {
    begin_metric(w, &pc_metrics[id]);
    for (const pc_series *series = pc_series_first(id); series; series = SLIST_NEXT(series, link))
        (w->metric->type == PC_HISTOGRAM ? write_histogram : write_cells)(w, series);
    if (!w->metric->read) return;
    begin_line(w, "");
    pc_buf_add_double(w->out, w->metric->read());
    pc_buf_add_char(w->out, '\n');
}

void pc_metrics_write(const pc_reader_config *reader, pc_own_resource resource, pc_buf *out) {
    static const pc_metric target_info = {"target_info", PC_GAUGE, .help = "The process that is scraped."};
    writer w = {.reader = reader, .resource = resource, .out = out};
    for (pc_metric_id id = 0; id < PC_METRIC_COUNT; id++) write_metric(&w, id);
    begin_metric(&w, &target_info);
    PC_EACH (attribute, resource) add_attribute(&w.labels, attribute);
    write_count(&w, "", 1);
    out->failed |= w.labels.failed;
    pc_buf_free(&w.labels);
}
