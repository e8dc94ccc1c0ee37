/* exporters/file/schedule.h: when reports are flushed and windows closed. It runs their rounds on the disk thread.
 * Ownership: a zeroed schedule never does anything, and is safe to close. Threads: the loop's. */
#pragma once

#include "exporters/file/round.h"

typedef struct {
    const pc_stage *stage;
    const pc_reports *reports;
    pc_timer *flush_timer, *retry_timer, *window_timer;
    uint64_t window_end_ms, rest_end_ms;
    bool is_begun, is_running, is_stale, is_window_over, is_failing;

    /* The round, which is the disk thread's during each step. */
    pc_job step;
    pc_round round;
    uint64_t busy_ns;
    bool is_first_step;
} pc_schedule;

pc_status pc_schedule_start(pc_schedule *schedule, const pc_stage *stage, pc_reports *reports, pc_error *err);
void pc_schedule_close(pc_schedule *schedule);

/* The time is that at which the open window started, or 0 if none is open. */
void pc_schedule_begin(pc_schedule *schedule, uint64_t window_start_ms);
uint64_t pc_schedule_window_start_ms(const pc_schedule *schedule);

pc_status pc_schedule_admit(const pc_schedule *schedule, pc_error *err);
void pc_schedule_note_change(pc_schedule *schedule);

/* Once no more data comes: flushes, and says whether that is over. Windows stay open, as a reload may follow. */
bool pc_schedule_drain(pc_schedule *schedule);
