#include "proto/json/read.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "proto/json/scalar.h"
#include "proto/writer.h"

enum { LONGEST_QUOTE_BYTES = 40, LONGEST_PATH_STEPS = 12 };

/* A message that is being written. */
typedef struct {
    const pc_json_message *type;
    const pc_json_field *field; /* of the latest key; NULL if its value is skipped */
    size_t start, list_start;   /* in the output: of the message, and of its packed list */
    size_t items;               /* that the open list has had, the one at hand included */
    uint32_t seen;              /* a bit for each field number */
    bool in_list, has_choice;
} frame;

typedef struct {
    pc_json_foreigner foreigner;
    size_t levels;
    bool at_list_start;
} skipped_value;

typedef struct {
    const pc_json_message *root;
    pc_json_strictness strictness;
    frame *frames, *top; /* `top` is NULL outside the root */
    skipped_value skipped;
    pc_json_output output;
    pc_findings *findings;
    pc_error *err;
} reader;

static void add_step(pc_buf *path, const frame *step, const pc_json_field *field) {
    if (path->size) pc_buf_add_char(path, '.');
    pc_buf_add(path, field->name);
    if (step->in_list) pc_buf_printf(path, "[%zu]", step->items - 1);
}

/* Puts the place before an error. A long path loses its middle. */
static pc_status fail_here(const reader *self) {
    pc_buf path = {0};
    for (const frame *step = self->frames; step <= self->top; step++) {
        size_t before = (size_t)(step - self->frames), after = (size_t)(self->top - step);
        if (before < LONGEST_PATH_STEPS / 2 || after < LONGEST_PATH_STEPS / 2)
            add_step(&path, step, step->field ? step->field : self->skipped.foreigner.field);
        else if (after == LONGEST_PATH_STEPS / 2)
            pc_buf_add(&path, PC_STR(".."));
    }
    pc_error_prepend(self->err, "%s", pc_buf_c_str(&path));
    pc_status status = path.failed ? pc_fail_nomem(self->err) : PC_INVALID;
    pc_buf_free(&path);
    return status;
}

static pc_status refuse_key(const reader *self, const char *cause) {
    pc_error_set(self->err, "%s", cause);
    return fail_here(self);
}

static pc_status refuse_value(const reader *self, pc_json_token token, pc_str text, const char *fault) {
    pc_buf shown = {0};
    pc_str start = {text.at, text.size < LONGEST_QUOTE_BYTES ? text.size : LONGEST_QUOTE_BYTES};
    if (pc_json_opens(token))
        pc_buf_add(&shown, token == PC_JSON_LIST ? PC_STR("a list") : PC_STR("an object"));
    else if (token == PC_JSON_STRING)
        pc_buf_add_quoted(&shown, start);
    else
        pc_buf_add(&shown, start);
    pc_error_set(self->err, "%s%s %s", pc_buf_c_str(&shown), start.size < text.size ? "..." : "", fault);
    pc_status status = shown.failed ? pc_fail_nomem(self->err) : fail_here(self);
    pc_buf_free(&shown);
    return status;
}

static pc_status refuse_shape(const reader *self, pc_json_token token, pc_str text) {
    const pc_json_field *field = self->top->field;
    if (field->is_list && !self->top->in_list) return refuse_value(self, token, text, "is not a list");
    return refuse_value(self, token, text, pc_json_mismatch(field->form));
}

static pc_status refuse_foreigner(const reader *self) {
    pc_error_set(self->err, "this key belongs to OTLP %s and others do not, so its data would be lost",
                 pc_revision_names[self->skipped.foreigner.revision]);
    return fail_here(self);
}

static pc_status start_skipping(reader *self, pc_str key) {
    self->output.is_portable = false;
    self->skipped = (skipped_value){.foreigner = pc_json_foreigner_named(self->top->type, key)};
    if (!self->skipped.foreigner.field && !*self->findings->skipped_key)
        snprintf(self->findings->skipped_key, sizeof self->findings->skipped_key, "%.*s", PC_STR_ARG(key));
    bool must_stop = self->skipped.foreigner.field && self->strictness == PC_JSON_REFUSE_FOREIGN_KEYS;
    return must_stop ? refuse_foreigner(self) : PC_OK;
}

