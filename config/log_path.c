#include "config/log_path.h"

#include <curl/curl.h>

/* The part of a URL on this host that is its path, or NULL. */
static const char *local_path_in(const char *url) {
    static const char *const starts[] = {"file://localhost/", "file:///"};
    for (size_t i = 0; i < PC_COUNT(starts); i++)
        if (pc_str_starts_with(pc_str_of(url), pc_str_of(starts[i]))) return url + strlen(starts[i]) - 1;
    return NULL;
}

static pc_status decode(pc_reading *reading, const char *escaped, const char **out) {
    char *path = curl_easy_unescape(NULL, escaped, 0, NULL);
    *out = path ? pc_arena_copy(&reading->arena, pc_str_of(path)) : NULL;
    curl_free(path);
    return *out ? PC_OK : pc_reject_nomem(reading);
}

static pc_status read_log_path(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    PC_TRY(pc_text_option.read(reading, option, node, field));
    const char *escaped = local_path_in(node->text);
    if (escaped && !strstr(escaped, "%00")) return decode(reading, escaped, field);
    if (!escaped && (*node->text == '/' || !strstr(node->text, "://"))) return PC_OK;
    node->secret = true;
    return pc_reject(reading, node, "expected stdout, stderr, a path or a file:/// URL");
}

const pc_option_type pc_log_path_option = {"path", read_log_path};
