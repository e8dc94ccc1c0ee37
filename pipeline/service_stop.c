/* How a service ends: wholly at a stop, or in two steps at a reload. */
#include "base/number.h"
#include "pipeline/service.h"

/* At a reload the listeners are closed while senders wait, and a short drain_timeout is no reason to drop data. */
enum { SENDERS_PATIENCE_MS = 2000, LEAST_RELOAD_PATIENCE_MS = 20000 };

static bool stays_on(const pc_service *service, const pc_station *station) {
    const pc_component *component = station->stage.component;
    return service->estate && ((component->form && station->queue) || component->authenticator || component->storage);
}

/* The queue, if it still runs, that `service` has for the same exporter and signal as `stage` of another. */
static pc_queue *find_counterpart(const pc_service *service, const pc_stage *stage) {
    PC_EACH (station, service->graph.stations) {
        const pc_stage *each = &(*station)->stage;
        if (each->component == stage->component && each->signal == stage->signal && pc_is_same_id(each->id, stage->id))
            return (*station)->queue;
    }
    return NULL;
}

static bool may_yet_inherit(const pc_service *service, const pc_stage *stage) {
    for (const pc_service *older = service->older; older; older = older->older)
        if (find_counterpart(older, stage)) return true;
    return false;
}

/* Also gives the stage its turn to finish up. A processor that holds data may need to flush to empty its queue. */
static bool is_drained(pc_station *station) {
    pc_stage *stage = &station->stage;
    bool has_finished = !stage->component->drain || stage->component->drain(stage);
    return has_finished && stage->outlet->under_way == 0 && (!station->queue || pc_queue_is_done(station->queue));
}

static void stop_station(pc_service *service, pc_station *station) {
    pc_stage *stage = &station->stage;
    pc_revision_tally_log(&stage->outlet->revisions, stage->id);
    pc_queue_close(&station->queue);
    if (service->estate) pc_estate_collect(service->estate, stage);
    if (stage->component->stop) stage->component->stop(stage);
    pc_books_close(&stage->books);
    station->is_running = false;
}

/* Receivers drain side by side, so that none goes on taking data while another is waited for. Processors join in at
 * once, as a receiver may be waiting for the delivery of what one of them holds. True once all have stopped. */
static bool stop_drained(pc_service *service, bool is_heir) {
    pc_station **stations = service->graph.stations.at;
    for (size_t i = service->graph.stations.count; i-- > 0;) {
        pc_role role = stations[i]->stage.component->role;
        if (stations[i]->is_running && (role == PC_RECEIVER || role == PC_PROCESSOR)) is_drained(stations[i]);
    }
    for (size_t i = service->graph.stations.count; i-- > 0;) {
        if (!stations[i]->is_running || stays_on(service, stations[i])) continue;
        if (!is_drained(stations[i]) || (is_heir && may_yet_inherit(service, &stations[i]->stage))) return false;
        stop_station(service, stations[i]);
    }
    return true;
}

typedef void queue_order(pc_queue *queue);

/* One order is for the queues that stop and one for those that stay on; either may be NULL. */
static void tell_queues(const pc_service *service, queue_order *stopping, queue_order *staying) {
    PC_EACH (station, service->graph.stations) {
        queue_order *order = stays_on(service, *station) ? staying : stopping;
        if ((*station)->queue && order) order((*station)->queue);
    }
}

/* Returns the time. */
static uint64_t announce_end(pc_service *service) {
    uv_update_time(service->loop);
    PC_EACH (station, service->graph.stations) {
        pc_stage *stage = &(*station)->stage;
        if ((*station)->is_running && stage->component->unready) stage->component->unready(stage);
    }
    tell_queues(service, pc_queue_hurry, pc_queue_retire);
    if (service->tick) pc_timer_start(service->tick, 0);
    return uv_now(service->loop);
}

/* True once, when the time has come. */
static bool is_due(const pc_service *service, uint64_t *at_ms) {
    if (uv_now(service->loop) < *at_ms) return false;
    *at_ms = UINT64_MAX;
    return true;
}

void pc_service_retire(pc_service *service, pc_estate *estate) {
    service->estate = estate;
    uint64_t start_ms = announce_end(service), release_ms = start_ms + SENDERS_PATIENCE_MS;
    uint64_t deadline_ms =
        start_ms + PC_MAX(pc_duration_ms(service->plan->service.drain_timeout), LEAST_RELOAD_PATIENCE_MS);
    while (!stop_drained(service, false)) {
        uv_run(service->loop, UV_RUN_ONCE);
        if (is_due(service, &release_ms)) tell_queues(service, NULL, pc_queue_release_senders);
        if (is_due(service, &deadline_ms)) tell_queues(service, pc_queue_abandon, NULL);
    }
    service->estate = NULL;
}

void pc_service_inherit(pc_service *service) {
    for (pc_service *older = service->older; older; older = older->older) {
        PC_EACH (station, older->graph.stations)
            if ((*station)->queue) pc_queue_hand_over((*station)->queue, find_counterpart(service, &(*station)->stage));
        stop_drained(older, false);
    }
}

bool pc_service_is_over(const pc_service *service) {
    PC_EACH (station, service->graph.stations)
        if ((*station)->is_running) return false;
    return true;
}

static bool has_all_stopped(pc_service *service) {
    pc_service_inherit(service);
    stop_drained(service, true);
    for (; service; service = service->older)
        if (!pc_service_is_over(service)) return false;
    return true;
}

static void abort_receivers(const pc_service *service) {
    PC_EACH (station, service->graph.stations) {
        pc_stage *stage = &(*station)->stage;
        if ((*station)->is_running && stage->component->role == PC_RECEIVER && stage->component->abort)
            stage->component->abort(stage);
    }
}

static void drain(pc_service *service) {
    uint64_t deadline_ms = announce_end(service) + pc_duration_ms(service->plan->service.drain_timeout);
    for (pc_service *older = service->older; older; older = older->older) announce_end(older);
    while (!has_all_stopped(service)) {
        uv_run(service->loop, UV_RUN_ONCE);
        if (!is_due(service, &deadline_ms)) continue;
        for (pc_service *each = service; each; each = each->older) tell_queues(each, pc_queue_abandon, NULL);
        abort_receivers(service);
    }
}

void pc_service_stop(pc_service *service) {
    if (service->plan) drain(service);
    pc_timer_close(&service->tick);
    pc_pool_close(&service->workers);
    pc_pool_close(&service->disk);
    pc_arena_free(&service->graph.arena);
    *service = (pc_service){0};
}
