/* base/regex.h: compiled, unanchored patterns over UTF-8, with work that is at most linear in the text.
 * A search that would need more is an error, never a miss: a pattern may be what keeps a secret from leaving.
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

/* Calls `found` for each match that Go would find in `text`, which must be valid UTF-8. Its failure ends the search. */
typedef struct pc_regex_match pc_regex_match;
typedef pc_status pc_regex_match_fn(void *context, pc_str matched, const pc_regex_match *match);
pc_status pc_regex_find_all(const pc_regex *regex, pc_str text, pc_regex_match_fn *found, void *context, pc_error *err);

/* What a group matched, by its name or its number in digits. Empty if there is no such group, or it took no part. */
pc_str pc_regex_group(const pc_regex_match *match, pc_str name);

size_t pc_regex_named_groups(const pc_regex *regex);

/* If the pattern matches, calls `found` for each named group, in their order. One that took no part has empty text. */
typedef void pc_regex_group_fn(void *context, pc_str name, pc_str text);
pc_status pc_regex_extract(const pc_regex *regex, pc_str text, pc_regex_group_fn *found, void *context, pc_error *err);
