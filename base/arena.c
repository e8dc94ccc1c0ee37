#include "base/arena.h"

#include <stdint.h>

#include "base/hints.h"
#include "base/memory.h"
#include "base/number.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)0)
#endif

enum { ALIGNMENT = 8, FIRST_CHUNK_BYTES = 2048, LARGEST_CHUNK_BYTES = 1 << 20 };

struct pc_arena_chunk {
    struct pc_arena_chunk *older;
    char bytes[];
};

struct pc_arena_cleanup {
    struct pc_arena_cleanup *older;
    void (*destroy)(void *object);
    void *object;
};

/* Rare, and so kept out of the functions that allocating is inlined into. */
PC_OUT_OF_LINE static bool add_chunk(pc_arena *arena, size_t needed_bytes) {
    size_t usual = PC_MIN(FIRST_CHUNK_BYTES + arena->total_bytes, (size_t)LARGEST_CHUNK_BYTES);
    size_t bytes = PC_MAX(needed_bytes, usual);
    struct pc_arena_chunk *chunk = pc_alloc(sizeof *chunk + bytes);
    if (!chunk) return false;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, bytes);
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->room_bytes = bytes;
    arena->total_bytes += bytes;
    return true;
}

void *pc_arena_alloc(pc_arena *arena, size_t count, size_t bytes_each) {
    size_t bytes;
    if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > PTRDIFF_MAX) return NULL;
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((!arena->next || padded > arena->room_bytes) && !add_chunk(arena, padded)) return NULL;
    char *block = arena->next;
    arena->next += padded;
    arena->room_bytes -= padded;
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    return memset(block, 0, bytes);
}

char *pc_arena_copy(pc_arena *arena, pc_str text) {
    char *copy = pc_arena_alloc(arena, text.size + 1, 1);
    return copy && text.size ? memcpy(copy, text.at, text.size) : copy;
}

bool pc_arena_adopt(pc_arena *arena, void *object, void (*destroy)(void *object)) {
    struct pc_arena_cleanup *cleanup = PC_ARENA_NEW(arena, struct pc_arena_cleanup, 1);
    if (!cleanup) {
        destroy(object);
        return false;
    }
    *cleanup = (struct pc_arena_cleanup){arena->cleanups, destroy, object};
    arena->cleanups = cleanup;
    return true;
}

void pc_arena_clear(pc_arena *arena) {
    struct pc_arena_chunk *kept = arena->chunks;
    if (!kept) return;
    size_t bytes = (size_t)(arena->next - kept->bytes) + arena->room_bytes;
    arena->chunks = kept->older;
    pc_arena_free(arena);
    ASAN_POISON_MEMORY_REGION(kept->bytes, bytes);
    kept->older = NULL;
    *arena = (pc_arena){.chunks = kept, .next = kept->bytes, .room_bytes = bytes, .total_bytes = bytes};
}

void pc_arena_free(pc_arena *arena) {
    for (struct pc_arena_cleanup *each = arena->cleanups; each; each = each->older) each->destroy(each->object);
    while (arena->chunks) {
        struct pc_arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        pc_free(chunk);
    }
    *arena = (pc_arena){0};
}
