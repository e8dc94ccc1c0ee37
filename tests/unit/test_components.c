/* The component interface, as used by components that the service has never heard of. */
#include "pipeline/metadata.h"
#include "pipeline/service.h"
#include "tests/unit/sketch.h"
#include "tests/unit/stages.h"

enum { MOST_IN_HAND = 8, PATIENCE_MS = 10000 };

/* The envelopes that a stage was lent, and has not completed. */
typedef struct {
    const pc_envelope *at[MOST_IN_HAND];
    size_t count;
    bool is_full;   /* so it pushes back */
    bool is_prompt; /* an exporter that finishes unasked */
    bool is_stuck;  /* one that does not even when drained */
} hand;

/* What a sender hears. */
typedef struct {
    size_t calls;
    pc_status status;
} answer;

static uv_loop_t loop;
static pc_service service;
static pc_buf events;

static pc_status start(pc_stage *stage, pc_error *err) {
    pc_buf_printf(&events, "start %s, ", stage->id);
    return strstr(stage->id, "broken") ? pc_fail(err, PC_IO, "cannot start") : PC_OK;
}

static void ready(pc_stage *stage) {
    pc_buf_printf(&events, "ready %s, ", stage->id);
}

static void stop(pc_stage *stage) {
    assert_int_equal(((hand *)stage->state)->count, 0);
    pc_buf_printf(&events, "stop %s, ", stage->id);
}

static pc_status prepare(const pc_stage *stage UNUSED, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    const pc_batch *batch = NULL;
    PC_TRY(pc_parcel_batch(parcel, &batch, err));
    out->batch = pc_batch_retain(batch);
    return PC_OK;
}

static pc_status admit(const pc_stage *stage, const pc_envelope *envelope UNUSED, pc_error *err) {
    return ((const hand *)stage->state)->is_full ? pc_fail(err, PC_RETRY, "full") : PC_OK;
}

static void take_in_hand(hand *h, const pc_envelope *envelope) {
    require(h->count < MOST_IN_HAND);
    h->at[h->count++] = envelope;
}

/* The exporter completes an envelope when the test, a drain or an abort tells it to. */

static void finish_exports(hand *h, pc_status status) {
    while (h->count) {
        const pc_envelope *envelope = h->at[--h->count];
        if (status == PC_OK) pc_buf_printf(&events, "export %s, ", sketch_of(envelope->batch));
        pc_complete(envelope->completion, &(pc_outcome){.status = status});
    }
}

static void begin_export(pc_stage *stage, const pc_envelope *envelope) {
    hand *h = stage->state;
    take_in_hand(h, envelope);
    if (h->is_prompt) finish_exports(h, PC_OK);
}

static bool drain_exports(pc_stage *stage) {
    hand *h = stage->state;
    if (!h->is_stuck) finish_exports(h, PC_OK);
    return h->count == 0;
}

static void abort_exports(pc_stage *stage) {
    pc_buf_printf(&events, "abort %s, ", stage->id);
    finish_exports(stage->state, PC_RETRY);
}

static const pc_delivery_config *with_a_queue(const void *config UNUSED) {
    static const pc_delivery_config delivery = {
        .sending_queue = {.enabled = true, .num_consumers = MOST_IN_HAND, .queue_size = MOST_IN_HAND}};
    return &delivery;
}

/* The holding processor answers at once, unless the sender awaits delivery: then the answer is that of the flush. */

static void ignore_answer(void *context UNUSED, const pc_outcome *outcome) {
    assert_int_equal(outcome->status, PC_OK);
}

static void hold(pc_stage *stage, const pc_envelope *envelope) {
    pc_envelope *own = allocate(1, sizeof *own);
    *own = pc_envelope_like(envelope);
    own->batch = pc_batch_retain(envelope->batch);
    own->is_promised = !envelope->awaits_delivery;
    own->completion = own->is_promised ? (pc_completion){.call = ignore_answer} : envelope->completion;
    take_in_hand(stage->state, own);
    if (own->is_promised) pc_complete_ok(envelope->completion);
}

static bool flush(pc_stage *stage) {
    hand *h = stage->state;
    while (h->count) pc_outlet_send(stage->outlet, *h->at[--h->count]);
    return true;
}

static void abort_held(pc_stage *stage) {
    hand *h = stage->state;
    while (h->count) {
        pc_envelope held = *h->at[--h->count];
        pc_envelope_clear(&held);
        pc_complete(held.completion, &(pc_outcome){.status = PC_RETRY});
    }
}

#define COMMON .state_size = sizeof(hand), .start = start, .stop = stop
#define CONSUMER COMMON, .prepare = prepare, .admit = admit

