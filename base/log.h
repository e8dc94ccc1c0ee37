/* base/log.h: the daemon's log on standard error, in the Collector's two encodings.
 * A message is always one line: control characters in it are escaped. `source` names the component, or is NULL.
 * Threads: any may log; configure before others start. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/status.h"
#include "base/str.h"

typedef enum { PC_LOG_DEBUG, PC_LOG_INFO, PC_LOG_WARN, PC_LOG_ERROR } pc_log_level;
typedef enum { PC_LOG_CONSOLE, PC_LOG_JSON } pc_log_encoding;

void pc_log_configure(pc_log_level least, pc_log_encoding encoding);

void pc_log(pc_log_level level, const char *source, const char *format, ...) PC_PRINTF(3, 4);

/* For messages that traffic can trigger: a few get through in each period, and the next says how many did not. */
typedef struct {
    _Atomic int64_t period;
    atomic_uint seen, skipped;
} pc_log_limit;

void pc_log_limited(pc_log_limit *limit, pc_log_level level, const char *source, const char *format, ...)
    PC_PRINTF(4, 5);

/* Logs lines that the caller has already made printable, with `fields` (JSON members such as "\"n\": 1") or NULL. */
void pc_log_lines(pc_log_level level, const char *source, pc_str lines, const char *fields);
