/* proto/json/score.c: follows a document through the schemas of all revisions at once. */
#include "proto/json/score.h"

#include "base/memory.h"
#include "proto/json/parser.h"
#include "proto/json/schema.h"

/* An open object or list. Where a revision cannot place it, that revision's entries are NULL. */
typedef struct {
    bool is_list;
    const pc_json_message *message[PC_CURRENT_REVISION + 1];
    const pc_json_field *field[PC_CURRENT_REVISION + 1]; /* that the next value is for */
} level;

typedef struct {
    level *levels;
    size_t depth;
    pc_json_scores *scores;
} scorer;

static pc_status on_key(void *context, pc_str key) {
    scorer *self = context;
    level *object = &self->levels[self->depth - 1];
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++) {
        const pc_json_message *message = object->message[revision];
        if (message == object->message[revision - 1])
            object->field[revision] = object->field[revision - 1];
        else
            object->field[revision] = message ? pc_json_field_named(message, key) : NULL;
    }
    return PC_OK;
}

static level as_root(void) {
    level root = {0};
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++)
        root.message[revision] = pc_json_message_of(pc_revision_schema(revision));
    return root;
}

static level as_child(const level *outer, pc_json_token token) {
    level inner = {.is_list = token == PC_JSON_LIST};
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++) {
        const pc_json_field *field = outer->field[revision];
        if (!field || !pc_json_has_shape(field, outer->is_list, token)) continue;
        inner.field[revision] = field;
        inner.message[revision] = field->message;
    }
    return inner;
}

static void score_member(const level *object, pc_json_token token, pc_json_scores *scores) {
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++)
        scores->of[revision] += object->field[revision] && pc_json_has_shape(object->field[revision], false, token);
}

static pc_status on_value(void *context, pc_json_token token, pc_str text) {
    (void)text;
    scorer *self = context;
    level *next = &self->levels[self->depth];
    if (self->depth && !next[-1].is_list) score_member(next - 1, token, self->scores);
    if (!pc_json_opens(token)) return PC_OK;
    *next = self->depth ? as_child(next - 1, token) : as_root();
    self->depth++;
    return PC_OK;
}

static pc_status on_end(void *context) {
    ((scorer *)context)->depth--;
    return PC_OK;
}

pc_status pc_json_score(const pc_json_document *document, pc_json_scores *out, pc_error *err) {
    *out = (pc_json_scores){0};
    scorer self = {.levels = pc_alloc_zeroed(document->max_levels, sizeof(level)), .scores = out};
    if (!self.levels) return pc_fail_nomem(err);
    pc_status status = pc_json_parse(document, &(pc_json_handler){on_key, on_value, on_end}, &self, err);
    pc_free(self.levels);
    return status == PC_INVALID ? PC_OK : status;
}
