/* From the config of a processor to its passes. */
#include "ottl/program.h"

const char *const pc_error_mode_names[] = {"", "ignore", "silent", "propagate", NULL};
static const char *const context_names[] = {"", "resource", "scope", "profile", "profilesample", NULL};

/* A text where a list belongs is a list of one. */
static pc_status read_texts(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    if (node->type == PC_NODE_STRING) {
        pc_node *only;
        PC_TRY(pc_node_clone(reading, node, &only));
        pc_node_become(node, &(pc_node){.type = PC_NODE_LIST, .text = ""});
        pc_node_append(node, NULL, only);
    }
    if (node->type != PC_NODE_LIST && node->type != PC_NODE_NULL) return pc_reject_type(reading, node, "a list");
    pc_status status = PC_OK;
    PC_EACH_CHILD (item, node)
        if (pc_read_text(reading, item, &(const char *){0}) != PC_OK) status = PC_INVALID;
    *(const pc_node **)field = node->first;
    return status;
}

static pc_status read_group(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    if (node->type != PC_NODE_MAP) {
        ((pc_ottl_group *)field)->plain = node;
        return pc_read_text(reading, node, &(const char *){0});
    }
    if (node->first && node->first == node->last && strpbrk(node->first->key, "(["))
        return pc_reject(reading, node, "YAML takes this for a map, as it has \": \"; put it in single quotes");
    return pc_schema_read(reading, option->schema, node, field);
}

const pc_option_type pc_ottl_texts_option = {"list of text", read_texts};
const pc_option_type pc_ottl_group_option = {"text or map", read_group};

static const pc_option filter_group_options[] = {
    {PC_CHOICE(pc_ottl_group, context, context_names),
     .doc = "What the group runs once for; by default, the lowest context that its paths name."},
    {PC_CHOICE(pc_ottl_group, error_mode, pc_error_mode_names), .doc = "In place of the processor's."},
    {PC_FIELD_AS(pc_ottl_group, conditions, &pc_ottl_texts_option),
     .doc = "The group applies where any of them holds."},
    {0},
};

const pc_schema pc_ottl_filter_group_schema = {.options = filter_group_options, .size = sizeof(pc_ottl_group)};

static const pc_option transform_group_options[] = {
    {.key = "", .type = &pc_inline_option, .schema = &pc_ottl_filter_group_schema},
    {PC_FIELD_AS(pc_ottl_group, statements, &pc_ottl_texts_option), .doc = "Run in order on each object."},
    {PC_FIELD(pc_ottl_group, shared_cache), .preset = "false",
     .doc = "One cache for the whole request, shared with the other groups of this context that ask for it."},
    {0},
};

const pc_schema pc_ottl_transform_group_schema = {.options = transform_group_options, .size = sizeof(pc_ottl_group)};

typedef struct {
    pc_ottl_program *program;
    pc_reading *reading;
    pc_error_mode by_default;
    pc_status status; /* reading goes on after a mistake */
} compiler;

static pc_ottl_context lowest_context(const pc_node *texts, pc_ottl_context so_far) {
    for (; texts; texts = texts->next) {
        pc_ottl_context named = pc_ottl_infer_context(pc_str_of(texts->text));
        if (named > so_far) so_far = named;
    }
    return so_far;
}

static pc_status compile(pc_reading *reading, const pc_node *text, pc_ottl_source source, pc_ottl_statement *out) {
    pc_error err;
    bool lacks_context = source.context == PC_OTTL_REQUEST;
    if (lacks_context) source.context = PC_OTTL_RESOURCE; /* any other mistake says more */
    if (pc_ottl_compile(&reading->arena, &source, out, &err) != PC_OK) return pc_reject(reading, text, "%s", err.text);
    if (!lacks_context) return PC_OK;
    return pc_reject(reading, text, "no path here says which context this is for; put it in a group with a context");
}

/* Compiles `text` into `**end`, and moves `*end` on. */
static void add_step(compiler *c, const pc_ottl_group *group, pc_ottl_pass *pass, const pc_node *text,
                     bool is_condition, size_t number, pc_ottl_step ***end) {
    pc_ottl_source source = {pc_str_of(text->text), is_condition, pass->context, group->context == PC_OTTL_REQUEST};
    pc_ottl_step *step = PC_ARENA_NEW(&c->reading->arena, pc_ottl_step, 1);
    pc_status status = step ? compile(c->reading, text, source, &step->statement) : pc_reject_nomem(c->reading);
    if (status != PC_OK) {
        c->status = status;
        return;
    }
    step->number = number;
    step->line = text->place.line;
    pass->step_count++;
    pass->uses |= step->statement.uses;
    pass->writes |= step->statement.writes;
    **end = step;
    *end = &step->next;
}

