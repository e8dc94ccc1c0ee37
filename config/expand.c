/* ${...} and $$. What a reference stands for is expanded in its turn. */
#include "config/source.h"

#include "base/text.h"
#include "config/yaml.h"

enum { DEEPEST = 16, MOST_REFERENCES = 10000, LONGEST_TEXT_BYTES = 32 << 20 };

static pc_status expand_node(pc_reading *reading, pc_node *node, unsigned depth);
static pc_status expand_text(pc_reading *reading, const pc_node *node, pc_str text, unsigned depth, const char **out);

/* The size of the ${...} that `text` starts with, or 0. */
static size_t reference_size(pc_str text) {
    if (!pc_str_starts_with(text, PC_STR("${"))) return 0;
    for (size_t i = 2, open = 1; i < text.size; i++) {
        if (text.at[i] == '{' && text.at[i - 1] == '$') open++;
        if (text.at[i] == '}' && --open == 0) return i + 1;
    }
    return 0;
}

static pc_status resolve(pc_reading *reading, const pc_node *node, pc_str reference, unsigned depth, pc_str *out) {
    if (depth > DEEPEST || ++reading->references > MOST_REFERENCES)
        return pc_reject(reading, node, "too many ${...} references; does one refer to itself?");
    const char *uri;
    PC_TRY(expand_text(reading, node, (pc_str){reference.at + 2, reference.size - 3}, depth + 1, &uri));
    if (strchr(uri, '$')) return pc_reject(reading, node, "a ${...} reference cannot hold a $");

    pc_buf whole = {0};
    pc_buf_printf(&whole, "%s%s", strchr(uri, ':') ? "" : "env:", uri);
    uri = whole.failed ? NULL : pc_arena_copy(&reading->arena, pc_buf_str(&whole));
    pc_buf_free(&whole);
    if (!uri) return pc_reject_nomem(reading);
    PC_TRY(pc_config_fetch(reading, node, uri, out));
    if (pc_utf8_is_valid(*out) && !memchr(out->at, '\0', out->size)) return PC_OK;
    return pc_reject(reading, node, "%.*s does not stand for UTF-8 text", PC_STR_ARG(reference));
}

static pc_status add_expanded(pc_reading *reading, const pc_node *node, pc_str text, unsigned depth, pc_buf *out) {
    while (text.size) {
        size_t size = reference_size(text);
        pc_str replacement;
        if (size) {
            PC_TRY(resolve(reading, node, (pc_str){text.at, size}, depth, &replacement));
            PC_TRY(add_expanded(reading, node, replacement, depth + 1, out));
        } else {
            pc_buf_add_char(out, text.at[0]);
            size = pc_str_starts_with(text, PC_STR("$$")) ? 2 : 1;
        }
        if (out->size > LONGEST_TEXT_BYTES)
            return pc_reject(reading, node, "expands to over %d bytes", LONGEST_TEXT_BYTES);
        text = pc_str_after(text, size);
    }
    return PC_OK;
}

static pc_status expand_text(pc_reading *reading, const pc_node *node, pc_str text, unsigned depth, const char **out) {
    pc_buf expanded = {0};
    pc_status status = add_expanded(reading, node, text, depth, &expanded);
    *out = expanded.failed ? NULL : pc_arena_copy(&reading->arena, pc_buf_str(&expanded));
    pc_buf_free(&expanded);
    return status == PC_OK && !*out ? pc_reject_nomem(reading) : status;
}

static void set_place(pc_node *node, pc_place place) {
    node->place = place;
    PC_EACH_CHILD (child, node) set_place(child, place);
}

/* Text that is not YAML is simply text, so whatever the parser has to say is taken back. */
static pc_node *parse_quietly(pc_reading *reading, pc_str text) {
    size_t mistakes = reading->mistakes.size, warnings = reading->warnings.size;
    pc_node *parsed = NULL;
    pc_status status = pc_yaml_parse(reading, "", text, &parsed);
    reading->mistakes.size = mistakes;
    reading->warnings.size = warnings;
    return status == PC_OK ? parsed : NULL;
}

/* A value that is one reference takes the YAML type of what it stands for. An option that wants text gets the text. */
static pc_status expand_whole(pc_reading *reading, pc_node *node, unsigned depth) {
    pc_str text;
    PC_TRY(resolve(reading, node, pc_str_of(node->text), depth, &text));
    pc_node *parsed = parse_quietly(reading, text);
    if (!parsed || parsed->type == PC_NODE_STRING) {
        node->text = text.at;
        return expand_node(reading, node, depth + 1);
    }
    set_place(parsed, node->place);
    pc_node_become(node, parsed);
    size_t warnings = reading->warnings.size;
    PC_TRY(expand_text(reading, node, text, depth + 1, &node->referenced));
    reading->warnings.size = warnings; /* the children give them again, at their own keys */
    return expand_node(reading, node, depth + 1);
}

static pc_status expand_node(pc_reading *reading, pc_node *node, unsigned depth) {
    pc_status status = PC_OK;
    PC_EACH_CHILD (child, node)
        if (expand_node(reading, child, depth) != PC_OK) status = PC_INVALID;
    if (node->type != PC_NODE_STRING || !strchr(node->text, '$')) return status;
    pc_str text = pc_str_of(node->text);
    if (reference_size(text) == text.size) return expand_whole(reading, node, depth);
    return expand_text(reading, node, text, depth, &node->text);
}

pc_status pc_config_expand(pc_reading *reading, pc_node *root) {
    return expand_node(reading, root, 0);
}
