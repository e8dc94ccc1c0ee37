/* base/str.h: a borrowed run of bytes. It may hold NUL, and need not end in one. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *at; /* may be NULL when size is 0 */
    size_t size;
} pc_str;

#define PC_STR(literal) ((pc_str){"" literal, sizeof(literal) - 1})

/* The arguments for "%.*s" in a message, which has no room for more than the start of a long text. */
#define PC_STR_ARG(text) (int)((text).size < 128 ? (text).size : 128), (text).size ? (text).at : ""

static inline pc_str pc_str_of(const char *text) {
    return (pc_str){text, text ? strlen(text) : 0};
}

static inline bool pc_str_equal(pc_str a, pc_str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

static inline bool pc_str_starts_with(pc_str text, pc_str prefix) {
    return text.size >= prefix.size && pc_str_equal((pc_str){text.at, prefix.size}, prefix);
}

static inline pc_str pc_str_after(pc_str text, size_t count) {
    return count < text.size ? (pc_str){text.at + count, text.size - count} : (pc_str){"", 0};
}

static inline pc_str pc_str_without_prefix(pc_str text, pc_str prefix) {
    return pc_str_starts_with(text, prefix) ? pc_str_after(text, prefix.size) : text;
}

/* For looking at eight bytes at once. The first is the lowest. */
static inline uint64_t pc_word_at(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

#define PC_IN_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

int pc_str_compare(pc_str a, pc_str b);
bool pc_str_equal_any_case(pc_str a, pc_str b);
pc_str pc_str_trim(pc_str text);

/* Returns what comes before the first `separator`, or all, and leaves in *rest what comes after it. */
pc_str pc_str_cut(pc_str *rest, char separator);

/* Whether all of `text` fits `pattern`, in any letter case; `*` stands for any run of characters. */
bool pc_str_fits_wildcard(pc_str text, pc_str pattern);

/* How many characters to add, remove, replace or swap to get from `a` to `b`, letter case aside. */
size_t pc_str_edit_distance(pc_str a, pc_str b);
