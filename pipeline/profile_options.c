#include "pipeline/profile_options.h"

/* Any text is a valid literal, so a misspelt kind would quietly match nothing. */
static void warn_of_near_miss(pc_reading *reading, const pc_node *node, pc_str literal) {
    pc_names names = {0};
    pc_names_add_all(&names, pc_kind_names);
    pc_names_add_all(&names, pc_metric_names);
    const char *nearest = pc_names_nearest(&names, literal);
    if (!strpbrk(node->text, "*/") && pc_str_edit_distance(literal, pc_str_of(nearest)) <= 1 + literal.size / 8)
        pc_warn(reading, node, "\"%s\" is taken as the name of a sample type; did you mean \"%s\"?", node->text,
                nearest);
}

static pc_status read_selector(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    const char *text;
    PC_TRY(pc_read_text(reading, node, &text));
    if (!*text) return pc_reject(reading, node, "must not be empty");
    pc_selector *selector = field;
    *selector = pc_selector_parse(pc_str_of(text));
    if (selector->literal.size) warn_of_near_miss(reading, node, selector->literal);
    return PC_OK;
}

const pc_option_type pc_selector_option = {"[selector](processors.md#selectors)", read_selector};

/* The text as it was written counts, so that 1.10 without quotes is not 1.1. */
static pc_status read_revision(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    if (node->type == PC_NODE_FLOAT) node->type = PC_NODE_STRING;
    const char *text;
    PC_TRY(pc_read_text(reading, node, &text));
    pc_error err;
    pc_status status = pc_revision_parse(pc_str_of(text), option->choices == pc_revision_names, field, &err);
    return status == PC_OK ? PC_OK : pc_reject(reading, node, "%s", err.text);
}

const pc_option_type pc_revision_option = {"name", read_revision};

static pc_status convert(pc_reading *reading, const pc_node *node, pc_value *value) {
    static const pc_value_type types[] = {
        [PC_NODE_NULL] = PC_VALUE_EMPTY, [PC_NODE_STRING] = PC_VALUE_STRING, [PC_NODE_BOOL] = PC_VALUE_BOOL,
        [PC_NODE_INT] = PC_VALUE_INT,    [PC_NODE_FLOAT] = PC_VALUE_DOUBLE,  [PC_NODE_LIST] = PC_VALUE_ARRAY,
        [PC_NODE_MAP] = PC_VALUE_MAP,
    };
    value->type = types[node->type];
    if (node->type == PC_NODE_STRING) value->text = pc_str_of(node->text);
    if (node->type == PC_NODE_BOOL) value->boolean = pc_scalar_is_true(node->text);
    if (node->type == PC_NODE_INT) pc_scalar_integer(node->text, &value->integer);
    if (node->type == PC_NODE_FLOAT) pc_scalar_real(node->text, &value->real);
    if (!node->first) return PC_OK;

    pc_pair *items = PC_ARENA_NEW(&reading->arena, pc_pair, pc_node_count(node));
    if (!items) return pc_reject_nomem(reading);
    value->items.at = items;
    PC_EACH_CHILD (child, node) {
        pc_pair *item = &items[value->items.count++];
        item->key = pc_str_of(child->key);
        PC_TRY(convert(reading, child, &item->value));
    }
    return PC_OK;
}

static pc_status read_value(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    if (node->type == PC_NODE_NULL) return PC_OK; /* an unset variable is no value */
    pc_value *value = PC_ARENA_NEW(&reading->arena, pc_value, 1);
    if (!value) return pc_reject_nomem(reading);
    *(const pc_value **)field = value;
    return convert(reading, node, value);
}

const pc_option_type pc_value_option = {"any", read_value};

static const char *const action_names[] = {"insert",  "update",  "upsert", "delete", "hash",
                                           "extract", "convert", "keep",   NULL};

