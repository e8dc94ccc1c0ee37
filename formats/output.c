#include "formats/output.h"

#include "pprofile/concat.h"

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
    if (output->style.selector) PC_TRY(pc_batch_select(record->batch, *output->style.selector, &selected.batch, err));
    pc_status status = join(output, selected.batch ? &selected : record, err);
    pc_record_clear(&selected);
    return status;
}

static pc_status add_to_report(pc_output *output, const pc_batch *batch, pc_error *err) {
    pc_batch *part = NULL;
    PC_TRY(pc_report_part(output->format, output->style.selector, batch, &part, err));
    output->has_profiles |= part->profiles.count > 0;
    pc_status status = pc_report_add(&output->report, part, err);
    pc_batch_release(&part);
    return status;
}

void pc_output_start(pc_output *output, const pc_format *format) {
    output->format = output->report.format = format;
    output->report.selector = output->style.selector;
}

pc_status pc_output_add(pc_output *output, const pc_record *record, pc_error *err) {
    if (pc_format_is_report(output->format)) return add_to_report(output, record->batch, err);
    return add_profiles(output, record, err);
}

static pc_status finish_joining(pc_output *output, pc_error *err) {
    if (output->all.batch) return PC_OK;
    if (!output->joined.batch) PC_TRY(pc_builder_start(&output->joined, err));
    return pc_builder_finish(&output->joined, &output->all.batch, err);
}

pc_status pc_output_write(void *output, pc_sink sink, pc_error *err) {
    pc_output *o = output;
    if (pc_format_is_report(o->format)) return pc_report_write(&o->report, sink, err);
    PC_TRY(finish_joining(o, err));
    return o->format->write(&o->all, &o->style, sink, err);
}

void pc_output_free(pc_output *output) {
    pc_report_free(&output->report);
    pc_builder_free(&output->joined);
    pc_record_clear(&output->all);
}
