/* extensions/basicauth/doorman.h: decides on Basic credentials.
 *
 * Slow hashes run on one thread of their own, at a low priority, so guesses take neither the loop nor a worker. Only a
 * few wait for it, and fewer for one user; others are told to come back. A password that has proved right is
 * remembered, and its user passes the line. Ownership: a zeroed doorman is safe to stop. Threads: the loop's. */
#pragma once

#include "extensions/basicauth/users.h"
#include "net/auth.h"
#include "pipeline/pool.h"

typedef struct {
    pc_users users; /* may be replaced at any time */
    pc_pool *hasher;
    LIST_HEAD(, pc_trial) trials;
} pc_doorman;

pc_status pc_doorman_start(pc_doorman *doorman, uv_loop_t *loop, pc_error *err);
void pc_doorman_check(pc_doorman *doorman, pc_auth_check *check);
bool pc_doorman_is_idle(const pc_doorman *doorman);
void pc_doorman_stop(pc_doorman *doorman); /* once it is idle */
