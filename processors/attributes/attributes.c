#include "base/hints.h"
#include "pipeline/component.h"
#include "pipeline/profile_options.h"
#include "pipeline/request_actions.h"
#include "pprofile/set_memo.h"
#include "processors/attributes/matcher.h"

typedef enum { ON_PROFILE, ON_SAMPLE, ON_LOCATION, ON_MAPPING, CONTEXT_COUNT } context;

typedef struct {
    struct {
        context *at;
        size_t count;
    } contexts;
    pc_actions actions;
    pc_criteria include, exclude;
    bool edits[CONTEXT_COUNT];
} attributes_config;

static const pc_option options[] = {
    {PC_SECTION_LIST(attributes_config, actions, pc_action_schema), .required = true,
     .doc = "Run in order on each set of attributes."},
    {PC_LIST_AS(attributes_config, contexts, &pc_choice_option),
     .choices = PC_NAMES("profile", "sample", "location", "mapping"), .preset = "[profile, sample, location, mapping]",
     .doc = "Whose attributes to edit. A new key with a fixed value goes to the first."},
    {PC_SECTION(attributes_config, include, pc_criteria_schema), .presence = PC_IF_NOT_NULL,
     .doc = "Edits only what matches."},
    {PC_SECTION(attributes_config, exclude, pc_criteria_schema), .presence = PC_IF_NOT_NULL,
     .doc = "Leaves alone what matches."},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    attributes_config *config = settings;
    PC_EACH (each, config->contexts) config->edits[*each] = true;
    return config->contexts.count ? PC_OK : pc_check_fail(check, "contexts", "needs at least one entry");
}

typedef struct {
    const attributes_config *config;
    pc_actions actions; /* the config's, with values from the request */
    const pc_batch *in;
    pc_builder out;
    pc_attribute_editor editor;
    pc_set_memo memos[2]; /* for lists that take no new keys, and for those that do */
    pc_matcher include, exclude;
    pc_indices mappings, locations, stacks; /* the edited copy of each, where some samples are to keep the original */
    pc_indices frames;
    context new_keys_go_to;
    bool changed, is_set_new;
} editing;

/* The outcome for a list that stays as it is. No span starts there. */
static const pc_span unchanged = {.start = UINT32_MAX};

static pc_status run_actions(editing *e, pc_span attributes, bool takes_new_keys, pc_span *outcome, pc_error *err) {
    PC_TRY(pc_attribute_editor_apply(&e->editor, pc_attributes_in(e->in, attributes), takes_new_keys, err));
    *outcome =
        e->editor.changed ? pc_intern_attribute_set(&e->out, PC_ALL_ROWS(pc_index_list, e->editor.list)) : unchanged;
    return PC_OK;
}

/* Sets `e->is_set_new` if it changes `*attributes`. It runs for each sample, and mostly just recalls. */
PC_HOT pc_status edit_set(editing *e, context where, pc_span *attributes, pc_error *err) {
    e->is_set_new = false;
    bool takes_new_keys = where == e->new_keys_go_to;
    if (!e->config->edits[where] || (attributes->count == 0 && !takes_new_keys)) return PC_OK;
    pc_set_note *note = &(pc_set_note){0}; /* the memo has none for the empty list */
    if (attributes->count == 0 || !pc_set_memo_recall(&e->memos[takes_new_keys], *attributes, &note)) {
        note->list = *attributes;
        PC_TRY(run_actions(e, *attributes, takes_new_keys, &note->outcome, err));
    }
    if (note->outcome.start == unchanged.start) return PC_OK;
    *attributes = note->outcome;
    e->changed = e->is_set_new = true;
    return PC_OK;
}

/* Without criteria every sample gets the edit, so rows are rewritten where they are and the stacks stay shared. */
static pc_status edit_code_in_place(editing *e, pc_error *err) {
    pc_batch *out = e->out.batch;
    for (uint32_t i = 1; i < e->in->mappings.count; i++) {
        pc_span attributes = e->in->mappings.at[i].attributes;
        PC_TRY(edit_set(e, ON_MAPPING, &attributes, err));
        if (e->is_set_new && pc_builder_check(&e->out, PC_TABLE_RESERVE(&out->mappings, 0)))
            out->mappings.writable[i].attributes = attributes;
    }
    for (uint32_t i = 1; i < e->in->locations.count; i++) {
        pc_span attributes = e->in->locations.at[i].attributes;
        PC_TRY(edit_set(e, ON_LOCATION, &attributes, err));
        if (e->is_set_new && pc_builder_check(&e->out, PC_TABLE_RESERVE(&out->locations, 0)))
            out->locations.writable[i].attributes = attributes;
    }
    return PC_OK;
}

