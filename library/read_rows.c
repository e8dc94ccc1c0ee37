/* Getting resources, scopes, profiles and samples. */
#include <stdio.h>

#include "library/data.h"

pprofile_status pprofile_get_resource(const pprofile_data *data, pprofile_path path, pprofile_resource *out) {
    pc_branch *branch;
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(pc_data_find(data, path, PC_RESOURCE_DEPTH, &branch));
    const pc_resource *row = &branch->resource;
    *out = (pprofile_resource){.schema_url = PC_AS(pprofile_text, row->schema_url),
                               .attributes = PC_AS(pprofile_pairs, row->attributes),
                               .dropped_attributes_count = row->dropped_attributes,
                               .entity_refs = PC_AS(pprofile_entity_refs, row->entities)};
    return PPROFILE_OK;
}

pprofile_status pprofile_get_scope(const pprofile_data *data, pprofile_path path, pprofile_scope *out) {
    pc_branch *branch;
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(pc_data_find(data, path, PC_SCOPE_DEPTH, &branch));
    const pc_scope *row = &branch->scope;
    *out = (pprofile_scope){.name = PC_AS(pprofile_text, row->name),
                            .version = PC_AS(pprofile_text, row->version),
                            .schema_url = PC_AS(pprofile_text, row->schema_url),
                            .attributes = PC_AS(pprofile_pairs, row->attributes),
                            .dropped_attributes_count = row->dropped_attributes};
    return PPROFILE_OK;
}

static pprofile_value_type value_type_of(const pprofile_data *data, pc_quantity_type type) {
    return (pprofile_value_type){pc_data_string(data, type.type), pc_data_string(data, type.unit)};
}

pprofile_status pprofile_get_profile(const pprofile_data *data, pprofile_path path, pprofile_profile *out) {
    pc_branch *branch;
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(pc_data_find(data, path, PC_PROFILE_DEPTH, &branch));
    const pc_profile *row = &branch->profile;
    *out = (pprofile_profile){.sample_type = value_type_of(data, row->sample_type),
                              .period_type = value_type_of(data, row->period_type),
                              .period = row->period,
                              .time_unix_nano = row->time_ns,
                              .duration_nano = row->duration_ns,
                              .attributes = pc_data_attributes(data, row->attributes),
                              .dropped_attributes_count = row->dropped_attributes,
                              .original_payload_format = PC_AS(pprofile_text, row->original_format),
                              .original_payload = PC_AS(pprofile_text, row->original_payload)};
    memcpy(out->profile_id.bytes, row->id, sizeof row->id);
    return PPROFILE_OK;
}

pprofile_status pprofile_get_sample(const pprofile_data *data, pprofile_path path, pprofile_sample *out) {
    pc_branch *branch;
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(pc_data_find(data, path, PC_SAMPLE_DEPTH, &branch));
    const pc_batch *batch = pc_data_batch(data);
    const pc_sample *row = &branch->profile.samples.at[path.index[PC_PROFILE_DEPTH]];
    *out = (pprofile_sample){.stack = row->stack,
                             .link = row->link,
                             .attributes = pc_data_attributes(data, row->attributes),
                             .values = PC_ROWS(pprofile_values, batch->values, row->values),
                             .timestamps_unix_nano = PC_ROWS(pprofile_timestamps, batch->timestamps, row->timestamps)};
    return PPROFILE_OK;
}

bool pprofile_profile_id_is_empty(pprofile_profile_id id) {
    return pc_is_all_zero(id.bytes, sizeof id.bytes);
}

char *pprofile_profile_id_to_string(pprofile_profile_id id, char out[PPROFILE_PROFILE_ID_STRING_SIZE]) {
    if (!out) return NULL;
    out[0] = '\0';
    if (pprofile_profile_id_is_empty(id)) return out;
    for (size_t i = 0; i < sizeof id.bytes; i++) snprintf(out + 2 * i, 3, "%02x", id.bytes[i]);
    return out;
}
