/* The request, down to its samples. The dictionary is read first, wherever it is. */
#include "proto/tuned.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "pprofile/zero_rows.h"
#include "proto/decoder.h"

PC_HOT void decode_values(pc_decoder *d, pc_reader in) {
    if (!PC_POOL_RESERVE(d, values, pc_reader_size(&in))) return;
    int64_t *first = d->batch->values.writable + d->batch->values.count, *next = first;
    while (pc_reader_has_more(&in)) *next++ = (int64_t)pc_read_varint(&in);
    d->batch->values.count += (uint32_t)(next - first);
}

PC_HOT void decode_timestamps(pc_decoder *d, pc_reader in) {
    if (!PC_POOL_RESERVE(d, timestamps, pc_reader_size(&in) / sizeof(uint64_t) + 1)) return;
    uint64_t *first = d->batch->timestamps.writable + d->batch->timestamps.count, *next = first;
    while (pc_reader_has_more(&in)) *next++ = pc_read_fixed64(&in);
    d->batch->timestamps.count += (uint32_t)(next - first);
}

static uint32_t first_key_like(pc_decoder *d, pc_index *seen, uint32_t key) {
    const pc_str *strings = d->batch->strings.at;
    if (strings[key].size == 0) return 0;
    uint64_t hash = pc_hash(0, strings[key].at, strings[key].size);
    for (pc_probe probe = pc_index_probe(seen, hash); pc_probe_next(&probe);)
        if (pc_str_equal(strings[probe.row], strings[key])) return probe.row;
    pc_decoder_allocated(d, pc_index_add(seen, hash, key));
    return key;
}

/* A string table may repeat a text, and repair may make two texts one. So keys go by text, each hashed once. */
static void identify_keys(pc_decoder *d) {
    const pc_batch *batch = d->batch;
    d->keys = pc_alloc_zeroed((size_t)batch->attributes.count + batch->strings.count, sizeof *d->keys);
    if (!pc_decoder_allocated(d, d->keys != NULL)) return;
    uint32_t *by_string = d->keys + batch->attributes.count;
    pc_index seen = {0};
    for (uint32_t i = 0; i < batch->attributes.count; i++) {
        uint32_t key = batch->attributes.at[i].key;
        if (key && !by_string[key]) by_string[key] = first_key_like(d, &seen, key);
        d->keys[i] = by_string[key];
    }
    pc_index_free(&seen);
    d->key_users = memset(by_string, 0, batch->strings.count * sizeof *by_string);
}

PC_HOT void check_keys_differ(pc_decoder *d, pc_span attributes) {
    const pc_batch *batch = d->batch;
    const uint32_t *indices = batch->attribute_indices.at + attributes.start;
    uint32_t this_sample = ++d->samples_seen;
    for (uint32_t i = 0; i < attributes.count; i++) {
        uint32_t key = d->keys[indices[i]];
        if (!PC_LIKELY(d->key_users[key] != this_sample))
            pc_fault_set(&d->fault, PC_INVALID, "attribute_indices has the key \"%.*s\" twice",
                         PC_STR_ARG(batch->strings.at[key]));
        d->key_users[key] = this_sample;
    }
}

PC_HOT void check_shape(pc_decoder *d, uint32_t values, uint32_t timestamps) {
    if (values == 0 && timestamps == 0)
        pc_fault_set(&d->fault, PC_INVALID, "has neither values nor timestamps; is it from before OTLP 1.10?");
    else if (values != 0 && timestamps != 0 && values != timestamps)
        pc_fault_set(&d->fault, PC_INVALID, "has %u values for %u timestamps", values, timestamps);
}

