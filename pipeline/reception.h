/* pipeline/reception.h: what all receivers do that answer a sender, whatever their protocol. Threads: the loop's. */
#pragma once

#include "base/log.h"
#include "net/address.h"
#include "pipeline/component.h"

/* What to tell a sender of a failure. It has a retry delay if, and only if, the sender should try again. */
pc_refusal pc_refusal_of(const pc_outcome *outcome);

/* Logs and counts a request that never reaches the pipelines. */
void pc_note_refusal(const pc_stage *receiver, pc_log_limit *log, pc_transport transport, const pc_refusal *refusal);

/* A request's metadata: its peer, and then the authenticator's attributes. The second is a pc_header_fn. */
pc_buf pc_metadata_begin(pc_address peer);
void pc_metadata_add_attribute(void *entries, pc_str name, pc_str value);

/* Takes over the envelope and `metadata`, and sends them into the receiver's outlet. */
void pc_forward_request(const pc_stage *receiver, pc_envelope envelope, pc_buf *metadata);
