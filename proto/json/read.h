/* proto/json/read.h: a JSON document to protobuf, as one given message. Threads: any. */
#pragma once

#include "proto/json/schema.h"

/* What to do at a key that the message has only in another revision: fail at once, or fail unless its value is empty.
 */
typedef enum { PC_JSON_REFUSE_FOREIGN_KEYS, PC_JSON_REFUSE_FOREIGN_DATA } pc_json_strictness;

/* *is_portable says that every key is known, and that keys and values are spelled as every peer reads them. */
pc_status pc_json_read(const pc_json_document *document, const pc_json_message *type, pc_json_strictness strictness,
                       pc_buf *out, bool *is_portable, pc_error *err);
