#include "base/hash.h"

#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hints.h"
#include "base/memory.h"

static uint64_t seed;
uint64_t pc_hash_secrets[2];

/* The kernel hands every process 16 random bytes. They also make the stack canary, so only a digest of them is kept. */
__attribute__((constructor)) static void choose_seed(void) {
    const void *random = (const void *)getauxval(AT_RANDOM); /* NOLINT(performance-no-int-to-ptr) */
    seed = XXH3_64bits(random, 16);
    pc_hash_secrets[0] = XXH3_64bits_withSeed(random, 16, 1);
    pc_hash_secrets[1] = XXH3_64bits_withSeed(random, 16, 2);
}

uint64_t pc_hash(uint64_t so_far, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, seed ^ so_far);
}

static void place(pc_index *index, pc_index_slot slot) {
    uint32_t position = slot.hash;
    while (index->slots[position & index->mask].row_plus_one) position++;
    index->slots[position & index->mask] = slot;
}

bool pc_index_reserve(pc_index *index, size_t rows) {
    if (index->slots && rows <= index->mask / 2) return true;
    if (rows >= UINT32_MAX / 2) return false;
    size_t slot_count = 16;
    while ((slot_count - 1) / 2 < rows) slot_count *= 2;
    pc_index larger = {pc_alloc_zeroed(slot_count, sizeof(pc_index_slot)), (uint32_t)(slot_count - 1), index->count};
    if (!larger.slots) return false;
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        if (index->slots[i].row_plus_one) place(&larger, index->slots[i]);
    pc_index_free(index);
    *index = larger;
    return true;
}

/* Kept out of the functions that pc_index_add_after is inlined into, which seldom need it. */
PC_OUT_OF_LINE bool pc_index_add(pc_index *index, uint64_t hash, uint32_t row) {
    if (!pc_index_reserve(index, (size_t)index->count + 1)) return false;
    place(index, (pc_index_slot){(uint32_t)hash, row + 1});
    index->count++;
    return true;
}

void pc_index_clear(pc_index *index) {
    if (index->slots) memset(index->slots, 0, ((size_t)index->mask + 1) * sizeof *index->slots);
    index->count = 0;
}

void pc_index_free(pc_index *index) {
    pc_free(index->slots);
    *index = (pc_index){0};
}
