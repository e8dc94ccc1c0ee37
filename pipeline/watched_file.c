#include "pipeline/watched_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

#define LARGEST_FILE_BYTES (4 * PC_MIB)

enum { LOOK_EVERY_MS = 500, SETTLE_MS = 100 };

static void swap(pc_buf *a, pc_buf *b) {
    pc_buf first = *a;
    *a = *b;
    *b = first;
}

static pc_status read_fresh(pc_watched_file *file, pc_error *err) {
    pc_buf_free(&file->fresh);
    PC_TRY(pc_file_read(file->path, LARGEST_FILE_BYTES, &file->fresh, err));
    if (file->may_be_empty || pc_str_trim(pc_buf_str(&file->fresh)).size) return PC_OK;
    return pc_fail(err, PC_INVALID, "%s is empty", file->path);
}

static pc_status take_fresh(pc_watched_file *file, pc_error *err) {
    if (file->take) PC_TRY_AT(file->take(file, pc_buf_str(&file->fresh), err), err, "%s", file->path);
    swap(&file->taken, &file->fresh);
    file->has_been_taken = true;
    return PC_OK;
}

pc_status pc_watched_file_load(pc_watched_file *file, pc_error *err) {
    if (!file->path) return PC_OK;
    PC_TRY(read_fresh(file, err));
    return take_fresh(file, err);
}

pc_status pc_watched_file_rehearse(pc_watched_file file, const pc_check *check, const char *key) {
    if (!check->reading->checks_files) return PC_OK;
    pc_error err;
    pc_status status = pc_watched_file_load(&file, &err);
    pc_watched_file_close(&file);
    return status == PC_OK ? PC_OK : pc_check_fail(check, key, "%s", err.text);
}

/* A pipe can be read once. To open it again would hold up the disk thread for good. */
static void look(pc_job *job) {
    pc_watched_file *file = PC_CONTAINER_OF(job, pc_watched_file, job);
    struct stat about;
    if (stat(file->path, &about) == 0 && !S_ISREG(about.st_mode))
        file->status = pc_fail(&file->error, PC_INVALID, "%s is not a regular file", file->path);
    else
        file->status = read_fresh(file, &file->error);
}

static void wait_for_next_look(pc_watched_file *file) {
    bool is_retry = !file->has_been_taken && file->retry_interval.ns;
    if (is_retry && file->max_retries && file->retries++ == file->max_retries)
        pc_log(PC_LOG_ERROR, file->stage->id, "Giving up on %s after %u retries", file->path, file->max_retries);
    else
        pc_timer_start(file->timer, is_retry ? pc_duration_ms(file->retry_interval) : LOOK_EVERY_MS);
}

static void report(pc_watched_file *file) {
    if (file->status != PC_OK && strcmp(file->error.text, file->reported.text) != 0)
        pc_log(PC_LOG_WARN, file->stage->id, "%s%s", file->error.text,
               file->has_been_taken ? "; its last content stays in force" : "");
    file->reported = file->status == PC_OK ? (pc_error){0} : file->error;
}

/* New content counts once two looks agree, so that half of a token that is being written is not taken for a token. */
static void on_looked(pc_job *job) {
    pc_watched_file *file = PC_CONTAINER_OF(job, pc_watched_file, job);
    file->is_reading = false;
    if (file->is_closing) return;
    pc_str fresh = pc_buf_str(&file->fresh);
    bool is_new = file->status == PC_OK && !(file->has_been_taken && pc_str_equal(fresh, pc_buf_str(&file->taken)));
    if (is_new && !(file->seen.at && pc_str_equal(fresh, pc_buf_str(&file->seen)))) {
        swap(&file->seen, &file->fresh);
        pc_timer_start(file->timer, SETTLE_MS);
        return;
    }
    if (is_new) file->status = take_fresh(file, &file->error);
    if (is_new && file->status == PC_OK) pc_log(PC_LOG_INFO, file->stage->id, "Reloaded %s", file->path);
    pc_buf_free(&file->seen);
    pc_buf_free(&file->fresh);
    report(file);
    wait_for_next_look(file);
}

static void on_due(void *context) {
    pc_watched_file *file = context;
    file->is_reading = true;
    file->job = (pc_job){.work = look, .done = on_looked};
    pc_pool_submit(file->stage->disk, &file->job);
}

pc_status pc_watched_file_follow(pc_watched_file *file, pc_error *err) {
    if (!file->path) return PC_OK;
    file->timer = pc_timer_create(file->stage->loop, on_due, file);
    if (!file->timer) return pc_fail_nomem(err);
    wait_for_next_look(file);
    return PC_OK;
}

bool pc_watched_file_drain(pc_watched_file *file) {
    file->is_closing = true;
    pc_timer_close(&file->timer);
    return !file->is_reading;
}

void pc_watched_file_close(pc_watched_file *file) {
    pc_timer_close(&file->timer);
    pc_buf_free(&file->taken);
    pc_buf_free(&file->seen);
    pc_buf_free(&file->fresh);
}
