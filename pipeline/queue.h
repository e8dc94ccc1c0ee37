/* pipeline/queue.h: stands in front of each stage that consumes, and answers for what it takes: that is delivered, or
 * stored, or counted and logged as dropped with the reason, or else its sender is still waiting and is told of the
 * failure.
 *
 *     queue ──> batcher, if the stage gathers ──> courier ──> stage
 *      ↓ ↑
 *     backlog, if it has storage
 *
 * Ownership: the stage outlives its queue. Threads: the loop's. */
#pragma once

#include "pipeline/lobby.h"
#include "pipeline/pieces.h"

typedef struct pc_queue pc_queue;
typedef struct pc_queue_entry pc_queue_entry;

/* `sharers` is how many queues divide the memory for waiting data. */
pc_status pc_queue_open(pc_stage *stage, size_t sharers, pc_queue **out, pc_error *err);
bool pc_queue_is_done(const pc_queue *queue); /* it has nothing left to deliver or to store */
void pc_queue_close(pc_queue **closing);      /* once it is done; clears *closing, which may be NULL */

/* Taking is in steps, so that several queues can take a request together or not at all:
 *
 *     reserve ──> secure ──> commit
 *        └───────────┴─────> cancel
 *
 * Reserving takes over the pieces (pc_pieces_for_queue) if it succeeds, and the next step must follow in the same turn
 * of the loop. Securing writes to storage, and may fail in a way that passes. Neither of the last two can fail.
 * Cancelling gives the pieces back. */
pc_status pc_queue_reserve(pc_queue *queue, pc_pieces *pieces, bool has_waited, pc_queue_entry **out, pc_error *err);
void pc_queue_secure(pc_queue_entry *entry, pc_completion completion);
void pc_queue_commit(pc_queue_entry *entry, pc_completion completion);
void pc_queue_cancel(pc_queue_entry *entry, pc_pieces *out);

/* After reserving has failed with PC_RETRY: the lobby in which the request now waits, or NULL if it is refused. */
pc_lobby *pc_queue_line_up(pc_queue *queue, pc_waiter *waiter);

/* When to commit. Where the sender waits for the stage, that may still fail and make it send the request again. So such
 * entries go first, the least reliable at their head, while the others can still be cancelled. */
typedef enum { PC_TURN_OF_NETWORK, PC_TURN_OF_LOCAL, PC_TURN_OF_SURE, PC_TURN_COUNT } pc_turn;

pc_turn pc_queue_turn(const pc_queue_entry *entry);

void pc_queue_flush(pc_queue *queue); /* what it has gathered leaves now */

/* After either of these a queue gathers and blocks no more, and takes promised data however full it is. With the first,
 * its stage is stopping: it retries sooner, and only for a few seconds more. With the second it runs on after a reload,
 * and tells senders that wait for a turn or a retry to come back. In both cases, what is stored stays there. */
void pc_queue_hurry(pc_queue *queue);
void pc_queue_retire(pc_queue *queue);

/* Time is up at a stop: fails all that waits or comes, and aborts what is under way. */
void pc_queue_abandon(pc_queue *queue);

/* Time is up at a reload: tells each sender that waits or comes of success, and answers for its data from then on. */
void pc_queue_release_senders(pc_queue *queue);

/* Moves as much of what waits as the heir has room for, and keeps the rest waiting. Without an heir, it is attempted.
 * No sender waits at `queue`, and both stages have a `form`. */
void pc_queue_hand_over(pc_queue *queue, pc_queue *heir);
