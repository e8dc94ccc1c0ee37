#include "pipeline/envelope.h"

void pc_complete(pc_completion completion, const pc_outcome *outcome) {
    completion.call(completion.context, outcome);
}

void pc_complete_ok(pc_completion completion) {
    static const pc_outcome success;
    pc_complete(completion, &success);
}

void pc_complete_nomem(pc_completion completion) {
    pc_outcome outcome = {0};
    outcome.status = pc_fail_nomem(&outcome.error);
    pc_complete(completion, &outcome);
}

bool pc_has_given_up(pc_completion completion) {
    return completion.has_given_up && completion.has_given_up(completion.context);
}

pc_envelope pc_envelope_like(const pc_envelope *envelope) {
    return (pc_envelope){.signal = envelope->signal,
                         .metadata = pc_blob_retain(envelope->metadata),
                         .samples = envelope->samples,
                         .awaits_delivery = envelope->awaits_delivery,
                         .is_promised = envelope->is_promised};
}

void pc_envelope_clear(pc_envelope *envelope) {
    pc_blob_release(&envelope->metadata);
    pc_blob_release(&envelope->payload.bytes);
    pc_batch_release(&envelope->batch);
}

size_t pc_envelope_bytes(const pc_envelope *envelope) {
    return (envelope->metadata ? envelope->metadata->bytes.size : 0) +
           (envelope->payload.bytes ? envelope->payload.bytes->bytes.size : 0) +
           (envelope->batch ? pc_batch_bytes(envelope->batch) : 0);
}
