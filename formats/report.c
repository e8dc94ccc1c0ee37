#include "formats/report.h"

#include "base/memory.h"
#include "formats/frame.h"
#include "pprofile/merge.h"

/* A report spells out each name in each stack at each flush. */
static pc_status check_spelled_out_size(const pc_batch *part, pc_error *err) {
    size_t bytes = 0;
    for (uint32_t stack = 0; stack < part->stacks.count; stack++) {
        for (pc_frames each = pc_frames_of(part, stack); pc_frames_next(&each);) {
            uint32_t name = each.frame.line ? part->functions.at[each.frame.line->function].name : 0;
            bytes += 16 + part->strings.at[name ? name : part->mappings.at[each.frame.location->mapping].filename].size;
            if (bytes > PC_MOST_SPELLED_OUT_BYTES) return pc_fail_spelled_out(err);
        }
    }
    return PC_OK;
}

pc_status pc_report_part(const pc_format *format, const pc_selector *selector, const pc_batch *batch, pc_batch **out,
                         pc_error *err) {
    pc_batch *wanted = NULL;
    if (format->write_quantity)
        PC_TRY(pc_quantity_extract(batch, selector, &wanted, err));
    else if (selector)
        PC_TRY(pc_batch_select(batch, *selector, &wanted, err));
    pc_status status = pc_batches_merge(&(const pc_batch *){wanted ? wanted : batch}, 1, format->grouping, out, err);
    pc_batch_release(&wanted);
    if (status == PC_OK && format->write_quantity) status = check_spelled_out_size(*out, err);
    if (status != PC_OK) pc_batch_release(out);
    return status;
}

static pc_status merge_parts(pc_report *report, pc_error *err) {
    return report->pile.parts.count == 1 ? PC_OK : pc_pile_merge(&report->pile, report->format->grouping, err);
}

/* Merging only once the newcomers outweigh the rest keeps the work linear. One that fails is simply tried again. */
pc_status pc_report_add(pc_report *report, const pc_batch *part, pc_error *err) {
    PC_TRY(pc_pile_add(&report->pile, part, err));
    if (report->pile.bytes > 2 * pc_batch_bytes(report->pile.parts.at[0])) merge_parts(report, err);
    return PC_OK;
}

bool pc_report_is_empty(const pc_report *report) {
    PC_EACH (part, report->pile.parts)
        if ((*part)->profiles.count) return false;
    return true;
}

static bool has_one_type_and_period(const pc_batch *merged) {
    const pc_profile *first = merged->profiles.at;
    PC_EACH (each, merged->profiles)
        if (memcmp(&each->sample_type, &first->sample_type, sizeof each->sample_type) != 0 ||
            memcmp(&each->period_type, &first->period_type, sizeof each->period_type) != 0 ||
            each->period != first->period)
            return false;
    return true;
}

pc_status pc_report_quantity(const pc_report *report, pc_quantity *out, pc_error *err) {
    static const pc_selector any_type = {.literal = {"*", 1}};
    const pc_batch *merged = report->pile.parts.at[0];
    bool stays_as_it_is = !report->selector && report->format->lacks_units && has_one_type_and_period(merged);
    return pc_quantity_choose(out, merged, stays_as_it_is ? &any_type : report->selector, err);
}

static pc_status write_quantity(pc_report *report, const pc_batch *merged, pc_sink sink, pc_error *err) {
    pc_quantity quantity;
    pc_status status = pc_report_quantity(report, &quantity, err);
    if (status == PC_OK) status = report->format->write_quantity(merged, &quantity, sink, err);
    report->omission = quantity.omission;
    if (status == PC_OK)
        pc_error_set(&report->shown, "%.*s in %.*s", PC_STR_ARG(quantity.name), PC_STR_ARG(quantity.unit_name));
    pc_quantity_free(&quantity);
    return status;
}

pc_status pc_report_write(void *report, pc_sink sink, pc_error *err) {
    pc_report *r = report;
    *r->omission.text = '\0';
    PC_TRY(merge_parts(r, err));
    if (r->format->write_quantity) return write_quantity(r, r->pile.parts.at[0], sink, err);
    return r->format->write_types(r->pile.parts.at[0], r->selector, sink, &r->omission, err);
}

void pc_report_free(pc_report *report) {
    pc_pile_free(&report->pile);
}
