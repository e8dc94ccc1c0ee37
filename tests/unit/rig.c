#include "tests/unit/rig.h"

#include <ftw.h>
#include <grpc/grpc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "cli/components.h"
#include "config/source.h"
#include "pipeline/metrics.h"
#include "pipeline/queue_parts.h"
#include "pipeline/service.h"
#include "receivers/otlp/otlp.h"
#include "tests/unit/backend.h"
#include "tests/unit/meaning.h"

enum { PATIENCE_MS = 30000 };

static backend *backends[BACKEND_COUNT];
static uv_loop_t loop;
static uv_timer_t watchdog;
static pc_reading reading;
static pc_plan plan;
static pc_service service;
static sender client;
static bool needs_stopping;
static char storage[] = "/dev/shm/profcol-test-XXXXXX"; /* in memory, as it is synced thousands of times */

int set_up_rig(void **state UNUSED) {
    signal(SIGPIPE, SIG_IGN);
    pc_log_paths nowhere = {(const char *[]){"/dev/null"}, 1};
    assert_ok(
        pc_log_open(&(pc_log_settings){.least = PC_LOG_INFO, .paths = nowhere, .error_paths = nowhere}, &last_error));
    require(mkdtemp(storage));
    setenv("STORAGE", storage, true);
    grpc_init();
    backends[0] = start_http_backend();
    backends[1] = start_grpc_backend();
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts UNUSED, int type UNUSED, struct FTW *place UNUSED) {
    return remove(path);
}

int tear_down_rig(void **state UNUSED) {
    nftw(storage, remove_entry, 1, FTW_DEPTH);
    for (size_t i = 0; i < BACKEND_COUNT; i++) stop_backend(backends[i]);
    grpc_shutdown_blocking();
    return 0;
}

/* One worker, so that the order of work is the same each time. */
const char *rig_config(const char *own, const char *exporter_settings) {
    pc_buf yaml = {0};
    pc_buf_printf(&yaml,
                  "receivers::otlp::protocols: {grpc: {endpoint: '127.0.0.1:0'}, http: {endpoint: '127.0.0.1:0'}}\n"
                  "exporters:\n"
                  "  otlp_http: {endpoint: 'http://127.0.0.1:%d', %s}\n"
                  "  otlp_grpc: {endpoint: '127.0.0.1:%d', tls: {insecure: true}, %s}\n"
                  "exporters::otlp_http::retry_on_failure: {initial_interval: 1ms}\n"
                  "exporters::otlp_grpc::retry_on_failure: {initial_interval: 1ms}\n"
                  "service::workers: 1\n"
                  "service::telemetry::metrics::readers: [pull: {exporter: {prometheus: {host: 127.0.0.1, port: 0}}}]\n"
                  "service::pipelines::profiles: {receivers: [otlp], exporters: [otlp_http, otlp_grpc]}\n%s",
                  backend_port(backends[0]), exporter_settings, backend_port(backends[1]), exporter_settings, own);
    return c_string(keep_bytes(&yaml)->bytes);
}

/* It aborts, as no later test could use a service that is stuck. */
static void on_hang(uv_timer_t *timer UNUSED) {
    print_error("the service hangs\n");
    abort();
}

static void be_patient(void) {
    uv_update_time(&loop);
    uv_timer_start(&watchdog, on_hang, PATIENCE_MS, 0);
}

static pc_status read_plan(const char *config) {
    pc_node *root = NULL;
    PC_TRY(pc_config_add_text(&reading, &root, "test", pc_str_of(config)));
    PC_TRY(pc_config_expand(&reading, root));
    return pc_plan_read(&plan, &reading, root, pc_components);
}

static const pc_otlp_state *find_receiver(void) {
    const pc_otlp_state *receiver = NULL;
    PC_EACH (station, service.graph.stations)
        if (strcmp((*station)->stage.id, "otlp") == 0) receiver = (*station)->stage.state;
    require(receiver);
    return receiver;
}

pc_status start_service(const char *config) {
    require(uv_loop_init(&loop) == 0);
    uv_timer_init(&loop, &watchdog);
    needs_stopping = true;
    pc_status status = read_plan(config);
    if (status != PC_OK) return pc_fail(&last_error, status, "%s", pc_buf_c_str(&reading.mistakes));
    PC_TRY(pc_service_start(&service, &loop, &plan, NULL, &last_error));
    const pc_otlp_state *receiver = find_receiver();
    client = open_sender(pc_http_server_address(receiver->http.server), pc_grpc_server_address(receiver->grpc));
    return PC_OK;
}

void stop_service(void) {
    if (!needs_stopping) return;
    needs_stopping = false;
    close_sender(&client);
    be_patient();
    pc_service_stop(&service);
    uv_timer_stop(&watchdog);
    uv_close((uv_handle_t *)&watchdog, NULL);
    uv_run(&loop, UV_RUN_NOWAIT); /* for handles to close */
    assert_int_equal(uv_loop_close(&loop), 0);
    pc_memory_set_budget((pc_budget){0});
    pc_metrics_forget();
    pc_reading_free(&reading);
    reading = (pc_reading){0};
    plan = (pc_plan){0};
}

typedef struct {
    uv_work_t work;
    verdict (*send)(const sender *s, pc_str gzipped);
    pc_str gzipped;
    verdict heard;
    bool is_over;
} errand;

static void run_errand(uv_work_t *work) {
    errand *e = PC_CONTAINER_OF(work, errand, work);
    e->heard = e->send(&client, e->gzipped);
}

static void end_errand(uv_work_t *work, int status UNUSED) {
    PC_CONTAINER_OF(work, errand, work)->is_over = true;
}

verdict send_request(pc_transport transport, pc_str gzipped) {
    errand e = {.send = transport == PC_BY_HTTP ? send_by_http : send_by_grpc, .gzipped = gzipped};
    be_patient();
    uv_queue_work(&loop, &e.work, run_errand, end_errand);
    while (!e.is_over) uv_run(&loop, UV_RUN_ONCE);
    return e.heard;
}

static bool is_idle(void) {
    PC_EACH (station, service.graph.stations) {
        const pc_queue *queue = (*station)->queue;
        if ((*station)->stage.outlet->under_way) return false;
        if (queue && (!pc_queue_is_done(queue) || pc_queue_shelved(queue).requests)) return false;
    }
    return true;
}

void wait_until_idle(void) {
    be_patient();
    while (!is_idle()) uv_run(&loop, UV_RUN_ONCE);
}

static uint64_t hash_pairs(uint64_t so_far, pc_pairs pairs) {
    PC_EACH (pair, pairs) so_far = pc_value_hash(pc_hash(so_far, pair->key.at, pair->key.size), &pair->value);
    return so_far;
}

haul take_haul(size_t backend_index) {
    haul got = {0};
    for (const pc_batch *batch; (batch = take_arrival(backends[backend_index])); got.requests++) {
        reader r = reader_of(batch);
        PC_EACH (profile, batch->profiles) {
            uint64_t head = hash_pairs(read_head(&r, profile), pc_profile_scope(batch, profile)->attributes);
            head = hash_pairs(head, pc_profile_resource(batch, profile)->attributes);
            got.meaning += (head | 1) * read_samples(&r, profile, room_for(profile->samples.count));
            got.samples += profile->samples.count;
        }
    }
    return got;
}
