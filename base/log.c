#include "base/log.h"

#include <stdio.h>
#include <time.h>

#include "base/text.h"

enum { PERIOD_SECONDS = 10, MESSAGES_PER_PERIOD = 5 };

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static pc_log_level least_level = PC_LOG_INFO;
static pc_log_encoding log_encoding;

void pc_log_configure(pc_log_level least, pc_log_encoding encoding) {
    least_level = least;
    log_encoding = encoding;
}

static void add_time(pc_buf *entry) {
    struct timespec now;
    struct tm utc;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &utc));
    pc_buf_printf(entry, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static void add_fields(pc_buf *entry, const char *source, const char *fields) {
    if (source) {
        pc_buf_add(entry, PC_STR("\"otelcol.component.id\": "));
        pc_buf_add_quoted(entry, pc_str_of(source));
    }
    if (fields) pc_buf_printf(entry, "%s%s", source ? ", " : "", fields);
}

static void add_console_entry(pc_buf *entry, pc_log_level level, const char *source, pc_str lines, const char *fields) {
    add_time(entry);
    pc_buf_printf(entry, "\t%s\t", level_names[level]);
    pc_buf_add(entry, lines);
    if (!source && !fields) return;
    pc_buf_add(entry, PC_STR("\t{"));
    add_fields(entry, source, fields);
    pc_buf_add_char(entry, '}');
}

static void add_json_entry(pc_buf *entry, pc_log_level level, const char *source, pc_str lines, const char *fields) {
    pc_buf_printf(entry, "{\"level\": \"%s\", \"ts\": \"", level_names[level]);
    add_time(entry);
    pc_buf_add(entry, PC_STR("\", \"msg\": "));
    pc_buf_add_quoted(entry, lines);
    if (source || fields) pc_buf_add(entry, PC_STR(", "));
    add_fields(entry, source, fields);
    pc_buf_add_char(entry, '}');
}

void pc_log_lines(pc_log_level level, const char *source, pc_str lines, const char *fields) {
    if (level < least_level) return;
    pc_buf entry = {0};
    (log_encoding == PC_LOG_JSON ? add_json_entry : add_console_entry)(&entry, level, source, lines, fields);
    pc_buf_add_char(&entry, '\n');
    pc_str text = entry.failed ? PC_STR("a log message was lost for want of memory\n") : pc_buf_str(&entry);
    fwrite(text.at, 1, text.size, stderr); /* one call, so that threads do not interleave */
    pc_buf_free(&entry);
}

PC_PRINTF(4, 0)
static void log_formatted(pc_log_level level, const char *source, unsigned skipped, const char *format, va_list args) {
    if (level < least_level) return;
    char raw[1024], fields[48];
    vsnprintf(raw, sizeof raw, format, args);
    snprintf(fields, sizeof fields, "\"similar messages skipped\": %u", skipped);
    pc_buf message = {0};
    pc_buf_add_printable(&message, pc_str_of(raw));
    pc_log_lines(level, source, pc_buf_str(&message), skipped ? fields : NULL);
    pc_buf_free(&message);
}

void pc_log(pc_log_level level, const char *source, const char *format, ...) {
    va_list args;
    va_start(args, format);
    log_formatted(level, source, 0, format, args);
    va_end(args);
}

void pc_log_limited(pc_log_limit *limit, pc_log_level level, const char *source, const char *format, ...) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t period = now.tv_sec / PERIOD_SECONDS;
    if (atomic_exchange(&limit->period, period) != period) limit->seen = 0;
    if (++limit->seen > MESSAGES_PER_PERIOD) {
        limit->skipped++;
        return;
    }
    va_list args;
    va_start(args, format);
    log_formatted(level, source, atomic_exchange(&limit->skipped, 0), format, args);
    va_end(args);
}
