/* What works with regular expressions and globs. */
#include <ctype.h>

#include "ottl/function.h"

/* The last three arguments of every editor that replaces. */
enum { REPLACEMENT, FUNCTION, FORMAT };

typedef struct {
    pc_ottl_call *call;
    const pc_value *args; /* from the replacement on */
    const pc_ottl_node *const *nodes;
    const char *copied_to; /* in the text that is searched */
    pc_status status;      /* of the last replacement */
} replacing;

/* The variant is the position of the replacement. */
static replacing start_replacing(pc_ottl_call *call) {
    int64_t at = call->function->variant;
    return (replacing){.call = call, .args = call->args + at, .nodes = call->nodes + at};
}

static pc_status split_format(replacing *r, pc_str *before, pc_str *after) {
    *after = r->nodes[FORMAT] ? r->args[FORMAT].text : PC_STR("%s");
    *before = pc_str_cut(after, '%');
    if (!pc_str_starts_with(*after, PC_STR("s")) || memchr(after->at, '%', after->size))
        return pc_ottl_fail(r->call->run, "replacement_format must have one %%s, and no other %%");
    *after = pc_str_after(*after, 1);
    return PC_OK;
}

/* Puts what the text holds from `start` on through the function and the format, if there is a function. */
static pc_status finish_replacement(replacing *r, size_t start) {
    pc_ottl_run *run = r->call->run;
    if (!r->nodes[FUNCTION]) return PC_OK;
    const pc_ottl_node *only_one[PC_OTTL_MOST_ARGUMENTS] = {r->nodes[REPLACEMENT]};
    pc_ottl_call inner = {.run = run, .function = r->nodes[FUNCTION]->function, .nodes = only_one};
    pc_value result = {0};
    pc_str before, after;
    PC_TRY(pc_ottl_take_text(run, start, &inner.args[0]));
    PC_TRY(pc_ottl_fit_argument(run, inner.function->parameters->takes, &inner.args[0]));
    PC_TRY(inner.function->compute(&inner, &result));
    if (result.type != PC_VALUE_STRING) return pc_ottl_fail_type(run, "a string from the function", &result);
    PC_TRY(split_format(r, &before, &after));
    pc_buf_add(&run->text, before);
    pc_buf_add(&run->text, result.text);
    pc_buf_add(&run->text, after);
    return PC_OK;
}

/* Takes `name` or `{name}` from what follows a $. Empty if neither is there. */
static pc_str take_group_name(pc_str *rest) {
    size_t braces = pc_str_starts_with(*rest, PC_STR("{")), end = braces;
    while (end < rest->size && (isalnum((unsigned char)rest->at[end]) || rest->at[end] == '_')) end++;
    if (end == braces || (braces && !pc_str_starts_with(pc_str_after(*rest, end), PC_STR("}")))) return PC_STR("");
    pc_str name = {rest->at + braces, end - braces};
    *rest = pc_str_after(*rest, end + braces);
    return name;
}

static pc_status expand(pc_ottl_run *run, pc_str rest, const pc_regex_match *match) {
    PC_TRY(pc_ottl_spend(run, rest.size));
    while (rest.size) {
        size_t size = rest.size;
        pc_str plain = pc_str_cut(&rest, '$');
        pc_buf_add(&run->text, plain);
        if (plain.size == size) break;
        pc_str name = take_group_name(&rest);
        pc_buf_add(&run->text, name.size ? pc_regex_group(match, name) : PC_STR("$"));
        if (!name.size) rest = pc_str_without_prefix(rest, PC_STR("$"));
        PC_TRY(pc_ottl_check_size(run, run->text.size));
    }
    return pc_ottl_check_size(run, run->text.size);
}

static pc_status on_match(void *context, pc_str matched, const pc_regex_match *match) {
    replacing *r = context;
    pc_ottl_run *run = r->call->run;
    pc_buf_add(&run->text, (pc_str){r->copied_to, (size_t)(matched.at - r->copied_to)});
    r->copied_to = matched.at + matched.size;
    size_t start = run->text.size;
    r->status = expand(run, r->args[REPLACEMENT].text, match);
    if (r->status == PC_OK) r->status = finish_replacement(r, start);
    return r->status;
}

/* A regex replaces each match, and a glob the whole. What is no string stays. */
static pc_status replace(replacing *r, pc_value *value) {
    pc_ottl_run *run = r->call->run;
    bool matches = false;
    if (value->type == PC_VALUE_STRING) PC_TRY(pc_ottl_matches(r->call, value->text, &matches));
    if (!matches) return PC_OK;
    size_t start = run->text.size;
    if (r->call->function->parameters[r->call->function->variant - 1].takes == PC_ARG_GLOB) {
        pc_buf_add(&run->text, r->args[REPLACEMENT].text);
        PC_TRY(finish_replacement(r, start));
    } else {
        pc_str text = value->text.size ? value->text : PC_STR("");
        r->copied_to = text.at;
        pc_status status = pc_regex_find_all(r->call->regex, text, on_match, r, run->err);
        PC_TRY(r->status);
        PC_TRY(pc_ottl_after_matching(run, status));
        pc_buf_add(&run->text, pc_str_after(text, (size_t)(r->copied_to - text.at)));
    }
    return pc_ottl_take_text(run, start, value);
}

