/* Walks option tables. The types of single values are in option_types.c. */
#include "config/option.h"

#include "config/yaml.h"

const pc_node *pc_check_node(const pc_check *check, const char *key) {
    const pc_node *child = key ? pc_node_get(check->node, key) : NULL;
    return child ? child : check->node;
}

/* As in the Collector, text where a list belongs is split at its commas. Patterns have commas of their own. */
static pc_status split_text(pc_reading *reading, const pc_option *option, pc_node *node) {
    pc_str rest = pc_str_of(node->text);
    node->type = PC_NODE_LIST;
    while (rest.size) {
        pc_node *item;
        PC_TRY(pc_node_create(reading, PC_NODE_STRING, node->place, &item));
        pc_str part = option->type == &pc_regex_option ? pc_str_cut(&rest, '\0') : pc_str_trim(pc_str_cut(&rest, ','));
        item->text = pc_arena_copy(&reading->arena, part);
        if (!item->text) return pc_reject_nomem(reading);
        pc_node_append(node, NULL, item);
    }
    return PC_OK;
}

static pc_status read_list(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    if (node->type == PC_NODE_STRING && !option->schema) PC_TRY(split_text(reading, option, node));
    if (node->type == PC_NODE_NULL) node->type = PC_NODE_LIST;
    if (node->type != PC_NODE_LIST) return pc_reject_type(reading, node, "a list");
    if (option->required && !node->first) return pc_reject(reading, node, "needs at least one entry");

    struct {
        char *at;
        size_t count;
    } list = {pc_arena_alloc(&reading->arena, pc_node_count(node), option->item_bytes), 0};
    if (!list.at) return pc_reject_nomem(reading);
    pc_status status = PC_OK;
    PC_EACH_CHILD (item, node) {
        void *slot = list.at + list.count++ * option->item_bytes;
        if (item->type == PC_NODE_NULL && !item->referenced)
            status = pc_reject(reading, item, "is empty");
        else if (option->type->read(reading, option, item, slot) != PC_OK)
            status = PC_INVALID;
    }
    memcpy(field, &list, sizeof list);
    return status;
}

/* Gives a key that was left out, or left empty, its default. `*node` stays NULL if there is nothing to read. */
static pc_status apply_default(pc_reading *reading, const pc_option *option, pc_node *map, pc_node **node) {
    pc_node *written = *node, *preset = NULL;
    bool is_section = option->type == &pc_section_option && !option->item_bytes;
    if (option->required) return pc_reject(reading, written ? written : map, "\"%s\" is required", option->key);
    *node = NULL;
    if (option->preset)
        PC_TRY(pc_yaml_parse(reading, map->place.source, pc_str_of(option->preset), &preset));
    else if (is_section && (option->presence == PC_ALWAYS || (option->presence == PC_IF_PRESENT && written)))
        PC_TRY(pc_node_create(reading, PC_NODE_MAP, map->place, &preset));
    else
        return PC_OK;
    preset->place = map->place;
    if (written)
        pc_node_become(written, preset);
    else
        pc_node_append(map, option->key, preset);
    *node = written ? written : preset;
    (*node)->is_default = true;
    return PC_OK;
}

static bool is_switched_off(const pc_node *map) {
    const pc_node *enabled = pc_node_get(map, "enabled");
    return enabled && enabled->type == PC_NODE_BOOL && !pc_scalar_is_true(enabled->text);
}

/* The Collector does not check a section that is off, so generated configs fill one with zeros. */
static bool is_filler(const pc_option *option, const pc_node *node) {
    bool is_zero =
        node->type == PC_NODE_INT ? strcmp(node->text, "0") == 0 : node->type == PC_NODE_STRING && !*node->text;
    return is_zero && option->preset && is_switched_off(node->parent);
}

/* An unset variable is not "left out": the Collector reads it as the zero value. A choice has that only if "" is among
 * its names. */
static bool has_zero_value(const pc_option *option) {
    if (!option->choices || !option->preset || option->item_bytes) return !option->schema;
    for (const char *const *choice = option->choices; *choice; choice++)
        if (!**choice) return true;
    return false;
}

