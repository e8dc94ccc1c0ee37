/* pipeline/queue.h: stands in front of each stage that consumes, and answers for what it takes: that is delivered, or
 * counted and logged as dropped with the reason, or else its sender is still waiting and is told of the failure.
 *
 *     queue ──> batcher, if the stage gathers ──> courier ──> stage
 *
 * Ownership: the stage outlives its queue. Threads: the loop's. */
#pragma once

#include "pipeline/pieces.h"

typedef struct pc_queue pc_queue;
typedef struct pc_queue_entry pc_queue_entry;

/* `sharers` is how many queues divide the memory for waiting data. NULL when memory runs out. */
pc_queue *pc_queue_create(pc_stage *stage, size_t sharers);
void pc_queue_close(pc_queue **closing); /* once it is empty; clears *closing, which may be NULL */

/* Taking is in two steps, so that several queues can take a request together or not at all. The first takes over the
 * pieces (pc_pieces_for_queue) if it succeeds, and then one of the other two must follow, which cannot fail. */
pc_status pc_queue_reserve(pc_queue *queue, pc_pieces *pieces, pc_queue_entry **out, pc_error *err);
void pc_queue_commit(pc_queue_entry *entry, pc_completion completion);
void pc_queue_cancel(pc_queue_entry *entry);

bool pc_queue_is_empty(const pc_queue *queue);

/* After either of these a queue gathers no more, and takes promised data however full it is. With the first, its stage
 * is stopping: it retries sooner, and only for a few seconds more. With the second it runs on after a reload, and tells
 * senders that wait for a turn or a retry to come back. */
void pc_queue_hurry(pc_queue *queue);
void pc_queue_retire(pc_queue *queue);

/* Time is up at a stop: fails all that waits or comes, and aborts what is under way. */
void pc_queue_abandon(pc_queue *queue);

/* Time is up at a reload: tells each sender that waits or comes of success, and answers for its data from then on. */
void pc_queue_release_senders(pc_queue *queue);

/* Moves as much of what waits as the heir has room for, and keeps the rest waiting. Without an heir, it is attempted.
 * No sender waits at `queue`, and both stages have a `form`. */
void pc_queue_hand_over(pc_queue *queue, pc_queue *heir);