static uint32_t copy_stack(editing *e, uint32_t stack) {
    pc_index_list locations = pc_stack_locations(e->in, stack);
    bool differs = false;
    e->frames.count = 0;
    PC_EACH (location, locations) {
        differs |= e->locations.at[*location] != *location;
        pc_builder_check(&e->out, PC_TABLE_PUSH(&e->frames, e->locations.at[*location]));
    }
    return differs ? pc_intern_stack(&e->out, PC_ALL_ROWS(pc_index_list, e->frames)) : stack;
}

/* With criteria, samples that are edited and samples that are not may share a location. So the edit goes to a copy. */
static pc_status edit_copies_of_code(editing *e, pc_error *err) {
    const pc_batch *in = e->in;
    if (!PC_TABLE_APPEND(&e->mappings, NULL, in->mappings.count) ||
        !PC_TABLE_APPEND(&e->locations, NULL, in->locations.count) ||
        !PC_TABLE_APPEND(&e->stacks, NULL, in->stacks.count))
        return pc_fail_nomem(err);
    bool changed_before = e->changed; /* a copy is no change until a sample uses it */
    for (uint32_t i = 1; i < in->mappings.count; i++) {
        pc_mapping mapping = in->mappings.at[i];
        PC_TRY(edit_set(e, ON_MAPPING, &mapping.attributes, err));
        e->mappings.writable[i] = e->is_set_new ? pc_intern_mapping(&e->out, mapping) : i;
    }
    for (uint32_t i = 1; i < in->locations.count; i++) {
        pc_location location = in->locations.at[i];
        PC_TRY(edit_set(e, ON_LOCATION, &location.attributes, err));
        location.mapping = e->mappings.at[location.mapping];
        bool differs = e->is_set_new || location.mapping != in->locations.at[i].mapping;
        e->locations.writable[i] =
            differs ? pc_intern_location(&e->out, location, pc_location_lines(in, &location)) : i;
    }
    for (uint32_t i = 1; i < in->stacks.count; i++) e->stacks.writable[i] = copy_stack(e, i);
    e->changed = changed_before;
    return PC_OK;
}

typedef struct {
    uint64_t for_include, for_exclude;
} evidence;

static evidence add_evidence(const editing *e, evidence so_far, pc_span attributes) {
    return (evidence){so_far.for_include | pc_matcher_evidence(&e->include, attributes),
                      so_far.for_exclude | pc_matcher_evidence(&e->exclude, attributes)};
}

static bool has_criteria(const attributes_config *config) {
    return config->include.is_given || config->exclude.is_given;
}

static bool is_chosen(const editing *e, const pc_profile *profile, evidence found) {
    return (!e->config->include.is_given || pc_matcher_matches(&e->include, profile, found.for_include)) &&
           !pc_matcher_matches(&e->exclude, profile, found.for_exclude);
}

static pc_status edit_samples(editing *e, uint32_t index, evidence of_profile, pc_error *err) {
    const pc_profile *profile = &e->in->profiles.at[index];
    bool is_selective = has_criteria(e->config);
    pc_sample *edited = NULL;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const pc_sample *original = &profile->samples.at[i];
        pc_span attributes = original->attributes;
        if (is_selective && !is_chosen(e, profile, add_evidence(e, of_profile, attributes))) continue;
        PC_TRY(edit_set(e, ON_SAMPLE, &attributes, err));
        uint32_t stack = e->stacks.count ? e->stacks.at[original->stack] : original->stack;
        if (!e->is_set_new && stack == original->stack) continue;
        if (!edited) edited = pc_builder_edit_samples(&e->out, index);
        if (!edited) return pc_fail_nomem(err);
        edited[i].attributes = attributes;
        edited[i].stack = stack;
        e->changed = true;
    }
    return PC_OK;
}

