#include "receivers/kafka/failure.h"

#include <math.h>

#include "base/hash.h"
#include "base/number.h"

/* A failure for good may still end, as when a backend's credentials are mended. But each try also reaches the exporters
 * that did take the record, so tries are rare. */
static const pc_retry_config rarely = {
    .initial_interval = {5000000000}, .max_interval = {600000000000}, .multiplier = 2};

static uint64_t back_off_ms(const pc_retry_config *retry, pc_failures failures) {
    double first_ms = (double)PC_MAX(pc_duration_ms(retry->initial_interval), 1);
    double grown_ms = first_ms * pow(fmax(retry->multiplier, 1), failures.count - 1);
    double interval_ms = fmin(grown_ms, fmax((double)pc_duration_ms(retry->max_interval), first_ms));
    return pc_retry_jitter(retry, interval_ms, pc_hash_pair(0, failures.first_ms, failures.count));
}

bool pc_failure_is_retried(const pc_kafka_receiver_config *config, const pc_outcome *outcome, pc_failures *failures,
                           uint64_t now_ms, uint64_t *wait_ms) {
    const pc_kafka_marking *marking = &config->message_marking;
    const pc_retry_config *backoff = &config->error_backoff;
    if (failures->count++ == 0) failures->first_ms = now_ms;
    if (!pc_outcome_is_retryable(outcome)) {
        *wait_ms = back_off_ms(&rarely, *failures);
        return !(outcome->status == PC_INVALID ? marking->on_invalid : marking->on_permanent_error);
    }
    *wait_ms = PC_MAX(back_off_ms(backoff, *failures), outcome->retry_after_ms);
    uint64_t limit_ms = pc_duration_ms(backoff->max_elapsed_time);
    return !marking->on_error || (backoff->enabled && (!limit_ms || now_ms - failures->first_ms < limit_ms));
}
