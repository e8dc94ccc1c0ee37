#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdalign.h>

#include "base/digits.h"
#include "base/text.h"

enum { MATCH_LIMIT = 1000000, HEAP_LIMIT_KIB = 8192 };

struct pc_regex {
    const char *pattern;
    pcre2_code *code;
    pcre2_match_context *limits;
};

static PCRE2_SPTR units_of(pc_str text) {
    return (PCRE2_SPTR)(text.size ? text.at : "");
}

static pc_status fail_with(int code, pc_error *err) {
    if (code == PCRE2_ERROR_NOMEMORY) return pc_fail_nomem(err);
    pcre2_get_error_message(code, (PCRE2_UCHAR *)err->text, sizeof err->text);
    return PC_INVALID;
}

static void destroy(void *object) {
    pc_regex *regex = object;
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
}

pc_status pc_regex_compile(pc_arena *arena, const char *pattern, const pc_regex **out, pc_error *err) {
    pc_regex *regex = PC_ARENA_NEW(arena, pc_regex, 1);
    if (!regex || !pc_arena_adopt(arena, regex, destroy)) return pc_fail_nomem(err);
    regex->pattern = pc_arena_copy(arena, pc_str_of(pattern));
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->pattern || !regex->limits) return pc_fail_nomem(err);
    pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
    pcre2_set_heap_limit(regex->limits, HEAP_LIMIT_KIB);

    /* As in Go, `$` does not match before a final newline, and no match can split a character. */
    uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    int code;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!regex->code) PC_TRY_AT(fail_with(code, err), err, "bad regular expression at character %zu", offset);
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* where JIT is forbidden, the interpreter serves */
    *out = regex;
    return PC_OK;
}

static pc_status judge(const pc_regex *regex, int result, pc_str text, pc_error *err) {
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return PC_OK;
    pc_status status = fail_with(result, err);
    return pc_wrap(err, status, "matching '%s' against a text of %zu bytes", regex->pattern, text.size);
}

/* One search of a text. PCRE2 gets its first few blocks from `room`, so that most searches leave the heap alone. */
struct pc_regex_match {
    const pc_regex *regex;
    pc_str text;
    pcre2_match_data *data;
    size_t used_bytes;
    alignas(max_align_t) char room[512];
};

static void *lend(size_t bytes, void *context) {
    pc_regex_match *m = context;
    if (bytes > sizeof m->room - m->used_bytes) return malloc(bytes);
    void *block = m->room + m->used_bytes;
    m->used_bytes += (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    return block;
}

static void take_back(void *block, void *context) {
    pc_regex_match *m = context;
    if ((uintptr_t)block - (uintptr_t)m->room >= sizeof m->room) free(block);
}

/* Free `m->data` afterwards. */
static void begin(pc_regex_match *m, const pc_regex *regex, pc_str text) {
    m->regex = regex;
    m->text = (pc_str){(const char *)units_of(text), text.size};
    m->used_bytes = 0;
    m->data = pcre2_match_data_create_from_pattern(regex->code, pcre2_general_context_create(lend, take_back, m));
}

static pc_status search(const pc_regex_match *m, size_t from, uint32_t options, bool *matched, pc_error *err) {
    if (!m->data) return pc_fail_nomem(err);
    const pc_regex *regex = m->regex;
    PCRE2_SPTR units = units_of(m->text);
    int result = pcre2_match(regex->code, units, m->text.size, from, options, m->data, regex->limits);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) /* a long text: the interpreter has the heap */
        result = pcre2_match(regex->code, units, m->text.size, from, options | PCRE2_NO_JIT, m->data, regex->limits);
    *matched = result >= 0;
    return judge(regex, result, m->text, err);
}

pc_status pc_regex_test(const pc_regex *regex, pc_str text, bool *matched, pc_error *err) {
    pc_regex_match m;
    begin(&m, regex, text);
    pc_status status = search(&m, 0, 0, matched, err);
    pcre2_match_data_free(m.data);
    return status;
}

static pc_str numbered_group(const pc_regex_match *m, uint64_t number) {
    if (number >= pcre2_get_ovector_count(m->data)) return PC_STR("");
    const size_t *ends = pcre2_get_ovector_pointer(m->data) + 2 * number;
    return ends[0] <= ends[1] && ends[0] != PCRE2_UNSET ? (pc_str){m->text.at + ends[0], ends[1] - ends[0]}
                                                        : PC_STR("");
}

