#include "proto/json/parser.h"

#include <setjmp.h>
#include <stdint.h>
#include <yajl/yajl_parse.h>

#include "base/arena.h"
#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"

#define BYTE_ORDER_MARK PC_STR(PC_BYTE_ORDER_MARK)
#define REPLACEMENT_ESCAPE PC_STR("\\ufffd")

enum { HIGH_SURROGATE = 0xd8, LOW_SURROGATE = 0xdc };

/* Which kind of surrogate `text` starts with as an escape, if any. */
static unsigned surrogate_at(pc_str text) {
    uint8_t unit[2];
    if (text.size < REPLACEMENT_ESCAPE.size || !pc_str_starts_with(text, PC_STR("\\u"))) return 0;
    if (!pc_hex_decode((pc_str){text.at + 2, 4}, unit)) return 0;
    return (unit[0] & 0xf8) == HIGH_SURROGATE ? unit[0] & 0xfc : 0;
}

/* yajl would swallow what follows a lone high surrogate. The replacement is as long, so columns stay true. */
static void mend_surrogates(pc_str text, pc_buf *copy) {
    pc_str rest = text;
    for (const char *escape; rest.size && (escape = memchr(rest.at, '\\', rest.size));) {
        rest = pc_str_after(rest, (size_t)(escape - rest.at));
        unsigned half = surrogate_at(rest);
        bool is_pair =
            half == HIGH_SURROGATE && surrogate_at(pc_str_after(rest, REPLACEMENT_ESCAPE.size)) == LOW_SURROGATE;
        rest = pc_str_after(rest, is_pair ? 2 * REPLACEMENT_ESCAPE.size : 2);
        if (!half || is_pair) continue;
        if (copy->size == 0) pc_buf_add(copy, text);
        if (copy->failed) return;
        memcpy(copy->at + (escape - text.at), REPLACEMENT_ESCAPE.at, REPLACEMENT_ESCAPE.size);
    }
}

pc_status pc_json_open(pc_json_document *document, pc_str text, size_t max_levels, pc_error *err) {
    bool has_mark = pc_str_starts_with(text, BYTE_ORDER_MARK);
    text = pc_str_after(text, has_mark ? BYTE_ORDER_MARK.size : 0);
    pc_buf copy = {0};
    mend_surrogates(text, &copy);
    *document = (pc_json_document){copy.size ? pc_buf_str(&copy) : text, max_levels, has_mark || copy.size, copy};
    return pc_buf_status(&copy, err);
}

void pc_json_close(pc_json_document *document) {
    pc_buf_free(&document->copy);
}

bool pc_json_is_plain_line(const pc_json_document *document) {
    for (const char *space = "\n\r\v\f"; *space; space++) /* the last two are yajl's own idea */
        if (memchr(document->text.at, *space, document->text.size)) return false;
    return !document->is_mended && pc_utf8_is_valid(document->text);
}

typedef struct {
    const pc_json_document *document;
    pc_json_handler handler;
    void *context;
    pc_error *err;
    pc_status status;
    size_t levels;
    bool is_complete;
    yajl_handle yajl;
    pc_arena memory;
    jmp_buf out_of_memory;
} parser;

/* yajl never checks for NULL, so an allocation that fails must not return. All that yajl holds is in one arena, which
 * makes it safe to abandon at any point. It allocates little: a few blocks, which grow by doubling. */
static void *resize_block(void *context, void *old, size_t bytes) {
    parser *self = context;
    size_t *sized = pc_arena_alloc(&self->memory, 1, sizeof *sized + bytes);
    if (!sized) longjmp(self->out_of_memory, 1);
    *sized = bytes;
    return old ? memcpy(sized + 1, old, PC_MIN(bytes, ((size_t *)old)[-1])) : sized + 1;
}

static void *new_block(void *context, size_t bytes) {
    return resize_block(context, NULL, bytes);
}

static void leave_block(void *context, void *block) {
    (void)context, (void)block;
}

