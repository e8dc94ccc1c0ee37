#include "proto/json/parser.h"

static pc_status parse_key(pc_json_scanner *scanner, const pc_json_handler *handler, void *context) {
    pc_str key;
    PC_TRY(pc_json_scan_key(scanner, &key));
    return handler->key(context, key);
}

pc_status pc_json_parse_value(pc_json_scanner *scanner, const pc_json_handler *handler, void *context) {
    pc_json_token token;
    pc_str text;
    PC_TRY(pc_json_scan_value(scanner, &token, &text));
    PC_TRY(handler->value(context, token, text));
    if (!pc_json_opens(token)) return PC_OK;
    for (bool has_more = !pc_json_is_empty(scanner, token); has_more; has_more = pc_json_take(scanner, ',')) {
        if (token == PC_JSON_OBJECT) PC_TRY(parse_key(scanner, handler, context));
        PC_TRY(pc_json_parse_value(scanner, handler, context));
    }
    PC_TRY(pc_json_close(scanner, token));
    return handler->end(context);
}

pc_status pc_json_parse(const pc_json_document *document, const pc_json_handler *handler, void *context,
                        pc_error *err) {
    pc_json_scanner scanner = pc_json_scanner_of(document, err);
    pc_status status = pc_json_expect_object(&scanner);
    if (status == PC_OK) status = pc_json_parse_value(&scanner, handler, context);
    if (status == PC_OK) status = pc_json_expect_end(&scanner);
    pc_json_scanner_free(&scanner);
    return status;
}
