/* A request of 1.8 or later, down to its samples. The dictionary is read first, wherever it is. */
#include "base/number.h"
#include "pprofile/zero_rows.h"
#include "proto/decoder.h"

/* Takes the rest of the request to be like this profile, with a few attributes and one number to a sample. */
static void guess_pools(pc_decoder *d, size_t sample_count, size_t profile_bytes) {
    enum { MOST_PROFILES_ALIKE = 256 }; /* the rest may as well be one large original payload */
    size_t samples = sample_count * d->resource_bytes / profile_bytes;
    samples = PC_MIN(samples, sample_count * MOST_PROFILES_ALIKE);
    d->guesses.attribute_indices = samples * 7 / 2;
    d->guesses.values = d->guesses.timestamps = samples * 5 / 4;
}

/* For a field that only 1.8 has, in another revision. 1.9 would lose it; in 1.10 it may be one of a revision to come.
 */
static void skip_field_of_1_8(pc_decoder *d, pc_reader *in, uint64_t tag) {
    d->seen.fields_of_1_8 = true;
    if (d->revision == PC_CURRENT_REVISION)
        pc_read_unknown(in, tag, 0);
    else
        PC_READER_FAIL(in, "field %u is one of revision 1.8", (unsigned)(tag >> 3));
}

static void decode_type(pc_decoder *d, pc_reader in, pc_quantity_type *type, uint32_t *temporality) {
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag == VARINT(TYPE_NAME)) {
            type->type = pc_read_name(d, &in, "type_strindex");
        } else if (tag == VARINT(TYPE_UNIT)) {
            type->unit = pc_read_name(d, &in, "unit_strindex");
        } else if (tag >> 3 == TYPE_TEMPORALITY_IN_1_8 && d->revision != PC_REVISION_1_8) {
            skip_field_of_1_8(d, &in, tag);
        } else if (tag == VARINT(TYPE_TEMPORALITY_IN_1_8)) {
            *temporality = (uint32_t)pc_read_varint(&in);
            d->seen.fields_of_1_8 = true;
        } else {
            pc_read_unknown(&in, tag, TYPE_TEMPORALITY_IN_1_8);
        }
    }
}

typedef struct {
    pc_profile profile;
    pc_extra extra;
    size_t occurrences[PROFILE_ATTRIBUTES]; /* of the singular fields */
} profile_draft;

static void decode_comments(pc_decoder *d, pc_reader in, pc_span *comments) {
    for (; pc_reader_has_more(&in) && d->fault.status == PC_OK; comments->count++) {
        uint32_t string = pc_read_name(d, &in, "comment_strindices");
        pc_decoder_allocated(d, PC_TABLE_PUSH(&d->extras.comments, string));
    }
}

/* `tag` is as 1.10 numbers the field, and `tag_as_sent` is for errors. */
static void decode_profile_field(pc_decoder *d, pc_reader *in, uint64_t tag, uint64_t tag_as_sent,
                                 profile_draft *draft) {
    pc_profile *profile = &draft->profile;
    uint64_t field = tag >> 3;
    if (field < PROFILE_ATTRIBUTES) pc_decoder_allow_parts(d, ++draft->occurrences[field], tag_as_sent >> 3);
    switch (tag) {
    case BYTES(PROFILE_SAMPLE_TYPE):
        decode_type(d, pc_read_body(in), &profile->sample_type, &draft->extra.temporality);
        break;
    case BYTES(PROFILE_PERIOD_TYPE): decode_type(d, pc_read_body(in), &profile->period_type, &(uint32_t){0}); break;
    case FIXED64(PROFILE_TIME): profile->time_ns = pc_read_fixed64(in); break;
    case VARINT(PROFILE_DURATION): profile->duration_ns = pc_read_varint(in); break;
    case VARINT(PROFILE_PERIOD): profile->period = (int64_t)pc_read_varint(in); break;
    case BYTES(PROFILE_ID): pc_decode_id(d, pc_read_str(in), profile->id, sizeof profile->id, "profile_id"); break;
    case VARINT(PROFILE_DROPPED): profile->dropped_attributes = (uint32_t)pc_read_varint(in); break;
    case BYTES(PROFILE_ORIGINAL_FORMAT): profile->original_format = pc_decode_text(d, pc_read_str(in)); break;
    case BYTES(PROFILE_ORIGINAL_PAYLOAD):
        d->batch->edited |= profile->original_payload.size > 0; /* no filter would see the overruled one */
        profile->original_payload = pc_read_str(in);
        break;
    case VARINT(PROFILE_ATTRIBUTES):
    case BYTES(PROFILE_ATTRIBUTES):
        pc_decode_attribute_indices(d, pc_read_varints(in, tag), &profile->attributes);
        break;
    default: pc_read_unknown(in, tag_as_sent, PROFILE_ATTRIBUTES_IN_1_8);
    }
}

