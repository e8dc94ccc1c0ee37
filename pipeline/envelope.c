#include "pipeline/envelope.h"

#include "base/log.h"
#include "base/number.h"

size_t pc_request_limit(const char *receiver, const char *key, uint64_t bytes) {
    size_t most = pc_memory_limit() / 4;
    if (bytes > most)
        pc_log(PC_LOG_WARN, receiver, "%s is held to %zu bytes, a quarter of the memory budget", key, most);
    return PC_MIN(bytes ? bytes : PC_USUAL_REQUEST_BYTES, most);
}

void pc_outcome_join(pc_outcome *so_far, const pc_outcome *another) {
    bool is_worse = another->status == PC_OK ? so_far->status == PC_OK && !so_far->rejected && *another->error.text
                                             : !pc_outcome_is_retryable(so_far);
    bool is_only_queued = so_far->is_only_queued || another->is_only_queued;
    if (is_worse) *so_far = *another;
    so_far->is_only_queued = is_only_queued;
}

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
                         .transport = envelope->transport,
                         .metadata = pc_blob_retain(envelope->metadata),
                         .samples = envelope->samples,
                         .awaits_delivery = envelope->awaits_delivery,
                         .is_promised = envelope->is_promised};
}

void pc_envelope_share(pc_envelope *to, const pc_envelope *from) {
    to->payload = from->payload;
    pc_blob_retain(to->payload.bytes);
    to->batch = pc_batch_retain(from->batch);
}

void pc_envelope_clear(pc_envelope *envelope) {
    pc_blob_release(&envelope->metadata);
    pc_blob_release(&envelope->label);
    pc_blob_release(&envelope->payload.bytes);
    pc_batch_release(&envelope->batch);
    if (envelope->cargo) envelope->cargo->destroy(envelope->cargo);
    envelope->cargo = NULL;
}

size_t pc_envelope_bytes(const pc_envelope *envelope) {
    return (envelope->metadata ? envelope->metadata->bytes.size : 0) +
           (envelope->label ? envelope->label->bytes.size : 0) +
           (envelope->payload.bytes ? envelope->payload.bytes->bytes.size : 0) +
           (envelope->batch ? pc_batch_bytes(envelope->batch) : 0) + (envelope->cargo ? envelope->cargo->bytes : 0);
}
