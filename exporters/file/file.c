/* The file exporter. A worker turns a request into shares, one for each file, and the disk thread then writes them as
 * records or adds them to reports. The sender waits for that. */
#include "exporters/file/output.h"
#include "exporters/file/schedule.h"

typedef struct {
    pc_output *output;
    pc_output *earlier; /* from a reload, and untouched until all stages are ready */
    pc_schedule schedule;
    size_t writings;
    bool is_ready, has_had_ungrouped;
} file_state;

static bool is_report(const pc_stage *stage) {
    return ((const pc_file_config *)stage->config)->is_report;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    file_state *state = stage->state;
    if (stage->legacy) state->earlier = PC_CONTAINER_OF(stage->legacy, pc_output, cargo);
    stage->legacy = NULL;
    PC_TRY(pc_output_open(stage, state->earlier, &state->output, err));
    return is_report(stage) ? pc_schedule_start(&state->schedule, stage, &state->output->reports, err) : PC_OK;
}

/* Only now, so that a daemon that fails to start, say on the port of one that is running, leaves the file alone. */
static void ready(pc_stage *stage) {
    file_state *state = stage->state;
    state->is_ready = true;
    if (state->earlier) pc_output_inherit(state->output, &state->earlier);
    pc_error err;
    if (pc_output_begin(state->output, &err) != PC_OK) pc_log(PC_LOG_WARN, stage->id, "%s", err.text);
    if (is_report(stage)) pc_schedule_begin(&state->schedule, state->output->window_start_ms);
}

static bool drain(pc_stage *stage) {
    file_state *state = stage->state;
    return state->writings == 0 && pc_schedule_drain(&state->schedule);
}

/* A stage that never got ready passes on what it was left. */
static pc_cargo *bequeath(pc_stage *stage) {
    file_state *state = stage->state;
    pc_output **owner = state->is_ready ? &state->output : &state->earlier, *left = *owner;
    if (!left) return NULL;
    *owner = NULL;
    if (state->schedule.is_begun) left->window_start_ms = pc_schedule_window_start_ms(&state->schedule);
    return pc_output_bequeath(left);
}

static void stop(pc_stage *stage) {
    file_state *state = stage->state;
    pc_schedule_close(&state->schedule);
    pc_output_close(&state->output);
    pc_output_close(&state->earlier);
}

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    return pc_shares_prepare(stage->config, parcel, out, err);
}

static pc_status admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    (void)envelope;
    return is_report(stage) ? pc_schedule_admit(&((const file_state *)stage->state)->schedule, err) : PC_OK;
}

typedef struct {
    pc_job job;
    const pc_stage *stage;
    const pc_envelope *envelope;
    pc_outcome outcome;
} writing;

static void note_ungrouped(file_state *state, const char *path) {
    if (state->has_had_ungrouped) return;
    state->has_had_ungrouped = true;
    pc_log(PC_LOG_WARN, state->output->targets.id, "Resources without %s go to %s",
           state->output->config.group_by.resource_attribute, path);
}

static void write_on_disk(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    file_state *state = w->stage->state;
    const pc_shares *shares = pc_shares_of(w->envelope);
    pc_error err;
    w->outcome.status = is_report(w->stage) ? pc_reports_add(&state->output->reports, shares, &err)
                                            : pc_records_write(&state->output->records, shares, &err);
    if (w->outcome.status != PC_OK)
        pc_error_set(&w->outcome.error, "%s: %s", w->stage->id, err.text);
    else if (shares->ungrouped_path)
        note_ungrouped(state, shares->ungrouped_path);
}

static void on_written(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    file_state *state = w->stage->state;
    state->writings--;
    if (is_report(w->stage)) pc_schedule_note_change(&state->schedule);
    pc_complete(w->envelope->completion, &w->outcome);
    pc_free(w);
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    writing *w = PC_NEW(writing);
    if (!w) {
        pc_complete_nomem(envelope->completion);
        return;
    }
    *w = (writing){.job = {.work = write_on_disk, .done = on_written}, .stage = stage, .envelope = envelope};
    ((file_state *)stage->state)->writings++;
    pc_pool_submit(stage->disk, &w->job);
}

const pc_component pc_file_exporter = {
    .role = PC_EXPORTER,
    .name = "file",
    .doc = "Writes OTLP as JSON lines or protobuf records, or a report such as a flame graph.",
    .schema = {.options = pc_file_options, .size = sizeof(pc_file_config), .check = pc_file_config_check},
    .state_size = sizeof(file_state),
    .start = start,
    .ready = ready,
    .drain = drain,
    .stop = stop,
    .bequeath = bequeath,
    .prepare = prepare,
    .admit = admit,
    .consume = consume,
};
