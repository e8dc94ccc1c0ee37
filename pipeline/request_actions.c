#include "pipeline/request_actions.h"

#include "pipeline/metadata.h"
#include "pprofile/entities.h"
#include "proto/relay.h"

static bool resolve(pc_action *action, pc_str metadata, pc_arena *arena) {
    pc_buf text = {0};
    bool is_found = pc_metadata_look_up(metadata, pc_str_of(action->from_context), &text);
    pc_value found = pc_string_value(pc_buf_str(&text)), *kept = PC_ARENA_NEW(arena, pc_value, 1);
    bool succeeded = !text.failed && kept && pc_value_move(&found, arena);
    if (succeeded && is_found) {
        *kept = found;
        action->value = kept;
    }
    pc_buf_free(&text);
    return succeeded;
}

pc_status pc_actions_resolve(pc_actions actions, const pc_envelope *request, pc_arena *arena, pc_actions *out,
                             pc_error *err) {
    *out = actions;
    bool uses_context = false;
    PC_EACH (action, actions) uses_context |= action->from_context != NULL;
    if (!uses_context || !request->metadata) return PC_OK;

    pc_action *resolved = PC_ARENA_NEW(arena, pc_action, actions.count);
    if (!resolved) return pc_fail_nomem(err);
    for (size_t i = 0; i < actions.count; i++) {
        resolved[i] = actions.at[i];
        if (resolved[i].from_context && !resolve(&resolved[i], request->metadata->bytes, arena))
            return pc_fail_nomem(err);
    }
    out->at = resolved;
    return PC_OK;
}

/* Actions work on interned attributes, and a resource's are inline. They pass through a dictionary of their own,
 * which leaves the batch's untouched. */
typedef struct {
    pc_builder out, dictionary;
    pc_attribute_editor editor;
    pc_indices indices;
    PC_TABLE(pc_pair) pairs;
    bool changed;
} editing;

static pc_status edit_resource(editing *e, uint32_t resource, pc_pairs attributes, pc_error *err) {
    e->indices.count = e->pairs.count = 0;
    PC_EACH (pair, attributes)
        if (!PC_TABLE_PUSH(&e->indices, pc_intern_pair(&e->dictionary, *pair))) return pc_fail_nomem(err);
    PC_TRY(pc_attribute_editor_apply(&e->editor, PC_ALL_ROWS(pc_index_list, e->indices), true, err));
    if (!e->editor.changed) return PC_OK;

    const pc_batch *dictionary = e->dictionary.batch;
    PC_EACH (index, e->editor.list) {
        pc_pair pair = {pc_attribute_key(dictionary, *index), dictionary->attributes.at[*index].value};
        if (!PC_TABLE_PUSH(&e->pairs, pair)) return pc_fail_nomem(err);
    }
    pc_builder_set_resource_attributes(&e->out, resource, PC_ALL_ROWS(pc_pairs, e->pairs));
    pc_builder_prune_entities(&e->out, resource, attributes);
    e->changed = true;
    return PC_OK;
}

static pc_status edit_each(editing *e, pc_actions actions, bool redacts, const pc_batch *in, pc_error *err) {
    PC_TRY(pc_builder_start_edit(&e->out, in, err));
    PC_TRY(pc_builder_start(&e->dictionary, err));
    PC_TRY(pc_attribute_editor_start(&e->editor, &e->dictionary, actions, err));
    for (uint32_t i = 0; i < in->resources.count; i++) PC_TRY(edit_resource(e, i, in->resources.at[i].attributes, err));
    if (!redacts) return PC_OK;
    e->changed |= pc_builder_drop_original_payloads(&e->out);
    return pc_actions_find_key(actions, in, &e->changed, err);
}

static pc_status edit_batch(pc_actions actions, bool redacts, const pc_batch *in, pc_batch **out, pc_error *err) {
    editing e = {0};
    pc_status status = edit_each(&e, actions, redacts, in, err);
    pc_attribute_editor_free(&e.editor);
    pc_builder_free(&e.dictionary);
    PC_TABLE_RELEASE(&e.indices);
    PC_TABLE_RELEASE(&e.pairs);
    return pc_builder_finish_edit(&e.out, status, e.changed, out, err);
}

static pc_status rewrite(const pc_envelope *in, const pc_batch *original, const pc_batch *edited, pc_payload *out,
                         pc_error *err) {
    if (in->payload.dialect.encoding == PC_JSON)
        return pc_fail(err, PC_UNSUITABLE,
                       "%s in JSON are relayed as they came, and their resources would need editing; send them as "
                       "protobuf (OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf)",
                       pc_signals[in->signal].name);
    pc_buf bytes = {0};
    pc_status status = pc_relay_write_resources(in->payload.bytes->bytes, original, edited, &bytes, err);
    if (status == PC_OK) *out = (pc_payload){.dialect = in->payload.dialect, .plain_bytes = bytes.size};
    if (status == PC_OK && !(out->bytes = pc_blob_take(&bytes))) status = pc_fail_nomem(err);
    pc_buf_free(&bytes);
    return status;
}

static pc_status edit_relayed(pc_actions actions, const pc_envelope *in, pc_payload *out, pc_error *err) {
    pc_batch *original = NULL, *edited = NULL;
    PC_TRY(pc_relay_read_resources(in->signal, in->payload.dialect.encoding, in->payload.bytes, &original, err));
    pc_status status = edit_batch(actions, false, original, &edited, err);
    if (edited) status = rewrite(in, original, edited, out, err);
    pc_batch_release(&edited);
    pc_batch_release(&original);
    return status;
}

pc_status pc_actions_edit_resources(pc_actions actions, bool redacts, const pc_envelope *in, pc_envelope *out,
                                    pc_error *err) {
    pc_arena arena = {0};
    pc_status status = pc_actions_resolve(actions, in, &arena, &actions, err);
    if (status == PC_OK)
        status = in->signal == PC_PROFILES ? edit_batch(actions, redacts, in->batch, &out->batch, err)
                                           : edit_relayed(actions, in, &out->payload, err);
    pc_arena_free(&arena);
    return status;
}
