#include "formats/dump.h"

#include <inttypes.h>

#include "base/text.h"
#include "formats/frame.h"

typedef struct {
    const pc_batch *batch;
    bool with_samples;
    size_t max_bytes;
    pc_buf *out, scratch;
} dumping;

static bool is_full(const dumping *d) {
    return d->out->size >= d->max_bytes || d->out->failed;
}

static void add_text(dumping *d, const char *before, pc_str text) {
    if (is_full(d)) return;
    pc_buf_add(d->out, pc_str_of(before));
    pc_buf_add_printable(d->out, text);
}

static void add_pair(dumping *d, pc_str key, const pc_value *value) {
    if (is_full(d)) return;
    d->scratch.size = 0;
    pc_buf_add_value(&d->scratch, value);
    add_text(d, " ", key);
    add_text(d, "=", pc_buf_str(&d->scratch));
}

static void add_attributes(dumping *d, pc_span attributes) {
    pc_index_list list = pc_attributes_in(d->batch, attributes);
    PC_EACH (index, list) {
        const pc_attribute *attribute = &d->batch->attributes.at[*index];
        add_pair(d, d->batch->strings.at[attribute->key], &attribute->value);
        if (attribute->unit) add_text(d, " ", d->batch->strings.at[attribute->unit]);
    }
}

static void add_type(dumping *d, const char *before, pc_quantity_type type) {
    add_text(d, before, d->batch->strings.at[type.type]);
    add_text(d, "/", d->batch->strings.at[type.unit]);
}

static void add_frame(dumping *d, pc_frame frame) {
    add_text(d, "\n        ", pc_frame_name(d->batch, frame, &d->scratch));
    pc_str file = d->batch->strings.at[frame.line ? d->batch->functions.at[frame.line->function].filename : 0];
    if (file.size) add_text(d, " ", file);
    if (file.size && frame.line && frame.line->line) pc_buf_printf(d->out, ":%" PRId64, frame.line->line);
    add_attributes(d, frame.location->attributes);
}

static void add_sample(dumping *d, const pc_sample *sample) {
    pc_buf_printf(d->out, "\n      Sample value=%" PRId64, pc_sample_total(d->batch, sample));
    if (sample->timestamps.count) pc_buf_printf(d->out, " timestamps=%u", sample->timestamps.count);
    if (sample->link) {
        const pc_link *link = &d->batch->links.at[sample->link];
        pc_buf_add(d->out, PC_STR(" trace_id="));
        pc_buf_add_hex(d->out, link->trace_id, sizeof link->trace_id);
        pc_buf_add(d->out, PC_STR(" span_id="));
        pc_buf_add_hex(d->out, link->span_id, sizeof link->span_id);
    }
    add_attributes(d, sample->attributes);
    for (pc_frames each = pc_frames_of(d->batch, sample->stack); !is_full(d) && pc_frames_next(&each);)
        add_frame(d, each.frame);
}

static void add_profile(dumping *d, const pc_profile *profile) {
    pc_buf_add(d->out, PC_STR("\n    "));
    pc_buf_add_hex(d->out, profile->id, sizeof profile->id);
    pc_buf_printf(d->out, " samples=%u", profile->samples.count);
    add_type(d, " type=", profile->sample_type);
    pc_buf_printf(d->out, " total=%" PRId64, pc_profile_total(d->batch, profile));
    if (d->with_samples) {
        pc_buf_printf(d->out, " time_unix_nano=%" PRIu64 " duration_nano=%" PRIu64 " period=%" PRId64, profile->time_ns,
                      profile->duration_ns, profile->period);
        add_type(d, " period_type=", profile->period_type);
    }
    add_attributes(d, profile->attributes);
    for (uint32_t i = 0; d->with_samples && i < profile->samples.count && !is_full(d); i++)
        add_sample(d, &profile->samples.at[i]);
}

static void add_resource(dumping *d, const char *signal, uint32_t resource) {
    pc_buf_printf(d->out, "\nResource%s #%u", signal, resource);
    PC_EACH (pair, d->batch->resources.at[resource].attributes) add_pair(d, pair->key, &pair->value);
}

static void add_all(dumping *d) {
    const pc_batch *batch = d->batch;
    uint32_t scope = 0, profile = 0;
    for (uint32_t resource = 0; resource < batch->resources.count && !is_full(d); resource++) {
        add_resource(d, "Profiles", resource);
        for (uint32_t first = scope; scope < batch->scopes.count && !is_full(d); scope++) {
            const pc_scope *row = &batch->scopes.at[scope];
            if (row->resource != resource) break;
            pc_buf_printf(d->out, "\n  ScopeProfiles #%u", scope - first);
            if (row->name.size) add_text(d, " ", row->name);
            if (row->version.size) add_text(d, "@", row->version);
            PC_EACH (pair, row->attributes) add_pair(d, pair->key, &pair->value);
            for (; profile < batch->profiles.count && batch->profiles.at[profile].scope == scope && !is_full(d);
                 profile++)
                add_profile(d, &batch->profiles.at[profile]);
        }
    }
}

static pc_status finish(dumping *d, pc_error *err) {
    if (is_full(d)) pc_buf_printf(d->out, "\n(the rest is left out after %zu bytes)", d->max_bytes);
    d->out->failed |= d->scratch.failed;
    pc_buf_free(&d->scratch);
    return pc_buf_status(d->out, err);
}

pc_status pc_dump_write(const pc_batch *batch, bool with_samples, size_t max_bytes, pc_buf *out, pc_error *err) {
    dumping d = {batch, with_samples, max_bytes, out, {0}};
    for (uint32_t i = 1; with_samples && i < batch->mappings.count; i++) {
        add_text(&d, "\nMapping ", batch->strings.at[batch->mappings.at[i].filename]);
        add_attributes(&d, batch->mappings.at[i].attributes);
    }
    add_all(&d);
    return finish(&d, err);
}

pc_status pc_dump_resources(const pc_batch *batch, const char *signal, size_t max_bytes, pc_buf *out, pc_error *err) {
    dumping d = {batch, false, max_bytes, out, {0}};
    for (uint32_t i = 0; i < batch->resources.count && !is_full(&d); i++) add_resource(&d, signal, i);
    return finish(&d, err);
}
