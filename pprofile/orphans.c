#include "pprofile/orphans.h"

#include "base/memory.h"
#include "pprofile/reach.h"

/* For each row, whether something leads to it. */
typedef struct {
    const pc_batch *batch;
    bool *strings, *attributes, *mappings;
} marks;

static bool is_first_visit(bool *mark) {
    bool was_set = *mark;
    *mark = true;
    return !was_set;
}

static void mark_attributes(marks *m, pc_span attributes) {
    PC_EACH (index, pc_attributes_in(m->batch, attributes)) {
        const pc_attribute *attribute = &m->batch->attributes.at[*index];
        m->attributes[*index] = m->strings[attribute->key] = m->strings[attribute->unit] = true;
    }
}

static void mark_location(marks *m, const pc_location *location) {
    mark_attributes(m, location->attributes);
    if (!is_first_visit(&m->mappings[location->mapping])) return;
    const pc_mapping *mapping = &m->batch->mappings.at[location->mapping];
    m->strings[mapping->filename] = true;
    mark_attributes(m, mapping->attributes);
}

static void mark_profile(marks *m, const pc_profile *profile) {
    m->strings[profile->sample_type.type] = m->strings[profile->sample_type.unit] = true;
    m->strings[profile->period_type.type] = m->strings[profile->period_type.unit] = true;
    mark_attributes(m, profile->attributes);
    PC_EACH (sample, profile->samples) mark_attributes(m, sample->attributes);
}

static bool mark_code(marks *m) {
    pc_reach reach;
    if (!pc_reach_find(&reach, m->batch)) return false;
    PC_EACH (location, reach.locations) mark_location(m, &m->batch->locations.at[*location]);
    PC_EACH (index, reach.functions) {
        const pc_function *function = &m->batch->functions.at[*index];
        m->strings[function->name] = m->strings[function->system_name] = m->strings[function->filename] = true;
    }
    pc_reach_free(&reach);
    return true;
}

pc_status pc_batch_find_orphans(const pc_batch *batch, bool *found, pc_error *err) {
    size_t rows = (size_t)batch->strings.count + batch->attributes.count + batch->mappings.count;
    marks m = {.batch = batch, .strings = pc_alloc_zeroed(rows, sizeof(bool))};
    if (!m.strings) return pc_fail_nomem(err);
    m.attributes = m.strings + batch->strings.count;
    m.mappings = m.attributes + batch->attributes.count;
    PC_EACH (profile, batch->profiles) mark_profile(&m, profile);
    bool is_marked = mark_code(&m);
    *found = false;
    for (uint32_t i = 1; i < batch->strings.count; i++) *found |= !m.strings[i] && batch->strings.at[i].size;
    for (uint32_t i = 1; i < batch->attributes.count; i++) *found |= !m.attributes[i];
    pc_free(m.strings);
    return is_marked ? PC_OK : pc_fail_nomem(err);
}
