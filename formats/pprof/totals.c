/* A file is one recording with one period, and a viewer shows one column of it. So where time or allocated memory
 * comes under several types or periods, one column has to hold all of it, as a report of that quantity would. */
#include "formats/pprof/columns.h"
#include "formats/quantity.h"

#define NONE PC_PPROF_NO_COLUMN

static const struct measure {
    pc_selector selector;
    const char *type, *unit;
} measures[] = {
    {{.kind = PC_KIND_CPU, .dimension = PC_MEASURES_TIME}, "cpu", "nanoseconds"},
    {{.kind = PC_KIND_WALL, .dimension = PC_MEASURES_TIME}, "wall", "nanoseconds"},
    {{.kind = PC_KIND_HEAP_ALLOC, .dimension = PC_MEASURES_BYTES}, "alloc_space", "bytes"},
};

typedef struct {
    pc_pprof_layout *layout;
    const pc_batch *batch;
    pc_pprof_column column;
    const int64_t *factors; /* for each profile; 0 if it is no part of the total */
    bool is_asked_for;      /* as a metric, so that the file is to have nothing else */
} total;

static bool is_count(pc_str unit) {
    return pc_unit_named(unit).dimension == PC_MEASURES_OTHER;
}

bool pc_pprof_loses_period(const pc_pprof_layout *layout, const pc_batch *merged, uint32_t profile) {
    const pc_profile *own = &merged->profiles.at[profile];
    return is_count(layout->kinds.at[profile].unit) &&
           (own->period != layout->period || own->period_type.type != layout->period_type.type ||
            own->period_type.unit != layout->period_type.unit);
}

/* It is not if one column has just these profiles, in terms that the file can state. A lone recording stays as it is.
 */
static bool is_needed(const total *t) {
    const pc_pprof_layout *layout = t->layout;
    uint32_t first = 0;
    while (first < layout->shares.count && !t->factors[first]) first++;
    for (uint32_t i = 0; first < layout->shares.count && i < layout->shares.count; i++) {
        bool is_with_first = layout->shares.at[i].own == layout->shares.at[first].own;
        if (!t->factors[i]) {
            if (is_with_first) return true;
            continue;
        }
        if (pc_pprof_loses_period(layout, t->batch, i)) return true;
        if (t->is_asked_for && is_count(layout->kinds.at[i].unit)) return true;
        if (!is_with_first && (t->is_asked_for || layout->kinds.at[i].recording != layout->kinds.at[first].recording))
            return true;
    }
    return false;
}

/* Readers take the first column that fits: pprof by its name, and profcol by its kind and unit. */
static bool could_be_taken_for(const pc_pprof_column *column, const pc_pprof_column *wanted) {
    return column->kind == wanted->kind && (!is_count(column->unit) || pc_str_equal(column->type, wanted->type));
}

/* Gives the number of the total's column, which may be new, or NONE if memory runs out. */
static uint32_t find_column(const total *t) {
    pc_pprof_layout *layout = t->layout;
    for (uint32_t i = 0; i < layout->columns.count; i++) {
        const pc_pprof_column *column = &layout->columns.at[i];
        if (pc_str_equal(column->type, t->column.type) && pc_str_equal(column->unit, t->column.unit)) return i;
    }
    uint32_t number = layout->columns.count;
    return PC_TABLE_PUSH(&layout->columns, t->column) && PC_TABLE_PUSH(&layout->order, number) ? number : NONE;
}

static void move_before_rivals(const total *t, uint32_t column) {
    uint32_t *order = t->layout->order.writable, to = 0, from = 0;
    while (order[from] != column) from++;
    while (to < from && !could_be_taken_for(&t->layout->columns.at[order[to]], &t->column)) to++;
    memmove(order + to + 1, order + to, (from - to) * sizeof *order);
    order[to] = column;
}

static pc_status add_total(const total *t, pc_error *err) {
    pc_pprof_layout *layout = t->layout;
    uint32_t column = find_column(t);
    if (column == NONE) return pc_fail_nomem(err);
    move_before_rivals(t, column);
    if (could_be_taken_for(&layout->columns.at[layout->shown], &t->column)) layout->shown = column;
    for (uint32_t i = 0; i < layout->shares.count; i++) {
        pc_pprof_share *share = &layout->shares.writable[i];
        if (t->factors[i] && share->own == layout->shown) layout->shown = column;
        if (t->factors[i]) *share = (pc_pprof_share){t->is_asked_for ? NONE : share->own, column, t->factors[i]};
        if (share->own == column) share->own = NONE;
    }
    return PC_OK;
}

pc_status pc_pprof_add_totals(pc_pprof_layout *layout, const pc_batch *merged, const pc_selector *selector,
                              pc_error *err) {
    pc_status status = PC_OK;
    for (size_t i = 0; i < PC_COUNT(measures) && status == PC_OK; i++) {
        const struct measure *measure = &measures[i];
        pc_quantity quantity;
        status = pc_quantity_choose(&quantity, merged, &measure->selector, err);
        total t = {.layout = layout,
                   .batch = merged,
                   .column = {pc_str_of(measure->type), pc_str_of(measure->unit), measure->selector.kind, NONE},
                   .factors = quantity.factors,
                   .is_asked_for = selector && selector->dimension != PC_MEASURES_OTHER};
        if (status == PC_OK && is_needed(&t)) status = add_total(&t, err);
        pc_quantity_free(&quantity);
    }
    return status;
}
