#include "pipeline/holder.h"

enum { FLUSHES_AT_ONCE = 10, PUSH_BACK_MS = 2000 /* longer than the wait for a retry */ };

typedef struct {
    pc_stage *stage;
    pc_completion completion;
} flush;

static const pc_option options[] = {
    {PC_LIST(pc_holder_config, metadata_keys),
     .doc = "Requests mix only if these headers agree, and the batch keeps no others. Needs the receiver's "
            "`include_metadata`."},
    {PC_FIELD(pc_holder_config, metadata_cardinality_limit), .preset = "1000",
     .doc = "With more batches open than this, the oldest leaves early; 0 is no limit."},
    {0},
};

static pc_status check(void *config, const pc_check *check) {
    return pc_check_metadata_keys(check, ((pc_holder_config *)config)->metadata_keys);
}

const pc_schema pc_holder_schema = {.options = options, .check = check};

void pc_holder_gather(pc_holder_config *config, pc_batch_config batch) {
    uint32_t most_open = config->metadata_cardinality_limit;
    batch.enabled = true;
    batch.partition = (pc_partition_config){config->metadata_keys, most_open ? most_open : UINT32_MAX};
    config->delivery = pc_patient_delivery;
    config->delivery.sending_queue =
        (pc_queue_config){.enabled = true, .num_consumers = FLUSHES_AT_ONCE, .queue_size = INT64_MAX, .batch = batch};
}

const pc_delivery_config *pc_holder_delivery(const void *config) {
    return &((const pc_holder_config *)config)->delivery;
}

pc_status pc_holder_prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    (void)stage;
    return pc_parcel_hold(parcel, out, err);
}

/* Another processor that holds data is not pushed back, so that it can always flush at a stop. */
pc_status pc_holder_admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    const pc_holder_state *state = stage->state;
    if (uv_now(stage->loop) >= state->pushes_back_until_ms || envelope->is_promised) return PC_OK;
    return pc_fail(err, PC_RETRY, "%s", state->refusal.text);
}

static void on_flushed(void *context, const pc_outcome *outcome) {
    flush done = *(flush *)context;
    pc_free(context);
    *(pc_holder_state *)done.stage->state =
        (pc_holder_state){outcome->error, outcome->status == PC_RETRY ? uv_now(done.stage->loop) + PUSH_BACK_MS : 0};
    pc_complete(done.completion, outcome);
}

void pc_holder_flush(pc_stage *stage, const pc_envelope *envelope) {
    flush *under_way = PC_NEW(flush);
    if (!under_way) {
        pc_complete_nomem(envelope->completion);
        return;
    }
    *under_way = (flush){stage, envelope->completion};
    pc_envelope batch = pc_envelope_like(envelope);
    pc_envelope_share(&batch, envelope);
    batch.is_promised = !envelope->awaits_delivery;
    batch.completion = (pc_completion){.call = on_flushed, .context = under_way};
    pc_outlet_send(stage->outlet, batch);
}
