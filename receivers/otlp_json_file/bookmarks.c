#include "receivers/otlp_json_file/bookmarks.h"

#include "base/loop.h"
#include "base/memory.h"

static void destroy(pc_cargo *cargo) {
    pc_bookmarks_free(&(pc_bookmarks *){PC_CONTAINER_OF(cargo, pc_bookmarks, cargo)});
}

static pc_globs copy_globs(pc_arena *arena, pc_globs globs) {
    return (pc_globs){pc_arena_copy(arena, globs), globs.size};
}

pc_bookmarks *pc_bookmarks_take(pc_watch *watch) {
    pc_bookmarks *taken = PC_NEW(pc_bookmarks);
    if (!taken) return NULL;
    taken->cargo.destroy = destroy;
    taken->patterns.included = copy_globs(&taken->texts, watch->config->included);
    taken->patterns.excluded = copy_globs(&taken->texts, watch->config->excluded);
    const char *id = pc_arena_copy(&taken->texts, pc_str_of(watch->id));
    if (!id || !taken->patterns.included.at || !taken->patterns.excluded.at) {
        pc_bookmarks_free(&taken);
        return NULL;
    }
    pc_watch_move(&taken->watch, watch);
    taken->watch.id = id;
    return taken;
}

void pc_bookmarks_free(pc_bookmarks **bookmarks) {
    if (!*bookmarks) return;
    pc_watch_close(&(*bookmarks)->watch);
    pc_arena_free(&(*bookmarks)->texts);
    pc_free(*bookmarks);
    *bookmarks = NULL;
}
