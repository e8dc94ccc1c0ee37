/* pprofile/actions.h: the Collector's attribute actions, on the attribute lists of one batch.
 * An action looks at each distinct attribute once; after that, editing a list is a few look-ups.
 * Ownership: the actions and the builder outlive the editor. Threads: an editor has one; actions may be shared. */
#pragma once

#include "base/regex.h"
#include "pprofile/builder.h"

typedef enum {
    PC_ACTION_INSERT,
    PC_ACTION_UPDATE,
    PC_ACTION_UPSERT,
    PC_ACTION_DELETE,
    PC_ACTION_HASH,
    PC_ACTION_EXTRACT,
    PC_ACTION_CONVERT,
    PC_ACTION_KEEP,
} pc_action_type;

typedef enum { PC_CONVERT_TO_INT, PC_CONVERT_TO_DOUBLE, PC_CONVERT_TO_STRING } pc_conversion;

/* What an action does not use is NULL or empty. */
typedef struct {
    pc_action_type action;
    pc_conversion converted_type;
    const char *key;
    struct {
        const char **at;
        size_t count;
    } keys;
    const pc_regex *pattern;
    const pc_value *value, *default_value;
    const char *from_attribute;
    const char *from_context; /* for the caller to turn into a `value`, where a request has one */
} pc_action;

typedef struct {
    pc_action *at;
    size_t count;
} pc_actions;

/* Whether they can remove or rewrite data, and not just add to it. */
bool pc_actions_can_redact(pc_actions actions);

/* Whether what they do to a list is no more than what they would do to each of its attributes alone. */
bool pc_actions_see_attributes_singly(pc_actions actions);

/* Sets `*found` if a key that they delete or hash is among the batch's strings. Its value may be there too, and would
 * leave with the bytes of an unchanged request even if nothing refers to it. */
pc_status pc_actions_find_key(pc_actions actions, const pc_batch *batch, bool *found, pc_error *err);

typedef struct {
    pc_builder *builder;
    pc_actions actions;
    struct pc_action_memory *memories; /* one for each action */
    pc_indices outputs;                /* what the memories point into */
    pc_buf text;
    pc_indices list; /* the answer of the last pc_attribute_editor_apply */
    bool changed;    /* whether that differs from what went in */
} pc_attribute_editor;

/* Call pc_attribute_editor_free whether or not this succeeds. */
pc_status pc_attribute_editor_start(pc_attribute_editor *editor, pc_builder *builder, pc_actions actions,
                                    pc_error *err);
void pc_attribute_editor_free(pc_attribute_editor *editor);

/* Runs the actions in order. Without `takes_constants`, a missing key is added only if made from another in the list.
 */
pc_status pc_attribute_editor_apply(pc_attribute_editor *editor, pc_index_list attributes, bool takes_constants,
                                    pc_error *err);
