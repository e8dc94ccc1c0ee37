#include "config/yaml.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

/* Only text that no version of YAML takes for anything else goes without quotes. */
static bool reads_back_unquoted(const char *text) {
    static const char *const once_special[] = {"y", "n", "yes", "no", "on", "off"};
    for (size_t i = 0; i < PC_COUNT(once_special); i++)
        if (strcasecmp(text, once_special[i]) == 0) return false;
    size_t size = strlen(text);
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr(i && i + 1 < size ? "_./-:" : "_/", text[i])) return false;
    bool may_be_a_time = isdigit((unsigned char)text[0]) && strpbrk(text, ":-");
    return !may_be_a_time && pc_scalar_type(text) == PC_NODE_STRING;
}

static void print_text(const char *text, bool as_json, pc_buf *out) {
    (as_json || !reads_back_unquoted(text) ? pc_buf_add_quoted : pc_buf_add)(out, pc_str_of(text));
}

static void print_real(double real, pc_buf *out) {
    size_t start = out->size;
    pc_buf_add_double(out, real);
    if (!out->failed && !strpbrk(pc_buf_c_str(out) + start, ".e")) pc_buf_add(out, PC_STR(".0"));
}

static bool is_secret(const pc_node *node) {
    return node && (node->secret || is_secret(node->parent));
}

/* A node without children. */
static void print_leaf(const pc_node *node, bool redact, bool as_json, pc_buf *out) {
    int64_t integer = 0;
    double real = 0;
    static const pc_node redacted = {.type = PC_NODE_STRING, .text = "[REDACTED]"};
    if (redact && *node->text && is_secret(node)) node = &redacted;
    switch (node->type) {
    case PC_NODE_STRING: print_text(node->text, as_json, out); break;
    case PC_NODE_BOOL: pc_buf_add(out, pc_str_of(pc_scalar_is_true(node->text) ? "true" : "false")); break;
    case PC_NODE_NULL: pc_buf_add(out, PC_STR("null")); break;
    case PC_NODE_LIST: pc_buf_add(out, PC_STR("[]")); break;
    case PC_NODE_MAP: pc_buf_add(out, PC_STR("{}")); break;
    case PC_NODE_INT:
        pc_scalar_integer(node->text, &integer);
        pc_buf_printf(out, "%" PRId64, integer);
        break;
    case PC_NODE_FLOAT:
        pc_scalar_real(node->text, &real);
        print_real(real, out);
        break;
    }
}

/* Starts where the line has already been indented. */
static void print_yaml_children(const pc_node *node, int indent, bool redact, pc_buf *out) {
    PC_EACH_CHILD (child, node) {
        if (child != node->first) pc_buf_printf(out, "%*s", indent, "");
        if (child->key) print_text(child->key, false, out);
        if (child->key && child->first)
            pc_buf_printf(out, ":\n%*s", indent + 2, "");
        else
            pc_buf_add(out, pc_str_of(child->key ? ": " : "- "));
        if (child->first) {
            print_yaml_children(child, indent + 2, redact, out);
        } else {
            print_leaf(child, redact, false, out);
            pc_buf_add_char(out, '\n');
        }
    }
}

void pc_yaml_print(const pc_node *map, bool redact, pc_buf *out) {
    print_yaml_children(map, 0, redact, out);
}

static void print_json(const pc_node *node, int indent, bool redact, pc_buf *out) {
    if (!node->first) {
        print_leaf(node, redact, true, out);
        return;
    }
    pc_buf_add_char(out, node->type == PC_NODE_MAP ? '{' : '[');
    PC_EACH_CHILD (child, node) {
        pc_buf_printf(out, "%s\n%*s", child == node->first ? "" : ",", indent + 2, "");
        if (child->key) {
            print_text(child->key, true, out);
            pc_buf_add(out, PC_STR(": "));
        }
        print_json(child, indent + 2, redact, out);
    }
    pc_buf_printf(out, "\n%*s%c", indent, "", node->type == PC_NODE_MAP ? '}' : ']');
}

void pc_json_print(const pc_node *map, bool redact, pc_buf *out) {
    print_json(map, 0, redact, out);
    pc_buf_add_char(out, '\n');
}