static void add_pass(compiler *c, const pc_ottl_group *group, pc_ottl_pass pass) {
    pc_ottl_pass *kept = PC_ARENA_NEW(&c->reading->arena, pc_ottl_pass, 1);
    if (!kept) {
        c->status = pc_reject_nomem(c->reading);
        return;
    }
    *kept = pass;
    kept->error_mode = group->error_mode ? group->error_mode : c->by_default;
    *(c->program->last ? &c->program->last->next : &c->program->first) = kept;
    c->program->last = kept;
}

/* Each condition has a context of its own, and the higher ones go first. */
static void add_filter(compiler *c, const pc_ottl_group *group) {
    for (pc_ottl_context context = PC_OTTL_REQUEST; context <= PC_OTTL_SAMPLE; context++) {
        pc_ottl_pass pass = {.context = context, .drops = true};
        pc_ottl_step **end = &pass.conditions;
        size_t number = 1;
        for (const pc_node *text = group->conditions; text; text = text->next, number++)
            if (context == (group->context ? group->context : pc_ottl_infer_context(pc_str_of(text->text))))
                add_step(c, group, &pass, text, true, number, &end);
        if (pass.conditions) add_pass(c, group, pass);
    }
}

static void add_steps(compiler *c, const pc_ottl_group *group, pc_ottl_pass *pass, bool are_conditions) {
    pc_ottl_step **end = are_conditions ? &pass->conditions : &pass->statements;
    size_t number = 1;
    for (const pc_node *text = are_conditions ? group->conditions : group->statements; text; text = text->next)
        add_step(c, group, pass, text, are_conditions, number++, &end);
}

/* Nobody who hashes an attribute of a resource means to do it again for each sample. */
static void warn_of_repeats(compiler *c, const pc_ottl_group *group, const pc_ottl_pass *pass) {
    if (group->context || group->conditions || pass->context != PC_OTTL_SAMPLE) return;
    for (const pc_node *text = group->statements; text; text = text->next)
        if (pc_ottl_infer_context(pc_str_of(text->text)) != PC_OTTL_SAMPLE)
            pc_warn(c->reading, text,
                    "runs again for each sample, as another statement of its list has a "
                    "profilesample path; put the two in separate groups");
}

static void add_transform(compiler *c, const pc_ottl_group *group) {
    pc_ottl_pass pass = {.context = group->context, .shares_cache = group->shared_cache};
    if (!pass.context) pass.context = lowest_context(group->statements, lowest_context(group->conditions, 0));
    add_steps(c, group, &pass, true);
    add_steps(c, group, &pass, false);
    warn_of_repeats(c, group, &pass);
    if (pass.statements) add_pass(c, group, pass);
}

/* Plain texts form one group. As in the Collector, those of a transform may follow real groups. */
static pc_status add_groups(compiler *c, pc_ottl_groups groups, bool drops) {
    const pc_node *plain = NULL;
    PC_EACH (group, groups) {
        if (!plain) plain = group->plain;
        if (plain && (!group->plain || (drops && !groups.at->plain)))
            return pc_reject(c->reading, plain, "a list holds either plain texts or groups, not both");
        if (!plain) (drops ? add_filter : add_transform)(c, group);
    }
    if (plain && drops) add_filter(c, &(pc_ottl_group){.conditions = plain});
    if (plain && !drops) add_transform(c, &(pc_ottl_group){.statements = plain});
    return c->status;
}

pc_status pc_ottl_add_filters(pc_ottl_program *program, pc_reading *reading, pc_ottl_groups groups,
                              pc_error_mode by_default) {
    return add_groups(&(compiler){program, reading, by_default, PC_OK}, groups, true);
}

pc_status pc_ottl_add_transforms(pc_ottl_program *program, pc_reading *reading, pc_ottl_groups groups,
                                 pc_error_mode by_default) {
    return add_groups(&(compiler){program, reading, by_default, PC_OK}, groups, false);
}
