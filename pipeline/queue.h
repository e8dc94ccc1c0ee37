/* pipeline/queue.h: stands in front of each stage that consumes: holds what it cannot take yet, and retries for it.
 * What a queue has taken is delivered, or counted and logged as dropped with the reason.
 * Ownership: the stage outlives its queue. Threads: the loop's. */
#pragma once

#include "pipeline/component.h"

typedef struct pc_queue pc_queue;
typedef struct pc_queue_entry pc_queue_entry;

/* `sharers` is how many queues divide the memory for waiting data. NULL when memory runs out. */
pc_queue *pc_queue_create(pc_stage *stage, size_t sharers);
void pc_queue_close(pc_queue **closing); /* once it is empty; clears *closing, which may be NULL */

/* Taking is in two steps, so that several queues can take a request together or not at all. The first takes over the
 * envelope's contents if it succeeds, and then one of the other two must follow, which cannot fail. */
pc_status pc_queue_reserve(pc_queue *queue, pc_envelope *envelope, pc_queue_entry **out, pc_error *err);
void pc_queue_commit(pc_queue_entry *entry, pc_completion completion);
void pc_queue_cancel(pc_queue_entry *entry);

/* The daemon is stopping: retry sooner, and only for a few seconds more. */
void pc_queue_hurry(pc_queue *queue);
/* Time is up: fail all that waits or comes, and abort what is under way. */
void pc_queue_abandon(pc_queue *queue);
bool pc_queue_is_empty(const pc_queue *queue);
