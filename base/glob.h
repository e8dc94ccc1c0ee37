/* base/glob.h: patterns for paths. They have `*`, `?` and `[...]` within a name, `**` for any
 * number of folders, `{a,b}`, and `\` to escape. Wildcards also match a leading dot. Threads: any; a walk blocks. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"

/* Patterns with their braces spelt out, each followed by a NUL. */
typedef pc_str pc_globs;

/* Adds to `globs` all that `pattern` stands for. */
pc_status pc_glob_expand(const char *pattern, pc_buf *globs, pc_error *err);

bool pc_glob_matches(pc_globs globs, const char *path);

/* Calls `visit` for each match, maybe more than once, with the status of what it is or links to. For a path that
 * cannot be looked at or into, `status` is NULL and errno says why. `**` does not follow links, which can loop. */
typedef void pc_visit_fn(void *context, const char *path, const struct stat *status);
void pc_glob_walk(pc_globs globs, pc_visit_fn *visit, void *context);