static pc_status read_option(pc_reading *reading, const pc_option *option, pc_node *map, void *field) {
    pc_node *node = pc_node_get(map, option->key);
    bool is_empty = node && node->type == PC_NODE_NULL && !(node->referenced && has_zero_value(option));
    if (is_empty && option->type == &pc_unsupported_option && option->presence == PC_IF_PRESENT) is_empty = false;
    if (!node || is_empty || is_filler(option, node)) PC_TRY(apply_default(reading, option, map, &node));
    if (!node) return PC_OK;
    node->secret = option->secret;
    return (option->item_bytes ? read_list : option->type->read)(reading, option, node, field);
}

static pc_status read_options(pc_reading *reading, const pc_schema *schema, pc_node *map, void *config) {
    pc_status status = PC_OK;
    for (const pc_option *option = schema->options; option && option->key; option++) {
        void *field = (char *)config + option->offset;
        pc_status result = option->type == &pc_inline_option ? read_options(reading, option->schema, map, field)
                                                             : read_option(reading, option, map, field);
        if (result != PC_OK) status = result;
    }
    if (status != PC_OK || !schema->check || is_switched_off(map)) return status;
    return schema->check(config, &(pc_check){reading, map});
}

void pc_schema_keys(const pc_schema *schema, pc_names *out) {
    for (const pc_option *option = schema->options; option && option->key; option++) {
        if (option->type == &pc_inline_option)
            pc_schema_keys(option->schema, out);
        else if (option->type != &pc_tuning_option && option->type != &pc_unsupported_option)
            pc_names_add(out, option->key);
    }
}

static bool has_key(const pc_schema *schema, const char *key) {
    for (const pc_option *option = schema->options; option && option->key; option++)
        if (option->type == &pc_inline_option ? has_key(option->schema, key) : strcmp(option->key, key) == 0)
            return true;
    return false;
}

pc_status pc_schema_read(pc_reading *reading, const pc_schema *schema, pc_node *node, void *config) {
    if (node->type == PC_NODE_NULL) node->type = PC_NODE_MAP;
    if (node->type != PC_NODE_MAP) return pc_reject_type(reading, node, "a map");
    pc_schema checked = *schema;
    pc_status status = PC_OK;
    PC_EACH_CHILD (child, node) {
        if (has_key(schema, child->key)) continue;
        pc_names valid = {0};
        pc_schema_keys(schema, &valid);
        status = pc_reject_name(reading, child, "key", pc_str_of(child->key), &valid);
        child->secret = true;
        checked.check = NULL; /* it would only complain of the misspelt key again */
    }
    return read_options(reading, &checked, node, config) == PC_OK ? status : PC_INVALID;
}

static pc_status read_section(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    return pc_schema_read(reading, option->schema, node, field);
}

static pc_status read_tuning(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)field;
    pc_warn(reading, node, "has no effect: %s", option->doc ? option->doc : "it tunes Go's runtime or buffers");
    return PC_OK;
}

static pc_status read_unsupported(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)field;
    bool says_nothing = node->type == PC_NODE_LIST ? !node->first : node->type != PC_NODE_MAP && !*node->text;
    if (is_switched_off(node) || (says_nothing && option->presence != PC_IF_PRESENT)) return PC_OK;
    const pc_node *value = node->type == PC_NODE_LIST && node->first == node->last && node->first ? node->first : node;
    for (const char *const *harmless = option->choices; harmless && *harmless; harmless++)
        if (pc_str_equal_any_case(pc_str_of(value->text), pc_str_of(*harmless))) return PC_OK;
    node->secret = true;
    const char *reason = option->doc ? option->doc : "it is not built yet";
    if (!option->choices) return pc_reject(reading, node, "not supported: %s", reason);
    return pc_reject(reading, node, "not supported, except as %s: %s", option->choices[0], reason);
}

const pc_option_type pc_section_option = {"map", read_section};
const pc_option_type pc_inline_option = {"map", NULL};
const pc_option_type pc_tuning_option = {"ignored", read_tuning};
const pc_option_type pc_unsupported_option = {"unsupported", read_unsupported};
