#include "pprofile/pile.h"

#include "pprofile/merge.h"

static void release_parts(pc_pile *pile) {
    for (uint32_t i = 0; i < pile->parts.count; i++) pc_batch_release(&pile->parts.writable[i]);
    pile->parts.count = 0;
    pile->bytes = 0;
}

pc_status pc_pile_add(pc_pile *pile, const pc_batch *part, pc_error *err) {
    if (!PC_TABLE_PUSH(&pile->parts, (pc_batch *)part)) return pc_fail_nomem(err);
    pile->bytes += pc_batch_bytes(pc_batch_retain(part));
    return PC_OK;
}

pc_status pc_pile_absorb(pc_pile *pile, pc_pile *emptied, pc_error *err) {
    if (!PC_TABLE_APPEND(&pile->parts, emptied->parts.at, emptied->parts.count)) return pc_fail_nomem(err);
    pile->bytes += emptied->bytes;
    emptied->bytes = emptied->parts.count = 0;
    return PC_OK;
}

pc_status pc_pile_merge(pc_pile *pile, pc_sample_grouping grouping, pc_error *err) {
    pc_batch *merged = NULL;
    PC_TRY(pc_batches_merge((const pc_batch *const *)pile->parts.at, pile->parts.count, grouping, &merged, err));
    release_parts(pile); /* which leaves room for this one, if there were any */
    pc_status status = pc_pile_add(pile, merged, err);
    pc_batch_release(&merged);
    return status;
}

void pc_pile_free(pc_pile *pile) {
    release_parts(pile);
    PC_TABLE_RELEASE(&pile->parts);
}
