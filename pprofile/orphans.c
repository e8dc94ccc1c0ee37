#include "pprofile/orphans.h"

#include "base/memory.h"

/* For each row, whether something leads to it. */
typedef struct {
    const pc_batch *batch;
    bool *strings, *attributes, *stacks, *locations, *mappings;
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
    PC_EACH (line, pc_location_lines(m->batch, location)) {
        const pc_function *function = &m->batch->functions.at[line->function];
        m->strings[function->name] = m->strings[function->system_name] = m->strings[function->filename] = true;
    }
    if (!is_first_visit(&m->mappings[location->mapping])) return;
    const pc_mapping *mapping = &m->batch->mappings.at[location->mapping];
    m->strings[mapping->filename] = true;
    mark_attributes(m, mapping->attributes);
}

static void mark_profile(marks *m, const pc_profile *profile) {
    m->strings[profile->sample_type.type] = m->strings[profile->sample_type.unit] = true;
    m->strings[profile->period_type.type] = m->strings[profile->period_type.unit] = true;
    mark_attributes(m, profile->attributes);
    PC_EACH (sample, profile->samples) {
        mark_attributes(m, sample->attributes);
        if (!is_first_visit(&m->stacks[sample->stack])) continue;
        PC_EACH (location, pc_stack_locations(m->batch, sample->stack))
            if (is_first_visit(&m->locations[*location])) mark_location(m, &m->batch->locations.at[*location]);
    }
}

pc_status pc_batch_find_orphans(const pc_batch *batch, bool *found, pc_error *err) {
    size_t rows = (size_t)batch->strings.count + batch->attributes.count + batch->stacks.count +
                  batch->locations.count + batch->mappings.count;
    marks m = {.batch = batch, .strings = pc_alloc_zeroed(rows, sizeof(bool))};
    if (!m.strings) return pc_fail_nomem(err);
    m.attributes = m.strings + batch->strings.count;
    m.stacks = m.attributes + batch->attributes.count;
    m.locations = m.stacks + batch->stacks.count;
    m.mappings = m.locations + batch->locations.count;
    PC_EACH (profile, batch->profiles) mark_profile(&m, profile);
    *found = false;
    for (uint32_t i = 1; i < batch->strings.count; i++) *found |= !m.strings[i] && batch->strings.at[i].size;
    for (uint32_t i = 1; i < batch->attributes.count; i++) *found |= !m.attributes[i];
    pc_free(m.strings);
    return PC_OK;
}
