/* proto/json/read.h: a JSON document to protobuf, as one given message. Threads: any. */
#pragma once

#include "proto/json/schema.h"
#include "proto/otlp.h"

/* What to do at a key that the message has only in another revision: fail at once, or fail unless its value is empty.
 */
typedef enum { PC_JSON_REFUSE_FOREIGN_KEYS, PC_JSON_REFUSE_FOREIGN_DATA } pc_json_strictness;

/* Sets `skipped_key`, and `can_pass_on` if every key is known and all is one line that every peer reads. */
pc_status pc_json_read(const pc_json_document *document, const pc_json_message *type, pc_json_strictness strictness,
                       pc_buf *out, pc_findings *findings, pc_error *err);
