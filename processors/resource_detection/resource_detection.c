/* Each pipeline has a processor of its own, and those of one id share a detective: all signals then name the same host,
 * and the start waits for DNS only once. */
#include <pthread.h>

#include "base/log.h"
#include "pipeline/component.h"
#include "pipeline/request_actions.h"
#include "processors/resource_detection/detection.h"

typedef struct pc_detective {
    const pc_detection_config *config;
    const char *id;
    unsigned users;

    pthread_mutex_t lock; /* guards the pointer below */
    pc_detection *latest;

    /* With a `refresh_interval`. The thread is its own, as it may wait long. */
    pc_timer *timer;
    pc_pool *thread;
    pc_job refresh;
    bool is_refreshing;
} detective;

typedef struct {
    detective *shared;
} detection_state;

static detective *detective_of(const pc_stage *stage) {
    return ((const detection_state *)stage->state)->shared;
}

static void look_again(pc_job *job) {
    detective *d = PC_CONTAINER_OF(job, detective, refresh);
    pc_detection *fresh = NULL;
    pc_error err;
    if (pc_detection_run(d->config, d->id, &fresh, &err) != PC_OK) {
        pc_log(PC_LOG_WARN, d->id, "Keeping the attributes that were detected before: %s", err.text);
        return;
    }
    pthread_mutex_lock(&d->lock);
    pc_detection *stale = d->latest;
    d->latest = fresh;
    pthread_mutex_unlock(&d->lock);
    pc_detection_release(&stale);
}

static void schedule_refresh(pc_job *job) {
    detective *d = PC_CONTAINER_OF(job, detective, refresh);
    d->is_refreshing = false;
    if (d->timer) pc_timer_start(d->timer, pc_duration_ms(d->config->refresh_interval));
}

static void begin_refresh(void *context) {
    detective *d = context;
    d->is_refreshing = true;
    pc_pool_submit(d->thread, &d->refresh);
}

/* Keys alone, as a value from the environment may be a secret. */
static void log_keys(const detective *d) {
    pc_buf keys = {0};
    PC_EACH (action, d->latest->actions) pc_buf_printf(&keys, "%s%s", keys.size ? ", " : "", action->key);
    pc_log(PC_LOG_INFO, d->id, "Detected %s", keys.size ? pc_buf_c_str(&keys) : "no attributes");
    pc_buf_free(&keys);
}

static pc_status set_to_work(detective *d, uv_loop_t *loop, pc_error *err) {
    PC_TRY(pc_detection_run(d->config, d->id, &d->latest, err));
    log_keys(d);
    if (d->config->refresh_interval.ns == 0) return PC_OK;
    PC_TRY(pc_pool_start(loop, "detect", 1, &d->thread, err));
    d->timer = pc_timer_create(loop, begin_refresh, d);
    if (!d->timer) return pc_fail_nomem(err);
    d->refresh = (pc_job){.work = look_again, .done = schedule_refresh};
    schedule_refresh(&d->refresh);
    return PC_OK;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_detection_config *config = stage->config;
    detective *d = *config->detective ? *config->detective : PC_NEW(detective);
    if (!d) return pc_fail_nomem(err);
    ((detection_state *)stage->state)->shared = *config->detective = d;
    if (d->users++) return PC_OK;
    *d = (detective){.config = config, .id = stage->id, .users = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return set_to_work(d, stage->loop, err);
}

static bool drain(pc_stage *stage) {
    detective *d = detective_of(stage);
    if (d) pc_timer_close(&d->timer);
    return !d || !d->is_refreshing;
}

static void stop(pc_stage *stage) {
    detective *d = detective_of(stage);
    if (!d || --d->users) return;
    *d->config->detective = NULL;
    pc_timer_close(&d->timer);
    pc_pool_close(&d->thread);
    pc_detection_release(&d->latest);
    pc_free(d);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    detective *d = detective_of(stage);
    pthread_mutex_lock(&d->lock);
    pc_detection *detection = d->latest;
    pc_refs_add(&detection->refs);
    pthread_mutex_unlock(&d->lock);
    pc_status status = pc_actions_edit_resources(detection->actions, false, in, out, err);
    pc_detection_release(&detection);
    return status;
}

const pc_component pc_resource_detection_processor = {
    .role = PC_PROCESSOR,
    .name = "resource_detection",
    .old_name = "resourcedetection",
    .doc = "Adds to resources what the environment and the host say.",
    .schema = {.options = pc_detection_options, .size = sizeof(pc_detection_config), .check = pc_detection_check},
    .state_size = sizeof(detection_state),
    .relays = true,
    .start = start,
    .drain = drain,
    .stop = stop,
    .apply = apply,
};
