/* The receiver's side on the loop: it sets off polls, and carries lines from the disk thread into the pipelines. */
#include "base/number.h"
#include "pipeline/component.h"
#include "receivers/otlp_json_file/bookmarks.h"

enum { LANES = 8, FIRST_PAUSE_MS = 10, LONGEST_PAUSE_MS = 1000 };

typedef struct receiver receiver;

/* Carries one line at a time: fetches it, sends it until it is taken or refused for good, and fetches the next. */
typedef struct {
    receiver *receiver;
    pc_job fetch;
    pc_timer *retry;
    uint64_t pause_ms;
    pc_file_line line;
    pc_outcome outcome;
    bool is_active, has_more;
} lane;

struct receiver {
    pc_stage *stage;
    const pc_json_file_config *config;
    pc_limits limits;
    pc_watch watch;          /* the disk thread's */
    pc_bookmarks *bookmarks; /* from a reload, and untouched until all stages are ready */
    lane lanes[LANES];
    pc_timer *poll_timer;
    pc_job poll, last_job;
    bool has_more;
    enum { RUNNING, STOPPING, FINISHING, FINISHED } phase;
};

static void wake_a_lane(receiver *r) {
    for (lane *l = r->lanes; l < r->lanes + LANES && r->phase == RUNNING; l++) {
        if (l->is_active) continue;
        l->is_active = true;
        pc_pool_submit(r->stage->disk, &l->fetch);
        return;
    }
}

static void on_outcome(void *context, const pc_outcome *outcome) {
    lane *l = context;
    if (!pc_outcome_is_retryable(outcome)) {
        l->outcome = *outcome;
        pc_pool_submit(l->receiver->stage->disk, &l->fetch);
        return;
    }
    pc_timer_start(l->retry, PC_MAX(l->pause_ms, outcome->retry_after_ms));
    l->pause_ms = PC_MIN(2 * l->pause_ms, (uint64_t)LONGEST_PAUSE_MS);
}

static void send_line(void *context) {
    lane *l = context;
    const receiver *r = l->receiver;
    pc_payload payload = {.bytes = pc_blob_retain(l->line.bytes), .dialect = {PC_JSON, r->config->revision}};
    pc_outlet_send(
        r->stage->outlet,
        (pc_envelope){.payload = payload, .limits = r->limits, .completion = {.call = on_outcome, .context = l}});
}

static void fetch_on_disk(pc_job *job) {
    lane *l = PC_CONTAINER_OF(job, lane, fetch);
    if (l->line.bytes) pc_watch_settle(&l->receiver->watch, &l->line, &l->outcome);
    l->has_more = pc_watch_take_turn(&l->receiver->watch, &l->line);
}

static void on_fetched(pc_job *job) {
    lane *l = PC_CONTAINER_OF(job, lane, fetch);
    l->is_active = l->line.bytes && l->receiver->phase == RUNNING;
    l->pause_ms = FIRST_PAUSE_MS;
    if (l->is_active) send_line(l);
    if (l->has_more) wake_a_lane(l->receiver);
}

static void poll_on_disk(pc_job *job) {
    receiver *r = PC_CONTAINER_OF(job, receiver, poll);
    pc_watch_poll(&r->watch);
    r->has_more = !TAILQ_EMPTY(&r->watch.due);
}

static void on_polled(pc_job *job) {
    receiver *r = PC_CONTAINER_OF(job, receiver, poll);
    if (r->has_more) wake_a_lane(r);
    if (r->phase == RUNNING) pc_timer_start(r->poll_timer, pc_duration_ms(r->config->poll_interval));
}

static void on_poll_timer(void *context) {
    receiver *r = context;
    pc_pool_submit(r->stage->disk, &r->poll);
}

static void do_nothing(pc_job *job) {
    (void)job;
}

static void on_last_job(pc_job *job) {
    PC_CONTAINER_OF(job, receiver, last_job)->phase = FINISHED;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_json_file_config *config = stage->config;
    receiver *r = stage->state;
    r->stage = stage;
    r->config = config;
    if (stage->legacy) r->bookmarks = PC_CONTAINER_OF(stage->legacy, pc_bookmarks, cargo);
    stage->legacy = NULL;
    uint64_t asked_bytes = config->max_log_size == PC_USUAL_REQUEST_BYTES ? 0 : config->max_log_size;
    r->limits = (pc_limits){pc_request_limit(stage->id, "max_log_size", asked_bytes), config->max_nesting_depth};
    r->poll = (pc_job){.work = poll_on_disk, .done = on_polled};
    r->last_job = (pc_job){.work = do_nothing, .done = on_last_job};
    r->poll_timer = pc_timer_create(stage->loop, on_poll_timer, r);
    if (!r->poll_timer) return pc_fail_nomem(err);
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        *l =
            (lane){r, {.work = fetch_on_disk, .done = on_fetched}, .retry = pc_timer_create(stage->loop, send_line, l)};
        if (!l->retry) return pc_fail_nomem(err);
    }
    return PC_OK;
}

/* The first poll is made on the loop, as where the files end must be known before the daemon says that it is ready. */
static void ready(pc_stage *stage) {
    receiver *r = stage->state;
    pc_line_rules rules = {r->limits.max_bytes, pc_duration_ms(r->config->force_flush_period)};
    if (r->bookmarks) pc_watch_move(&r->watch, &r->bookmarks->watch);
    pc_watch_start(&r->watch, stage->id, r->config, rules, r->bookmarks ? r->bookmarks->patterns : (pc_patterns){0});
    pc_bookmarks_free(&r->bookmarks);
    wake_a_lane(r);
    pc_timer_start(r->poll_timer, pc_duration_ms(r->config->poll_interval));
}

/* Waits only for lines that are under way. The disk thread works in order, so any poll is over before the last job. */
static bool drain(pc_stage *stage) {
    receiver *r = stage->state;
    if (r->phase >= FINISHING) return r->phase == FINISHED;
    r->phase = STOPPING;
    pc_timer_close(&r->poll_timer);
    bool is_active = false;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        if (l->retry && (!l->is_active || pc_timer_is_started(l->retry))) pc_timer_close(&l->retry);
        is_active |= l->retry != NULL;
    }
    if (is_active) return false;
    r->phase = FINISHING;
    pc_pool_submit(stage->disk, &r->last_job);
    return false;
}

/* A stage that never got ready passes on what it was left. */
static pc_cargo *bequeath(pc_stage *stage) {
    receiver *r = stage->state;
    bool was_ready = r->watch.polls > 0;
    pc_bookmarks *left = was_ready ? pc_bookmarks_take(&r->watch) : r->bookmarks;
    r->bookmarks = NULL;
    if (was_ready && !left)
        pc_log(PC_LOG_ERROR, stage->id, "No memory to keep the positions, so start_at applies anew");
    return left ? &left->cargo : NULL;
}

static void stop(pc_stage *stage) {
    receiver *r = stage->state;
    pc_watch_close(&r->watch);
    pc_bookmarks_free(&r->bookmarks);
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) pc_blob_release(&l->line.bytes);
}

const pc_component pc_otlp_json_file_receiver = {
    .role = PC_RECEIVER,
    .name = "otlp_json_file",
    .old_name = "otlpjsonfile",
    .doc = "Follows files with one OTLP/JSON request of any revision on each line.",
    .schema = {.options = pc_json_file_options, .size = sizeof(pc_json_file_config), .check = pc_json_file_check},
    .state_size = sizeof(receiver),
    .start = start,
    .ready = ready,
    .drain = drain,
    .stop = stop,
    .bequeath = bequeath,
};
