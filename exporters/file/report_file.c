#include "exporters/file/file.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/collapsed.h"

static pc_status write_report(pc_report_file *file, pc_buf *text, pc_error *err) {
    const pc_file_config *config = file->stage->config;
    const pc_batch *merged;
    PC_TRY(pc_report_merged(&file->report, &merged, err));
    file->bytes = file->report.bytes;
    PC_TRY(pc_collapsed_write(merged, config->selector, text, err));
    return pc_file_replace(file->real_path, pc_buf_str(text), err);
}

static void flush_on_disk(pc_job *job) {
    pc_report_file *file = PC_CONTAINER_OF(job, pc_report_file, flush);
    pc_buf text = {0};
    file->flushed.status = write_report(file, &text, &file->flushed.error);
    pc_buf_free(&text);
}

static void on_flushed(pc_job *job) {
    pc_report_file *file = PC_CONTAINER_OF(job, pc_report_file, flush);
    file->is_flushing = false;
    if (file->flushed.status != PC_OK && file->is_closing && !file->is_stale) {
        pc_log(PC_LOG_ERROR, file->stage->id, "Dropping data that the report lacks: %s", file->flushed.error.text);
    } else if (file->flushed.status != PC_OK) {
        pc_log_limited(&file->failure_log, PC_LOG_WARN, file->stage->id, "Writing the report failed. Will retry: %s",
                       file->flushed.error.text);
        file->is_stale = true;
    }
    if (file->is_stale) pc_report_file_changed(file);
}

static void flush(void *context) {
    pc_report_file *file = context;
    if (!file->is_stale || file->is_flushing) return;
    file->is_stale = false;
    file->is_flushing = true;
    pc_pool_submit(file->stage->disk, &file->flush);
}

/* A report is renamed into place, which must replace the file itself, and never a device or a link to the file. */
pc_status pc_report_file_open(pc_report_file *file, const pc_stage *stage, int fd, pc_error *err) {
    const pc_file_config *config = stage->config;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return pc_fail(err, PC_INVALID, "a report needs a regular file, which %s is not", config->path);
    file->stage = stage;
    file->flush = (pc_job){.work = flush_on_disk, .done = on_flushed};
    file->real_path = realpath(config->path, NULL);
    if (!file->real_path) return pc_fail_errno(err, "cannot resolve %s", config->path);
    file->timer = pc_timer_create(stage->loop, flush, file);
    return file->timer ? PC_OK : pc_fail_nomem(err);
}

/* Merging and writing take a few times the report's size again, and must always be possible. */
pc_status pc_report_file_admit(const pc_report_file *file, pc_error *err) {
    size_t most_bytes = pc_memory_intake_limit() / 4;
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
