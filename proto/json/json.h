/* proto/json/json.h: OTLP/JSON of every revision, to and from the same message as protobuf.
 * Ownership: results are added to `out`; after a failure, what was added means nothing. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "proto/otlp.h"

/* `revision` is a fixed one or PC_ANY_REVISION. 1.9 is detected as 1.10, which is the same in JSON. An error under a
 * detected older revision names it. Keys that no revision knows are skipped, and data under the key of another
 * revision is an error.
 *
 * This checks the JSON alone. Indices, lengths of ids, bad UTF-8 and the exact `max_depth` of attribute values are left
 * to the protobuf decoder.
 *
 * `can_pass_on` says here that the very bytes of `text` suit any peer of that revision, and make one line of a file. */
pc_status pc_json_to_protobuf(pc_str text, pc_revision revision, uint32_t max_depth, pc_buf *out, pc_findings *findings,
                              pc_error *err);

/* `message` is our own encoder's output. One line, no line end. */
pc_status pc_json_from_protobuf(pc_str message, pc_revision revision, pc_buf *out, pc_error *err);

/* For messages that have no revisions: `type` is the descriptor of a reply, or of Pyroscope's PushRequest. */
pc_status pc_json_message_to_protobuf(pc_str text, const struct ProtobufCMessageDescriptor *type, pc_buf *out,
                                      pc_error *err);

/* How many objects and lists may be open at once in a request whose values nest `max_depth` deep. */
size_t pc_json_levels_for(uint32_t max_depth);