static pc_status edit_profile(editing *e, uint32_t index, pc_error *err) {
    const pc_profile *profile = &e->in->profiles.at[index];
    evidence of_profile = add_evidence(e, (evidence){0}, profile->attributes);
    e->new_keys_go_to = e->config->contexts.at[0];
    if (is_chosen(e, profile, of_profile))
        PC_TRY(edit_set(e, ON_PROFILE, &pc_builder_edit_profile(&e->out, index)->attributes, err));
    else if (e->new_keys_go_to == ON_PROFILE) /* any sample that is chosen is so for its own attributes */
        e->new_keys_go_to = ON_SAMPLE;
    return edit_samples(e, index, of_profile, err);
}

static pc_status edit_all_sets(editing *e, pc_error *err) {
    const attributes_config *config = e->config;
    if (!pc_set_memo_start(&e->memos[0], e->in) || !pc_set_memo_start(&e->memos[1], e->in)) return pc_fail_nomem(err);
    if (config->edits[ON_LOCATION] || config->edits[ON_MAPPING])
        PC_TRY(has_criteria(config) ? edit_copies_of_code(e, err) : edit_code_in_place(e, err));
    for (uint32_t i = 0; i < e->in->profiles.count; i++) PC_TRY(edit_profile(e, i, err));
    return PC_OK;
}

/* Sets `*found` if the actions would change an attribute from `first` on, were it alone in a list. */
static pc_status find_affected(editing *e, uint32_t first, bool *found, pc_error *err) {
    for (uint32_t i = first; i < e->in->attributes.count && !*found; i++) {
        PC_TRY(pc_attribute_editor_apply(&e->editor, (pc_index_list){&i, 1}, false, err));
        *found = e->editor.changed;
    }
    return PC_OK;
}

static pc_status edit(editing *e, pc_error *err) {
    const attributes_config *config = e->config;
    PC_TRY(pc_builder_start_edit(&e->out, e->in, err));
    PC_TRY(pc_attribute_editor_start(&e->editor, &e->out, e->actions, err));
    PC_TRY(pc_matcher_start(&e->include, &config->include, e->in, err));
    PC_TRY(pc_matcher_start(&e->exclude, &config->exclude, e->in, err));
    bool has_work = !pc_actions_see_attributes_singly(e->actions);
    PC_TRY(find_affected(e, 0, &has_work, err));
    if (has_work) PC_TRY(edit_all_sets(e, err));
    if (!pc_actions_can_redact(e->actions)) return PC_OK;
    e->changed |= pc_builder_drop_original_payloads(&e->out);

    /* What nothing refers to would leave with the bytes of an unchanged request, so a match anywhere is a change. */
    if (has_work) PC_TRY(find_affected(e, 1, &e->changed, err));
    return pc_actions_find_key(e->actions, e->in, &e->changed, err);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    const attributes_config *config = stage->config;
    editing e = {.config = config, .in = in->batch, .new_keys_go_to = config->contexts.at[0]};
    pc_arena arena = {0};
    pc_status status = pc_actions_resolve(config->actions, in, &arena, &e.actions, err);
    if (status == PC_OK) status = edit(&e, err);
    pc_attribute_editor_free(&e.editor);
    for (size_t i = 0; i < PC_COUNT(e.memos); i++) pc_set_memo_free(&e.memos[i]);
    pc_matcher_free(&e.include);
    pc_matcher_free(&e.exclude);
    PC_TABLE_RELEASE(&e.mappings);
    PC_TABLE_RELEASE(&e.locations);
    PC_TABLE_RELEASE(&e.stacks);
    PC_TABLE_RELEASE(&e.frames);
    pc_arena_free(&arena);
    return pc_builder_finish_edit(&e.out, status, e.changed, &out->batch, err);
}

const pc_component pc_attributes_processor = {
    .role = PC_PROCESSOR,
    .name = "attributes",
    .doc = "Edits the attributes of profiles, samples, locations and mappings.",
    .schema = {.options = options, .size = sizeof(attributes_config), .check = check},
    .apply = apply,
};
