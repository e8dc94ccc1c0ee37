#include "library/uses.h"

static bool note_set(pc_uses *uses, const pc_batch *batch, pc_span set) {
    pc_index_list attributes = pc_attributes_in(batch, set);
    PC_EACH (attribute, attributes) {
        if (!PC_TABLE_PUSH(&uses->all, (pc_use){set, uses->latest.at[*attribute]})) return false;
        uses->latest.writable[*attribute] = uses->all.count - 1;
    }
    return true;
}

static bool note_branch(pc_uses *uses, const pc_batch *batch, const pc_branch *branch) {
    PC_EACH (child, branch->branches)
        if (!note_branch(uses, batch, child)) return false;
    if (branch->depth != PC_PROFILE_DEPTH) return true;
    PC_EACH (sample, branch->profile.samples)
        if (!note_set(uses, batch, sample->attributes)) return false;
    return true;
}

bool pc_uses_build(pc_uses *uses, const pc_batch *batch, const pc_branch *root) {
    if (uses->all.count) return true;
    bool built = PC_TABLE_APPEND(&uses->latest, NULL, batch->attributes.count) &&
                 PC_TABLE_APPEND(&uses->all, NULL, 1) && note_branch(uses, batch, root);
    if (!built) pc_uses_free(uses);
    return built;
}

void pc_uses_free(pc_uses *uses) {
    PC_TABLE_RELEASE(&uses->latest);
    PC_TABLE_RELEASE(&uses->all);
}

bool pc_uses_meet_key(const pc_uses *uses, const pc_batch *batch, uint32_t attribute, pc_str key) {
    if (attribute >= uses->latest.count) return false; /* interned since, so in no sample */
    for (uint32_t use = uses->latest.at[attribute]; use; use = uses->all.at[use].earlier)
        if (pc_attributes_find(batch, uses->all.at[use].set, key)) return true;
    return false;
}
