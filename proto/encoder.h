/* proto/encoder.h: what the encoders of all revisions share. Everyone else wants proto/otlp.h.
 * Numbers are always packed, and attributes always have their text inline: some Collectors read nothing else. */
#pragma once

#include "proto/extras.h"
#include "proto/revision.h"
#include "proto/writer.h"

#define PC_INDEX_BYTES ((size_t)5) /* the most that one takes in a packed list */

/* The length of a packed list, and the list. */
PC_HOT uint8_t *pc_put_index_list(uint8_t *at, pc_index_list indices) {
    uint8_t *list = ++at;
    for (uint32_t i = 0; i < indices.count; i++) at = pc_put_varying(at, indices.at[i]);
    return pc_put_end(list, at);
}

static inline uint8_t *pc_put_indices(uint8_t *at, unsigned field, pc_index_list indices) {
    return indices.count ? pc_put_index_list(pc_put_tag(at, BYTES(field)), indices) : at;
}

/* encode.c: 1.8 and later, row for row. Only 1.8 has extras, and they may be empty. */
pc_status pc_encode_tuned(const pc_batch *batch, pc_revision revision, const pc_extras *extras, pc_buf *out,
                          pc_error *err);

/* encode_common.c */
void pc_encode_value(pc_buf *out, unsigned field, const pc_value *value);
void pc_encode_pair(pc_buf *out, unsigned field, pc_str key, const pc_value *value);
void pc_encode_indices(pc_buf *out, unsigned field, pc_index_list indices);
void pc_encode_link(pc_buf *out, unsigned field, const pc_link *link);
void pc_encode_scope(pc_buf *out, const pc_scope *scope, const pc_value *attribute_to_leave_out);

size_t pc_guess_profile_bytes(const pc_batch *batch, pc_span profiles);

/* Writes the resources, and has `encode_scope` write each scope and its profiles. */
typedef void pc_encode_scope_fn(void *context, pc_buf *out, const pc_scope *scope, pc_span profiles);
void pc_encode_groups(pc_buf *out, const pc_batch *batch, pc_encode_scope_fn *encode_scope, void *context);

/* Older revisions repeat for each profile what newer ones share, so a request can grow far beyond what it came as. */
static inline bool pc_encoding_can_go_on(const pc_buf *out) {
    return !out->failed && out->size <= INT32_MAX;
}

pc_status pc_encoding_status(const pc_buf *out, pc_error *err);
