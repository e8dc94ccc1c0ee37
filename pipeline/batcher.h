/* pipeline/batcher.h: gathers requests into lots, has a worker make each lot one batch, joined or added up, and cut
 * that to the stage's limits, and gives the pieces to the courier, in the order that the lots were closed. Ownership:
 * the stage and the courier outlive the batcher. Threads: the loop's. */
#pragma once

#include "pipeline/lot.h"

typedef struct pc_batcher pc_batcher;

/* If the stage does not gather, each request is a lot of its own. NULL when memory runs out. */
pc_batcher *pc_batcher_create(pc_stage *stage, pc_courier *courier);
void pc_batcher_close(pc_batcher **closing); /* once it is empty; clears *closing, which may be NULL */

void pc_batcher_add(pc_batcher *batcher, pc_lot *lot); /* takes over a lot of one request */

size_t pc_batcher_bytes(const pc_batcher *batcher);      /* of the requests that it holds, once decoded */
size_t pc_batcher_open_bytes(const pc_batcher *batcher); /* of those in open lots */

void pc_batcher_flush(pc_batcher *batcher);   /* closes the open lots */
void pc_batcher_abandon(pc_batcher *batcher); /* wait for memory no longer */
