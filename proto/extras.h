/* proto/extras.h: the two fields that a profile has in every revision before 1.9, and that are attributes since.
 * Ownership: zeroed extras are empty. Threads: one at a time. */
#pragma once

#include "pprofile/builder.h"

typedef struct {
    uint32_t temporality;
    pc_span comments;
} pc_extra;

typedef struct {
    PC_TABLE(pc_extra) of_profiles;
    pc_indices comments; /* of strings */
} pc_extras;

static inline pc_index_list pc_extra_comments(const pc_extras *extras, uint32_t profile) {
    return PC_ROWS(pc_index_list, extras->comments, extras->of_profiles.at[profile].comments);
}

/* For readers: gives each profile its extras as attributes. Failure shows in the builder. */
void pc_extras_attach(const pc_extras *extras, pc_builder *builder);

/* For writers: whether any profile can have some. */
bool pc_extras_are_in(const pc_batch *batch);

/* For writers: `out` is `batch` compacted, without those attributes and with the comments among its strings. */
pc_status pc_extras_detach(pc_extras *extras, const pc_batch *batch, pc_batch **out, pc_error *err);

void pc_extras_free(pc_extras *extras);
