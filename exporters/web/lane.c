#include "exporters/web/lane.h"

#include "base/memory.h"
#include "base/number.h"
#include "exporters/web/reply.h"

#define LARGEST_REPLY_BYTES (128 * PC_MIB)
#define ASK_FOR_LESS "choose a service, a metric, a shorter range or a more compact format"

enum { MOST_WAITING = 32 };

typedef struct pc_web_task {
    STAILQ_ENTRY(pc_web_task) link;
    pc_job job;
    pc_web_lane *lane;
    pc_http_request *request;
    pc_web_query query;
    bool is_download;
    size_t ration_bytes;
    pc_buf body;
    pc_status status;
    pc_error err;
} task;

static void run_next(pc_web_lane *lane);

static void free_task(task *t) {
    pc_buf_free(&t->body);
    pc_free(t);
}

static pc_status add_to_body(void *context, pc_str piece, pc_error *err) {
    task *t = context;
    PC_TRY(pc_web_query_go_on(&t->query, err));
    size_t most_bytes = PC_MIN(t->lane->ration_bytes / 2, LARGEST_REPLY_BYTES);
    if (t->body.size + piece.size > most_bytes)
        return pc_fail(err, PC_TOO_LARGE, "the reply would be larger than the limit of %zu bytes", most_bytes);
    pc_buf_add(&t->body, piece);
    return pc_buf_status(&t->body, err);
}

static void work(pc_job *job) {
    task *t = PC_CONTAINER_OF(job, task, job);
    pc_memory_begin_ration(t->ration_bytes);
    t->status = t->lane->write(&t->query, (pc_sink){add_to_body, t}, &t->err);
    pc_memory_end_ration();
}

static void on_sent(void *context) {
    task *t = context;
    t->lane->unsent_bytes -= t->body.capacity;
    free_task(t);
}

/* The task lives on until its body has been sent. */
static void send_body(task *t) {
    pc_web_lane *lane = t->lane;
    pc_http_response response = {.status = 200,
                                 .content_type = t->query.question.format->media_type,
                                 .body = pc_buf_str(&t->body),
                                 .loan = {on_sent, t}};
    pc_buf disposition = {0};
    if (t->is_download) {
        pc_web_question_name_file(&t->query.question, &disposition);
        response.headers[0] = (pc_header){"Content-Disposition", pc_buf_c_str(&disposition)};
        if (*t->query.omission.text)
            pc_log_limited(&lane->omission_log, PC_LOG_WARN, lane->owner, "In a download, %s", t->query.omission.text);
    }
    lane->unsent_bytes += t->body.capacity;
    pc_web_reply(t->request, response);
    pc_buf_free(&disposition);
}

static void turn_down(task *t, unsigned status, const char *why) {
    pc_web_refuse(t->request, status, why);
    free_task(t);
}

static void answer(task *t) {
    pc_error why = t->err;
    if (t->status == PC_NOMEM)
        pc_error_set(&why, "there is too little memory for this now; try again, or " ASK_FOR_LESS);
    if (t->status == PC_TOO_LARGE) pc_error_set(&why, "%s; " ASK_FOR_LESS, t->err.text);
    if (t->is_download && !t->query.has_matches && t->status == PC_OK)
        turn_down(t, 404, "no profile in that range matches; /catalog lists the services and metrics that there are");
    else if (t->status == PC_OK)
        send_body(t);
    else
        turn_down(t, 503, why.text);
}

static void on_done(pc_job *job) {
    task *t = PC_CONTAINER_OF(job, task, job);
    pc_web_lane *lane = t->lane;
    lane->running = NULL;
    answer(t);
    run_next(lane);
}

static void run(pc_web_lane *lane, task *t) {
    t->query.range = pc_web_store_range(lane->store, t->query.question.last_ms);
    t->ration_bytes = lane->ration_bytes - PC_MIN(lane->unsent_bytes, lane->ration_bytes);
    lane->running = t;
    pc_pool_submit(lane->thread, &t->job);
}

static void run_next(pc_web_lane *lane) {
    while (lane->waiting_count && (!lane->running || lane->is_draining)) {
        task *t = STAILQ_FIRST(&lane->waiting);
        STAILQ_REMOVE_HEAD(&lane->waiting, link);
        lane->waiting_count--;
        if (lane->is_draining)
            turn_down(t, 503, "profcol is stopping");
        else if (pc_http_has_hung_up(t->request))
            turn_down(t, 503, "the connection was closed while the query waited");
        else
            run(lane, t);
    }
}

void pc_web_lane_ask(pc_web_lane *lane, pc_http_request *request, const pc_web_question *question, bool is_download) {
    task *t = lane->waiting_count < MOST_WAITING ? PC_NEW(task) : NULL;
    if (!t) {
        pc_web_refuse(request, 503, "too many queries are waiting; try again");
        return;
    }
    *t = (task){.job = {.work = work, .done = on_done},
                .lane = lane,
                .request = request,
                .query = {.question = *question, .store = lane->store},
                .is_download = is_download};
    if (!lane->running && !lane->is_draining) {
        run(lane, t);
        return;
    }
    STAILQ_INSERT_TAIL(&lane->waiting, t, link);
    lane->waiting_count++;
    run_next(lane);
}

pc_status pc_web_lane_open(pc_web_lane *lane, uv_loop_t *loop, pc_error *err) {
    STAILQ_INIT(&lane->waiting);
    return pc_pool_start(loop, "web", 1, &lane->thread, err);
}

bool pc_web_lane_drain(pc_web_lane *lane) {
    lane->is_draining = true;
    run_next(lane);
    if (lane->running) lane->running->query.is_cancelled = true;
    return !lane->running;
}

void pc_web_lane_close(pc_web_lane *lane) {
    pc_pool_close(&lane->thread);
}