static const pc_component source = {PC_RECEIVER, "source", COMMON, .ready = ready};
static const pc_component holder = {PC_PROCESSOR,    "holder",       CONSUMER,
                                    .consume = hold, .drain = flush, .abort = abort_held};
static const pc_component sink = {
    PC_EXPORTER,
    "sink",
    CONSUMER,
    .delivery = with_a_queue,
    .consume = begin_export,
    .drain = drain_exports,
    .abort = abort_exports,
};

static pc_status try_start(const char *pipeline, const char *drain_timeout) {
    static const pc_component *const catalogue[] = {&source, &holder, &sink, NULL};
    pc_buf yaml = {0};
    pc_buf_printf(&yaml,
                  "receivers: {source: {}}\nprocessors: {holder: {}, holder/broken: {}}\n"
                  "exporters: {sink: {}, sink/2: {}}\n"
                  "service::telemetry::metrics::level: none\n"
                  "service: {workers: 2, drain_timeout: %s, pipelines: {profiles: {receivers: [source], %s}}}",
                  drain_timeout, pipeline);
    pc_reading *reading;
    pc_node *root = parsed_yaml(c_string(keep_bytes(&yaml)->bytes), &reading);
    pc_plan *plan = allocate(1, sizeof *plan);
    pc_plan_read(plan, reading, root, catalogue);
    assert_string_equal(pc_buf_c_str(&reading->mistakes), "");
    pc_log_configure(PC_LOG_ERROR, PC_LOG_CONSOLE);
    require(uv_loop_init(&loop) == 0);
    return pc_service_start(&service, &loop, plan, NULL, &last_error);
}

static void assert_events(const char *expected) {
    assert_text(keep_bytes(&events)->bytes, expected);
}

static void start_service(const char *pipeline) {
    assert_ok(try_start(pipeline, "10s"));
    pc_buf_free(&events);
}

