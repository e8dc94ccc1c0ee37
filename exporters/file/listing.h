/* exporters/file/listing.h: the names of a folder's regular files, read once for all the groups in it.
 * Ownership: a zeroed listing is empty. Threads: one at a time, and it blocks. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/status.h"
#include "base/table.h"

typedef const char *pc_listed_name;

typedef struct {
    dev_t device;
    ino_t inode;
    PC_TABLE(pc_listed_name) names; /* sorted */
    pc_arena arena;
} pc_listing;

/* Does nothing if it already lists that folder, however long ago. */
pc_status pc_listing_read(pc_listing *listing, int folder, pc_error *err);

/* The names that start with `prefix`. */
pc_span pc_listing_find(const pc_listing *listing, pc_str prefix);

void pc_listing_clear(pc_listing *listing);
