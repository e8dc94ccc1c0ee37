#include "formats/pprof/columns.h"

#include "base/number.h"
#include "base/tuples.h"
#include "pprofile/keys.h"

#define NONE PC_PPROF_NO_COLUMN

typedef struct {
    uint32_t profile; /* the first that has it */
    uint32_t last_scope;
    bool is_placed;
} type;

/* Types are numbered as they first appear, which makes them columns, and are then put in order. */
typedef struct {
    const pc_batch *batch;
    pc_pprof_layout *layout;
    pc_tuples identities;
    PC_TABLE(type) types;
    pc_indices in_scope, as_in_pprof; /* the types of the scope at hand */
    uint32_t pprofs_own_default;
    bool has_stale_order;
} arranging;

static bool number_types(arranging *a) {
    pc_pprof_layout *layout = a->layout;
    for (uint32_t i = 0; i < a->batch->profiles.count; i++) {
        pc_quantity_type sampled = a->batch->profiles.at[i].sample_type;
        const pc_column *own = &layout->kinds.at[i];
        uint32_t number = PC_TUPLE_NUMBER(&a->identities, sampled.type, sampled.unit, own->kind);
        if (a->identities.failed || !PC_TABLE_PUSH(&layout->shares, (pc_pprof_share){number, NONE, 0})) return false;
        if (number < a->types.count) continue;
        if (!PC_TABLE_PUSH(&a->types, (type){i, NONE, false}) ||
            !PC_TABLE_PUSH(&layout->columns, (pc_pprof_column){own->type, own->unit, own->kind, NONE}))
            return false;
    }
    return PC_TABLE_RESERVE(&a->in_scope, a->types.count) && PC_TABLE_RESERVE(&a->as_in_pprof, a->types.count) &&
           PC_TABLE_RESERVE(&layout->order, a->types.count);
}

static void place(arranging *a, uint32_t number) {
    pc_indices *order = &a->layout->order;
    if (!a->types.at[number].is_placed) order->writable[order->count++] = number;
    a->types.writable[number].is_placed = true;
}

/* An order has the old position of each type. It is stale once a type has been removed, or others have joined. */
static bool restore_order(arranging *a, const pc_value *order) {
    uint32_t count = a->in_scope.count, *restored = a->as_in_pprof.writable;
    if (order->type != PC_VALUE_ARRAY || order->items.count != count) return false;
    for (uint32_t i = 0; i < count; i++) restored[i] = NONE;
    for (uint32_t i = 0; i < count; i++) {
        const pc_value *old = &order->items.at[i].value;
        if (old->type != PC_VALUE_INT || (uint64_t)old->integer >= count || restored[old->integer] != NONE)
            return false;
        restored[old->integer] = a->in_scope.at[i];
    }
    for (uint32_t i = 0; i < count; i++) place(a, restored[i]);
    if (a->pprofs_own_default == NONE) a->pprofs_own_default = restored[count - 1];
    return true;
}

static void place_ordered_scopes(arranging *a) {
    const pc_batch *batch = a->batch;
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        uint32_t scope = batch->profiles.at[i].scope, number = a->layout->shares.at[i].own;
        if (a->types.at[number].last_scope != scope) a->in_scope.writable[a->in_scope.count++] = number;
        a->types.writable[number].last_scope = scope;
        if (i + 1 < batch->profiles.count && batch->profiles.at[i + 1].scope == scope) continue;
        const pc_value *order = pc_pairs_find(batch->scopes.at[scope].attributes, PC_STR(PC_KEY_SAMPLE_TYPE_ORDER));
        if (order && !restore_order(a, order)) a->has_stale_order = true;
        a->in_scope.count = 0;
    }
}

static uint32_t named_default(const arranging *a) {
    pc_str name = {0};
    for (uint32_t i = 0; i < a->batch->profiles.count; i++) {
        const pc_profile *profile = &a->batch->profiles.at[i];
        if (i == 0 || profile->scope != profile[-1].scope)
            name = pc_pairs_text(pc_profile_scope(a->batch, profile)->attributes, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE));
        if (name.size && pc_str_equal(name, a->layout->kinds.at[i].type)) return a->layout->shares.at[i].own;
    }
    return NONE;
}

