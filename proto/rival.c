/* Whether a request that reads well as 1.9 or 1.10 would also read well, and differently, as an older revision.
 * Only field numbers differ between these, so the rows tell, and nothing is decoded twice. A current request is
 * nearly always cleared by a flag, or by its first sample. */
#include "proto/decoder.h"

typedef enum { INVALID, SAME, DIFFERENT } verdict;

/* Before 1.10, the fields that were read as attributes, link and values are values, attributes and link. */
static verdict samples_before_1_10(const pc_decoder *d) {
    const pc_batch *batch = d->batch;
    if (d->seen.packed_values || d->seen.string_references) return INVALID;
    bool differs = d->seen.links;
    PC_EACH (profile, batch->profiles) {
        PC_EACH (sample, profile->samples) {
            uint32_t old_values = sample->attributes.count, old_attribute = sample->link,
                     events = sample->timestamps.count;
            uint32_t old_link = sample->values.count ? (uint32_t)batch->values.at[pc_span_end(sample->values) - 1] : 0;
            if (!pc_is_sample_shape(old_values, events) || old_attribute >= batch->attributes.count ||
                old_link >= batch->links.count)
                return INVALID;
            differs |= old_values || sample->values.count;
        }
    }
    return differs ? DIFFERENT : SAME;
}

static bool reads_as_comments(const pc_batch *batch, const pc_profile *profile) {
    pc_error ignored;
    pc_fault fault = {.err = &ignored};
    pc_reader in = {profile->id, profile->id + sizeof profile->id, &fault};
    while (pc_reader_has_more(&in))
        if ((uint32_t)pc_read_varint(&in) >= batch->strings.count) return false;
    return fault.status == PC_OK;
}

/* In 1.8 the id is comments, the original payload is its format, and the attributes are the payload, which OTLP allows
 * only with a format. The other two fields that moved have the wrong wire type. */
static verdict profiles_in_1_8(const pc_decoder *d) {
    if (d->seen.dropped_count) return INVALID;
    bool differs = false;
    PC_EACH (profile, d->batch->profiles) {
        bool has_format_in_1_8 = profile->original_payload.size > 0, has_payload_in_1_8 = profile->attributes.count > 0;
        if (profile->original_format.size || (has_payload_in_1_8 && !has_format_in_1_8)) return INVALID;
        if (!reads_as_comments(d->batch, profile)) return INVALID;
        differs |= has_format_in_1_8 || !pc_is_all_zero(profile->id, sizeof profile->id);
    }
    return differs ? DIFFERENT : SAME;
}

/* The attributes of a profile of 1.9, whatever is wrong with them, are a fine original payload in 1.8. */
static pc_status weigh_guess_of_1_8(pc_decoder *d) {
    if (!d->seen.payload_without_format || d->seen.fields_of_1_8) return PC_OK;
    d->samples_read = 0;
    return pc_fail(d->fault.err, PC_INVALID, "an original_payload has no format");
}

pc_status pc_decoder_weigh_guess(pc_decoder *d) {
    if (d->revision == PC_REVISION_1_8) return weigh_guess_of_1_8(d);
    verdict samples = d->revision == PC_REVISION_1_9 ? SAME : samples_before_1_10(d);
    if (samples == INVALID) return PC_OK;
    verdict profiles = profiles_in_1_8(d);
    if (d->seen.fields_of_1_8 && profiles != INVALID) {
        d->samples_read = 0;
        return pc_fail(d->fault.err, PC_INVALID, "has fields of revision 1.8");
    }
    if (samples == DIFFERENT)
        d->findings.rival = PC_REVISION_1_9;
    else if (profiles == DIFFERENT)
        d->findings.rival = PC_REVISION_1_8;
    return PC_OK;
}
