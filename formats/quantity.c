#include "formats/quantity.h"

#include "base/memory.h"
#include "base/number.h"
#include "pprofile/builder.h"
#include "pprofile/keys.h"

static pc_str default_type_of(const pc_scope *scope) {
    return pc_pairs_text(scope->attributes, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE));
}

static bool select_type(pc_columns *columns, pc_str type) {
    bool any = false;
    PC_EACH (column, *columns) {
        column->selected = pc_str_equal(column->type, type);
        any |= column->selected;
    }
    return any && (type.size == 0 || pc_columns_select_one(columns, (pc_selector){.literal = type}));
}

/* A count of samples stands for one period each. A count of allocated objects does not. */
static int64_t factor_to(pc_dimension dimension, const pc_batch *batch, const pc_profile *profile,
                         const pc_column *column) {
    pc_unit unit = pc_unit_named(column->unit);
    if (unit.dimension != PC_MEASURES_OTHER) return unit.dimension == dimension ? unit.scale : 0;
    if (unit.decimals) return 0;
    bool counts_periods = dimension == PC_MEASURES_TIME || column->inherits_kind ||
                          pc_str_equal(column->type, batch->strings.at[profile->period_type.type]);
    return counts_periods ? pc_period_in(dimension, batch, profile) : 0;
}

static bool select_cpu_time(pc_columns *columns, const pc_batch *batch) {
    pc_columns_select_one(columns, PC_CPU_TIME);
    for (uint32_t i = 0; i < columns->count; i++)
        if (columns->at[i].selected && factor_to(PC_MEASURES_TIME, batch, &batch->profiles.at[i], &columns->at[i]))
            return true;
    return false;
}

static bool select_default_of(pc_columns *columns, const pc_scope *scope) {
    return default_type_of(scope).size && select_type(columns, default_type_of(scope));
}

/* A report of CPU time stays one when a heap profile with a default joins it.
 * Returns the dimension, if the choice was a metric. */
static pc_dimension select_default(pc_columns *columns, const pc_batch *batch) {
    if (columns->count == 0 || select_default_of(columns, batch->scopes.at)) return PC_MEASURES_OTHER;
    if (select_cpu_time(columns, batch)) return PC_MEASURES_TIME;
    PC_EACH (scope, batch->scopes)
        if (select_default_of(columns, scope)) return PC_MEASURES_OTHER;
    select_type(columns, columns->at->type);
    return PC_MEASURES_OTHER;
}

/* Leaves selected only those of the first one's kind, and returns that one; or NULL. */
static const pc_column *keep_first_kind(pc_columns *columns, const pc_column **stranger) {
    const pc_column *first = NULL;
    PC_EACH (column, *columns) {
        if (column->selected && !first) first = column;
        if (!column->selected || column->kind == first->kind) continue;
        column->selected = false;
        *stranger = column;
    }
    return first;
}

/* Where the selected columns differ in unit, the dimension of the first that has one. */
static pc_dimension common_dimension(const pc_columns *columns, const pc_column *first) {
    pc_dimension dimension = PC_MEASURES_OTHER;
    bool differ = false;
    PC_EACH (column, *columns) {
        if (!column->selected) continue;
        differ |= !pc_str_equal(column->unit, first->unit);
        if (dimension == PC_MEASURES_OTHER) dimension = pc_unit_named(column->unit).dimension;
    }
    return differ ? dimension : PC_MEASURES_OTHER;
}

/* Ten samples of 100 ms are more than a hundred of 1 ms. */
static bool count_unlike_periods(const pc_columns *columns, const pc_batch *batch) {
    int64_t known_ns = 0;
    for (uint32_t i = 0; i < columns->count; i++) {
        const pc_column *column = &columns->at[i];
        if (!column->selected || (column->kind != PC_KIND_CPU && column->kind != PC_KIND_WALL)) continue;
        int64_t period_ns = factor_to(PC_MEASURES_TIME, batch, &batch->profiles.at[i], column);
        if (period_ns && known_ns && period_ns != known_ns) return true;
        if (period_ns) known_ns = period_ns;
    }
    return false;
}

