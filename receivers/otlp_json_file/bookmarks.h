/* receivers/otlp_json_file/bookmarks.h: a watch between two receivers, at a reload. Its files stay open.
 * Ownership: destroying the cargo closes the watch. Threads: the loop's. */
#pragma once

#include "receivers/otlp_json_file/watch.h"

typedef struct {
    pc_cargo cargo;
    pc_watch watch;
    pc_patterns patterns;
    pc_arena texts;
} pc_bookmarks;

/* Moves the watch into new bookmarks. NULL, and the watch stays as it is, if memory runs out. */
pc_bookmarks *pc_bookmarks_take(pc_watch *watch);

void pc_bookmarks_free(pc_bookmarks **bookmarks); /* which may be NULL */