static pc_status replace_in_string(pc_ottl_call *call, pc_value *out) {
    replacing r = start_replacing(call);
    *out = call->args[0];
    call->keeps_target = out->type != PC_VALUE_STRING;
    return replace(&r, out);
}

static pc_status replace_in_map(pc_ottl_call *call, bool in_keys, pc_value *out) {
    replacing r = start_replacing(call);
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    PC_EACH (item, call->args[0].items) {
        pc_value key = pc_string_value(item->key), value = item->value;
        PC_TRY(replace(&r, in_keys ? &key : &value));
        PC_TRY(pc_ottl_put(call->run, &map, (pc_pair){key.text, value}));
    }
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

static pc_status replace_all_matches(pc_ottl_call *call, pc_value *out) {
    return replace_in_map(call, false, out);
}

static const char *const modes[] = {"value", "key", NULL};

static pc_status check_mode(pc_ottl_call *call) {
    return pc_ottl_choose(call, 1, modes, &(size_t){0});
}

static pc_status replace_all_patterns(pc_ottl_call *call, pc_value *out) {
    size_t in_keys;
    PC_TRY(pc_ottl_choose(call, 1, modes, &in_keys));
    return replace_in_map(call, in_keys, out);
}

static pc_status is_match(pc_ottl_call *call, pc_value *out) {
    *out = pc_ottl_bool(false);
    return call->args[0].type == PC_VALUE_EMPTY ? PC_OK : pc_ottl_matches(call, call->args[0].text, &out->boolean);
}

typedef struct {
    pc_ottl_run *run;
    pc_ottl_items groups;
    pc_status status;
} extraction;

/* The name is copied, as a pattern from the data dies with the call. */
static void on_group(void *context, pc_str name, pc_str text) {
    extraction *e = context;
    if (e->status == PC_OK && !pc_str_move(&name, &e->run->scratch)) e->status = pc_fail_nomem(e->run->err);
    if (e->status == PC_OK) e->status = pc_ottl_put(e->run, &e->groups, (pc_pair){name, pc_string_value(text)});
}

static pc_status check_groups(pc_ottl_call *call) {
    if (!call->regex || pc_regex_named_groups(call->regex)) return PC_OK;
    return pc_ottl_fail(call->run, "the pattern needs a named group, such as (?P<name>.*)");
}

static pc_status extract_patterns(pc_ottl_call *call, pc_value *out) {
    extraction e = {.run = call->run, .groups.type = PC_VALUE_MAP};
    PC_TRY(check_groups(call));
    pc_status status = pc_regex_extract(call->regex, call->args[0].text, on_group, &e, call->run->err);
    PC_TRY(pc_ottl_after_matching(call->run, status));
    *out = pc_ottl_finish(&e.groups);
    return e.status;
}

/* clang-format off */
#define HOW_TO_REPLACE {"replacement", PC_ARG_STRING}, {"function", PC_ARG_CONVERTER | PC_ARG_OPTIONAL},               \
                       {"replacement_format", PC_ARG_STRING | PC_ARG_OPTIONAL}
/* clang-format on */

const pc_ottl_function pc_ottl_pattern_functions[] = {
    {"replace_pattern", replace_in_string, .variant = 2,
     .parameters = {{"target", PC_ARG_ANY}, {"regex_pattern", PC_ARG_REGEX}, HOW_TO_REPLACE}},
    {"replace_match", replace_in_string, .variant = 2,
     .parameters = {{"target", PC_ARG_ANY}, {"pattern", PC_ARG_GLOB}, HOW_TO_REPLACE}},
    {"replace_all_matches", replace_all_matches, .variant = 2,
     .parameters = {{"target", PC_ARG_MAP}, {"pattern", PC_ARG_GLOB}, HOW_TO_REPLACE}},
    {"replace_all_patterns", replace_all_patterns, check_mode, .variant = 3,
     .parameters = {{"target", PC_ARG_MAP},
                    {"mode", PC_ARG_STRING | PC_ARG_LITERAL},
                    {"regex_pattern", PC_ARG_REGEX},
                    HOW_TO_REPLACE}},
    {"IsMatch", is_match, .parameters = {{"target", PC_ARG_STRING | PC_ARG_CONVERTED}, {"pattern", PC_ARG_REGEX}}},
    {"ExtractPatterns", extract_patterns, check_groups,
     .parameters = {{"target", PC_ARG_STRING}, {"pattern", PC_ARG_REGEX}}},
    {0},
};
