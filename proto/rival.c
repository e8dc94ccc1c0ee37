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
            uint32_t values = sample->attributes.count, timestamps = sample->timestamps.count;
            uint32_t link = sample->values.count ? (uint32_t)batch->values.at[pc_span_end(sample->values) - 1] : 0;
            bool has_shape = values && timestamps ? values == timestamps : values || timestamps;
            if (!has_shape || sample->link >= batch->attributes.count || link >= batch->links.count) return INVALID;
            differs |= values || sample->values.count;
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

/* In 1.8 the id is comments, the original payload its format, and the attributes the payload, which OTLP allows only
 * together with a format. The other two fields that moved have the wrong wire type. */
static verdict profiles_in_1_8(const pc_batch *batch) {
    bool differs = false;
    PC_EACH (profile, batch->profiles) {
        bool has_format = profile->original_payload.size > 0, has_payload = profile->attributes.count > 0;
        if (profile->dropped_attributes || profile->original_format.size || has_format != has_payload) return INVALID;
        if (!reads_as_comments(batch, profile)) return INVALID;
        differs |= has_payload || !pc_is_all_zero(profile->id, sizeof profile->id);
    }
    return differs ? DIFFERENT : SAME;
}

pc_revision pc_decoder_find_rival(const pc_decoder *d) {
    if (d->revision < PC_REVISION_1_9) return PC_ANY_REVISION;
    verdict samples = d->revision == PC_REVISION_1_9 ? SAME : samples_before_1_10(d);
    if (samples == DIFFERENT) return PC_REVISION_1_9;
    return samples == SAME && profiles_in_1_8(d->batch) == DIFFERENT ? PC_REVISION_1_8 : PC_ANY_REVISION;
}
