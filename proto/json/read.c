/* proto/json/read.c: descends through a document and its message together, and writes protobuf as it goes. The
 * scanner's limit on levels bounds the recursion. */
#include "proto/json/read.h"

#include <stdio.h>

#include "base/hints.h"
#include "base/text.h"
#include "proto/json/parser.h"
#include "proto/json/scalar.h"
#include "proto/writer.h"

enum { LONGEST_QUOTE_BYTES = 40, LONGEST_PATH_STEPS = 12 };

/* A message that is being read. */
typedef struct frame {
    const struct frame *outer;
    const pc_json_message *type;
    const pc_json_field *field;    /* of the latest key that was not skipped */
    const pc_json_field *expected; /* the one after that in the schema */
    size_t item;                   /* of the open list */
    uint32_t seen;                 /* a bit for each field number */
    bool in_list, has_choice;
} frame;

typedef struct {
    pc_json_scanner in;
    pc_json_output output;
    pc_json_strictness strictness;
    pc_findings *findings;
    pc_error *err;
} reader;

/* Adds the path up to `step`, which has `after` more behind it, and returns its length. A long one loses its middle. */
static size_t add_path(pc_buf *path, const frame *step, size_t after) {
    size_t before = step->outer ? add_path(path, step->outer, after + 1) : 0;
    if (before < LONGEST_PATH_STEPS / 2 || after < LONGEST_PATH_STEPS / 2) {
        if (before) pc_buf_add_char(path, '.');
        pc_buf_add(path, step->field->name);
        if (step->in_list) pc_buf_printf(path, "[%zu]", step->item);
    } else if (after == LONGEST_PATH_STEPS / 2) {
        pc_buf_add(path, PC_STR(".."));
    }
    return before + 1;
}

/* Puts the place before an error. */
static pc_status fail_at(const reader *self, const frame *top) {
    pc_buf path = {0};
    add_path(&path, top, 0);
    pc_error_prepend(self->err, "%s", pc_buf_c_str(&path));
    pc_status status = path.failed ? pc_fail_nomem(self->err) : PC_INVALID;
    pc_buf_free(&path);
    return status;
}

static pc_status refuse_key(const reader *self, const frame *top, const char *cause) {
    pc_error_set(self->err, "%s", cause);
    return fail_at(self, top);
}

static pc_status refuse_value(const reader *self, const frame *top, pc_json_token token, pc_str text,
                              const char *fault) {
    pc_buf shown = {0};
    pc_str start = {text.at, text.size < LONGEST_QUOTE_BYTES ? text.size : LONGEST_QUOTE_BYTES};
    if (pc_json_opens(token))
        pc_buf_add(&shown, token == PC_JSON_LIST ? PC_STR("a list") : PC_STR("an object"));
    else if (token == PC_JSON_STRING)
        pc_buf_add_quoted(&shown, start);
    else
        pc_buf_add(&shown, start);
    pc_error_set(self->err, "%s%s %s", pc_buf_c_str(&shown), start.size < text.size ? "..." : "", fault);
    pc_status status = shown.failed ? pc_fail_nomem(self->err) : fail_at(self, top);
    pc_buf_free(&shown);
    return status;
}

static pc_status refuse_shape(const reader *self, const frame *top, pc_json_token token, pc_str text) {
    bool lacks_list = top->field->is_list && !top->in_list;
    return refuse_value(self, top, token, text, lacks_list ? "is not a list" : pc_json_mismatch(top->field->form));
}

/* The value of a key that the message does not have. */
typedef struct {
    const reader *reader;
    const frame *top;
    pc_json_foreigner foreigner;
    bool at_list_start;
} skipping;

static pc_status refuse_foreigner(const skipping *skip) {
    pc_error_set(skip->reader->err, "this key belongs to OTLP %s and others do not, so its data would be lost",
                 pc_revision_names[skip->foreigner.revision]);
    return fail_at(skip->reader, &(frame){.outer = skip->top->outer, .field = skip->foreigner.field});
}

static bool is_default(pc_json_token token, pc_str text) {
    if (token == PC_JSON_NULL || pc_json_opens(token)) return true;
    return token == PC_JSON_BOOL ? text.at[0] == 'f' : text.size == 0 || pc_str_equal(text, PC_STR("0"));
}

static pc_status skip_key(void *context, pc_str key) {
    (void)context, (void)key;
    return PC_OK;
}

static pc_status skip_value(void *context, pc_json_token token, pc_str text) {
    skipping *skip = context;
    if (skip->foreigner.field && (skip->at_list_start || !is_default(token, text))) return refuse_foreigner(skip);
    skip->at_list_start = token == PC_JSON_LIST;
    return PC_OK;
}

static pc_status skip_end(void *context) {
    ((skipping *)context)->at_list_start = false;
    return PC_OK;
}

static pc_status skip_member(reader *self, const frame *top, pc_str key) {
    self->output.is_portable = false;
    skipping skip = {self, top, .foreigner = pc_json_foreigner_named(top->type, key)};
    if (skip.foreigner.field && self->strictness == PC_JSON_REFUSE_FOREIGN_KEYS) return refuse_foreigner(&skip);
    if (!skip.foreigner.field && !*self->findings->skipped_key)
        snprintf(self->findings->skipped_key, sizeof self->findings->skipped_key, "%.*s", PC_STR_ARG(key));
    return pc_json_parse_value(&self->in, &(pc_json_handler){skip_key, skip_value, skip_end}, &skip);
}

