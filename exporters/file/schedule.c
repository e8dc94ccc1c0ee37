#include "exporters/file/schedule.h"

#include "base/number.h"

/* After a round the disk thread is left alone for this many times as long, however short `flush_interval` is. */
enum { REST_FACTOR = 4 };

static void step_on_disk(pc_job *job) {
    pc_schedule *schedule = PC_CONTAINER_OF(job, pc_schedule, step);
    pc_round *round = &schedule->round;
    uint64_t start_ns = uv_hrtime();
    if (schedule->is_first_step) pc_round_start(round);
    if (round->next) pc_round_step(round);
    schedule->is_first_step = false;
    schedule->busy_ns += uv_hrtime() - start_ns;
}

static void start_round(pc_schedule *schedule, pc_round_kind kind) {
    pc_timer_stop(schedule->flush_timer);
    pc_timer_stop(schedule->retry_timer);
    schedule->round.kind = kind;
    schedule->busy_ns = 0;
    schedule->is_running = schedule->is_first_step = true;
    schedule->is_stale = schedule->is_window_over = false;
    pc_pool_submit(schedule->stage->disk, &schedule->step);
}

static void flush_after(const pc_schedule *schedule, pc_timer *timer, uint64_t delay_ms) {
    uint64_t now_ms = uv_now(schedule->stage->loop);
    pc_timer_start(timer, PC_MAX(now_ms + delay_ms, schedule->rest_end_ms) - now_ms);
}

void pc_schedule_note_change(pc_schedule *schedule) {
    const pc_file_config *config = schedule->stage->config;
    schedule->is_stale = true;
    if (!schedule->is_running && !pc_timer_is_started(schedule->flush_timer))
        flush_after(schedule, schedule->flush_timer, pc_duration_ms(config->flush_interval));
}

static void end_round(pc_schedule *schedule) {
    schedule->is_running = false;
    schedule->is_failing = schedule->round.retry_ms != 0;
    schedule->rest_end_ms = uv_now(schedule->stage->loop) + REST_FACTOR * schedule->busy_ns / 1000000;
    if (schedule->round.kind == PC_ROUND_DRAIN) return;
    if (schedule->is_failing)
        flush_after(schedule, schedule->retry_timer, pc_setback_wait_ms(schedule->round.retry_ms));
    if (schedule->is_window_over)
        start_round(schedule, PC_ROUND_WINDOW);
    else if (schedule->is_stale)
        pc_schedule_note_change(schedule);
}

/* Each step queues anew, behind the requests that have come meanwhile. */
static void on_step_done(pc_job *job) {
    pc_schedule *schedule = PC_CONTAINER_OF(job, pc_schedule, step);
    if (schedule->round.next)
        pc_pool_submit(schedule->stage->disk, job);
    else
        end_round(schedule);
}

static void on_flush_time(void *context) {
    start_round(context, PC_ROUND_FLUSH);
}

/* Ends keep to multiples of the period, and those that were slept through are skipped. */
static void await_window_end(pc_schedule *schedule) {
    const pc_file_config *config = schedule->stage->config;
    uint64_t period_ms = pc_duration_ms(config->window), now_ms = uv_now(schedule->stage->loop);
    schedule->window_end_ms += ((now_ms - schedule->window_end_ms) / period_ms + 1) * period_ms;
    pc_timer_start(schedule->window_timer, schedule->window_end_ms - now_ms);
}

static void on_window_end(void *context) {
    pc_schedule *schedule = context;
    await_window_end(schedule);
    schedule->is_window_over = true;
    if (!schedule->is_running) start_round(schedule, PC_ROUND_WINDOW);
}

pc_status pc_schedule_start(pc_schedule *schedule, const pc_stage *stage, pc_reports *reports, pc_error *err) {
    *schedule = (pc_schedule){.stage = stage, .reports = reports, .step = {.work = step_on_disk, .done = on_step_done}};
    schedule->round.reports = reports;
    schedule->flush_timer = pc_timer_create(stage->loop, on_flush_time, schedule);
    schedule->retry_timer = pc_timer_create(stage->loop, on_flush_time, schedule);
    schedule->window_timer = pc_timer_create(stage->loop, on_window_end, schedule);
    return schedule->flush_timer && schedule->retry_timer && schedule->window_timer ? PC_OK : pc_fail_nomem(err);
}

/* The round takes up what could not be written before a reload. */
void pc_schedule_begin(pc_schedule *schedule, uint64_t window_start_ms) {
    const pc_file_config *config = schedule->stage->config;
    uv_update_time(schedule->stage->loop);
    uint64_t now_ms = uv_now(schedule->stage->loop);
    schedule->is_begun = true;
    schedule->window_end_ms = (window_start_ms ? window_start_ms : now_ms) + pc_duration_ms(config->window);
    if (config->window.ns) pc_timer_start(schedule->window_timer, PC_MAX(schedule->window_end_ms, now_ms) - now_ms);
    start_round(schedule, PC_ROUND_FLUSH);
}

uint64_t pc_schedule_window_start_ms(const pc_schedule *schedule) {
    const pc_file_config *config = schedule->stage->config;
    return config->window.ns ? schedule->window_end_ms - pc_duration_ms(config->window) : 0;
}

void pc_schedule_close(pc_schedule *schedule) {
    pc_timer_close(&schedule->flush_timer);
    pc_timer_close(&schedule->retry_timer);
    pc_timer_close(&schedule->window_timer);
}

/* Merging takes a few times a report's size again, and must always be possible. Which groups have a setback is known
 * only to the disk thread, which refuses their requests. */
pc_status pc_schedule_admit(const pc_schedule *schedule, pc_error *err) {
    size_t most_bytes = pc_memory_intake_limit() / 4;
    const pc_file_config *config = schedule->stage->config;
    if (schedule->is_failing && !config->group_by.enabled)
        return pc_fail(err, PC_RETRY, "the report cannot be written");
    if (schedule->reports->bytes <= most_bytes) return PC_OK;
    return pc_fail(err, PC_RETRY, "the report has outgrown its share of the memory budget, %zu bytes", most_bytes);
}

bool pc_schedule_drain(pc_schedule *schedule) {
    if (!schedule->is_begun) return true;
    pc_timer_stop(schedule->window_timer);
    if (!schedule->is_running && schedule->round.kind != PC_ROUND_DRAIN) start_round(schedule, PC_ROUND_DRAIN);
    return !schedule->is_running;
}
