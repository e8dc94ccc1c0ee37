/* The names of the columns, and the period. What `samples` counts is said only by the period or by the columns beside
 * it, which in a merge may be those of another recording. Such a column then says its kind in its name. */
#include "formats/pprof/writer.h"

static const pc_pprof_column *column_at(const pc_pprof_writer *w, uint32_t place) {
    return &w->layout.columns.at[w->layout.order.at[place]];
}

static uint32_t shown_place(const pc_pprof_writer *w) {
    return pc_pprof_place(&w->layout, w->layout.shown);
}

/* The batch of the file's strings gets the empty profiles that a reader would make of the columns. */
static pc_status sketch_reading(pc_pprof_writer *w, pc_quantity_type period_type, pc_error *err) {
    pc_builder_add_resource(&w->strings, (pc_resource){0});
    pc_builder_add_scope(&w->strings, (pc_scope){0});
    for (uint32_t i = 0; i < w->layout.order.count; i++) {
        const pc_pprof_column *column = column_at(w, pc_pprof_type_at(i, shown_place(w)));
        pc_profile profile = {.period_type = period_type, .sample_type.type = pc_pprof_put_text(w, column->type)};
        profile.sample_type.unit = pc_pprof_put_text(w, column->unit);
        pc_builder_add_profile(&w->strings, profile);
    }
    return pc_builder_status(&w->strings, err);
}

static bool rename_first_misread(pc_pprof_writer *w, const pc_columns *as_read) {
    for (uint32_t i = 0; i < as_read->count; i++) {
        const pc_pprof_column *column = column_at(w, pc_pprof_type_at(i, shown_place(w)));
        if (as_read->at[i].kind == column->kind || !pc_str_equal(as_read->at[i].type, column->type)) continue;
        pc_buf_printf(&w->scratch, "%s_", pc_kind_names[column->kind]);
        pc_buf_add(&w->scratch, column->type);
        uint32_t name = pc_pprof_put_scratch(w);
        pc_profile *profile = pc_builder_edit_profile(&w->strings, i);
        if (profile) profile->sample_type.type = name;
        return !w->strings.failed;
    }
    return false;
}

/* A new name may change what the other columns inherit. */
static pc_status rename_misread(pc_pprof_writer *w, pc_error *err) {
    pc_status status = PC_OK;
    for (bool has_renamed = true; has_renamed;) {
        pc_columns as_read;
        status = pc_columns_classify(&as_read, w->strings.batch, (pc_kind_rules){0}, err);
        has_renamed = status == PC_OK && rename_first_misread(w, &as_read);
        pc_columns_free(&as_read);
    }
    return status;
}

static void write_type(pc_pprof_writer *w, unsigned field, pc_quantity_type type) {
    pc_pprof_numbers numbers = {{[PPROF_TYPE_NAME] = type.type, [PPROF_TYPE_UNIT] = type.unit}};
    pc_pprof_write_numbers(&w->out, field, &numbers);
}

pc_status pc_pprof_write_types(pc_pprof_writer *w, pc_error *err) {
    const pc_pprof_layout *layout = &w->layout;
    pc_quantity_type period_type = {.type = pc_pprof_put_string(w, layout->period_type.type)};
    period_type.unit = pc_pprof_put_string(w, layout->period_type.unit);
    PC_TRY(sketch_reading(w, period_type, err));
    PC_TRY(rename_misread(w, err));

    const pc_profile *as_read = w->strings.batch->profiles.at;
    uint32_t shown = shown_place(w);
    for (uint32_t place = 0; place < layout->order.count; place++)
        write_type(w, PPROF_SAMPLE_TYPES, as_read[place == shown ? 0 : place + (place < shown)].sample_type);
    if (layout->is_shown_by_name || shown + 1 < layout->order.count)
        pc_write_number(&w->out, PPROF_DEFAULT_TYPE, as_read->sample_type.type);
    if (period_type.type || period_type.unit) write_type(w, PPROF_PERIOD_TYPE, period_type);
    pc_write_number(&w->out, PPROF_PERIOD, (uint64_t)layout->period);
    return PC_OK;
}

/* The period of a count matters unless a total has converted it, or its recording has other columns to go by. */
static bool misses_its_period(const pc_pprof_writer *w, uint32_t profile) {
    const pc_columns *kinds = &w->layout.kinds;
    bool is_alone = kinds->at[profile].recording == profile &&
                    (profile + 1 == kinds->count || kinds->at[profile + 1].recording != profile);
    return is_alone && kinds->at[profile].inherits_kind && !w->layout.shares.at[profile].factor &&
           pc_pprof_loses_period(&w->layout, w->batch, profile);
}

static void note_profile(const pc_pprof_writer *w, uint32_t profile, pc_error *omission) {
    pc_str type = w->layout.kinds.at[profile].type, unit = w->layout.kinds.at[profile].unit;
    pc_pprof_share share = w->layout.shares.at[profile];
    if (share.own == PC_PPROF_NO_COLUMN && !share.factor)
        pc_error_set(omission, "the file leaves out %.*s/%.*s of a recording that adds another type to that total",
                     PC_STR_ARG(type), PC_STR_ARG(unit));
    else if (misses_its_period(w, profile))
        pc_error_set(omission, "%.*s/%.*s has samples of another period than the one that pprof has room for",
                     PC_STR_ARG(type), PC_STR_ARG(unit));
}

void pc_pprof_note_omission(const pc_pprof_writer *w, pc_error *omission) {
    const pc_pprof_layout *layout = &w->layout;
    for (uint32_t i = 0; i < layout->shares.count; i++) note_profile(w, i, omission);
    for (uint32_t i = 0; layout->order.count == PC_PPROF_MOST_COLUMNS && i < layout->columns.count; i++) {
        const pc_pprof_column *column = &layout->columns.at[i];
        if (column->place != PC_PPROF_NO_COLUMN) continue;
        pc_error_set(omission, "the file has room for %d of %u types, and leaves out the rest, from %.*s/%.*s on",
                     PC_PPROF_MOST_COLUMNS, layout->columns.count, PC_STR_ARG(column->type), PC_STR_ARG(column->unit));
        break;
    }
}
