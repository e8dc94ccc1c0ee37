#include "pprofile/selector.h"

#include "pprofile/builder.h"

#define NONE UINT32_MAX

const char *const pc_metric_names[] = {"cpu_time", "allocation_bytes", NULL};

const char *pc_metric_label(pc_kind kind, pc_dimension dimension) {
    if (kind == PC_KIND_CPU && dimension == PC_MEASURES_TIME) return "CPU time";
    return kind == PC_KIND_HEAP_ALLOC && dimension == PC_MEASURES_BYTES ? "Allocated memory" : NULL;
}

pc_selector pc_selector_parse(pc_str text) {
    const pc_selector metrics[] = {PC_CPU_TIME, PC_ALLOCATION_BYTES};
    for (size_t i = 0; i < PC_COUNT(metrics); i++)
        if (pc_str_equal_any_case(text, pc_str_of(pc_metric_names[i]))) return metrics[i];
    for (pc_kind kind = 0; pc_kind_names[kind]; kind++)
        if (pc_str_equal_any_case(text, pc_str_of(pc_kind_names[kind]))) return (pc_selector){.kind = kind};
    return (pc_selector){.literal = text};
}

static bool select_all(pc_columns *columns, pc_selector selector) {
    bool any = false;
    PC_EACH (column, *columns) {
        column->selected =
            selector.literal.size ? pc_column_fits(column, selector.literal) : column->kind == selector.kind;
        any |= column->selected;
    }
    return any;
}

/* A unit says more than a count, and a count of something more than a count of samples. */
static int merit(const pc_column *column) {
    return pc_unit_named(column->unit).dimension != PC_MEASURES_OTHER ? 2 : !column->inherits_kind;
}

/* A column may come in several profiles: the pieces of a request that was split, or the JVM's allocations inside and
 * outside a TLAB, which are the two parts of one total. */
static bool are_one_column(const pc_column *a, const pc_column *b) {
    bool are_tlab_parts = pc_column_fits(a, PC_STR("alloc_*_tlab_*")) && pc_column_fits(b, PC_STR("alloc_*_tlab_*"));
    return pc_units_are_alike(a->unit, b->unit) && (are_tlab_parts || pc_str_equal(a->type, b->type));
}

bool pc_columns_select_one(pc_columns *columns, pc_selector selector) {
    if (!select_all(columns, selector)) return false;
    for (uint32_t i = 0; i < columns->count; i++) {
        const pc_column *column = &columns->at[i];
        uint32_t *best = &columns->at[column->recording].best_selected;
        if (column->recording == i) *best = NONE;
        if (column->selected && (*best == NONE || merit(column) > merit(&columns->at[*best]))) *best = i;
    }
    PC_EACH (column, *columns) {
        if (!column->selected) continue;
        const pc_column *best = &columns->at[columns->at[column->recording].best_selected];
        column->selected = are_one_column(column, best);
    }
    return true;
}

bool pc_columns_select(pc_columns *columns, pc_selector selector) {
    bool is_metric = selector.dimension != PC_MEASURES_OTHER;
    return is_metric ? pc_columns_select_one(columns, selector) : select_all(columns, selector);
}

void pc_columns_mark(pc_columns *columns, pc_selectors selectors, bool *marks, bool verdict) {
    PC_EACH (selector, selectors) {
        pc_columns_select(columns, *selector);
        for (uint32_t i = 0; i < columns->count; i++)
            if (columns->at[i].selected) marks[i] = verdict;
    }
}

static bool is_selected(const void *columns, uint32_t profile) {
    return ((const pc_columns *)columns)->at[profile].selected;
}

static pc_status drop_unselected(const pc_batch *batch, const pc_columns *columns, pc_batch **out, pc_error *err) {
    bool changed = false;
    PC_EACH (column, *columns) changed |= !column->selected;
    pc_builder builder;
    PC_TRY(pc_builder_start_edit(&builder, batch, err));
    if (changed) pc_builder_filter_profiles(&builder, is_selected, columns);
    changed |= pc_builder_drop_original_payloads(&builder);
    return pc_builder_finish_edit(&builder, PC_OK, changed, out, err);
}

pc_status pc_batch_select(const pc_batch *batch, pc_selector selector, pc_batch **out, pc_error *err) {
    pc_columns columns;
    pc_status status = pc_columns_classify(&columns, batch, (pc_kind_rules){0}, err);
    if (status == PC_OK) pc_columns_select(&columns, selector);
    if (status == PC_OK) status = drop_unselected(batch, &columns, out, err);
    pc_columns_free(&columns);
    return status;
}
