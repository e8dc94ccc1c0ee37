/* base/arena.h: many small allocations that die together.
 * Ownership: a zeroed arena is empty. Everything from it is zeroed, and lives until pc_arena_free.
 * Threads: one at a time. */
#pragma once

#include "base/str.h"

typedef struct {
    struct pc_arena_chunk *chunks;
    struct pc_arena_cleanup *cleanups;
    char *next;
    size_t room_bytes, total_bytes;
} pc_arena;

/* These return NULL when memory runs out. */
void *pc_arena_alloc(pc_arena *arena, size_t count, size_t bytes_each);
char *pc_arena_copy(pc_arena *arena, pc_str text); /* with a NUL after it */
#define PC_ARENA_NEW(arena, type, count) ((type *)pc_arena_alloc(arena, count, sizeof(type)))

/* Has `destroy(object)` called when the arena is freed. If memory runs out, calls it at once and returns false. */
bool pc_arena_adopt(pc_arena *arena, void *object, void (*destroy)(void *object));

void pc_arena_clear(pc_arena *arena); /* as pc_arena_free, but it keeps some room for what comes next */
void pc_arena_free(pc_arena *arena);
