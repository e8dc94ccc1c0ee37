/* base/hash.h: hashing, and an index that finds rows of some table by the hash of their content.
 * Hashes are seeded per process, so that a sender cannot choose keys that collide. Never store or send one.
 * Ownership: a zeroed index is empty. Threads: any may hash; an index belongs to one at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The hash of some bytes that follow whatever gave `so_far`, which is 0 for the first. */
uint64_t pc_hash(uint64_t so_far, const void *bytes, size_t size);

typedef struct {
    uint32_t hash, row_plus_one;
} pc_index_slot;

typedef struct {
    pc_index_slot *slots;
    uint32_t mask, count;
} pc_index;

/* Rows stay with the caller, who compares the candidates:
 *
 *     pc_probe probe = pc_index_probe(&index, hash);
 *     while (pc_probe_next(&probe))
 *         if (equal(rows[probe.row], wanted)) return probe.row;
 *     pc_index_add(&index, hash, new_row);
 */
typedef struct {
    const pc_index *index;
    uint32_t hash, position, row;
} pc_probe;

static inline pc_probe pc_index_probe(const pc_index *index, uint64_t hash) {
    return (pc_probe){.index = index, .hash = (uint32_t)hash, .position = (uint32_t)hash};
}

static inline bool pc_probe_next(pc_probe *probe) {
    while (probe->index->slots) {
        pc_index_slot slot = probe->index->slots[probe->position++ & probe->index->mask];
        if (slot.row_plus_one == 0) break;
        probe->row = slot.row_plus_one - 1;
        if (slot.hash == probe->hash) return true;
    }
    return false;
}

/* These return false when memory runs out. */
bool pc_index_reserve(pc_index *index, size_t rows);
bool pc_index_add(pc_index *index, uint64_t hash, uint32_t row);

void pc_index_clear(pc_index *index); /* keeps its room */
void pc_index_free(pc_index *index);