PC_HOT pc_sample decode_sample(pc_decoder *d, pc_reader in) {
    const pc_batch *batch = d->batch;
    pc_sample sample = {.values.start = batch->values.count, .timestamps.start = batch->timestamps.count};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(SAMPLE_STACK): sample.stack = pc_read_index(&in, batch->stacks.count, "stack_index"); break;
        case VARINT(SAMPLE_LINK): sample.link = pc_read_index(&in, batch->links.count, "link_index"); break;
        case BYTES(SAMPLE_ATTRIBUTES): pc_decode_attribute_indices(d, pc_read_body(&in), &sample.attributes); break;
        case BYTES(SAMPLE_VALUES): decode_values(d, pc_read_body(&in)); break;
        case BYTES(SAMPLE_TIMESTAMPS): decode_timestamps(d, pc_read_body(&in)); break;
        case VARINT(SAMPLE_ATTRIBUTES):
            pc_decode_attribute_indices(d, pc_read_unpacked_varint(&in), &sample.attributes);
            break;
        case VARINT(SAMPLE_VALUES): decode_values(d, pc_read_unpacked_varint(&in)); break;
        case FIXED64(SAMPLE_TIMESTAMPS): decode_timestamps(d, pc_read_bytes(&in, sizeof(uint64_t))); break;
        default: pc_read_unknown(&in, tag, SAMPLE_TIMESTAMPS);
        }
    }
    sample.values.count = batch->values.count - sample.values.start;
    sample.timestamps.count = batch->timestamps.count - sample.timestamps.start;
    check_shape(d, sample.values.count, sample.timestamps.count);
    if (sample.attributes.count > 1) check_keys_differ(d, sample.attributes);
    return sample;
}

/* `in` runs from the first sample of a profile to the last. */
static void decode_samples(pc_decoder *d, pc_reader in, size_t count, pc_samples *samples) {
    if (!pc_decoder_allocated(d, PC_TABLE_RESERVE(samples, count))) return;
    pc_sample *rows = samples->writable;
    pc_reader body;
    for (size_t i = 0; pc_read_next_body(&in, BYTES(PROFILE_SAMPLES), &body); i++) {
        rows[i] = decode_sample(d, body);
        if (PC_FAULT_AT(d, "samples[%zu]", i)) return;
    }
    samples->count = (uint32_t)count;
}

/* Takes the rest of the request to be like this profile, with a few attributes and one number to a sample. */
static void guess_pools(pc_decoder *d, size_t sample_count, size_t profile_bytes) {
    enum { MOST_PROFILES_ALIKE = 256 }; /* the rest may as well be one large original payload */
    size_t samples = sample_count * d->resource_bytes / profile_bytes;
    samples = PC_MIN(samples, sample_count * MOST_PROFILES_ALIKE);
    d->guesses.attribute_indices = samples * 7 / 2;
    d->guesses.values = d->guesses.timestamps = samples * 5 / 4;
}

static void decode_type(pc_decoder *d, pc_reader in, pc_quantity_type *type) {
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case VARINT(TYPE_NAME): type->type = pc_read_name(d, &in, "type_strindex"); break;
        case VARINT(TYPE_UNIT): type->unit = pc_read_name(d, &in, "unit_strindex"); break;
        default: pc_read_unknown(&in, tag, TYPE_UNIT);
        }
    }
}

static void decode_profile_field(pc_decoder *d, pc_reader *in, uint64_t tag, pc_profile *profile) {
    switch (tag) {
    case BYTES(PROFILE_SAMPLE_TYPE): decode_type(d, pc_read_body(in), &profile->sample_type); break;
    case BYTES(PROFILE_PERIOD_TYPE): decode_type(d, pc_read_body(in), &profile->period_type); break;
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
    default: pc_read_unknown(in, tag, PROFILE_ATTRIBUTES);
    }
}

/* Samples wait until the other fields are read, and they are counted. */
static void decode_profile(pc_decoder *d, pc_reader in) {
    pc_profile profile = {.scope = d->batch->scopes.count - 1};
    pc_reader samples = in;
    size_t sample_count = 0, profile_bytes = pc_reader_size(&in);
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (PC_LIKELY(tag == BYTES(PROFILE_SAMPLES))) {
            pc_read_body(&in);
            samples.end = in.at;
            sample_count++;
        } else {
            pc_reader field = in;
            decode_profile_field(d, &field, tag, &profile);
            in.at = field.at;
        }
    }
    if (sample_count && d->fault.status == PC_OK) {
        guess_pools(d, sample_count, profile_bytes);
        decode_samples(d, samples, sample_count, &profile.samples);
    }
    if (!pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->profiles, profile))) PC_TABLE_RELEASE(&profile.samples);
}

