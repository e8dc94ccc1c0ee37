#include "pipeline/reception.h"

#include <stdio.h>

#include "pipeline/metadata.h"

enum { USUAL_RETRY_DELAY_MS = 1000 };

static pc_code code_of(const pc_outcome *outcome) {
    if (outcome->backend_code) return outcome->backend_code;
    if (pc_outcome_is_retryable(outcome)) return PC_CODE_UNAVAILABLE;
    if (outcome->status == PC_DENIED) return PC_CODE_UNAUTHENTICATED;
    if (outcome->status == PC_TOO_LARGE) return PC_CODE_RESOURCE_EXHAUSTED;
    return outcome->status == PC_INVALID || outcome->status == PC_UNSUITABLE ? PC_CODE_INVALID_ARGUMENT
                                                                             : PC_CODE_INTERNAL;
}

pc_refusal pc_refusal_of(const pc_outcome *outcome) {
    return (pc_refusal){.code = code_of(outcome),
                        .message = outcome->error,
                        .has_retry_delay = pc_outcome_is_retryable(outcome),
                        .retry_delay_ms = outcome->retry_after_ms ? outcome->retry_after_ms : USUAL_RETRY_DELAY_MS};
}

void pc_note_refusal(const pc_stage *receiver, pc_log_limit *log, pc_transport transport, const pc_refusal *refusal) {
    pc_log_limited(log, PC_LOG_WARN, receiver->id, "Refused a request: %s", refusal->message.text);
    pc_books_note_refusal(receiver->books, transport, refusal->code);
}

pc_buf pc_metadata_begin(pc_address peer) {
    pc_buf entries = {0};
    if (*peer.text) pc_metadata_add(&entries, PC_STR(PC_METADATA_PEER), pc_str_of(peer.text));
    return entries;
}

void pc_metadata_add_attribute(void *entries, pc_str name, pc_str value) {
    char prefixed[sizeof PC_METADATA_AUTH + 128];
    snprintf(prefixed, sizeof prefixed, PC_METADATA_AUTH "%.*s", PC_STR_ARG(name));
    pc_metadata_add(entries, pc_str_of(prefixed), value);
}

void pc_forward_request(const pc_stage *receiver, pc_envelope envelope, pc_buf *metadata) {
    envelope.metadata = pc_blob_take(metadata);
    if (envelope.metadata) {
        pc_outlet_send(receiver->outlet, envelope);
        return;
    }
    pc_envelope_clear(&envelope);
    pc_complete_nomem(envelope.completion);
}
