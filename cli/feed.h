/* cli/feed.h: the daemon's own service, with a command in place of its receivers. So `convert` runs processors, and
 * `send` an exporter, exactly as the daemon would.
 * Ownership: the plan outlives the feed. Threads: one, which runs the loop inside these calls. */
#pragma once

#include "pipeline/service.h"

typedef struct {
    uv_loop_t loop;
    pc_service service;
    pc_outlet *outlet;
    bool has_loop;
} pc_feed;

/* Plans a config that has one pipeline, named `profiles`, and no receivers. Its exporter may be `own`, unless that is
 * NULL. Warnings are printed. */
pc_status pc_feed_plan(pc_plan *plan, pc_reading *reading, pc_node *root, const pc_component *own);

/* Fills a zeroed feed. Stop it whether or not this succeeds. */
pc_status pc_feed_start(pc_feed *feed, const pc_plan *plan, pc_error *err);

/* Takes over the envelope, and waits for its outcome. */
pc_outcome pc_feed_send(pc_feed *feed, pc_envelope envelope);

/* Lets processors flush what they hold. */
void pc_feed_stop(pc_feed *feed);

/* The stage of the first component of its kind. */
pc_stage *pc_feed_stage(const pc_feed *feed, const pc_component *component);
