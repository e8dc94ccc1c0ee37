/* base/log.h: the daemon's log, in the Collector's two encodings. It goes to standard error until it is opened.
 * A message is always one line: control characters in it are escaped. `source` names the component, or is NULL.
 * Threads: any may log, also while another configures. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/log_outputs.h"

typedef enum { PC_LOG_DEBUG, PC_LOG_INFO, PC_LOG_WARN, PC_LOG_ERROR, PC_LOG_NOTHING } pc_log_level;
typedef enum { PC_LOG_CONSOLE, PC_LOG_JSON } pc_log_encoding;

void pc_log_configure(pc_log_level least, pc_log_encoding encoding);

/* Of equal messages in one tick, the `initial` ones are logged and then one in `thereafter`. A tick of 0 logs all. */
typedef struct {
    uint64_t tick_ms;
    uint32_t initial, thereafter;
} pc_log_sampling;

typedef struct {
    pc_log_level least;
    pc_log_encoding encoding;
    pc_log_sampling sampling;
    pc_log_paths paths, error_paths; /* the second hear of entries that could not be written */
    pc_str fields;                   /* JSON members for every entry */
} pc_log_settings;

/* Opens the files anew, and keeps no pointer into `settings`. A failure changes nothing. */
pc_status pc_log_open(const pc_log_settings *settings, pc_error *err);

/* While one is listed, entries whose `source` is this very pointer also state the kind: ids of two kinds may be equal.
 */
typedef struct pc_log_source {
    const char *id, *kind;
    LIST_ENTRY(pc_log_source) link;
} pc_log_source;

void pc_log_list_source(pc_log_source *source);
void pc_log_unlist_source(pc_log_source *source);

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
