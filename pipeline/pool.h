/* pipeline/pool.h: threads that work for the loop. Jobs start in order, so a pool of one runs them one after another.
 * Ownership: a job is its submitter's, and stays put until its `done`. Threads: all calls are the loop's. */
#pragma once

#include "base/loop.h"
#include "base/status.h"

/* Embed one in what the job needs. */
typedef struct pc_job {
    void (*work)(struct pc_job *job); /* on a thread of the pool */
    void (*done)(struct pc_job *job); /* then on the loop */
    pc_letter letter;
} pc_job;

typedef struct pc_pool pc_pool;

/* Close `*out` whether or not this succeeds. */
pc_status pc_pool_start(uv_loop_t *loop, const char *name, unsigned threads, pc_pool **out, pc_error *err);
void pc_pool_submit(pc_pool *pool, pc_job *job);
void pc_pool_close(pc_pool **closing); /* once every job is done; clears *closing, which may be NULL */
