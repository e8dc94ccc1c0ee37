#include "exporters/file/file.h"

#include <stdlib.h>

#include "base/file.h"

enum { RETRY_MS = 1000 };

static void flush_on_disk(pc_job *job) {
    pc_report_file *file = PC_CONTAINER_OF(job, pc_report_file, flush);
    file->flushed.status = pc_file_replace(file->real_path, pc_report_write, &file->report, &file->flushed.error);
    file->bytes = file->report.bytes;
    const char *gap = pc_report_is_empty(&file->report) ? "the report is empty: no profile so far has its metric"
                                                        : file->report.omission.text;
    if (*gap) pc_log_limited(&file->gap_log, PC_LOG_WARN, file->stage->id, "%s: %s", file->real_path, gap);
}

static void on_flushed(pc_job *job) {
    pc_report_file *file = PC_CONTAINER_OF(job, pc_report_file, flush);
    file->is_flushing = false;
    file->is_failing = file->flushed.status != PC_OK;
    if (file->is_failing && file->is_closing && !file->is_stale) {
        pc_log(PC_LOG_ERROR, file->stage->id, "Dropping data that the report lacks: %s", file->flushed.error.text);
    } else if (file->is_failing) {
        pc_log_limited(&file->failure_log, PC_LOG_WARN, file->stage->id, "Writing the report failed. Will retry: %s",
                       file->flushed.error.text);
        file->is_stale = true;
        pc_timer_start(file->timer, RETRY_MS);
    } else if (file->is_stale) {
        pc_report_file_changed(file);
    }
}

static void flush(void *context) {
    pc_report_file *file = context;
    if (!file->is_stale || file->is_flushing) return;
    file->is_stale = false;
    file->is_flushing = true;
    pc_pool_submit(file->stage->disk, &file->flush);
}

/* A report is renamed into place, which must replace the file itself and not a link to it. */
pc_status pc_report_file_open(pc_report_file *file, const pc_stage *stage, pc_error *err) {
    const pc_file_config *config = stage->config;
    file->stage = stage;
    file->report = (pc_report){.format = pc_format_named("collapsed"), .selector = config->selector};
    file->flush = (pc_job){.work = flush_on_disk, .done = on_flushed};
    file->real_path = realpath(config->path, NULL);
    if (!file->real_path) return pc_fail_errno(err, "cannot resolve %s", config->path);
    file->timer = pc_timer_create(stage->loop, flush, file);
    return file->timer ? PC_OK : pc_fail_nomem(err);
}

/* Merging takes a few times the report's size again, and must always be possible. */
pc_status pc_report_file_admit(const pc_report_file *file, pc_error *err) {
    size_t most_bytes = pc_memory_intake_limit() / 4;
    if (file->is_failing) return pc_fail(err, PC_RETRY, "the report cannot be written");
    if (file->bytes <= most_bytes) return PC_OK;
    return pc_fail(err, PC_RETRY, "the report has outgrown its share of the memory budget, %zu bytes", most_bytes);
}

pc_status pc_report_file_add(pc_report_file *file, const pc_batch *part, pc_error *err) {
    PC_TRY(pc_report_add(&file->report, part, err));
    file->bytes = file->report.bytes;
    return PC_OK;
}

void pc_report_file_changed(pc_report_file *file) {
    const pc_file_config *config = file->stage->config;
    file->is_stale = true;
    if (!pc_timer_is_started(file->timer)) pc_timer_start(file->timer, pc_duration_ms(config->flush_interval));
}

bool pc_report_file_drain(pc_report_file *file) {
    file->is_closing = true;
    flush(file);
    return !file->is_flushing;
}

void pc_report_file_close(pc_report_file *file) {
    pc_timer_close(&file->timer);
    pc_report_free(&file->report);
    free(file->real_path);
}