/* The fields of a ResourceProfiles or a ScopeProfiles, its head aside. Returns the schema URL. */
static pc_str decode_group(pc_decoder *d, pc_reader in, const char *name,
                           void (*decode_member)(pc_decoder *, pc_reader)) {
    pc_str schema_url = {0};
    for (size_t i = 0; pc_reader_has_more(&in) && d->fault.status == PC_OK;) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(GROUP_HEAD): pc_read_body(&in); break;
        case BYTES(GROUP_SCHEMA_URL): schema_url = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(GROUP_MEMBERS):
            decode_member(d, pc_read_body(&in));
            if (!PC_FAULT_AT(d, "%s[%zu]", name, i)) i++;
            break;
        default: pc_read_unknown(&in, tag, GROUP_SCHEMA_URL);
        }
    }
    return schema_url;
}

static void decode_scope_profiles(pc_decoder *d, pc_reader in) {
    pc_scope scope = pc_decode_scope(d, pc_decode_gather(d, in, GROUP_HEAD));
    scope.resource = d->batch->resources.count - 1;
    if (PC_FAULT_AT(d, "scope") || !pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->scopes, scope))) return;
    pc_str schema_url = decode_group(d, in, "profiles", decode_profile);
    d->batch->scopes.writable[d->batch->scopes.count - 1].schema_url = schema_url;
}

static void decode_resource_profiles(pc_decoder *d, pc_reader in) {
    pc_resource resource = pc_decode_resource(d, pc_decode_gather(d, in, GROUP_HEAD));
    if (PC_FAULT_AT(d, "resource") || !pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->resources, resource))) return;
    pc_str schema_url = decode_group(d, in, "scope_profiles", decode_scope_profiles);
    d->batch->resources.writable[d->batch->resources.count - 1].schema_url = schema_url;
}

static pc_status decode_request(pc_decoder *d, pc_reader in) {
    pc_reader dictionary = pc_decode_gather(d, in, DATA_DICTIONARY);
    PC_TRY(d->fault.status);
    pc_decode_dictionary(d, dictionary);
    PC_TRY_AT(d->fault.status, d->fault.err, "dictionary");

    d->resource_bytes = pc_reader_size(&in) - pc_reader_size(&dictionary);
    identify_keys(d);
    PC_TRY(d->fault.status);
    for (size_t i = 0; pc_reader_has_more(&in);) {
        uint64_t tag = pc_read_varint(&in);
        if (tag == BYTES(DATA_RESOURCES)) {
            decode_resource_profiles(d, pc_read_body(&in));
            PC_TRY_AT(d->fault.status, d->fault.err, "resource_profiles[%zu]", i);
            i++;
        } else {
            pc_read_unknown(&in, tag, tag == BYTES(DATA_DICTIONARY) ? 0 : DATA_DICTIONARY);
        }
    }
    PC_TRY(d->fault.status);
    return pc_batch_restore_zero_rows(d->batch, d->fault.err);
}

pc_status pc_otlp_decode(pc_blob *request, uint32_t max_depth, pc_batch **out, pc_error *err) {
    pc_str bytes = request->bytes;
    if (bytes.size > INT32_MAX) return pc_fail(err, PC_TOO_LARGE, "%zu bytes are too many for protobuf", bytes.size);
    pc_decoder d = {.fault.err = err, .batch = pc_batch_create(NULL), .max_depth = max_depth};
    if (!d.batch) return pc_fail_nomem(err);
    d.batch->store->request = pc_blob_retain(request);

    const uint8_t *start = (const uint8_t *)bytes.at;
    pc_status status = decode_request(&d, (pc_reader){start, start + bytes.size, &d.fault});
    if (status == PC_OK) *out = pc_batch_retain(d.batch);
    pc_batch_release(&d.batch);
    pc_free(d.keys);
    return status;
}
