/* proto/json/parser.h: one JSON object as a series of events, by way of yajl and around its traps.
 * Ownership: a document borrows its text until it is closed. Text in an event lasts for that call.
 * Threads: any; parsing does not change a document. */
#pragma once

#include "base/buf.h"

typedef enum {
    PC_JSON_NULL,
    PC_JSON_BOOL,
    PC_JSON_NUMBER,
    PC_JSON_STRING,
    PC_JSON_OBJECT,
    PC_JSON_LIST,
} pc_json_token;

/* An object or a list starts as a value, and is closed by `end`. The text of a value is as written, but that a string
 * is unescaped and has no quotes. It may be bad UTF-8. A status other than PC_OK ends the parse. */
typedef struct {
    pc_status (*key)(void *context, pc_str key);
    pc_status (*value)(void *context, pc_json_token token, pc_str text);
    pc_status (*end)(void *context);
} pc_json_handler;

typedef struct {
    pc_str text;       /* without a byte-order mark, and with U+FFFD for each lone surrogate */
    size_t max_levels; /* no handler sees more objects and lists open than this */
    bool is_mended;    /* `text` is not as it came */
    pc_buf copy;
} pc_json_document;

/* Close it also if this fails. */
pc_status pc_json_open(pc_json_document *document, pc_str text, size_t max_levels, pc_error *err);
void pc_json_close(pc_json_document *document);

/* The first event is the start of an object. A fault in the syntax is named with its line and column. */
pc_status pc_json_parse(const pc_json_document *document, const pc_json_handler *handler, void *context, pc_error *err);

/* Whether a document that parses is one line, and one that a strict parser takes as it came. */
bool pc_json_is_plain_line(const pc_json_document *document);

static inline bool pc_json_opens(pc_json_token token) {
    return token == PC_JSON_OBJECT || token == PC_JSON_LIST;
}