static bool is_default(pc_json_token token, pc_str text) {
    if (token == PC_JSON_NULL || pc_json_opens(token)) return true;
    return token == PC_JSON_BOOL ? text.at[0] == 'f' : text.size == 0 || pc_str_equal(text, PC_STR("0"));
}

static pc_status skip_value(reader *self, pc_json_token token, pc_str text) {
    skipped_value *skipped = &self->skipped;
    if (skipped->foreigner.field && (skipped->at_list_start || !is_default(token, text))) return refuse_foreigner(self);
    skipped->at_list_start = token == PC_JSON_LIST;
    skipped->levels += pc_json_opens(token);
    return PC_OK;
}

static pc_status on_key(void *context, pc_str key) {
    reader *self = context;
    if (self->skipped.levels) return PC_OK;
    frame *top = self->top;
    top->field = pc_json_field_named(top->type, key);
    if (!top->field) return start_skipping(self, key);
    if (key.size != top->field->name.size) self->output.is_portable = false; /* snake_case */
    uint32_t bit = 1U << top->field->number;
    if (top->seen & bit) return refuse_key(self, "the key is given twice");
    top->seen |= bit;
    return PC_OK;
}

static pc_status open_message(reader *self, const pc_json_message *type, size_t start) {
    self->top = self->top ? self->top + 1 : self->frames;
    *self->top = (frame){.type = type, .start = start};
    return pc_buf_status(self->output.buf, self->err);
}

static bool is_packed(const pc_json_field *field) {
    return field->is_list && field->wire_type != WIRE_BYTES;
}

static pc_status take_value(reader *self, pc_json_token token, pc_str text) {
    frame *top = self->top;
    const pc_json_field *field = top->field;
    if (field->is_choice && top->has_choice) return refuse_key(self, "the value already has another type");
    top->has_choice |= field->is_choice;
    if (field->message) return open_message(self, field->message, pc_write_start(self->output.buf, field->number));
    if (is_packed(field) && top->items == 1) top->list_start = pc_write_start(self->output.buf, field->number);
    const char *fault = pc_json_write_scalar(&self->output, field, token, text);
    return fault ? refuse_value(self, token, text, fault) : PC_OK;
}

static pc_status on_value(void *context, pc_json_token token, pc_str text) {
    reader *self = context;
    frame *top = self->top;
    if (!top) return open_message(self, self->root, 0);
    if (!top->field) return skip_value(self, token, text);
    top->items++;
    if (!pc_json_has_shape(top->field, top->in_list, token)) return refuse_shape(self, token, text);
    if (token == PC_JSON_NULL) {
        self->output.is_portable = false;
    } else if (token == PC_JSON_LIST) {
        top->in_list = true;
        top->items = 0;
    } else {
        return take_value(self, token, text);
    }
    return PC_OK;
}

static pc_status on_end(void *context) {
    reader *self = context;
    frame *top = self->top;
    if (self->skipped.levels) {
        self->skipped.levels--;
        self->skipped.at_list_start = false;
    } else if (top->in_list) {
        top->in_list = false;
        if (is_packed(top->field) && top->items) pc_write_end(self->output.buf, top->list_start);
    } else if (top > self->frames) {
        pc_write_end(self->output.buf, top->start);
        self->top--;
    }
    return PC_OK;
}

pc_status pc_json_read(const pc_json_document *document, const pc_json_message *type, pc_json_strictness strictness,
                       pc_buf *out, pc_findings *findings, pc_error *err) {
    *findings->skipped_key = '\0';
    reader self = {
        .root = type, .strictness = strictness, .output = {out, .is_portable = true}, .findings = findings, .err = err};
    self.frames = pc_alloc(document->max_levels * sizeof(frame));
    if (!self.frames) return pc_fail_nomem(err);
    pc_status status = pc_json_parse(document, &(pc_json_handler){on_key, on_value, on_end}, &self, err);
    pc_free(self.frames);
    findings->can_pass_on = self.output.is_portable;
    return out->failed ? pc_fail_nomem(err) : status;
}