static void stop_service(void) {
    pc_service_stop(&service);
    pc_memory_set_budget((pc_budget){0});
    uv_run(&loop, UV_RUN_NOWAIT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static pc_stage *stage_named(const char *id) {
    pc_stage *found = NULL;
    PC_EACH (station, service.graph.stations)
        if (strcmp((*station)->stage.id, id) == 0) found = &(*station)->stage;
    require(found);
    return found;
}

static hand *hand_of(const char *id) {
    return stage_named(id)->state;
}

static void run_until(const size_t *count, size_t wanted) {
    uv_update_time(&loop);
    for (uint64_t deadline_ms = uv_now(&loop) + PATIENCE_MS; *count < wanted; uv_sleep(1)) {
        require(uv_now(&loop) < deadline_ms);
        uv_run(&loop, UV_RUN_NOWAIT);
    }
}

static void on_answer(void *context, const pc_outcome *outcome) {
    answer *heard = context;
    heard->calls++;
    heard->status = outcome->status;
}

static answer *send_bytes(pc_str request, bool awaits_delivery) {
    answer *heard = allocate(1, sizeof *heard);
    pc_buf metadata = {0};
    pc_metadata_add(&metadata, PC_STR("X-Tenant"), PC_STR("acme"));
    pc_metadata_add(&metadata, PC_STR("x-tenant"), PC_STR("beta"));
    pc_outlet_send(stage_named("source")->outlet, (pc_envelope){.metadata = pc_blob_take(&metadata),
                                                                .payload.bytes = pc_blob_copy(request),
                                                                .limits = {PC_MIB, MAX_DEPTH},
                                                                .awaits_delivery = awaits_delivery,
                                                                .completion = {.call = on_answer, .context = heard}});
    return heard;
}

static answer *send_profile(bool awaits_delivery) {
    return send_bytes(encoded(sketched("s cpu 0+0: a 1")), awaits_delivery);
}

#define EXPORT "export s cpu 0+0: a 1, "
#define assert_answered_once(heard, expected) require((heard)->calls == 1 && (heard)->status == (expected))

static void stages_start_downstream_first_and_stop_upstream_first(void **state UNUSED) {
    assert_ok(try_start("processors: [holder], exporters: [sink]", "10s"));
    assert_events("start sink, start holder, start source, ready source, ");
    stop_service();
    assert_events("stop source, stop holder, stop sink, ");
}

static void a_failed_start_stops_what_was_started(void **state UNUSED) {
    assert_int_equal(try_start("processors: [holder/broken], exporters: [sink]", "10s"), PC_IO);
    assert_string_equal(last_error.text, "processor holder/broken: cannot start");
    stop_service();
    assert_events("start sink, start holder/broken, stop holder/broken, stop sink, ");
}

static void a_sender_is_answered_when_the_queues_have_the_data(void **state UNUSED) {
    start_service("exporters: [sink]");
    answer *heard = send_profile(false), *garbled = send_bytes(PC_STR("\xff"), false);
    run_until(&heard->calls, 1);
    run_until(&garbled->calls, 1);
    assert_events("");
    stop_service();
    assert_events("stop source, " EXPORT "stop sink, ");
    assert_answered_once(heard, PC_OK);
    assert_answered_once(garbled, PC_INVALID);
}

static void a_sender_that_awaits_delivery_hears_of_every_export(void **state UNUSED) {
    start_service("exporters: [sink, sink/2]");
    answer *heard = send_profile(true);
    run_until(&hand_of("sink/2")->count, 1);
    finish_exports(hand_of("sink"), PC_OK);
    assert_int_equal(heard->calls, 0);
    finish_exports(hand_of("sink/2"), PC_FAILED);
    stop_service();
    assert_answered_once(heard, PC_FAILED);
    pc_buf_free(&events);
}

static void when_one_stage_pushes_back_none_takes_the_request(void **state UNUSED) {
    start_service("exporters: [sink, sink/2]");
    hand_of("sink/2")->is_full = true;
    answer *refused = send_profile(false);
    run_until(&refused->calls, 1);
    hand_of("sink/2")->is_full = false;
    answer *retried = send_profile(false);
    stop_service();
    assert_events("stop source, " EXPORT "stop sink/2, " EXPORT "stop sink, ");
    assert_answered_once(refused, PC_RETRY);
    assert_answered_once(retried, PC_OK);
}

static void a_later_flush_carries_the_metadata_and_the_wait_for_delivery(void **state UNUSED) {
    start_service("processors: [holder], exporters: [sink]");
    answer *heard = send_profile(true);
    run_until(&hand_of("holder")->count, 1);
    flush(stage_named("holder"));
    run_until(&hand_of("sink")->count, 1);
    assert_int_equal(heard->calls, 0);

    pc_str entries = hand_of("sink")->at[0]->metadata->bytes, value;
    assert_true(pc_metadata_find(&entries, PC_STR("x-tenant"), &value) && pc_str_equal(value, PC_STR("acme")));
    assert_true(pc_metadata_find(&entries, PC_STR("x-tenant"), &value) && pc_str_equal(value, PC_STR("beta")));
    assert_false(pc_metadata_find(&entries, PC_STR("x-tenant"), &value));

    finish_exports(hand_of("sink"), PC_OK);
    assert_answered_once(heard, PC_OK);
    stop_service();
    assert_events(EXPORT "stop source, stop holder, stop sink, ");
}

static void what_is_held_is_flushed_at_the_stop(void **state UNUSED) {
    start_service("processors: [holder], exporters: [sink]");
    answer *heard = send_profile(false);
    run_until(&heard->calls, 1);
    assert_int_equal(hand_of("holder")->count, 1);
    stop_service();
    assert_events("stop source, stop holder, " EXPORT "stop sink, ");
    assert_answered_once(heard, PC_OK);
}

/* The receiver cannot stop before its sender is answered, which takes a flush and an export further down. */
static void a_stop_flushes_for_a_sender_that_awaits_delivery(void **state UNUSED) {
    assert_ok(try_start("processors: [holder], exporters: [sink]", "2s"));
    hand_of("sink")->is_prompt = true;
    answer *heard = send_profile(true);
    run_until(&hand_of("holder")->count, 1);
    pc_buf_free(&events);
    stop_service();
    assert_events(EXPORT "stop source, stop holder, stop sink, ");
    assert_answered_once(heard, PC_OK);
}

static void an_export_that_outlasts_the_drain_is_aborted(void **state UNUSED) {
    assert_ok(try_start("exporters: [sink]", "30ms"));
    hand_of("sink")->is_stuck = true;
    answer *heard = send_profile(true);
    run_until(&hand_of("sink")->count, 1);
    pc_buf_free(&events);
    stop_service();
    assert_events("abort sink, stop source, stop sink, ");
    assert_answered_once(heard, PC_RETRY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(stages_start_downstream_first_and_stop_upstream_first),
        TEST(a_failed_start_stops_what_was_started),
        TEST(a_sender_is_answered_when_the_queues_have_the_data),
        TEST(a_sender_that_awaits_delivery_hears_of_every_export),
        TEST(when_one_stage_pushes_back_none_takes_the_request),
        TEST(a_later_flush_carries_the_metadata_and_the_wait_for_delivery),
        TEST(what_is_held_is_flushed_at_the_stop),
        TEST(an_export_that_outlasts_the_drain_is_aborted),
        TEST(a_stop_flushes_for_a_sender_that_awaits_delivery),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
