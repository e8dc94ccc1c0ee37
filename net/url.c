#include "net/url.h"

#include <stdio.h>

static void free_url(void *url) {
    curl_url_cleanup(url);
}

pc_status pc_url_parse(CURLU *base, const char *text, pc_arena *arena, CURLU **out, pc_error *err) {
    *out = base ? curl_url_dup(base) : curl_url();
    if (!*out || !pc_arena_adopt(arena, *out, free_url)) return pc_fail_nomem(err);
    CURLUcode fault = curl_url_set(*out, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    return fault ? pc_fail(err, PC_INVALID, "is not a valid URL: %s", curl_url_strerror(fault)) : PC_OK;
}

const char *pc_url_part(CURLU *url, CURLUPart part, unsigned flags, pc_arena *arena) {
    char *text = NULL;
    const char *copy = curl_url_get(url, part, &text, flags) ? NULL : pc_arena_copy(arena, pc_str_of(text));
    curl_free(text);
    return copy;
}

const char *pc_url_join(const char *first, const char *separator, const char *second, pc_arena *arena) {
    size_t size = strlen(first) + strlen(separator) + strlen(second) + 1;
    char *joined = PC_ARENA_NEW(arena, char, size);
    if (joined) snprintf(joined, size, "%s%s%s", first, separator, second);
    return joined;
}

static pc_status read_url(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    PC_TRY(pc_text_option.read(reading, option, node, field));
    node->secret |= strchr(node->text, '@') != NULL; /* user:password@host */
    pc_str rest = pc_str_of(node->text), scheme = pc_str_cut(&rest, ':');
    if (scheme.size == 0 && rest.size == 0) return PC_OK;
    bool is_http = pc_str_equal_any_case(scheme, PC_STR("http")) || pc_str_equal_any_case(scheme, PC_STR("https"));
    if (!is_http || !pc_str_starts_with(rest, PC_STR("//")))
        return pc_reject(reading, node, "expected a URL that starts with http:// or https://");
    CURLU *parsed;
    pc_error err;
    if (pc_url_parse(NULL, node->text, &reading->arena, &parsed, &err) == PC_OK) return PC_OK;
    return pc_reject(reading, node, "%s", err.text);
}

const pc_option_type pc_url_option = {"URL", read_url};
