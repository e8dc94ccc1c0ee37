/* The `env` detector: OTEL_RESOURCE_ATTRIBUTES, which is `key=value,key=value` with values as in a URL's query. */
#include "processors/resource_detection/detectors.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/digits.h"

static const pc_option filter_options[] = {
    {PC_LIST(pc_env_filter, included), .doc = "If given, only keys that fit one of these, with `*` and `?`."},
    {PC_LIST(pc_env_filter, excluded), .doc = "And none that fits one of these."},
    {0},
};

static const pc_schema filter_schema = {.options = filter_options};

static const pc_option options[] = {
    {PC_SECTION(pc_env_config, attributes, filter_schema), .doc = "Which keys to take."},
    {0},
};

const pc_schema pc_env_schema = {.options = options};

typedef struct {
    const pc_env_filter *filter;
    pc_facts *facts;
    PC_TABLE(pc_pair) entries;
    pc_buf scratch;
} parsing;

static bool fits_any(parsing *p, pc_texts patterns, const char *key) {
    PC_EACH (pattern, patterns) {
        p->scratch.size = 0;
        for (const char *each = *pattern; *each; each++) {
            if (*each == '[' || *each == '\\') pc_buf_add_char(&p->scratch, '\\'); /* special to fnmatch alone */
            pc_buf_add_char(&p->scratch, *each);
        }
        if (fnmatch(pc_buf_c_str(&p->scratch), key, 0) == 0) return true;
    }
    return false;
}

static bool is_wanted(parsing *p, const char *key) {
    return (!p->filter->included.count || fits_any(p, p->filter->included, key)) &&
           !fits_any(p, p->filter->excluded, key);
}

static bool unescape(pc_str text, pc_buf *out) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.at[i] == '+' ? ' ' : (uint8_t)text.at[i];
        if (byte == '%') {
            if (text.size - i < 3 || !pc_hex_decode((pc_str){text.at + i + 1, 2}, &byte)) return false;
            i += 2;
        }
        pc_buf_add_char(out, (char)byte);
    }
    return true;
}

/* No message quotes the entry, which may be part of a secret. */
static pc_status add_entry(parsing *p, pc_str entry, pc_error *err) {
    pc_str value = entry, key = pc_str_cut(&value, '=');
    if (key.size == entry.size || key.size == 0) return pc_fail(err, PC_INVALID, "expected key=value");
    key = pc_facts_keep_text(p->facts, pc_str_trim(key));
    p->scratch.size = 0;
    if (!unescape(pc_str_trim(value), &p->scratch))
        return pc_fail(err, PC_INVALID, "a %% needs two hex digits after it; write a percent sign as %%25");
    pc_pair pair = {key, pc_string_value(pc_facts_keep_text(p->facts, pc_buf_str(&p->scratch)))};
    if (is_wanted(p, key.at) && !PC_TABLE_PUSH(&p->entries, pair)) return pc_fail_nomem(err);
    return pc_buf_status(&p->scratch, err);
}

/* Of a key that repeats, the last value counts. */
static const pc_value *last_value(const parsing *p, pc_str key) {
    const pc_pair *entry = &p->entries.at[p->entries.count - 1];
    while (!pc_str_equal(entry->key, key)) entry--;
    return &entry->value;
}

static pc_status read_variable(parsing *p, const char *name, pc_error *err) {
    pc_str rest = pc_str_of(getenv(name));
    for (size_t number = 1; rest.size; number++) {
        pc_str entry = pc_str_trim(pc_str_cut(&rest, ','));
        if (entry.size) PC_TRY_AT(add_entry(p, entry, err), err, "%s: entry %zu", name, number);
    }
    PC_EACH (entry, p->entries) pc_facts_add(p->facts, entry->key, *last_value(p, entry->key));
    return PC_OK;
}

pc_status pc_detect_env(const pc_env_config *config, pc_facts *facts, pc_error *err) {
    const char *name = "OTEL_RESOURCE_ATTRIBUTES";
    if (pc_str_trim(pc_str_of(getenv(name))).size == 0) name = "OTEL_RESOURCE"; /* as it once was */
    parsing p = {.filter = &config->attributes, .facts = facts};
    pc_status status = read_variable(&p, name, err);
    PC_TABLE_RELEASE(&p.entries);
    pc_buf_free(&p.scratch);
    return status;
}