/* Columns count characters. */
static pc_status fail_at(const parser *self, size_t offset, pc_str cause) {
    const char *text = self->document->text.at;
    size_t line = 1, column = 1;
    for (size_t i = 0; i < PC_MIN(offset, self->document->text.size); i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + ((text[i] & 0xc0) != 0x80);
    }
    return pc_fail(self->err, PC_INVALID, "line %zu, column %zu: %.*s", line, column, PC_STR_ARG(cause));
}

static pc_status fail_here(const parser *self, pc_str cause) {
    size_t consumed = yajl_get_bytes_consumed(self->yajl);
    return fail_at(self, consumed ? consumed - 1 : 0, cause);
}

static int goes_on(parser *self, pc_status status) {
    self->status = status;
    return status == PC_OK;
}

static int on_value(parser *self, pc_json_token token, pc_str text) {
    if (self->levels == 0 && token != PC_JSON_OBJECT)
        return goes_on(self, fail_here(self, PC_STR("the JSON must be an object")));
    if (pc_json_opens(token) && ++self->levels > self->document->max_levels)
        return goes_on(self, fail_here(self, PC_STR("values are nested too deep")));
    return goes_on(self, self->handler.value(self->context, token, text));
}

static int on_null(void *self) {
    return on_value(self, PC_JSON_NULL, PC_STR("null"));
}

static int on_bool(void *self, int value) {
    return on_value(self, PC_JSON_BOOL, value ? PC_STR("true") : PC_STR("false"));
}

static int on_number(void *self, const char *text, size_t size) {
    return on_value(self, PC_JSON_NUMBER, (pc_str){text, size});
}

static int on_string(void *self, const unsigned char *text, size_t size) {
    return on_value(self, PC_JSON_STRING, (pc_str){(const char *)text, size});
}

static int on_object(void *self) {
    return on_value(self, PC_JSON_OBJECT, PC_STR("{"));
}

static int on_list(void *self) {
    return on_value(self, PC_JSON_LIST, PC_STR("["));
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    parser *self = context;
    return goes_on(self, self->handler.key(self->context, (pc_str){(const char *)text, size}));
}

static int on_end(void *context) {
    parser *self = context;
    self->is_complete = --self->levels == 0;
    return goes_on(self, self->handler.end(self->context));
}

/* yajl says "parse error: CAUSE\n". */
static pc_status fail_syntax(const parser *self) {
    pc_str words = pc_str_of((const char *)yajl_get_error(self->yajl, false, NULL, 0));
    pc_str_cut(&words, ':');
    words = pc_str_trim(words);
    if (words.size && words.at[words.size - 1] == '.') words.size--;
    return fail_here(self, words);
}

/* yajl's own check lets the start of a string or a number pass. */
static pc_status check_end(const parser *self) {
    pc_str text = self->document->text;
    if (!self->is_complete)
        return fail_at(self, text.size,
                       self->levels ? PC_STR("the JSON is cut off") : PC_STR("there is no JSON object"));
    pc_str extra = pc_str_trim(pc_str_after(text, yajl_get_bytes_consumed(self->yajl)));
    return extra.size ? fail_at(self, (size_t)(extra.at - text.at), PC_STR("more follows the JSON object")) : PC_OK;
}

static pc_status run(parser *self) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_list,
        .yajl_end_array = on_end,
    };
    if (setjmp(self->out_of_memory)) return pc_fail_nomem(self->err);
    self->yajl = yajl_alloc(&callbacks, &(yajl_alloc_funcs){new_block, resize_block, leave_block, self}, self);
    yajl_config(self->yajl, yajl_dont_validate_strings, true);
    yajl_config(self->yajl, yajl_allow_trailing_garbage, true);
    switch (yajl_parse(self->yajl, (const unsigned char *)self->document->text.at, self->document->text.size)) {
    case yajl_status_ok: return check_end(self);
    case yajl_status_client_canceled: return self->status;
    default: return fail_syntax(self);
    }
}

pc_status pc_json_parse(const pc_json_document *document, const pc_json_handler *handler, void *context,
                        pc_error *err) {
    parser self = {.document = document, .handler = *handler, .context = context, .err = err};
    pc_status status = run(&self);
    pc_arena_free(&self.memory);
    return status;
}
