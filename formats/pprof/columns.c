#include "formats/pprof/columns.h"

#include "base/tuples.h"
#include "pprofile/keys.h"
#include "pprofile/selector.h"

#define NONE UINT32_MAX

typedef struct {
    uint32_t profile, name; /* the first that has it; and a number that namesakes share */
    uint32_t last_scope, place;
} type;

/* Types are numbered as they first appear, and then get their places in the file. */
typedef struct {
    const pc_batch *batch;
    pc_pprof_layout *layout; /* whose `of_profiles` holds those numbers until the end */
    pc_tuples identities, names;
    PC_TABLE(type) types;
    pc_indices name_uses;
    pc_indices in_scope, as_in_pprof; /* the types of the scope at hand */
    uint32_t placed, pprofs_own_default;
    bool has_stale_order;
} arranging;

static bool number_types(arranging *a) {
    for (uint32_t i = 0; i < a->batch->profiles.count; i++) {
        pc_quantity_type sampled = a->batch->profiles.at[i].sample_type;
        uint32_t name = PC_TUPLE_NUMBER(&a->names, sampled.type, sampled.unit);
        uint32_t number = PC_TUPLE_NUMBER(&a->identities, name, a->layout->kinds.at[i].kind);
        if (a->names.failed || a->identities.failed || !PC_TABLE_PUSH(&a->layout->of_profiles, number)) return false;
        if (number < a->types.count) continue;
        if (name == a->name_uses.count && !PC_TABLE_PUSH(&a->name_uses, 0)) return false;
        if (!PC_TABLE_PUSH(&a->types, (type){i, name, NONE, NONE})) return false;
        a->name_uses.writable[name]++;
    }
    return PC_TABLE_RESERVE(&a->in_scope, a->types.count) && PC_TABLE_RESERVE(&a->as_in_pprof, a->types.count) &&
           PC_TABLE_APPEND(&a->layout->columns, NULL, a->types.count);
}

static void place(arranging *a, uint32_t number) {
    if (a->types.at[number].place == NONE) a->types.writable[number].place = a->placed++;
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
        uint32_t scope = batch->profiles.at[i].scope, number = a->layout->of_profiles.at[i];
        if (a->types.at[number].last_scope != scope) a->in_scope.writable[a->in_scope.count++] = number;
        a->types.writable[number].last_scope = scope;
        if (i + 1 < batch->profiles.count && batch->profiles.at[i + 1].scope == scope) continue;
        const pc_value *order = pc_pairs_find(batch->scopes.at[scope].attributes, PC_STR(PC_KEY_SAMPLE_TYPE_ORDER));
        if (order && !restore_order(a, order)) a->has_stale_order = true;
        a->in_scope.count = 0;
    }
}

static uint32_t named_default(const arranging *a) {
    const pc_value *name = NULL;
    for (uint32_t i = 0; i < a->batch->profiles.count; i++) {
        const pc_profile *profile = &a->batch->profiles.at[i];
        if (i == 0 || profile->scope != profile[-1].scope)
            name = pc_pairs_find(pc_profile_scope(a->batch, profile)->attributes, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE));
        if (name && name->type == PC_VALUE_STRING && name->text.size &&
            pc_str_equal(name->text, a->layout->kinds.at[i].type))
            return a->layout->of_profiles.at[i];
    }
    return NONE;
}

/* OTLP has the type that matters first. But a mere count there is a sign of pprof's order, which has it last. */
static uint32_t likely_default(const arranging *a) {
    pc_columns *kinds = &a->layout->kinds;
    pc_columns_select_one(kinds, PC_CPU_TIME);
    for (uint32_t i = 0; i < kinds->count; i++)
        if (kinds->at[i].selected) return a->layout->of_profiles.at[i];
    return pc_unit_named(kinds->at->unit).dimension == PC_MEASURES_OTHER ? a->types.count - 1 : 0;
}

static void arrange(arranging *a) {
    pc_pprof_layout *layout = a->layout;
    place_ordered_scopes(a);
    uint32_t named = named_default(a), shown = named != NONE ? named : a->pprofs_own_default;
    if (shown == NONE) shown = likely_default(a);
    bool was_moved_first = a->has_stale_order && shown == 0;
    for (uint32_t number = was_moved_first; number < a->types.count; number++) place(a, number);
    place(a, 0);

    PC_EACH (each, a->types)
        layout->columns.writable[each->place] = (pc_pprof_column){each->profile, a->name_uses.at[each->name] > 1};
    for (uint32_t i = 0; i < layout->of_profiles.count; i++)
        layout->of_profiles.writable[i] = a->types.at[layout->of_profiles.at[i]].place;
    layout->shown = a->types.at[shown].place;
    layout->names_default = named != NONE || layout->shown + 1 < layout->columns.count;
}

pc_status pc_pprof_lay_out(pc_pprof_layout *layout, const pc_batch *merged, pc_error *err) {
    *layout = (pc_pprof_layout){0};
    if (merged->profiles.count == 0) return PC_OK;
    PC_TRY(pc_columns_classify(&layout->kinds, merged, (pc_kind_rules){0}, err));
    arranging a = {.batch = merged, .layout = layout, .pprofs_own_default = NONE};
    bool is_numbered = number_types(&a);
    if (is_numbered) arrange(&a);
    pc_tuples_free(&a.identities);
    pc_tuples_free(&a.names);
    PC_TABLE_RELEASE(&a.types);
    PC_TABLE_RELEASE(&a.name_uses);
    PC_TABLE_RELEASE(&a.in_scope);
    PC_TABLE_RELEASE(&a.as_in_pprof);
    return is_numbered ? PC_OK : pc_fail_nomem(err);
}

void pc_pprof_layout_free(pc_pprof_layout *layout) {
    pc_columns_free(&layout->kinds);
    PC_TABLE_RELEASE(&layout->columns);
    PC_TABLE_RELEASE(&layout->of_profiles);
}
