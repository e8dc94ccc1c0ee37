/* What may change while a process runs is left out, as a counter that is not recognised counts from zero again.
 * Attributes come in any order, so their hashes are added. */
#include "processors/cumulativetodelta/fingerprint.h"

#include "base/hash.h"
#include "base/memory.h"
#include "pprofile/keys.h"

pc_status pc_fingerprints_start(pc_fingerprints *prints, const pc_batch *batch, pc_error *err) {
    size_t rows = (size_t)batch->strings.count + batch->attributes.count + batch->locations.count +
                  batch->stacks.count + batch->resources.count + batch->scopes.count;
    *prints = (pc_fingerprints){batch, .strings = pc_alloc_zeroed(rows, sizeof(uint64_t))};
    if (!prints->strings) return pc_fail_nomem(err);
    prints->attributes = prints->strings + batch->strings.count;
    prints->locations = prints->attributes + batch->attributes.count;
    prints->stacks = prints->locations + batch->locations.count;
    prints->resources = prints->stacks + batch->stacks.count;
    prints->scopes = prints->resources + batch->resources.count;
    return PC_OK;
}

void pc_fingerprints_free(pc_fingerprints *prints) {
    pc_free(prints->strings);
    *prints = (pc_fingerprints){0};
}

static uint64_t of_text(pc_str text) {
    return pc_hash(0, text.at, text.size);
}

static uint64_t of_string(pc_fingerprints *prints, uint32_t row) {
    if (!prints->strings[row]) prints->strings[row] = of_text(prints->batch->strings.at[row]);
    return prints->strings[row];
}

static uint64_t of_attribute(pc_fingerprints *prints, uint32_t row) {
    if (prints->attributes[row]) return prints->attributes[row];
    const pc_attribute *attribute = &prints->batch->attributes.at[row];
    uint64_t name = pc_hash_pair(0, of_string(prints, attribute->key), of_string(prints, attribute->unit));
    return prints->attributes[row] = pc_value_hash(name, &attribute->value);
}

static uint64_t of_attributes(pc_fingerprints *prints, pc_span attributes) {
    uint64_t sum = 0;
    pc_index_list list = pc_attributes_in(prints->batch, attributes);
    PC_EACH (attribute, list) sum += of_attribute(prints, *attribute);
    return sum;
}

/* Of a mapping only the file counts: Go says in each profile anew whether it has found all names in it. */
static uint64_t of_location(pc_fingerprints *prints, uint32_t row) {
    if (prints->locations[row]) return prints->locations[row];
    const pc_batch *batch = prints->batch;
    const pc_location *location = &batch->locations.at[row];
    uint64_t hash = pc_hash_pair(of_attributes(prints, location->attributes), location->address,
                                 of_string(prints, batch->mappings.at[location->mapping].filename));
    pc_line_list lines = pc_location_lines(batch, location);
    PC_EACH (line, lines) {
        const pc_function *function = &batch->functions.at[line->function];
        hash = pc_hash_pair(hash, of_string(prints, function->name), of_string(prints, function->system_name));
        hash = pc_hash_pair(hash, of_string(prints, function->filename), (uint64_t)function->start_line);
        hash = pc_hash_pair(hash, (uint64_t)line->line, (uint64_t)line->column);
    }
    return prints->locations[row] = hash;
}

static uint64_t of_stack(pc_fingerprints *prints, uint32_t row) {
    if (prints->stacks[row]) return prints->stacks[row];
    uint64_t hash = 0;
    pc_index_list locations = pc_stack_locations(prints->batch, row);
    PC_EACH (location, locations) hash = pc_hash_pair(hash, of_location(prints, *location), 0);
    return prints->stacks[row] = hash;
}

uint64_t pc_sample_fingerprint(pc_fingerprints *prints, const pc_sample *sample) {
    uint64_t hash = pc_hash_pair(0, of_stack(prints, sample->stack), of_attributes(prints, sample->attributes));
    const pc_link *link = &prints->batch->links.at[sample->link];
    return pc_is_all_zero(link, sizeof *link) ? hash : pc_hash(hash, link, sizeof *link);
}

static uint64_t of_pair(const pc_pair *pair) {
    return pc_value_hash(of_text(pair->key), &pair->value);
}

static uint64_t of_resource(pc_fingerprints *prints, uint32_t row) {
    if (prints->resources[row]) return prints->resources[row];
    uint64_t sum = 0;
    PC_EACH (pair, prints->batch->resources.at[row].attributes) sum += of_pair(pair);
    return prints->resources[row] = sum;
}

/* Go's `heap` and `allocs` are the same counters, and differ only in the type that is shown first. */
static uint64_t of_scope(pc_fingerprints *prints, uint32_t row) {
    if (prints->scopes[row]) return prints->scopes[row];
    const pc_scope *scope = &prints->batch->scopes.at[row];
    uint64_t sum = 0;
    PC_EACH (pair, scope->attributes)
        if (!pc_str_starts_with(pair->key, PC_STR(PC_KEYS_OF_PPROF_SCOPES))) sum += of_pair(pair);
    uint64_t hash = pc_hash_pair(0, of_resource(prints, scope->resource), sum);
    return prints->scopes[row] = pc_hash_pair(hash, of_text(scope->name), of_text(scope->version));
}

/* The main binary is named only while the samples leave it in doubt. */
uint64_t pc_stream_fingerprint(pc_fingerprints *prints, const pc_profile *profile) {
    uint64_t sum = 0;
    pc_index_list attributes = pc_attributes_in(prints->batch, profile->attributes);
    PC_EACH (attribute, attributes)
        if (!pc_str_starts_with(pc_attribute_key(prints->batch, *attribute), PC_STR(PC_KEY_MAIN_BINARY)))
            sum += of_attribute(prints, *attribute);
    uint64_t hash = pc_hash_pair(0, of_scope(prints, profile->scope), sum);
    return pc_hash_pair(hash, of_string(prints, profile->sample_type.type),
                        of_string(prints, profile->sample_type.unit));
}
