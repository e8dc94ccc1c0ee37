#include "pipeline/component.h"
#include "pipeline/profile_options.h"

typedef struct {
    pc_actions attributes;
} resource_config;

static const pc_option options[] = {
    {PC_SECTION_LIST(resource_config, attributes, pc_action_schema), .required = true,
     .doc = "Run in order on each resource."},
    {0},
};

/* Actions work on interned attributes, and a resource's are inline. They pass through a dictionary of their own,
 * which leaves the batch's untouched. */
typedef struct {
    pc_builder out, dictionary;
    pc_attribute_editor editor;
    pc_indices indices;
    PC_TABLE(pc_pair) pairs;
    bool changed;
} editing;

static pc_status store_attributes(editing *e, uint32_t resource, pc_error *err) {
    const pc_batch *dictionary = e->dictionary.batch;
    e->pairs.count = 0;
    PC_EACH (index, e->editor.list) {
        pc_pair pair = {pc_attribute_key(dictionary, *index), dictionary->attributes.at[*index].value};
        if (!PC_TABLE_PUSH(&e->pairs, pair)) return pc_fail_nomem(err);
    }
    pc_builder_set_resource_attributes(&e->out, resource, PC_ALL_ROWS(pc_pairs, e->pairs));
    e->changed = true;
    return PC_OK;
}

static pc_status edit(editing *e, pc_actions actions, const pc_batch *in, pc_error *err) {
    PC_TRY(pc_builder_start_edit(&e->out, in, err));
    PC_TRY(pc_builder_start(&e->dictionary, err));
    PC_TRY(pc_attribute_editor_start(&e->editor, &e->dictionary, actions, err));
    e->changed = pc_actions_can_redact(actions) && pc_builder_drop_original_payloads(&e->out);
    for (uint32_t i = 0; i < in->resources.count; i++) {
        e->indices.count = 0;
        PC_EACH (pair, in->resources.at[i].attributes)
            if (!PC_TABLE_PUSH(&e->indices, pc_intern_pair(&e->dictionary, *pair))) return pc_fail_nomem(err);
        PC_TRY(pc_attribute_editor_apply(&e->editor, PC_ALL_ROWS(pc_index_list, e->indices), true, err));
        if (e->editor.changed) PC_TRY(store_attributes(e, i, err));
    }
    return pc_actions_find_key(actions, in, &e->changed, err);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    const resource_config *config = stage->config;
    editing e = {0};
    pc_status status = edit(&e, config->attributes, in->batch, err);
    pc_attribute_editor_free(&e.editor);
    pc_builder_free(&e.dictionary);
    PC_TABLE_RELEASE(&e.indices);
    PC_TABLE_RELEASE(&e.pairs);
    return pc_builder_finish_edit(&e.out, status, e.changed, &out->batch, err);
}

const pc_component pc_resource_processor = {
    .role = PC_PROCESSOR,
    .name = "resource",
    .doc = "Edits the attributes of resources.",
    .schema = {.options = options, .size = sizeof(resource_config)},
    .apply = apply,
};
