#include "pipeline/service.h"

#include "base/machine.h"
#include "base/number.h"
#include "base/table.h"
#include "base/text.h"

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

/* Without a sending queue, it is senders that pile up at a dead backend. */
static size_t count_sharers(const pc_graph *graph) {
    size_t count = 0;
    PC_EACH (station, graph->stations) {
        const pc_stage *stage = &(*station)->stage;
        count +=
            pc_stage_consumes(stage) && (pc_stage_delivery(stage)->sending_queue.enabled || stage->component->form);
    }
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
    return pc_stage_consumes(stage) ? pc_queue_open(stage, count_sharers(&service->graph), &station->queue, err)
                                    : PC_OK;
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
    (estate ? pc_memory_change_budget : pc_memory_set_budget)(choose_budget(&service->graph));
    unsigned workers = plan->service.workers ? plan->service.workers : pc_machine_cpus();
    PC_TRY(pc_pool_start(loop, "worker", workers, &service->workers, err));
    PC_TRY(pc_pool_start(loop, "disk", 1, &service->disk, err));
    pc_log(PC_LOG_INFO, NULL, "Starting with %u worker%s and a memory budget of %zu MiB", workers, pc_plural(workers),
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
