#include "cli/feed.h"

#include "cli/components.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/process.h"
#include "config/source.h"

static pc_budget budget(const void *config) {
    (void)config;
    return pc_command_budget();
}

static const pc_component input_receiver = {.role = PC_RECEIVER, .name = "input", .budget = budget};

static const char input_config[] =
    "receivers: {input: {}}\n"
    "service: {pipelines: {profiles: {receivers: [input]}}, telemetry: {metrics: {level: none}}}\n";

static pc_catalogue extend_catalogue(pc_arena *arena, const pc_component *own) {
    size_t count = 0;
    while (pc_components[count]) count++;
    const pc_component **all = PC_ARENA_NEW(arena, const pc_component *, count + 3);
    if (!all) return NULL;
    for (size_t i = 0; i < count; i++) all[i] = pc_components[i];
    all[count] = &input_receiver;
    all[count + 1] = own;
    return all;
}

pc_status pc_feed_plan(pc_plan *plan, pc_reading *reading, pc_node *root, const pc_component *own) {
    pc_catalogue catalogue = extend_catalogue(&reading->arena, own);
    if (!catalogue) return pc_reject_nomem(reading);
    PC_TRY(pc_config_add_text(reading, &root, "built-in", pc_str_of(input_config)));
    pc_status status = pc_plan_read(plan, reading, root, catalogue);
    pc_print_remarks("Warning", &reading->warnings);
    return status;
}

pc_stage *pc_feed_stage(const pc_feed *feed, const pc_component *component) {
    PC_EACH (station, feed->service.graph.stations)
        if ((*station)->stage.component == component) return &(*station)->stage;
    return NULL;
}

pc_status pc_feed_start(pc_feed *feed, const pc_plan *plan, pc_error *err) {
    pc_process_prepare();
    int failure = uv_loop_init(&feed->loop);
    if (failure) return pc_fail(err, PC_IO, "cannot start the event loop: %s", uv_strerror(failure));
    feed->has_loop = true;
    PC_TRY(pc_service_start(&feed->service, &feed->loop, plan, NULL, err));
    feed->outlet = pc_feed_stage(feed, &input_receiver)->outlet;
    return PC_OK;
}

typedef struct {
    pc_outcome outcome;
    bool has_come;
} answer;

static void on_answer(void *context, const pc_outcome *outcome) {
    *(answer *)context = (answer){*outcome, true};
}

pc_outcome pc_feed_send(pc_feed *feed, pc_envelope envelope) {
    answer awaited = {0};
    envelope.completion = (pc_completion){.call = on_answer, .context = &awaited};
    uv_update_time(&feed->loop); /* its clock stood still while the input was read */
    pc_outlet_send(feed->outlet, envelope);
    while (!awaited.has_come) uv_run(&feed->loop, UV_RUN_ONCE);
    return awaited.outcome;
}

void pc_feed_stop(pc_feed *feed) {
    if (!feed->has_loop) return;
    pc_service_stop(&feed->service);
    uv_run(&feed->loop, UV_RUN_DEFAULT); /* for handles to close */
    uv_loop_close(&feed->loop);
    feed->has_loop = false;
    pc_memory_set_budget(pc_command_budget());
}