static const pc_option action_options[] = {
    {PC_CHOICE(pc_action, action, action_names), .required = true, .doc = "See [actions](processors.md#actions)."},
    {PC_FIELD(pc_action, key), .doc = "The attribute to act on."},
    {PC_LIST(pc_action, keys), .doc = "For `keep`: the keys to keep."},
    {PC_FIELD(pc_action, pattern),
     .doc = "For `delete`, `hash` and `keep`: matches keys. For `extract`: matches the value."},
    {PC_FIELD_AS(pc_action, value, &pc_value_option),
     .doc = "For `insert`, `update` and `upsert`. It keeps its YAML type."},
    {PC_FIELD(pc_action, from_attribute), .doc = "In place of `value`: the key to copy from."},
    {PC_FIELD(pc_action, from_context),
     .doc = "In place of `value`: `metadata.<header>`, `auth.<attribute>` or `client.address` of the request."},
    {PC_FIELD_AS(pc_action, default_value, &pc_value_option), .doc = "Where there is no `value`, and nothing to copy."},
    {PC_CHOICE(pc_action, converted_type, PC_NAMES("int", "double", "string")), .doc = "For `convert`."},
    {0},
};

enum { KEY = 1, KEYS = 2, PATTERN = 4, VALUE = 8, FROM = 16, DEFAULT = 32, TYPE = 64, CONTEXT = 128 };
enum { SOURCE = VALUE | FROM | CONTEXT | DEFAULT };

static const char *const part_names[] = {"key",           "keys",           "pattern",     "value", "from_attribute",
                                         "default_value", "converted_type", "from_context"};

static const struct {
    unsigned needs_all, needs_one;
    const char *in_words;
} needs[] = {
    [PC_ACTION_INSERT] = {KEY, SOURCE, "key, and value, from_attribute or from_context"},
    [PC_ACTION_UPDATE] = {KEY, SOURCE, "key, and value, from_attribute or from_context"},
    [PC_ACTION_UPSERT] = {KEY, SOURCE, "key, and value, from_attribute or from_context"},
    [PC_ACTION_DELETE] = {0, KEY | PATTERN, "key or pattern"},
    [PC_ACTION_HASH] = {0, KEY | PATTERN, "key or pattern"},
    [PC_ACTION_EXTRACT] = {KEY, PATTERN, "key and pattern"},
    [PC_ACTION_CONVERT] = {KEY, TYPE, "key and converted_type"},
    [PC_ACTION_KEEP] = {0, KEY | KEYS | PATTERN, "keys or pattern"},
};

static unsigned parts_of(const pc_action *action, const pc_check *check) {
    const pc_node *keys = pc_node_get(check->node, "keys"), *type = pc_node_get(check->node, "converted_type");
    return (action->key ? KEY : 0) | (keys && keys->type == PC_NODE_LIST ? KEYS : 0) | (action->pattern ? PATTERN : 0) |
           (action->value ? VALUE : 0) | (action->from_attribute ? FROM : 0) | (action->default_value ? DEFAULT : 0) |
           (type && type->type != PC_NODE_NULL ? TYPE : 0) | (action->from_context ? CONTEXT : 0);
}

static pc_status check_action(void *settings, const pc_check *check) {
    const pc_action *action = settings;
    const char *name = action_names[action->action];
    unsigned parts = parts_of(action, check), all = needs[action->action].needs_all,
             one = needs[action->action].needs_one;
    for (unsigned i = 0; i < PC_COUNT(part_names); i++)
        if (parts & ~(all | one) & 1U << i) return pc_check_fail(check, part_names[i], "%s does not use this", name);
    if ((parts & all) != all || !(parts & one))
        return pc_check_fail(check, NULL, "%s needs %s", name, needs[action->action].in_words);
    if (action->value && action->from_attribute)
        return pc_check_fail(check, "from_attribute", "give this or value, not both");
    if (action->from_context && parts & (VALUE | FROM))
        return pc_check_fail(check, "from_context", "give this or %s, not both",
                             action->value ? "value" : "from_attribute");
    if (action->action == PC_ACTION_EXTRACT && !pc_regex_named_groups(action->pattern))
        return pc_check_fail(check, "pattern", "needs a named group, such as (?P<name>...)");
    return PC_OK;
}

const pc_schema pc_action_schema = {action_options, sizeof(pc_action), check_action, "action"};
