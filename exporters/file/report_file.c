#include "exporters/file/file.h"

#include <stdlib.h>

#include "base/file.h"
#include "formats/collapsed.h"

enum { RETRY_MS = 1000 };

static void warn_of_gaps(pc_report_file *file, const pc_batch *merged, const pc_quantity *quantity) {
    if (quantity->misfit) {
        pc_quantity_type type = quantity->misfit->sample_type;
        pc_log_limited(&file->gap_log, PC_LOG_WARN, file->stage->id,
                       "The report leaves out %.*s/%.*s that is of another kind, or cannot be brought to its unit",
                       PC_STR_ARG(merged->strings.at[type.type]), PC_STR_ARG(merged->strings.at[type.unit]));
    } else if (merged->profiles.count == 0) {
        pc_log_limited(&file->gap_log, PC_LOG_WARN, file->stage->id,
                       "The report is empty: no profile so far has its metric");
    }
}

static pc_status write_report(void *context, pc_sink sink, pc_error *err) {
    pc_report_file *file = context;
    const pc_file_config *config = file->stage->config;
    const pc_batch *merged;
    PC_TRY(pc_report_merged(&file->report, &merged, err));
    file->bytes = file->report.bytes;
    pc_quantity quantity;
    pc_status status = pc_quantity_choose(&quantity, merged, config->selector, err);
    if (status == PC_OK) status = pc_collapsed_write(merged, &quantity, sink, err);
    if (status == PC_OK) warn_of_gaps(file, merged, &quantity);
    pc_quantity_free(&quantity);
    return status;
}

static void flush_on_disk(pc_job *job) {
    pc_report_file *file = PC_CONTAINER_OF(job, pc_report_file, flush);
    file->flushed.status = pc_file_replace(file->real_path, write_report, file, &file->flushed.error);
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