/* After the first column that is shown, whose values are converted if there is a `dimension`. */
static void name_quantity(pc_quantity *quantity, pc_column shown, pc_dimension dimension, bool is_literal) {
    if (dimension != PC_MEASURES_OTHER)
        shown.unit = dimension == PC_MEASURES_TIME ? PC_STR("nanoseconds") : PC_STR("bytes");
    quantity->unit = pc_unit_named(shown.unit);
    quantity->unit_name = quantity->unit.decimals ? PC_STR("count") : shown.unit;
    const char *label = is_literal ? NULL : pc_metric_label(shown.kind, quantity->unit.dimension);
    quantity->name = label ? pc_str_of(label) : shown.type.size ? shown.type : PC_STR("samples");
}

static void find_subject(pc_quantity *quantity, const pc_batch *batch) {
    bool is_first = true;
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        if (!quantity->factors[i]) continue;
        const pc_profile *profile = &batch->profiles.at[i];
        pc_time_range_cover(&quantity->time, profile);
        pc_str service = pc_resource_service(pc_profile_resource(batch, profile));
        quantity->service = is_first || pc_str_equal(service, quantity->service) ? service : PC_STR("");
        is_first = false;
    }
}

static bool overflows_at(unsigned decimals, const int64_t *factors, const pc_batch *batch, const pc_columns *columns) {
    int64_t gains = 0, losses = 0;
    for (uint32_t i = 0; i < columns->count; i++) {
        if (!factors[i]) continue;
        int64_t factor = pc_power_of_ten(decimals - pc_unit_named(columns->at[i].unit).decimals);
        PC_EACH (sample, batch->profiles.at[i].samples) {
            int64_t value = pc_multiply_saturating(pc_sample_total(batch, sample), factor);
            int64_t *sum = value < 0 ? &losses : &gains;
            *sum = pc_add_saturating(*sum, value);
        }
    }
    return gains == INT64_MAX || losses == INT64_MIN;
}

/* Brings counts to the most decimals that any of them has. If that alone would make their sum saturate, those of
 * another scale than the first's are left out. Returns the decimals. */
static unsigned align_decimals(int64_t *factors, const pc_batch *batch, const pc_columns *columns,
                               const pc_column *first) {
    unsigned most = 0, firsts = pc_unit_named(first->unit).decimals;
    for (uint32_t i = 0; i < columns->count; i++)
        if (factors[i]) most = PC_MAX(most, pc_unit_named(columns->at[i].unit).decimals);
    if (most == 0) return 0;
    bool all_fit = !overflows_at(most, factors, batch, columns);
    for (uint32_t i = 0; i < columns->count; i++) {
        unsigned own = pc_unit_named(columns->at[i].unit).decimals;
        if (factors[i]) factors[i] = all_fit ? pc_power_of_ten(most - own) : own == firsts;
    }
    return all_fit ? most : firsts;
}

static void set_factors(int64_t *factors, const pc_batch *batch, const pc_columns *columns, const pc_column *first,
                        pc_dimension dimension) {
    for (uint32_t i = 0; i < columns->count; i++) {
        const pc_column *column = &columns->at[i];
        if (!column->selected) continue;
        factors[i] = dimension == PC_MEASURES_OTHER ? pc_units_are_alike(column->unit, first->unit)
                                                    : factor_to(dimension, batch, &batch->profiles.at[i], column);
    }
}

/* The first selected column that is shown, or that is not; or else `fallback`. */
static const pc_column *first_selected(const pc_columns *columns, const int64_t *factors, bool is_shown,
                                       const pc_column *fallback) {
    for (uint32_t i = 0; i < columns->count; i++)
        if (columns->at[i].selected && (factors[i] != 0) == is_shown) return &columns->at[i];
    return fallback;
}

