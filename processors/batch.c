/* A queue that gathers, as an exporter's does with `sending_queue.batch`, in front of the rest of the pipeline. */
#include "base/log.h"
#include "pipeline/component.h"

enum { FLUSHES_AT_ONCE = 10, PUSH_BACK_MS = 2000 /* longer than the wait for a retry */ };

typedef struct {
    pc_duration timeout;
    uint32_t send_batch_size, send_batch_max_size, metadata_cardinality_limit;
    pc_texts metadata_keys;
    pc_delivery_config delivery; /* follows from the rest */
} batch_config;

typedef struct {
    pc_error refusal; /* of the latest flush */
    uint64_t pushes_back_until_ms;
} batch_state;

typedef struct {
    pc_stage *stage;
    pc_completion completion;
} flush;

static const pc_option options[] = {
    {PC_FIELD(batch_config, timeout), .preset = "200ms",
     .doc = "A batch leaves this long after its first request came."},
    {PC_FIELD(batch_config, send_batch_size), .preset = "8192", .doc = "Or as soon as it has this many samples."},
    {PC_FIELD(batch_config, send_batch_max_size), .preset = "0", .doc = "One with more samples is cut; 0 is no limit."},
    {PC_LIST(batch_config, metadata_keys), .doc = "Requests mix only if these headers agree, and the batch keeps no "
                                                  "others. Needs the receiver's `include_metadata`."},
    {PC_FIELD(batch_config, metadata_cardinality_limit), .preset = "1000",
     .doc = "With more batches open than this, the oldest leaves early; 0 is no limit."},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    batch_config *c = settings;
    if (c->send_batch_max_size && c->send_batch_max_size < c->send_batch_size)
        return pc_check_fail(check, "send_batch_max_size", "must not be less than send_batch_size");
    pc_batch_config batch = {
        .enabled = true,
        .flush_timeout = c->timeout,
        .sizer = PC_SIZE_IN_ITEMS,
        .min_size = c->send_batch_size,
        .max_size = c->send_batch_max_size,
        .partition = {c->metadata_keys, c->metadata_cardinality_limit ? c->metadata_cardinality_limit : UINT32_MAX}};
    c->delivery = pc_patient_delivery;
    c->delivery.sending_queue =
        (pc_queue_config){.enabled = true, .num_consumers = FLUSHES_AT_ONCE, .queue_size = INT64_MAX, .batch = batch};
    return pc_check_metadata_keys(check, c->metadata_keys);
}

static const pc_delivery_config *delivery(const void *config) {
    return &((const batch_config *)config)->delivery;
}

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    (void)stage;
    return pc_parcel_hold(parcel, out, err);
}

/* Another processor that holds data is not pushed back, so that it can always flush at a stop. */
static pc_status admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    const batch_state *state = stage->state;
    if (uv_now(stage->loop) >= state->pushes_back_until_ms || envelope->is_promised) return PC_OK;
    return pc_fail(err, PC_RETRY, "%s", state->refusal.text);
}

static void on_flushed(void *context, const pc_outcome *outcome) {
    flush done = *(flush *)context;
    pc_free(context);
    *(batch_state *)done.stage->state =
        (batch_state){outcome->error, outcome->status == PC_RETRY ? uv_now(done.stage->loop) + PUSH_BACK_MS : 0};
    pc_complete(done.completion, outcome);
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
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

const pc_component pc_batch_processor = {
    .role = PC_PROCESSOR,
    .name = "batch",
    .doc = "Joins requests into [batches](delivery.md#batching), and cuts those that are too large.",
    .schema = {.options = options, .size = sizeof(batch_config), .check = check},
    .state_size = sizeof(batch_state),
    .relays = true,
    .delivery = delivery,
    .prepare = prepare,
    .admit = admit,
    .consume = consume,
};