static void decode_field_of_any_numbering(pc_decoder *d, pc_reader *in, uint64_t tag, profile_draft *draft) {
    uint64_t field = tag >> 3;
    if (d->revision != PC_REVISION_1_8 && field == PROFILE_ATTRIBUTES_IN_1_8) {
        skip_field_of_1_8(d, in, tag);
    } else if (d->revision != PC_REVISION_1_8 || field < PROFILE_COMMENTS_IN_1_8 || field > PROFILE_ATTRIBUTES_IN_1_8) {
        decode_profile_field(d, in, tag, tag, draft);
    } else if (field > PROFILE_COMMENTS_IN_1_8) {
        d->seen.fields_of_1_8 |= field == PROFILE_ID_IN_1_8 || field == PROFILE_ATTRIBUTES_IN_1_8;
        decode_profile_field(d, in, (field - 1) << 3 | (tag & 7), tag, draft);
    } else if (tag == BYTES(field) || tag == VARINT(field)) {
        decode_comments(d, pc_read_varints(in, tag), &draft->extra.comments);
    } else {
        pc_read_unknown(in, tag, PROFILE_ATTRIBUTES_IN_1_8);
    }
}

/* Samples wait until the other fields are read, and they are counted. */
static void decode_profile(void *context, pc_decoder *d, pc_reader in) {
    (void)context;
    profile_draft draft = {.profile.scope = d->batch->scopes.count - 1,
                           .extra.comments.start = d->extras.comments.count};
    pc_reader samples = in;
    size_t sample_count = 0, empty_samples = 0, profile_bytes = pc_reader_size(&in);
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (PC_LIKELY(tag == BYTES(PROFILE_SAMPLES))) {
            pc_tally run = pc_read_run(&in, BYTES(PROFILE_SAMPLES));
            sample_count += run.count;
            empty_samples += run.empties;
            samples.end = in.at;
        } else {
            pc_reader field = in;
            decode_field_of_any_numbering(d, &field, tag, &draft);
            in.at = d->fault.status == PC_OK ? field.at : in.end;
        }
    }
    pc_profile *profile = &draft.profile;
    d->seen.dropped_count |= draft.occurrences[PROFILE_DROPPED] > 0;
    d->seen.payload_without_format |= profile->original_payload.size && !profile->original_format.size;
    if (sample_count && d->fault.status == PC_OK && pc_decoder_allow_empties(d, empty_samples, sizeof(pc_sample))) {
        guess_pools(d, sample_count, profile_bytes);
        pc_decode_samples(d, samples, sample_count, &profile->samples);
    }
    if (d->revision == PC_REVISION_1_8) pc_decoder_allocated(d, PC_TABLE_PUSH(&d->extras.of_profiles, draft.extra));
    if (!pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->profiles, *profile))) PC_TABLE_RELEASE(&profile->samples);
}

static pc_status attach_extras(pc_decoder *d) {
    pc_builder builder;
    if (pc_builder_start_in_place(&builder, d->batch, d->fault.err) == PC_OK) pc_extras_attach(&d->extras, &builder);
    pc_status status = pc_builder_status(&builder, d->fault.err);
    pc_builder_free(&builder);
    return status;
}

pc_status pc_decode_tuned(pc_decoder *d, pc_reader request) {
    pc_reader dictionary = pc_decode_gather(d, request, DATA_DICTIONARY);
    PC_TRY(d->fault.status);
    pc_decode_dictionary(d, dictionary);
    PC_TRY_AT(d->fault.status, d->fault.err, "dictionary");

    d->resource_bytes = pc_reader_size(&request) - pc_reader_size(&dictionary);
    pc_decoder_identify_keys(d);
    pc_decode_groups(d, request, decode_profile, NULL);
    PC_TRY(d->fault.status);
    if (d->is_guess) PC_TRY(pc_decoder_weigh_guess(d));
    PC_TRY(pc_batch_restore_zero_rows(d->batch, d->fault.err));
    d->findings.can_pass_on = !d->batch->edited;
    return d->revision == PC_REVISION_1_8 ? attach_extras(d) : PC_OK;
}
