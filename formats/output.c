#include "formats/output.h"

#include "pprofile/concat.h"

static bool is_selected(const void *columns, uint32_t profile) {
    return ((const pc_columns *)columns)->at[profile].selected;
}

/* Leaves `*out` alone if there is nothing to remove. */
static pc_status drop_unselected(const pc_batch *batch, const pc_columns *columns, pc_batch **out, pc_error *err) {
    bool changed = false;
    PC_EACH (column, *columns) changed |= !column->selected;
    pc_builder builder;
    PC_TRY(pc_builder_start_edit(&builder, batch, err));
    if (changed) pc_builder_filter_profiles(&builder, is_selected, columns);
    changed |= pc_builder_drop_original_payloads(&builder);
    return pc_builder_finish_edit(&builder, PC_OK, changed, out, err);
}

static pc_status select_types(const pc_batch *batch, pc_selector selector, pc_batch **out, pc_error *err) {
    pc_columns columns;
    pc_status status = pc_columns_classify(&columns, batch, (pc_kind_rules){0}, err);
    if (status == PC_OK) pc_columns_select(&columns, selector);
    if (status == PC_OK) status = drop_unselected(batch, &columns, out, err);
    pc_columns_free(&columns);
    return status;
}

static pc_status join(pc_output *output, const pc_record *record, pc_error *err) {
    output->has_profiles |= record->batch->profiles.count > 0;
    if (!output->all.batch && !output->joined.batch) {
        output->all = *record;
        pc_batch_retain(record->batch);
        pc_blob_retain(record->request);
        return PC_OK;
    }
    if (!output->joined.batch) {
        PC_TRY(pc_builder_start(&output->joined, err));
        PC_TRY(pc_builder_concat(&output->joined, output->all.batch, err));
        pc_record_clear(&output->all);
    }
    return pc_builder_concat(&output->joined, record->batch, err);
}

static pc_status add_profiles(pc_output *output, const pc_record *record, pc_error *err) {
    pc_record selected = {0};
    if (output->style.selector) PC_TRY(select_types(record->batch, *output->style.selector, &selected.batch, err));
    pc_status status = join(output, selected.batch ? &selected : record, err);
    pc_record_clear(&selected);
    return status;
}

static pc_status add_to_report(pc_output *output, const pc_batch *batch, pc_error *err) {
    pc_batch *part = NULL;
    PC_TRY(pc_report_part(batch, output->style.selector, &part, err));
    output->has_profiles |= part->profiles.count > 0;
    pc_status status = pc_report_add(&output->report, part, err);
    pc_batch_release(&part);
    return status;
}

pc_status pc_output_add(pc_output *output, const pc_record *record, pc_error *err) {
    return output->format->write ? add_profiles(output, record, err) : add_to_report(output, record->batch, err);
}

static pc_status finish_report(pc_output *output, pc_error *err) {
    const pc_batch *merged;
    PC_TRY(pc_report_merged(&output->report, &merged, err));
    output->all.batch = pc_batch_retain(merged);
    return pc_quantity_choose(&output->quantity, merged, output->style.selector, err);
}

pc_status pc_output_finish(pc_output *output, pc_error *err) {
    if (!output->format->write) return finish_report(output, err);
    if (output->all.batch) return PC_OK;
    if (!output->joined.batch) PC_TRY(pc_builder_start(&output->joined, err));
    return pc_builder_finish(&output->joined, &output->all.batch, err);
}

pc_status pc_output_write(void *output, pc_sink sink, pc_error *err) {
    const pc_output *o = output;
    if (o->format->write) return o->format->write(&o->all, &o->style, sink, err);
    return o->format->write_report(o->all.batch, &o->quantity, sink, err);
}

void pc_output_free(pc_output *output) {
    pc_quantity_free(&output->quantity);
    pc_report_free(&output->report);
    pc_builder_free(&output->joined);
    pc_record_clear(&output->all);
}