pc_str pc_regex_group(const pc_regex_match *match, pc_str name) {
    pc_integer number = pc_integer_parse(name);
    if (number.is_integer && number.is_plain && !number.is_huge) return numbered_group(match, number.magnitude);
    char terminated[129] = "";
    if (name.size == 0 || name.size >= sizeof terminated) return PC_STR("");
    int found = pcre2_substring_number_from_name(match->regex->code, memcpy(terminated, name.at, name.size));
    return found < 0 ? PC_STR("") : numbered_group(match, (uint64_t)found);
}

/* An empty match right after another does not count. */
static pc_status find_all(const pc_regex_match *m, pc_regex_match_fn *found, void *context, pc_error *err) {
    for (size_t from = 0, last_end = SIZE_MAX;;) {
        bool matched;
        PC_TRY(search(m, from, PCRE2_NO_UTF_CHECK, &matched, err));
        if (!matched) return PC_OK;
        size_t end = pcre2_get_ovector_pointer(m->data)[1];
        if (end != last_end) PC_TRY(found(context, numbered_group(m, 0), m));
        if (end == m->text.size) return PC_OK;
        from = end > from ? end : from + pc_utf8_first(pc_str_after(m->text, from)).size;
        last_end = end;
    }
}

pc_status pc_regex_find_all(const pc_regex *regex, pc_str text, pc_regex_match_fn *found, void *context,
                            pc_error *err) {
    pc_regex_match m;
    begin(&m, regex, text);
    pc_status status = find_all(&m, found, context, err);
    pcre2_match_data_free(m.data);
    return status;
}

pc_status pc_regex_replace(const pc_regex *regex, pc_str text, const char *replacement, pc_buf *out, bool *matched,
                           pc_error *err) {
    uint32_t options = PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH;
    for (size_t needed = text.size + 1; pc_buf_reserve(out, needed);) {
        size_t room = out->capacity - out->size, size = room;
        int result =
            pcre2_substitute(regex->code, units_of(text), text.size, 0, options, NULL, regex->limits,
                             (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)out->at + out->size, &size);
        if (result == PCRE2_ERROR_NOMEMORY && size > room) {
            needed = size;
        } else if (result == PCRE2_ERROR_JIT_STACKLIMIT) {
            options |= PCRE2_NO_JIT;
        } else {
            if (result >= 0) out->size += size;
            *matched = result > 0;
            return judge(regex, result, text, err);
        }
    }
    return pc_fail_nomem(err);
}

/* The size of the settings, such as (*UCP), that have to stay at the very start of a pattern. */
static size_t settings_size(const char *pattern) {
    const char *rest = pattern;
    while (strncmp(rest, "(*", 2) == 0) {
        const char *end = rest + 2 + strspn(rest + 2, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_=0123456789");
        if (*end != ')') break;
        rest = end + 1;
    }
    return (size_t)(rest - pattern);
}

/* PCRE2 reads a replacement only on a match, so this tries it on a pattern with the same groups that always matches. */
pc_status pc_regex_check_replacement(const pc_regex *regex, const char *replacement, pc_error *err) {
    pc_arena arena = {0};
    pc_buf scratch = {0};
    const pc_regex *always = NULL;
    bool matched;
    size_t settings = settings_size(regex->pattern);
    pc_buf_printf(&scratch, "%.*s|%s", (int)settings, regex->pattern, regex->pattern + settings);
    pc_status status = pc_regex_compile(&arena, pc_buf_c_str(&scratch), &always, err);
    if (status == PC_OK && pc_regex_replace(always, PC_STR(""), replacement, &scratch, &matched, err) != PC_OK)
        status = pc_fail(err, PC_INVALID, "a $ here is not followed by a group that the pattern has");
    pc_buf_free(&scratch);
    pc_arena_free(&arena);
    return status;
}

size_t pc_regex_named_groups(const pc_regex *regex) {
    uint32_t count = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    return count;
}

/* NULL if it has none. */
static const char *name_of_group(const pc_regex *regex, uint32_t number) {
    uint32_t entry_bytes = 0;
    PCRE2_SPTR entry = NULL; /* a group's number in two bytes, then its name */
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
    for (size_t left = pc_regex_named_groups(regex); left; left--, entry += entry_bytes)
        if ((uint32_t)(entry[0] << 8 | entry[1]) == number) return (const char *)entry + 2;
    return NULL;
}

pc_status pc_regex_extract(const pc_regex *regex, pc_str text, pc_regex_group_fn *found, void *context, pc_error *err) {
    pc_regex_match m;
    bool matched = false;
    begin(&m, regex, text);
    pc_status status = search(&m, 0, 0, &matched, err);
    for (uint32_t number = 1; matched && number < pcre2_get_ovector_count(m.data); number++) {
        const char *name = name_of_group(regex, number);
        if (name) found(context, pc_str_of(name), numbered_group(&m, number));
    }
    pcre2_match_data_free(m.data);
    return status;
}
