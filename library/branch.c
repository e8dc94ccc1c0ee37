#include "library/branch.h"

int64_t pc_branch_sample_count(const pc_branch *branch) {
    int64_t count = branch->depth == PC_PROFILE_DEPTH ? branch->profile.samples.count : 0;
    PC_EACH (child, branch->branches) count += pc_branch_sample_count(child);
    return count;
}

void pc_branch_drop_original_payloads(pc_branch *branch) {
    if (branch->depth == PC_PROFILE_DEPTH && branch->profile.original_payload.size)
        branch->profile.original_payload = branch->profile.original_format = (pc_str){0};
    for (uint32_t i = 0; i < branch->branches.count; i++)
        pc_branch_drop_original_payloads(&branch->branches.writable[i]);
}

void pc_branch_clear(pc_branch *branch) {
    for (uint32_t i = 0; i < branch->branches.count; i++) pc_branch_clear(&branch->branches.writable[i]);
    pc_table_release(pc_branch_children(branch));
}

/* Adds a child like `model`, but with no children of its own. NULL when memory runs out. */
static pc_branch *sprout(pc_branch *parent, pc_branch model) {
    *pc_branch_children(&model) = (pc_table){0};
    return PC_TABLE_PUSH(&parent->branches, model) ? &parent->branches.writable[parent->branches.count - 1] : NULL;
}

bool pc_branch_share(pc_branch *branch, const pc_branch *original) {
    if (original->depth == PC_PROFILE_DEPTH)
        branch->profile.samples.untyped = pc_table_share(original->profile.samples.untyped);
    PC_EACH (model, original->branches) {
        pc_branch *child = sprout(branch, *model);
        if (!child || !pc_branch_share(child, model)) return false;
    }
    return true;
}

bool pc_branch_from_batch(pc_branch *root, const pc_batch *batch) {
    uint32_t s = 0, p = 0;
    for (uint32_t r = 0; r < batch->resources.count; r++) {
        pc_branch *resource = sprout(root, (pc_branch){PC_RESOURCE_DEPTH, .resource = batch->resources.at[r]});
        if (!resource) return false;
        for (; s < batch->scopes.count && batch->scopes.at[s].resource == r; s++) {
            pc_branch *scope = sprout(resource, (pc_branch){PC_SCOPE_DEPTH, .scope = batch->scopes.at[s]});
            if (!scope) return false;
            for (; p < batch->profiles.count && batch->profiles.at[p].scope == s; p++) {
                pc_branch *profile = sprout(scope, (pc_branch){PC_PROFILE_DEPTH, .profile = batch->profiles.at[p]});
                if (!profile) return false;
                profile->profile.samples.untyped = pc_table_share(batch->profiles.at[p].samples.untyped);
            }
        }
    }
    return true;
}

static pc_branch import_fields(pc_importer *importer, pc_branch branch) {
    pc_arena *arena = &importer->builder->batch->store->arena;
    if (branch.depth == PC_PROFILE_DEPTH) branch.profile = pc_import_profile_head(importer, &branch.profile);
    pc_builder_check(importer->builder, branch.depth == PC_RESOURCE_DEPTH ? pc_resource_move(&branch.resource, arena)
                                        : branch.depth == PC_SCOPE_DEPTH  ? pc_scope_move(&branch.scope, arena)
                                                                          : pc_profile_move(&branch.profile, arena));
    return branch;
}

void pc_branch_import(pc_branch *branch, const pc_branch *original, pc_importer *importer) {
    if (original->depth == PC_PROFILE_DEPTH)
        branch->profile.samples = pc_import_each_sample(importer, original->profile.samples);
    PC_EACH (model, original->branches) {
        pc_branch *child = sprout(branch, import_fields(importer, *model));
        if (!pc_builder_check(importer->builder, child != NULL)) return;
        pc_branch_import(child, model, importer);
    }
}

void pc_branch_to_batch(const pc_branch *root, pc_importer *importer) {
    PC_EACH (resource, root->branches) {
        pc_builder_add_resource(importer->builder, resource->resource);
        PC_EACH (scope, resource->branches) {
            pc_builder_add_scope(importer->builder, scope->scope);
            PC_EACH (original, scope->branches) {
                pc_profile profile = pc_import_profile_head(importer, &original->profile);
                profile.samples = pc_import_each_sample(importer, original->profile.samples);
                pc_builder_add_profile(importer->builder, profile);
            }
        }
    }
}
