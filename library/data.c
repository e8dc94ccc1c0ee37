/* The data as a whole, and paths into it. */
#include "library/data.h"

#include "base/memory.h"
#include "base/version.h"

const char *pprofile_version(void) {
    return PC_VERSION;
}

pprofile_text pprofile_text_of(const char *string) {
    return (pprofile_text){string, string ? strlen(string) : 0};
}

/* Takes over one reference to `contents`, which may be NULL. */
static pprofile_data *handle_for(pc_contents *contents) {
    pprofile_data *data = contents ? PC_NEW(pprofile_data) : NULL;
    if (data)
        data->contents = contents;
    else
        pc_contents_release(&contents);
    return data;
}

pprofile_data *pprofile_new(void) {
    return handle_for(pc_contents_create());
}

pprofile_data *pprofile_copy(const pprofile_data *data) {
    if (!data) return NULL;
    pc_refs_add(&data->contents->refs);
    return handle_for(data->contents);
}

void pprofile_free(pprofile_data *data) {
    if (!data) return;
    data->is_freed = true;
    if (data->is_calling_back) return;
    pc_contents_release(&data->contents);
    pc_free(data);
}

pprofile_status pprofile_move(pprofile_data *to, pprofile_data *from) {
    PC_ENSURE(pc_data_check_writable(to));
    PC_ENSURE(pc_data_check_writable(from));
    if (to == from) return PPROFILE_OK;
    PC_ENSURE(pc_data_replace(to, pc_contents_create()));
    pc_contents *empty = to->contents;
    to->contents = from->contents;
    from->contents = empty;
    return PPROFILE_OK;
}

pprofile_status pprofile_reclaim(pprofile_data *data) {
    PC_ENSURE(pc_data_check_writable(data));
    if (data->contents->as_read) return PPROFILE_OK; /* nothing was overwritten or removed */
    return pc_data_replace(data, pc_contents_repack(data->contents));
}

void pprofile_mark_read_only(pprofile_data *data) {
    if (data) data->is_read_only = true;
}

bool pprofile_is_read_only(const pprofile_data *data) {
    return data && data->is_read_only;
}

uint64_t pprofile_sample_count(const pprofile_data *data) {
    return data ? data->contents->sample_count : 0;
}

pprofile_status pc_data_check_writable(const pprofile_data *data) {
    PC_ENSURE_GIVEN(data);
    if (data->is_read_only) return pc_refuse(PPROFILE_READ_ONLY, "the data is read-only");
    if (data->is_calling_back) return pc_refuse(PPROFILE_READ_ONLY, "the data is read-only while it calls a callback");
    return PPROFILE_OK;
}

pprofile_status pc_data_replace(pprofile_data *data, pc_contents *contents) {
    if (!contents) return pc_refuse_nomem();
    pc_contents_release(&data->contents);
    data->contents = contents;
    return PPROFILE_OK;
}

pprofile_status pc_data_begin(pprofile_data *data) {
    PC_ENSURE(pc_data_check_writable(data));
    if (pc_refs_are_shared(&data->contents->refs)) PC_ENSURE(pc_data_replace(data, pc_contents_fork(data->contents)));
    data->before_write = pc_builder_mark_now(&data->contents->builder);
    return PPROFILE_OK;
}

pprofile_status pc_data_commit(pprofile_data *data) {
    pc_contents *contents = data->contents;
    if (contents->builder.failed) {
        pc_builder_roll_back(&contents->builder, &data->before_write);
        return pc_refuse_nomem();
    }
    pc_batch_release(&contents->as_read);
    return PPROFILE_OK;
}

pprofile_path pprofile_root(void) {
    return (pprofile_path){0};
}

/* Below a sample is a path that names nothing. */
pprofile_path pprofile_child(pprofile_path parent, uint32_t index) {
    if (parent.depth < PC_SAMPLE_DEPTH) parent.index[parent.depth] = index;
    if (parent.depth <= PC_SAMPLE_DEPTH) parent.depth++;
    return parent;
}

pprofile_status pc_data_find(const pprofile_data *data, pprofile_path path, pc_depth depth, pc_branch **out) {
    static const char *const names[] = {"root", "resource", "scope", "profile", "sample"};
    PC_ENSURE_GIVEN(data);
    if (path.depth != depth)
        return pc_refuse(PPROFILE_INVALID, "the path has depth %u, and a %s has depth %d", path.depth, names[depth],
                         (int)depth);
    pc_branch *branch = &data->contents->root;
    for (uint32_t i = 0; i < path.depth; i++) {
        uint32_t count = pc_branch_children(branch)->count;
        if (path.index[i] >= count)
            return pc_refuse(PPROFILE_OUT_OF_RANGE, "%s %u is outside a list of %u", names[i + 1], path.index[i],
                             count);
        if (branch->depth < PC_PROFILE_DEPTH) branch = &branch->branches.writable[path.index[i]];
    }
    *out = branch;
    return PPROFILE_OK;
}
