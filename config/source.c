#include "config/source.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "config/download.h"
#include "config/yaml.h"

#define LONGEST_FILE_BYTES (16 * PC_MIB)

static pc_status keep(pc_reading *reading, pc_buf *text, pc_str *out) {
    *out = (pc_str){text->failed ? NULL : pc_arena_copy(&reading->arena, pc_buf_str(text)), text->size};
    pc_buf_free(text);
    return out->at ? PC_OK : pc_reject_nomem(reading);
}

static pc_status fetch_file(pc_reading *reading, const pc_node *node, const char *path, pc_str *out) {
    pc_buf content = {0};
    pc_error err;
    if (pc_file_read(path, LONGEST_FILE_BYTES, &content, &err) == PC_OK) return keep(reading, &content, out);
    pc_buf_free(&content);
    return pc_reject(reading, node, "%s", err.text);
}

static bool is_url(const char *uri) {
    return pc_str_starts_with(pc_str_of(uri), PC_STR("http:")) || pc_str_starts_with(pc_str_of(uri), PC_STR("https:"));
}

/* How a URI is named in messages, without the secrets that a URL or inline text may hold. */
static pc_status name_source(pc_reading *reading, const char *uri, pc_str *out) {
    pc_buf name = {0};
    if (is_url(uri))
        pc_buf_add_public_url(&name, uri);
    else if (pc_str_starts_with(pc_str_of(uri), PC_STR("yaml:")))
        pc_buf_add(&name, PC_STR("--config yaml"));
    else
        pc_buf_add(&name, pc_str_without_prefix(pc_str_of(uri), PC_STR("file:")));
    return keep(reading, &name, out);
}

static pc_status fetch_url(pc_reading *reading, const pc_node *node, const char *url, pc_str *out) {
    pc_buf content = {0};
    pc_error err;
    if (pc_config_download(url, LONGEST_FILE_BYTES, &content, &err) == PC_OK) return keep(reading, &content, out);
    pc_buf_free(&content);
    pc_str name;
    PC_TRY(name_source(reading, url, &name));
    return pc_reject(reading, node, "cannot fetch %s: %s", name.at, err.text);
}

static bool is_variable_name(const char *name) {
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_') return false;
    return *name && !isdigit((unsigned char)*name);
}

static pc_status fetch_variable(pc_reading *reading, const pc_node *node, const char *selector, pc_str *out) {
    const char *fallback = strstr(selector, ":-");
    const char *name =
        pc_arena_copy(&reading->arena, (pc_str){selector, fallback ? (size_t)(fallback - selector) : strlen(selector)});
    if (!name) return pc_reject_nomem(reading);
    if (!is_variable_name(name))
        return pc_reject(reading, node, "\"%s\" cannot name an environment variable; for a literal $, write $$", name);
    const char *value = getenv(name);
    if (!value && !fallback) pc_warn(reading, node, "the environment variable %s is not set", name);
    *out = pc_str_of(value ? value : fallback ? fallback + 2 : "");
    return PC_OK;
}

pc_status pc_config_fetch(pc_reading *reading, const pc_node *node, const char *uri, pc_str *out) {
    pc_str rest = pc_str_of(uri), scheme = pc_str_cut(&rest, ':');
    if (pc_str_equal(scheme, PC_STR("file"))) return fetch_file(reading, node, rest.at, out);
    if (pc_str_equal(scheme, PC_STR("env"))) return fetch_variable(reading, node, rest.at, out);
    if (is_url(uri)) return fetch_url(reading, node, uri, out);
    *out = rest;
    if (pc_str_equal(scheme, PC_STR("yaml"))) return PC_OK;
    if (pc_str_starts_with(rest, PC_STR("-")))
        return pc_reject(reading, node, "a default needs the scheme: write ${env:%.*s:-...}", PC_STR_ARG(scheme));
    return pc_reject_name(reading, node, "scheme", scheme, &(pc_names){{"env", "file", "http", "https", "yaml"}, 5});
}

pc_status pc_config_add_text(pc_reading *reading, pc_node **root, const char *source, pc_str yaml) {
    pc_node *tree;
    PC_TRY(pc_yaml_parse(reading, source, yaml, &tree));
    if (tree->type == PC_NODE_NULL) tree->type = PC_NODE_MAP;
    if (tree->type != PC_NODE_MAP)
        return pc_reject(reading, tree, "a configuration is a map, but this is %s", pc_node_describe(tree));
    if (*root)
        pc_node_merge(*root, tree);
    else
        *root = tree;
    return PC_OK;
}

pc_status pc_config_add_uri(pc_reading *reading, pc_node **root, const char *uri) {
    pc_str yaml, name;
    char after_word = uri[strcspn(uri, ":/")];
    if (after_word == ':')
        PC_TRY(pc_config_fetch(reading, NULL, uri, &yaml));
    else
        PC_TRY(fetch_file(reading, NULL, uri, &yaml));
    PC_TRY(name_source(reading, uri, &name));
    return pc_config_add_text(reading, root, name.at, yaml);
}

pc_status pc_config_add_setting(pc_reading *reading, pc_node **root, const char *setting) {
    pc_str value = pc_str_of(setting), key = pc_str_trim(pc_str_cut(&value, '='));
    if (!strchr(setting, '=') || key.size == 0)
        return pc_reject(reading, NULL, "--set %.*s: expected KEY=VALUE", PC_STR_ARG(key));
    pc_buf text = {0};
    while (key.size) {
        pc_buf_add(&text, pc_str_cut(&key, '.'));
        pc_buf_add(&text, key.size ? PC_STR("::") : PC_STR(": "));
    }
    pc_buf_add(&text, pc_str_trim(value));
    pc_str yaml, source;
    PC_TRY(keep(reading, &text, &yaml));
    pc_buf_printf(&text, "--set %.*s", (int)strcspn(setting, "="), setting); /* not the value, which may be a secret */
    PC_TRY(keep(reading, &text, &source));
    return pc_config_add_text(reading, root, source.at, yaml);
}
