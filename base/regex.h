/* base/regex.h: compiled, unanchored patterns over UTF-8, with a bound on the work of each match.
 * A match that reaches the bound is an error, never a miss: a pattern may be what keeps a secret from leaving.
 * Ownership: a pattern lives as long as the arena that it was compiled in. Threads: any number may match at once. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

typedef struct pc_regex pc_regex;

pc_status pc_regex_compile(pc_arena *arena, const char *pattern, const pc_regex **out, pc_error *err);

pc_status pc_regex_test(const pc_regex *regex, pc_str text, bool *matched, pc_error *err);

/* Adds `text` to `out` with every match replaced. `$1`, `${1}` and `${name}` stand for groups, and `$$` for `$`. */
pc_status pc_regex_replace(const pc_regex *regex, pc_str text, const char *replacement, pc_buf *out, bool *matched,
                           pc_error *err);
pc_status pc_regex_check_replacement(const pc_regex *regex, const char *replacement, pc_error *err);

size_t pc_regex_named_groups(const pc_regex *regex);

/* If the pattern matches, calls `found` for each named group. One that took no part has empty text. */
typedef void pc_regex_group_fn(void *context, pc_str name, pc_str text);
pc_status pc_regex_extract(const pc_regex *regex, pc_str text, pc_regex_group_fn *found, void *context, pc_error *err);
