/* exporters/web/lane.h: answers queries one after another, on a thread of its own and within a ration of memory, so
 * that no number of viewers takes more than that from the pipeline.
 * Ownership: the store outlives the lane, and the lane the HTTP server. Threads: the loop's. */
#pragma once

#include "base/log.h"
#include "exporters/web/query.h"
#include "pipeline/pool.h"

typedef struct {
    const char *owner; /* for the log */
    pc_web_store *store;
    pc_web_write_fn *write;
    size_t ration_bytes; /* for the query at work, and the replies that are still being sent */

    pc_pool *thread;
    STAILQ_HEAD(, pc_web_task) waiting;
    struct pc_web_task *running;
    size_t waiting_count, unsent_bytes;
    bool is_draining;
    pc_log_limit omission_log;
} pc_web_lane;

/* Set the first three fields before, and `ration_bytes` before the first query. Close it whether or not this succeeds.
 */
pc_status pc_web_lane_open(pc_web_lane *lane, uv_loop_t *loop, pc_error *err);

/* Replies to the request, sooner or later. A download has a file name, and is refused if nothing matches. */
void pc_web_lane_ask(pc_web_lane *lane, pc_http_request *request, const pc_web_question *question, bool is_download);

/* Turns down what is not answered yet, and says whether all has ended. Call it until it has, and then close. */
bool pc_web_lane_drain(pc_web_lane *lane);
void pc_web_lane_close(pc_web_lane *lane);
