/* A whole service with one worker and with two, fed from memory: gzip in, the main job, gzip out.
 * Takes the requests named on the command line. Exits with 1 if the target is missed. */
#include <math.h>

#include "base/file.h"
#include "bench/measure.h"
#include "cli/components.h"
#include "cli/process.h"
#include "config/source.h"
#include "pipeline/service.h"

enum { ROUNDS = 9, IN_FLIGHT = 8, ROUND_BYTES = 64 << 20 };
#define TARGET 1.6

static struct {
    pc_outlet *outlet;
    pc_blob *gzipped;
    size_t unsent, unanswered;
} load;

static void send_next(void);

static void on_answer(void *unused, const pc_outcome *outcome) {
    (void)unused;
    last_error = outcome->error;
    require(outcome->status == PC_OK);
    load.unanswered--;
    send_next();
}

static void send_next(void) {
    if (!load.unsent) return;
    load.unsent--;
    pc_outlet_send(load.outlet, (pc_envelope){.payload = {pc_blob_retain(load.gzipped), .compression = PC_GZIP},
                                              .limits = {PC_USUAL_REQUEST_BYTES, PC_USUAL_MAX_DEPTH},
                                              .completion = {.call = on_answer}});
}

static pc_status start_feeding(pc_stage *stage, pc_error *err) {
    (void)err;
    load.outlet = stage->outlet;
    return PC_OK;
}

static pc_form as_gzip(const void *config) {
    (void)config;
    return (pc_form){.compression = PC_GZIP};
}

static void discard(pc_stage *stage, const pc_envelope *envelope) {
    (void)stage;
    pc_complete_ok(envelope->completion);
}

static const pc_component feeder = {.role = PC_RECEIVER, .name = "feeder", .start = start_feeding};
static const pc_component drain = {.role = PC_EXPORTER, .name = "drain", .form = as_gzip, .consume = discard};

static void read_plan(unsigned workers, pc_reading *reading, pc_plan *plan) {
    static const pc_component *components[64] = {&feeder, &drain};
    static char yaml[1024];
    for (size_t i = 0; pc_components[i]; i++) {
        require(i + 3 < PC_COUNT(components));
        components[i + 2] = pc_components[i];
    }
    snprintf(yaml, sizeof yaml,
             "receivers: {feeder: }\n"
             "exporters: {drain: }\n"
             "processors:\n"
             "  attributes: {actions: [{action: delete, key: user_id}]}\n"
             "  sample_type: {include: [cpu_time, allocation_bytes]}\n"
             "  fold: {granularity: function}\n"
             "service:\n"
             "  workers: %u\n"
             "  telemetry: {metrics: {level: none}}\n"
             "  pipelines:\n"
             "    profiles: {receivers: [feeder], processors: [attributes, sample_type, fold], exporters: [drain]}\n",
             workers);
    pc_node *root = NULL;
    require(pc_config_add_text(reading, &root, "bench", pc_str_of(yaml)) == PC_OK);
    require(pc_plan_read(plan, reading, root, components) == PC_OK);
}

static double requests_per_second(unsigned workers, size_t count) {
    uv_loop_t *loop = uv_default_loop();
    pc_reading reading = {0};
    pc_plan plan = {0};
    pc_service service;
    read_plan(workers, &reading, &plan);
    require(pc_service_start(&service, loop, &plan, NULL, &last_error) == PC_OK);
    load.unsent = load.unanswered = count;
    uint64_t start_ns = uv_hrtime();
    for (int i = 0; i < IN_FLIGHT; i++) send_next();
    while (load.unanswered) uv_run(loop, UV_RUN_ONCE);
    double seconds = (double)(uv_hrtime() - start_ns) / 1e9;
    pc_service_stop(&service);
    pc_reading_free(&reading);
    return (double)count / seconds;
}

static double print_speed_up(const char *path) {
    pc_buf plain = {0}, gzipped = {0};
    require(pc_file_read(path, PC_USUAL_REQUEST_BYTES, &plain, &last_error) == PC_OK);
    require(pc_compress(PC_GZIP, 6, pc_buf_str(&plain), &gzipped, &last_error) == PC_OK);
    load.gzipped = pc_blob_take(&gzipped);
    require(load.gzipped != NULL);
    double one[ROUNDS], two[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        one[i] = requests_per_second(1, ROUND_BYTES / plain.size);
        two[i] = requests_per_second(2, ROUND_BYTES / plain.size);
    }
    pc_blob_release(&load.gzipped);
    pc_buf_free(&plain);
    double with_one = median(one, ROUNDS), with_two = median(two, ROUNDS);
    printf("| `%s` | %.0f | %.0f | %.2f |\n", basename(path), with_one, with_two, with_two / with_one);
    return with_two / with_one;
}

int main(int argc, char **argv) {
    pc_process_prepare();
    pc_log_paths errors = {(const char *[]){"stderr"}, 1};
    require(pc_log_open(&(pc_log_settings){.least = PC_LOG_WARN, .paths = errors, .error_paths = errors},
                        &last_error) == PC_OK);
    puts("| Requests a second | One worker | Two | Ratio |\n|---|--:|--:|--:|");
    double logs = 0;
    for (int i = 1; i < argc; i++) logs += log(print_speed_up(argv[i]));
    double mean = exp(logs / (argc - 1));
    printf("| Geometric mean | | | **%.2f** |\n", mean);
    return mean >= TARGET ? 0 : 1;
}
