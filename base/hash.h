/* base/hash.h: hashing, and an index that finds rows of some table by the hash of their content.
 * Hashes are seeded per process, so that a sender cannot choose keys that collide. Never store or send one.
 * Ownership: a zeroed index is empty. Threads: any may hash; an index belongs to one at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PC_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* as a factor, it scatters neighbouring numbers */

/* The hash of some bytes that follow whatever gave `so_far`, which is 0 for the first. */
uint64_t pc_hash(uint64_t so_far, const void *bytes, size_t size);

extern uint64_t pc_hash_secrets[2];

static inline uint64_t pc_folded_product(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The same for two numbers, with no call. The inner product is XXH3's step; the outer spreads it to the low bits. */
static inline uint64_t pc_hash_pair(uint64_t so_far, uint64_t a, uint64_t b) {
    return pc_folded_product(so_far ^ pc_folded_product(a ^ pc_hash_secrets[0], b ^ pc_hash_secrets[1]),
                             PC_GOLDEN_RATIO);
}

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
 *     pc_index_add_after(&index, &probe, new_row);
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

/* Takes the free slot at which a probe has just come to its end. */
static inline bool pc_index_add_after(pc_index *index, const pc_probe *probe, uint32_t row) {
    if (index->count >= index->mask / 2) return pc_index_add(index, probe->hash, row);
    index->slots[(probe->position - 1) & index->mask] = (pc_index_slot){probe->hash, row + 1};
    index->count++;
    return true;
}

/* Puts `row` in the place of the candidate that the probe has just given. */
static inline void pc_index_replace(pc_index *index, const pc_probe *probe, uint32_t row) {
    index->slots[(probe->position - 1) & index->mask].row_plus_one = row + 1;
}

void pc_index_clear(pc_index *index); /* keeps its room */
void pc_index_free(pc_index *index);
