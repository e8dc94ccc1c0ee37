/* library/contents.h: what a pprofile_data holds, and its copies share: a builder that stays open, and a tree.
 * Ownership: counted, and read-only while shared. Those who make contents get NULL when memory runs out.
 * Threads: any thread may read, retain, release and fork. */
#pragma once

#include "library/uses.h"

typedef struct {
    pc_refs refs;
    pc_builder builder; /* its batch has the dictionary and all text, but no resources, scopes or profiles */
    pc_branch root;
    uint64_t sample_count;
    pc_uses uses;
    bool may_have_payloads;
    pc_batch *as_read; /* says the same, and can be encoded as it is; NULL from the first write on */

    /* Getters lend out memory that outlives writes, so what a write would free waits here. A fork starts without. */
    PC_TABLE(pc_table) outgrown_pools;
    pc_batch *before_repacking;
} pc_contents;

pc_contents *pc_contents_create(void);
pc_contents *pc_contents_from_batch(const pc_batch *batch);
void pc_contents_release(pc_contents **contents); /* clears *contents; does nothing if it is already NULL */

/* Both say the same as the original, with the same ids. A fork shares what it can, and keeps alive what the original
 * points at. Repacked contents share no text or numbers, and hold only those that are in use. */
pc_contents *pc_contents_fork(const pc_contents *original);
pc_contents *pc_contents_repack(const pc_contents *original);

/* Makes room in one of the arrays that spans point into, and keeps its present rows readable where they are. The rows
 * to be added may therefore be among them. Failure shows in the builder too. */
#define PC_CONTENTS_RESERVE(contents, pool, more)                                                                      \
    pc_contents_reserve(contents, &(contents)->builder.batch->pool.untyped, more,                                      \
                        PC_ROW_BYTES((contents)->builder.batch->pool))
bool pc_contents_reserve(pc_contents *contents, pc_table *pool, size_t more, size_t row_bytes);

pc_span pc_contents_intern_set(pc_contents *contents, pc_index_list attributes);

/* For whoever adds, removes or overwrites samples, with the change in their number. */
void pc_contents_note_samples(pc_contents *contents, int64_t more);

void pc_contents_drop_original_payloads(pc_contents *contents);
