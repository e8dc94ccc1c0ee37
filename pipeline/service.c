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
    PC_EACH (station, graph->stations)
        count += pc_stage_consumes(&(*station)->stage) && pc_stage_delivery(&(*station)->stage)->sending_queue.enabled;
    return count;
}

static pc_status start_station(pc_service *service, pc_station *station, pc_estate *estate, pc_error *err) {
    pc_stage *stage = &station->stage;
    stage->loop = service->loop;
    stage->workers = service->workers;
    stage->disk = service->disk;
    stage->books = pc_books_open(stage);
    if (!stage->books) return pc_fail_nomem(err);
    station->is_running = true;
    if (stage->component->start) PC_TRY(pc_estate_start_heir(estate ? estate : &(pc_estate){0}, stage, err));
    if (pc_stage_would_gather(stage) && !pc_stage_gathers(stage))
        pc_log(PC_LOG_INFO, stage->id, "Passing %s through as they come: only profiles are batched",
               pc_signals[stage->signal].name);
    if (!pc_stage_consumes(stage)) return PC_OK;
    station->queue = pc_queue_create(stage, count_sending_queues(&service->graph));
    return station->queue ? PC_OK : pc_fail_nomem(err);
}

/* Does nothing but end the loop's turn, so that a stop looks at the clock and the stages again. */
static void on_tick(void *context) {
    pc_timer_start(((pc_service *)context)->tick, TICK_MS);
}

/* At a reload, most of what is in use is data on its way out. */
static bool has_room_for_requests(bool is_reload) {
    if (is_reload) return pc_memory_admit(0, 1, &(pc_error){0}) != PC_TOO_LARGE;
    pc_memory_note_standing();
    return pc_memory_can_take_in(1);
}

pc_status pc_service_start(pc_service *service, uv_loop_t *loop, const pc_plan *plan, pc_estate *estate,
                           pc_error *err) {
    *service = (pc_service){.plan = plan, .loop = loop, .tick = pc_timer_create(loop, on_tick, service)};
    if (!service->tick || !pc_graph_build(&service->graph, plan)) {
        service->graph.stations.count = 0;
        return pc_fail_nomem(err);
    }
    pc_memory_set_budget(choose_budget(&service->graph));
    unsigned workers = plan->service.workers ? plan->service.workers : pc_machine_cpus();
    PC_TRY(pc_pool_start(loop, "worker", workers, &service->workers, err));
    PC_TRY(pc_pool_start(loop, "disk", 1, &service->disk, err));
    pc_log(PC_LOG_INFO, NULL, "Starting with %u workers and a memory budget of %zu MiB", workers,
           pc_memory_limit() / PC_MIB);

    PC_EACH (station, service->graph.stations) {
        const pc_stage *stage = &(*station)->stage;
        PC_TRY_AT(start_station(service, *station, estate, err), err, "%s %s", pc_role_names[stage->component->role],
                  stage->id);
    }
    if (!has_room_for_requests(estate != NULL))
        return pc_fail(err, PC_INVALID,
                       "the memory budget leaves no room for requests; raise it, or lower its spike limit");
    PC_EACH (station, service->graph.stations)
        if ((*station)->stage.component->ready) (*station)->stage.component->ready(&(*station)->stage);
    return PC_OK;
}

/* Stopping. There is an estate if the service is only being retired. */

static bool stays_on(const pc_station *station, const pc_estate *estate) {
    return estate && ((station->stage.component->form && station->queue) || station->stage.component->authenticator);
}

/* Also gives the stage its turn to finish up. A processor that holds data may need to flush to empty its queue. */
static bool is_drained(pc_station *station) {
    pc_stage *stage = &station->stage;
    bool has_finished = !stage->component->drain || stage->component->drain(stage);
    return has_finished && stage->outlet->under_way == 0 && (!station->queue || pc_queue_is_empty(station->queue));
}

static void stop_station(pc_station *station, pc_estate *estate) {
    pc_stage *stage = &station->stage;
    pc_revision_tally_log(&stage->outlet->revisions, stage->id);
    pc_queue_close(&station->queue);
    if (estate) pc_estate_collect(estate, stage);
    if (stage->component->stop) stage->component->stop(stage);
    pc_books_close(&stage->books);
    station->is_running = false;
}

/* Receivers drain side by side, so that none goes on taking data while another is waited for. Processors join in at
 * once, as a receiver may be waiting for the delivery of what one of them holds. True once all have stopped. */
static bool stop_drained(pc_service *service, pc_estate *estate) {
    pc_station **stations = service->graph.stations.at;
    for (size_t i = service->graph.stations.count; i-- > 0;) {
        pc_role role = stations[i]->stage.component->role;
        if (stations[i]->is_running && (role == PC_RECEIVER || role == PC_PROCESSOR)) is_drained(stations[i]);
    }
    for (size_t i = service->graph.stations.count; i-- > 0;) {
        if (!stations[i]->is_running || stays_on(stations[i], estate)) continue;
        if (!is_drained(stations[i])) return false;
        stop_station(stations[i], estate);
    }
    return true;
}

/* Is worth the deadline. */
static uint64_t announce_stop(pc_service *service, const pc_estate *estate) {
    uv_update_time(service->loop);
    PC_EACH (each, service->graph.stations) {
        pc_station *station = *each;
        if (station->is_running && station->stage.component->unready)
            station->stage.component->unready(&station->stage);
        if (station->queue && !stays_on(station, estate)) pc_queue_hurry(station->queue);
    }
    if (service->tick) on_tick(service);
    return uv_now(service->loop) + pc_duration_ms(service->plan->service.drain_timeout);
}

static void drain(pc_service *service, pc_estate *estate, uint64_t deadline_ms) {
    for (;;) {
        PC_EACH (station, service->graph.stations)
            if ((*station)->queue && stays_on(*station, estate)) pc_queue_retire((*station)->queue);
        if (stop_drained(service, estate)) return;
        uv_run(service->loop, UV_RUN_ONCE);
        if (uv_now(service->loop) < deadline_ms) continue;
        deadline_ms = UINT64_MAX;
        PC_EACH (station, service->graph.stations)
            if ((*station)->queue) pc_queue_abandon((*station)->queue);
    }
}

void pc_service_retire(pc_service *service, pc_estate *estate) {
    drain(service, estate, announce_stop(service, estate));
}

static pc_queue *find_heir(const pc_service *service, const pc_stage *retired) {
    PC_EACH (station, service->graph.stations) {
        const pc_stage *stage = &(*station)->stage;
        if (stage->component == retired->component && stage->signal == retired->signal &&
            pc_is_same_id(stage->id, retired->id))
            return (*station)->queue;
    }
    return NULL;
}

bool pc_service_hand_over(pc_service *retired, pc_service *heir) {
    PC_EACH (station, retired->graph.stations) {
        pc_queue *queue = (*station)->queue ? find_heir(heir, &(*station)->stage) : NULL;
        if (queue) pc_queue_hand_over((*station)->queue, queue);
    }
    return stop_drained(retired, NULL);
}

void pc_service_hurry(pc_service *service) {
    if (service->plan && !service->stop_by_ms) service->stop_by_ms = announce_stop(service, NULL);
}

void pc_service_stop(pc_service *service) {
    pc_service_hurry(service);
    drain(service, NULL, service->stop_by_ms);
    pc_timer_close(&service->tick);
    pc_pool_close(&service->workers);
    pc_pool_close(&service->disk);
    pc_arena_free(&service->graph.arena);
    *service = (pc_service){0};
}
