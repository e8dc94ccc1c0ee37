/* Each allocation of a whole service fails in turn. A sender hears of success or is told to try again, and when it has
 * done so, every backend has its data once and whole. Nothing crashes, hangs or leaks. */
#include "base/compress.h"
#include "base/loop.h"
#include "base/memory.h"
#include "tests/unit/rig.h"
#include "tests/unit/sabotage.h"

/* A round is one request by HTTP, and then one by gRPC. Each has 13 samples, of which the main job leaves 7. */
enum { ROUND = 2 };

typedef struct {
    const char *name;
    const char *config, *exporter_settings; /* see rig_config */
    bool joins_requests;                    /* so the first of a round waits for the second */
    bool stores;                            /* so a stop may leave requests for the next start */
    uint64_t exports;                       /* to each backend in a round without a failure */
} setting;

#define MAIN_JOB                                                                                                       \
    "processors:\n"                                                                                                    \
    "  attributes: {actions: [{action: delete, key: thread.id}]}\n"                                                    \
    "  sample_type: {include: [cpu_time]}\n"                                                                           \
    "  fold: {granularity: function}\n"                                                                                \
    "service::pipelines::profiles::processors: [attributes, sample_type, fold]\n"

/* In a pipeline of their own, which reads one file. The target is never due. */
#define OTHER_RECEIVERS                                                                                                \
    "receivers::pyroscope::endpoint: 127.0.0.1:0\n"                                                                    \
    "receivers::pprof:\n"                                                                                              \
    "  targets: [{endpoint: 'http://127.0.0.1:1', profiles: [cpu, heap], initial_delay: 1h}]\n"                        \
    "  file: {include: '" TEST_DATA "/pprof/go-http-goroutine.pb.gz', initial_delay: 0s, collection_interval: 1h}\n"   \
    "  server: {endpoint: '127.0.0.1:0'}\n"                                                                            \
    "exporters::nop:\n"                                                                                                \
    "service::pipelines::profiles/other: {receivers: [pprof, pyroscope], exporters: [nop]}\n"

static const setting settings[] = {
    {"a relay without queues", "", "sending_queue: {enabled: false}", .exports = 2},
    {"the main job", MAIN_JOB, "", .exports = 2},
    {"a relay that cuts", "", "max_request_bytes: 1200", .exports = 4},
    {"the main job with batches that are cut", MAIN_JOB,
     "sending_queue: {batch: {min_size: 10, max_size: 10, flush_timeout: 1h}}", .joins_requests = true, .exports = 2},
    {"sums", "processors::aggregate::interval: 100ms\nservice::pipelines::profiles::processors: [aggregate]\n", "",
     .exports = 2},
    {"beside the pprof and pyroscope receivers", OTHER_RECEIVERS, "", .exports = 2},
    {"persistent queues with batches",
     "extensions::file_storage::directory: ${env:STORAGE}\nservice::extensions: [file_storage]\n",
     "sending_queue: {storage: file_storage, batch: {min_size: 20, flush_timeout: 1h}}", .joins_requests = true,
     .stores = true, .exports = 1},
};

static const setting *current;
static const char *config;
static pc_str request;
static haul expected[BACKEND_COUNT]; /* of a round */

/* The linker sends the service's calls here. Its short pauses, as before packing again, would add up to minutes. */
void start_timer(pc_timer *timer, uint64_t delay_ms) __asm__("__real_pc_timer_start");
void start_timer_in_haste(pc_timer *timer, uint64_t delay_ms) __asm__("__wrap_pc_timer_start");

void start_timer_in_haste(pc_timer *timer, uint64_t delay_ms) {
    start_timer(timer, delay_ms > 1 && delay_ms <= 1000 ? 1 : delay_ms);
}

/* Only the request that met the failure may be refused. */
static void send_until_taken(pc_transport transport) {
    bool had_failed = has_allocation_failed();
    verdict heard = send_request(transport, request);
    if (heard == REFUSED_FOR_NOW && !had_failed && has_allocation_failed()) heard = send_request(transport, request);
    assert_int_equal(heard, TAKEN);
}

