/* base/log_outputs.h: the streams and files that log entries are written to. NULL stands for standard error alone.
 * Threads: one at a time. */
#pragma once

#include "base/status.h"
#include "base/str.h"

/* Each is `stdout`, `stderr`, or the path of a file to create or append to. */
typedef struct {
    const char *const *at;
    size_t count;
} pc_log_paths;

typedef struct pc_log_outputs pc_log_outputs;

/* Close `*out` whether or not this succeeds. */
pc_status pc_log_outputs_open(pc_log_paths paths, pc_log_paths error_paths, pc_log_outputs **out, pc_error *err);
void pc_log_outputs_close(pc_log_outputs **closing); /* clears *closing, which may be NULL */

/* An output that fails is complained of once, until it has worked again. */
void pc_log_outputs_write(pc_log_outputs *outputs, pc_str entry);
void pc_log_outputs_complain(const pc_log_outputs *outputs, const char *complaint); /* to the error paths */