/* OTLP has the type that matters first. But a mere count there is a sign of pprof's order, which has it last. */
static uint32_t likely_default(const arranging *a) {
    pc_columns *kinds = &a->layout->kinds;
    pc_columns_select_one(kinds, PC_CPU_TIME);
    for (uint32_t i = 0; i < kinds->count; i++)
        if (kinds->at[i].selected) return a->layout->shares.at[i].own;
    return pc_unit_named(kinds->at->unit).dimension == PC_MEASURES_OTHER ? a->types.count - 1 : 0;
}

static void choose_period(pc_pprof_layout *layout, const pc_batch *batch, const pc_profile *shown) {
    pc_quantity_type own = layout->period_type = shown->period_type;
    layout->period = shown->period;
    PC_EACH (profile, batch->profiles)
        if (profile->period_type.type == own.type && profile->period_type.unit == own.unit)
            layout->period = PC_MAX(layout->period, profile->period);
}

static void arrange(arranging *a) {
    pc_pprof_layout *layout = a->layout;
    place_ordered_scopes(a);
    uint32_t named = named_default(a), shown = named != NONE ? named : a->pprofs_own_default;
    if (shown == NONE) shown = likely_default(a);
    bool was_moved_first = a->has_stale_order && shown == 0;
    for (uint32_t number = was_moved_first; number < a->types.count; number++) place(a, number);
    place(a, 0);
    layout->shown = shown;
    layout->is_shown_by_name = named != NONE;
    choose_period(layout, a->batch, &a->batch->profiles.at[a->types.at[shown].profile]);
}

static pc_status arrange_types(pc_pprof_layout *layout, const pc_batch *merged, pc_error *err) {
    arranging a = {.batch = merged, .layout = layout, .pprofs_own_default = NONE};
    bool is_numbered = number_types(&a);
    if (is_numbered) arrange(&a);
    pc_tuples_free(&a.identities);
    PC_TABLE_RELEASE(&a.types);
    PC_TABLE_RELEASE(&a.in_scope);
    PC_TABLE_RELEASE(&a.as_in_pprof);
    return is_numbered ? PC_OK : pc_fail_nomem(err);
}

/* pprof refuses a file with no sample type. */
static pc_status arrange_nothing(pc_pprof_layout *layout, pc_error *err) {
    pc_pprof_column samples = {.type = PC_STR("samples"), .unit = PC_STR("count")};
    return PC_TABLE_PUSH(&layout->columns, samples) && PC_TABLE_PUSH(&layout->order, 0) ? PC_OK : pc_fail_nomem(err);
}

/* Gives a column a place, for now any, if it has none and there is room. */
static void admit(pc_pprof_layout *layout, uint32_t column, uint32_t *admitted) {
    if (column == NONE || layout->columns.at[column].place != NONE || *admitted == PC_PPROF_MOST_COLUMNS) return;
    layout->columns.writable[column].place = (*admitted)++;
}

/* Of too many columns, those of no known kind are the first to go. One that no profile adds to goes anyway. */
static void give_places(pc_pprof_layout *layout) {
    uint32_t admitted = 0, placed = 0;
    admit(layout, layout->shown, &admitted);
    PC_EACH (share, layout->shares) admit(layout, share->total, &admitted);
    for (uint32_t i = 0; i < layout->shares.count; i++)
        if (layout->kinds.at[i].kind != PC_KIND_UNSPECIFIED) admit(layout, layout->shares.at[i].own, &admitted);
    PC_EACH (share, layout->shares) admit(layout, share->own, &admitted);

    PC_EACH (column, layout->order) {
        if (layout->columns.at[*column].place == NONE) continue;
        layout->columns.writable[*column].place = placed;
        layout->order.writable[placed++] = *column;
    }
    layout->order.count = placed;
}

pc_status pc_pprof_lay_out(pc_pprof_layout *layout, const pc_batch *merged, const pc_selector *selector,
                           pc_error *err) {
    *layout = (pc_pprof_layout){0};
    if (merged->profiles.count == 0) return arrange_nothing(layout, err);
    PC_TRY(pc_columns_classify(&layout->kinds, merged, (pc_kind_rules){0}, err));
    PC_TRY(arrange_types(layout, merged, err));
    PC_TRY(pc_pprof_add_totals(layout, merged, selector, err));
    give_places(layout);
    return PC_OK;
}

void pc_pprof_layout_free(pc_pprof_layout *layout) {
    pc_columns_free(&layout->kinds);
    PC_TABLE_RELEASE(&layout->columns);
    PC_TABLE_RELEASE(&layout->shares);
    PC_TABLE_RELEASE(&layout->order);
}