static void send_first(void) {
    send_until_taken(PC_BY_HTTP);
    if (!current->joins_requests) wait_until_idle();
}

static void send_round(void) {
    send_first();
    send_until_taken(PC_BY_GRPC);
}

static void check_backends(uint64_t requests_sent) {
    pause_sabotage();
    pc_arena of_the_test = scratch;
    scratch = (pc_arena){0};
    haul got[BACKEND_COUNT];
    for (size_t i = 0; i < BACKEND_COUNT; i++) got[i] = take_haul(i);
    pc_arena_free(&scratch);
    scratch = of_the_test;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        assert_int_equal(got[i].samples * ROUND, expected[i].samples * requests_sent);
        assert_int_equal(got[i].meaning * ROUND, expected[i].meaning * requests_sent);
    }
}

static void deliver_what_is_stored(void) {
    pause_sabotage();
    assert_ok(start_service(config));
    wait_until_idle();
    stop_service();
}

static void learn_what_to_expect(void) {
    assert_ok(start_service(config));
    send_round();
    wait_until_idle();
    stop_service();
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        expected[i] = take_haul(i);
        assert_int_equal(expected[i].requests, current->exports);
    }
}

/* The stop comes while the last request is still queued. */
static void live_a_life(void) {
    size_t used = pc_memory_used();
    resume_sabotage();
    bool has_started = start_service(config) == PC_OK;
    if (has_started) send_round();
    stop_service();
    if (has_started && current->stores) deliver_what_is_stored();
    if (has_started)
        check_backends(ROUND);
    else
        assert_error_has("memory");
    assert_int_equal(pc_memory_used(), used);
}

/* Unless the two are joined, the second request would only repeat the allocations of the first. */
static void serve_a_round(void) {
    resume_sabotage();
    send_first();
    if (!current->joins_requests) pause_sabotage();
    send_until_taken(PC_BY_GRPC);
    wait_until_idle();
    check_backends(ROUND);
}

static void stop_with_an_open_batch(void) {
    assert_ok(start_service(config));
    send_first();
    resume_sabotage();
    stop_service();
    check_backends(1);
}

static void restart_with_an_open_batch(void) {
    assert_ok(start_service(config));
    send_first();
    stop_service();
    resume_sabotage();
    if (start_service(config) != PC_OK) {
        stop_service();
        assert_ok(start_service(config));
    }
    send_until_taken(PC_BY_GRPC);
    wait_until_idle();
    stop_service();
    check_backends(ROUND);
}

static void survives_each_failure(void **state) {
    current = *state;
    config = rig_config(current->config, current->exporter_settings);
    pc_buf gzipped = {0};
    assert_ok(pc_compress(PC_GZIP, 0, load_bytes("revisions/tour-1.10.otlp")->bytes, &gzipped, &last_error));
    request = keep_bytes(&gzipped)->bytes;
    learn_what_to_expect();

    sabotage_each_allocation(ON_THE_LOOP, live_a_life);
    assert_ok(start_service(config));
    sabotage_each_allocation(ON_OTHER_THREADS, serve_a_round);
    stop_service();
    if (current->stores) {
        sabotage_each_allocation(ON_THE_LOOP, restart_with_an_open_batch);
        sabotage_each_allocation(ON_OTHER_THREADS, restart_with_an_open_batch);
    } else if (current->joins_requests) {
        sabotage_each_allocation(ON_OTHER_THREADS, stop_with_an_open_batch);
    }
}

static int end_setting(void **state) {
    end_sabotage();
    stop_service();
    for (size_t i = 0; i < BACKEND_COUNT; i++) take_haul(i);
    return end_test(state);
}

int main(void) {
    struct CMUnitTest tests[PC_COUNT(settings)];
    for (size_t i = 0; i < PC_COUNT(settings); i++)
        tests[i] =
            (struct CMUnitTest){settings[i].name, survives_each_failure, begin_test, end_setting, (void *)&settings[i]};
    return cmocka_run_group_tests(tests, set_up_rig, tear_down_rig);
}
