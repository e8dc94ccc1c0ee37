/* exporters/file/shares.h: a request as what each file gets of it.
 * Ownership: the shares are the cargo of an envelope. Threads: any, and they never change once they are made. */
#pragma once

#include "exporters/file/config.h"

typedef struct {
    const char *path; /* no two shares have the same; NULL without `group_by` */
    pc_blob *record;  /* either this, */
    pc_batch *part;   /* or this of a report */
} pc_share;

typedef struct {
    pc_cargo cargo;
    PC_TABLE(pc_share) all;
    pc_arena paths;
    const char *ungrouped_path; /* that of the resources that lack the attribute, if there are any */
} pc_shares;

pc_status pc_shares_prepare(const pc_file_config *config, pc_parcel *parcel, pc_envelope *out, pc_error *err);

static inline const pc_shares *pc_shares_of(const pc_envelope *envelope) {
    return PC_CONTAINER_OF(envelope->cargo, pc_shares, cargo);
}
