#include "pipeline/service.h"

#include "base/machine.h"
#include "base/number.h"
#include "base/table.h"

#define LARGEST_DEFAULT_BUDGET_BYTES (1024 * PC_MIB)

enum { TICK_MS = 20 };

/* There is one budget for the process, so of several that stages ask for, the smallest counts. */
static pc_budget choose_budget(const pc_graph *graph) {
    pc_budget chosen = {0};
    PC_EACH (station, graph->stations) {
        const pc_stage *stage = &(*station)->stage;
        if (!stage->component->budget) continue;
        pc_budget asked = stage->component->budget(stage->config);
        if (!chosen.limit_bytes || asked.limit_bytes < chosen.limit_bytes) chosen = asked;
    }
    size_t available = pc_machine_memory_bytes() / 5 * 4;
    if (!chosen.limit_bytes) chosen.limit_bytes = PC_MIN(available, LARGEST_DEFAULT_BUDGET_BYTES);
    if (!chosen.reserve_bytes) chosen.reserve_bytes = chosen.limit_bytes / 5;
    return chosen;
}

static size_t count_sending_queues(const pc_graph *graph) {
    size_t count = 0;
    PC_EACH (station, graph->stations) {
        const pc_stage *stage = &(*station)->stage;
        count += stage->component->delivery && stage->component->delivery(stage->config)->sending_queue.enabled;
    }
    return count;
}

static pc_status start_station(pc_service *service, pc_station *station, pc_error *err) {
    pc_stage *stage = &station->stage;
    stage->loop = service->loop;
    stage->workers = service->workers;
    stage->disk = service->disk;
    stage->books = pc_books_open(stage);
    if (!stage->books) return pc_fail_nomem(err);
    if (stage->component->start) PC_TRY(stage->component->start(stage, err));
    if (!stage->component->consume) return PC_OK;
    station->queue = pc_queue_create(stage, count_sending_queues(&service->graph));
    return station->queue ? PC_OK : pc_fail_nomem(err);
}

/* Does nothing but end the loop's turn, so that a stop looks at the clock and the stages again. */
static void on_tick(void *context) {
    pc_timer_start(((pc_service *)context)->tick, TICK_MS);
}

pc_status pc_service_start(pc_service *service, uv_loop_t *loop, const pc_plan *plan, pc_error *err) {
    *service = (pc_service){.plan = plan, .loop = loop, .tick = pc_timer_create(loop, on_tick, service)};
    if (!service->tick || !pc_graph_build(&service->graph, plan)) return pc_fail_nomem(err);
    pc_memory_set_budget(choose_budget(&service->graph));
    unsigned workers = plan->service.workers ? plan->service.workers : pc_machine_cpus();
    PC_TRY(pc_pool_start(loop, "worker", workers, &service->workers, err));
    PC_TRY(pc_pool_start(loop, "disk", 1, &service->disk, err));
    pc_log(PC_LOG_INFO, NULL, "Starting with %u workers and a memory budget of %zu MiB", workers,
           pc_memory_limit() / PC_MIB);

    PC_EACH (station, service->graph.stations) {
        const pc_stage *stage = &(*station)->stage;
        service->running++;
        PC_TRY_AT(start_station(service, *station, err), err, "%s %s", pc_role_names[stage->component->role],
                  stage->id);
    }
    pc_memory_note_standing();
    if (!pc_memory_can_take_in(1))
        return pc_fail(err, PC_INVALID,
                       "the memory budget leaves no room for requests; raise it, or lower its spike limit");
    PC_EACH (station, service->graph.stations)
        if ((*station)->stage.component->ready) (*station)->stage.component->ready(&(*station)->stage);
    return PC_OK;
}

static void tell_queues(const pc_service *service, void (*tell)(pc_queue *queue)) {
    for (size_t i = 0; i < service->running; i++)
        if (service->graph.stations.at[i]->queue) tell(service->graph.stations.at[i]->queue);
}

/* Also gives the stage its turn to finish up. A processor that holds data may need to flush to empty its queue. */
static bool is_drained(pc_station *station) {
    pc_stage *stage = &station->stage;
    bool has_finished = !stage->component->drain || stage->component->drain(stage);
    return has_finished && stage->outlet->under_way == 0 && (!station->queue || pc_queue_is_empty(station->queue));
}

/* Receivers drain side by side, so that none goes on taking data while another is waited for. Processors join in at
 * once, as a receiver may be waiting for the delivery of what one of them holds. */
static void stop_drained(pc_service *service) {
    pc_station **stations = service->graph.stations.at;
    for (size_t i = service->running; i-- > 0;) {
        pc_role role = stations[i]->stage.component->role;
        if (role == PC_RECEIVER || role == PC_PROCESSOR) is_drained(stations[i]);
    }
    while (service->running && is_drained(stations[service->running - 1])) {
        pc_station *station = stations[--service->running];
        pc_revision_tally_log(&station->stage.outlet->revisions, station->stage.id);
        pc_queue_close(&station->queue);
        if (station->stage.component->stop) station->stage.component->stop(&station->stage);
        pc_books_close(&station->stage.books);
    }
}

static void drain(pc_service *service) {
    uv_update_time(service->loop);
    uint64_t deadline_ms = uv_now(service->loop) + pc_duration_ms(service->plan->service.drain_timeout);
    for (size_t i = 0; i < service->running; i++) {
        pc_stage *stage = &service->graph.stations.at[i]->stage;
        if (stage->component->unready) stage->component->unready(stage);
    }
    tell_queues(service, pc_queue_hurry);
    on_tick(service);
    for (stop_drained(service); service->running; stop_drained(service)) {
        uv_run(service->loop, UV_RUN_ONCE);
        if (uv_now(service->loop) < deadline_ms) continue;
        deadline_ms = UINT64_MAX;
        tell_queues(service, pc_queue_abandon);
    }
}

void pc_service_stop(pc_service *service) {
    if (service->running) drain(service);
    pc_timer_close(&service->tick);
    pc_pool_close(&service->workers);
    pc_pool_close(&service->disk);
    pc_arena_free(&service->graph.arena);
    pc_memory_set_budget((pc_budget){0});
}
