#include "pprofile/concat.h"

#include "pprofile/import.h"

static void copy_profile(pc_importer *importer, const pc_profile *profile) {
    pc_profile copy = pc_import_profile_head(importer, profile);
    copy.samples = pc_import_each_sample(importer, profile->samples);
    pc_builder_add_profile(importer->builder, copy);
}

static void copy_all(pc_importer *importer) {
    const pc_batch *batch = importer->source;
    uint32_t scope = 0, profile = 0;
    pc_import_all_stacks(importer);
    for (uint32_t resource = 0; resource < batch->resources.count; resource++) {
        pc_builder_add_resource(importer->builder, batch->resources.at[resource]);
        for (; scope < batch->scopes.count && batch->scopes.at[scope].resource == resource; scope++) {
            pc_builder_add_scope(importer->builder, batch->scopes.at[scope]);
            for (; profile < batch->profiles.count && batch->profiles.at[profile].scope == scope; profile++)
                copy_profile(importer, &batch->profiles.at[profile]);
        }
    }
}

pc_status pc_builder_concat(pc_builder *builder, const pc_batch *batch, pc_error *err) {
    pc_importer importer;
    if (pc_builder_check(builder, pc_importer_start(&importer, builder, batch, err) == PC_OK)) copy_all(&importer);
    pc_importer_free(&importer);
    builder->batch->edited |= batch->edited; /* an edit may have left samples of equal identity, for writing to merge */
    return pc_builder_status(builder, err);
}