static pc_status read_members(reader *self, const frame *outer, const pc_json_message *type);

static pc_status note_choice(const reader *self, frame *top) {
    if (!top->field->is_choice) return PC_OK;
    if (top->has_choice) return refuse_key(self, top, "the value already has another type");
    top->has_choice = true;
    return PC_OK;
}

/* Text, rare spellings, null and faults. An object or a list gets here only if it is too deep or out of place. */
static pc_status read_other(reader *self, frame *top) {
    pc_json_token token;
    pc_str text;
    PC_TRY(pc_json_scan_value(&self->in, &token, &text));
    if (!pc_json_has_shape(top->field, top->in_list, token)) return refuse_shape(self, top, token, text);
    if (token == PC_JSON_NULL) {
        self->output.is_portable = false;
        return PC_OK;
    }
    PC_TRY(note_choice(self, top));
    const char *fault = pc_json_write_scalar(&self->output, top->field, token, text);
    return fault ? refuse_value(self, top, token, text, fault) : PC_OK;
}

static inline pc_status read_message(reader *self, frame *top) {
    PC_TRY(note_choice(self, top));
    size_t start = pc_write_start(self->output.buf, top->field->number);
    PC_TRY(read_members(self, top, top->field->message));
    pc_write_end(self->output.buf, start);
    return pc_buf_status(self->output.buf, self->err);
}

/* The value of a field that is no list, or an item of one that is. */
PC_HOT pc_status read_single(reader *self, frame *top) {
    const pc_json_field *field = top->field;
    uint64_t integer;
    if (field->largest && pc_json_take_integer(&self->in, field->largest, &integer)) {
        pc_json_write_bits(self->output.buf, field, integer);
        return note_choice(self, top);
    }
    if (field->message && pc_json_take_opening(&self->in, PC_JSON_OBJECT)) return read_message(self, top);
    return read_other(self, top);
}

static pc_status read_items(reader *self, frame *top) {
    bool is_packed = top->field->wire_type != WIRE_BYTES;
    size_t start = is_packed ? pc_write_start(self->output.buf, top->field->number) : 0;
    top->in_list = true;
    top->item = 0;
    do {
        PC_TRY(read_single(self, top));
        top->item++;
    } while (pc_json_take(&self->in, ','));
    top->in_list = false;
    if (is_packed) pc_write_end(self->output.buf, start);
    return PC_OK;
}

static pc_status read_list(reader *self, frame *top) {
    if (!pc_json_take_opening(&self->in, PC_JSON_LIST)) return read_other(self, top);
    if (!pc_json_is_empty(&self->in, PC_JSON_LIST)) PC_TRY(read_items(self, top));
    return pc_json_close(&self->in, PC_JSON_LIST);
}

/* Writers mostly keep the order of the schema, so the key is looked for among the fields after the latest. */
static const pc_json_field *take_expected_key(reader *self, const frame *top) {
    for (const pc_json_field *field = top->expected; field < top->type->fields_end; field++)
        if (pc_json_take_key(&self->in, &field->key)) return field;
    return NULL;
}

static pc_status read_member(reader *self, frame *top) {
    const pc_json_field *field = take_expected_key(self, top);
    if (!field) {
        pc_str key;
        PC_TRY(pc_json_scan_key(&self->in, &key));
        field = pc_json_field_named(top->type, key);
        if (!field) return skip_member(self, top, key);
        if (key.size != field->name.size) self->output.is_portable = false; /* snake_case */
    }
    top->field = field;
    top->expected = field + 1;
    uint32_t bit = 1U << field->number;
    if (top->seen & bit) return refuse_key(self, top, "the key is given twice");
    top->seen |= bit;
    return field->is_list ? read_list(self, top) : read_single(self, top);
}

static pc_status read_members(reader *self, const frame *outer, const pc_json_message *type) {
    frame top = {.outer = outer, .type = type, .expected = type->fields};
    pc_json_scanner *in = &self->in;
    for (bool has_more = !pc_json_is_empty(in, PC_JSON_OBJECT); has_more; has_more = pc_json_take(in, ','))
        PC_TRY(read_member(self, &top));
    return pc_json_close(in, PC_JSON_OBJECT);
}

static pc_status read_document(reader *self, const pc_json_message *type) {
    PC_TRY(pc_json_expect_object(&self->in));
    pc_json_take_opening(&self->in, PC_JSON_OBJECT);
    PC_TRY(read_members(self, NULL, type));
    return pc_json_expect_end(&self->in);
}

pc_status pc_json_read(const pc_json_document *document, const pc_json_message *type, pc_json_strictness strictness,
                       pc_buf *out, pc_findings *findings, pc_error *err) {
    *findings->skipped_key = '\0';
    reader self = {pc_json_scanner_of(document, err), {out, .is_portable = true}, strictness, findings, err};
    pc_status status = read_document(&self, type);
    findings->can_pass_on = self.output.is_portable && self.in.is_plain_line;
    pc_json_scanner_free(&self.in);
    return out->failed ? pc_fail_nomem(err) : status;
}
