/* proto/json/parser.h: JSON as a series of events, for a caller that takes whatever comes.
 * Ownership: text in an event lasts for that call. Threads: any. */
#pragma once

#include "proto/json/scanner.h"

/* An object or a list starts as a value, and is closed by `end`. Texts are as pc_json_scan_value gives them. A status
 * other than PC_OK ends the parse. */
typedef struct {
    pc_status (*key)(void *context, pc_str key);
    pc_status (*value)(void *context, pc_json_token token, pc_str text);
    pc_status (*end)(void *context);
} pc_json_handler;

/* The next value, with all that is in it. */
pc_status pc_json_parse_value(pc_json_scanner *scanner, const pc_json_handler *handler, void *context);

/* A whole document, which must be an object. */
pc_status pc_json_parse(const pc_json_document *document, const pc_json_handler *handler, void *context, pc_error *err);
