/* Samples of 1.8 and later, however they are written. The usual ones take a shortcut. */
#include "base/hash.h"
#include "base/memory.h"
#include "proto/shortcuts.h"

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
    uint64_t hash = pc_hash(0, strings[key].at, strings[key].size);
    for (pc_probe probe = pc_index_probe(seen, hash); pc_probe_next(&probe);)
        if (pc_str_equal(strings[probe.row], strings[key])) return probe.row;
    pc_decoder_allocated(d, pc_index_add(seen, hash, key));
    return key;
}

/* A string table may repeat a text, and repair may make two texts one. So keys go by text, each hashed once. */
void pc_decoder_identify_keys(pc_decoder *d) {
    const pc_batch *batch = d->batch;
    d->keys = pc_alloc_zeroed((size_t)batch->attributes.count + batch->strings.count, sizeof *d->keys);
    if (!pc_decoder_allocated(d, d->keys != NULL)) return;
    uint32_t *by_string = d->keys + batch->attributes.count;
    uint32_t texts = 0;
    pc_index seen = {0};
    for (uint32_t i = 0; i < batch->attributes.count; i++) {
        uint32_t key = batch->attributes.at[i].key;
        if (key && !by_string[key] && batch->strings.at[key].size) {
            uint32_t first = first_key_like(d, &seen, key);
            by_string[key] = first == key ? ++texts : by_string[first];
        }
        d->keys[i] = by_string[key];
    }
    pc_index_free(&seen);
    memset(d->known_lists, 0, sizeof d->known_lists); /* those of locations may repeat a key */
    d->key_users = memset(by_string, 0, (texts + 1) * sizeof *by_string);
}

PC_HOT void check_keys_differ(pc_decoder *d, pc_span attributes) {
    const pc_batch *batch = d->batch;
    const uint32_t *indices = batch->attribute_indices.at + attributes.start;
    uint32_t this_sample = ++d->samples_with_keys;
    for (uint32_t i = 0; i < attributes.count; i++) {
        uint32_t key = d->keys[indices[i]];
        if (!PC_LIKELY(d->key_users[key] != this_sample))
            pc_fault_set(&d->fault, PC_INVALID, "attribute_indices has the key \"%.*s\" twice",
                         PC_STR_ARG(batch->strings.at[key ? batch->attributes.at[indices[i]].key : 0]));
        d->key_users[key] = this_sample;
    }
}

PC_HOT void check_shape(pc_decoder *d, uint32_t values, uint32_t timestamps) {
    if (PC_LIKELY(pc_is_sample_shape(values, timestamps))) return;
    if (values == 0)
        pc_fault_set(&d->fault, PC_INVALID, "has neither values nor timestamps");
    else
        pc_fault_set(&d->fault, PC_INVALID, "has %u values for %u timestamps", values, timestamps);
}

/* The tag that a field of 1.8 or 1.9 has in 1.10. */
PC_HOT uint64_t renumbered(uint64_t tag) {
    return tag > UINT8_MAX ? tag : pc_sample_field_in_1_10((unsigned)tag >> 3) << 3 | (tag & 7);
}

PC_HOT pc_sample decode_sample(pc_decoder *d, pc_reader in, bool is_current) {
    const pc_batch *batch = d->batch;
    pc_sample sample = {.values.start = batch->values.count, .timestamps.start = batch->timestamps.count};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (is_current ? tag : renumbered(tag)) {
        case VARINT(SAMPLE_STACK): sample.stack = pc_read_index(&in, batch->stacks.count, "stack_index"); break;
        case VARINT(SAMPLE_LINK):
            d->seen.links = true;
            sample.link = pc_read_index(&in, batch->links.count, "link_index");
            break;
        case BYTES(SAMPLE_ATTRIBUTES): pc_decode_attribute_indices(d, pc_read_body(&in), &sample.attributes); break;
        case BYTES(SAMPLE_VALUES):
            d->seen.packed_values = true;
            decode_values(d, pc_read_body(&in));
            break;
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

PC_HOT void decode_samples(pc_decoder *d, pc_reader in, pc_samples *samples, bool is_current) {
    pc_str request = d->batch->store->request->bytes;
    pc_rows rows = {.in = in, .buffer_end = (const uint8_t *)request.at + request.size, .table = samples->writable};
    for (pc_reader body; pc_next_unusual_row(d, pc_take_samples, &rows, PROFILE_SAMPLES, &body); rows.count++) {
        samples->writable[rows.count] = decode_sample(d, body, is_current);
        if (PC_FAULT_AT(d, "%s[%u]", d->revision == PC_REVISION_1_8 ? "sample" : "samples", rows.count)) break;
    }
    samples->count = rows.count;
    d->samples_read += rows.count;
}

/* `in` runs from the first sample of a profile to the last. Each numbering gets a loop of its own. */
void pc_decode_samples(pc_decoder *d, pc_reader in, size_t count, pc_samples *samples) {
    if (!pc_decoder_allocated(d, PC_TABLE_RESERVE(samples, count))) return;
    if (d->revision == PC_CURRENT_REVISION)
        decode_samples(d, in, samples, true);
    else
        decode_samples(d, in, samples, false);
}
