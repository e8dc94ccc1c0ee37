#include "cli/coverage.h"

#include "cli/console.h"

/* The period counts too, as `samples/count` is CPU time only with one. */
static uint64_t hash_type(const pc_batch *batch, const pc_profile *profile) {
    const uint32_t names[] = {profile->sample_type.type, profile->sample_type.unit, profile->period_type.type};
    uint64_t hash = 0;
    for (size_t i = 0; i < PC_COUNT(names); i++)
        hash = pc_hash(hash, batch->strings.at[names[i]].at, batch->strings.at[names[i]].size);
    return hash;
}

pc_status pc_coverage_add(pc_coverage *coverage, const char *input, const pc_batch *batch, pc_error *err) {
    PC_EACH (profile, batch->profiles) {
        pc_offered_type offer = {input, hash_type(batch, profile)};
        bool is_new = PC_TUPLE_NUMBER(&coverage->known, (uintptr_t)input, offer.type) == coverage->offers.count;
        if (coverage->known.failed || (is_new && !PC_TABLE_PUSH(&coverage->offers, offer))) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static pc_status note_shown_types(pc_coverage *coverage, const pc_report *report, pc_error *err) {
    const pc_batch *merged = report->pile.parts.at[0];
    pc_quantity quantity;
    pc_status status = pc_report_quantity(report, &quantity, err);
    for (uint32_t i = 0; status == PC_OK && i < merged->profiles.count; i++)
        if (quantity.factors[i]) PC_TUPLE_NUMBER(&coverage->shown, hash_type(merged, &merged->profiles.at[i]));
    pc_quantity_free(&quantity);
    return coverage->shown.failed ? pc_fail_nomem(err) : status;
}

pc_status pc_coverage_warn(pc_coverage *coverage, const pc_report *report, pc_error *err) {
    PC_TRY(note_shown_types(coverage, report, err));
    uint32_t shown_types = pc_tuples_count(&coverage->shown);
    const pc_offered_type *offers = coverage->offers.at;
    for (uint32_t i = 0; i < coverage->offers.count;) {
        const char *input = offers[i].input;
        bool is_shown = false;
        for (; i < coverage->offers.count && offers[i].input == input; i++)
            is_shown |= PC_TUPLE_NUMBER(&coverage->shown, offers[i].type) < shown_types;
        if (!is_shown)
            pc_print_warning("%s has nothing of the one quantity that the report shows; see --metric", input);
    }
    return PC_OK;
}

void pc_coverage_free(pc_coverage *coverage) {
    PC_TABLE_RELEASE(&coverage->offers);
    pc_tuples_free(&coverage->known);
    pc_tuples_free(&coverage->shown);
}