static void choose(pc_quantity *quantity, const pc_batch *batch, pc_columns *columns, const pc_selector *selector) {
    pc_selector asked = selector ? *selector : (pc_selector){0};
    if (selector) pc_columns_select_one(columns, asked);
    pc_dimension dimension = selector ? asked.dimension : select_default(columns, batch);
    const pc_column missing = {.type = asked.literal, .unit = PC_STR("count"), .kind = asked.kind}, *misfit = NULL;
    const pc_column *first = keep_first_kind(columns, &misfit);
    if (!first) first = &missing;
    if (dimension == PC_MEASURES_OTHER) dimension = common_dimension(columns, first);
    if (dimension == PC_MEASURES_OTHER && !asked.literal.size && count_unlike_periods(columns, batch))
        dimension = PC_MEASURES_TIME;

    set_factors(quantity->factors, batch, columns, first, dimension);
    unsigned decimals = align_decimals(quantity->factors, batch, columns, first);
    name_quantity(quantity, *first_selected(columns, quantity->factors, true, first), dimension,
                  asked.literal.size > 0);
    quantity->unit.decimals = decimals;
    find_subject(quantity, batch);
    misfit = first_selected(columns, quantity->factors, false, misfit);
    if (misfit)
        pc_error_set(
            &quantity->omission,
            "the report leaves out %.*s/%.*s profiles that are of another kind, or cannot be brought to its unit",
            PC_STR_ARG(misfit->type), PC_STR_ARG(misfit->unit));
}

pc_status pc_quantity_choose(pc_quantity *quantity, const pc_batch *batch, const pc_selector *selector, pc_error *err) {
    *quantity = (pc_quantity){.factors = pc_alloc_zeroed(batch->profiles.count, sizeof *quantity->factors)};
    if (!quantity->factors) return pc_fail_nomem(err);
    pc_columns columns;
    pc_status status = pc_columns_classify(&columns, batch, (pc_kind_rules){0}, err);
    if (status == PC_OK) choose(quantity, batch, &columns, selector);
    pc_columns_free(&columns);
    return status;
}

void pc_quantity_free(pc_quantity *quantity) {
    pc_free(quantity->factors);
    quantity->factors = NULL;
}

pc_status pc_quantity_by_stack(const pc_quantity *quantity, const pc_batch *batch, int64_t **out, pc_error *err) {
    int64_t *totals = *out = pc_alloc_zeroed(batch->stacks.count, sizeof *totals);
    if (!totals) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        PC_EACH (sample, batch->profiles.at[i].samples) {
            int64_t value = pc_multiply_saturating(pc_sample_total(batch, sample), quantity->factors[i]);
            totals[sample->stack] = pc_add_saturating(totals[sample->stack], value);
        }
    }
    return PC_OK;
}

/* The default depends on data yet to come, so all stays but the second view that a recording has of its CPU time. */
static void select_possible_defaults(pc_columns *columns, const pc_batch *batch) {
    pc_columns_select_one(columns, PC_CPU_TIME);
    for (uint32_t i = 0; i < columns->count; i++) {
        pc_column *column = &columns->at[i];
        column->selected |=
            column->kind != PC_KIND_CPU ||
            pc_str_equal(column->type, default_type_of(pc_profile_scope(batch, &batch->profiles.at[i])));
    }
}

static bool is_selected(const void *columns, uint32_t profile) {
    return ((const pc_columns *)columns)->at[profile].selected;
}

static pc_status keep_selected(const pc_batch *batch, const pc_columns *columns, pc_batch **out, pc_error *err) {
    pc_builder builder;
    PC_TRY(pc_builder_start_edit(&builder, batch, err));
    pc_builder_filter_profiles(&builder, is_selected, columns);
    for (uint32_t i = 0; i < builder.batch->profiles.count; i++)
        pc_builder_edit_profile(&builder, i)->attributes = (pc_span){0};
    return pc_builder_finish(&builder, out, err);
}

pc_status pc_quantity_extract(const pc_batch *batch, const pc_selector *selector, pc_batch **out, pc_error *err) {
    pc_columns columns;
    pc_status status = pc_columns_classify(&columns, batch, (pc_kind_rules){0}, err);
    if (status == PC_OK && selector) pc_columns_select_one(&columns, *selector);
    if (status == PC_OK && !selector) select_possible_defaults(&columns, batch);
    if (status == PC_OK) status = keep_selected(batch, &columns, out, err);
    pc_columns_free(&columns);
    return status;
}
