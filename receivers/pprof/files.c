#include "receivers/pprof/files.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

/* On the disk thread. */

/* Only regular files count: opening a pipe would block the thread. */
static void note_match(void *context, const char *path, const struct stat *status) {
    pc_file_rounds *rounds = context;
    pc_matched_file match = {.trouble = status ? 0 : errno, .modified_ns = status ? pc_unix_ns(status->st_mtim) : 0};
    if (status && !S_ISREG(status->st_mode)) return;
    match.path = pc_arena_copy(&rounds->paths, pc_str_of(path));
    if (!match.path || !PC_TABLE_PUSH(&rounds->matches, match))
        pc_error_set(&rounds->error, "the memory budget has no room to list every file");
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(((const pc_matched_file *)a)->path, ((const pc_matched_file *)b)->path);
}

static void list_files(pc_job *job) {
    pc_file_rounds *rounds = PC_CONTAINER_OF(job, pc_file_rounds, job);
    *rounds->error.text = '\0';
    pc_glob_walk(rounds->config->globs, note_match, rounds);
    uint32_t count = rounds->matches.count, kept = 0;
    pc_matched_file *matches = rounds->matches.writable;
    if (count) qsort(matches, count, sizeof *matches, compare_paths);
    for (uint32_t i = 0; i < count; i++)
        if (kept == 0 || compare_paths(&matches[kept - 1], &matches[i]) != 0) matches[kept++] = matches[i];
    rounds->matches.count = kept;
}

static pc_status read_match(const pc_matched_file *match, size_t max_bytes, pc_buf *bytes, pc_blob **out,
                            pc_error *err) {
    errno = match->trouble;
    if (match->trouble) return pc_fail_errno(err, "cannot look at it");
    PC_TRY(pc_file_read(match->path, max_bytes, bytes, err));
    *out = pc_blob_take(bytes);
    return *out ? PC_OK : pc_fail_nomem(err);
}

static void read_file(pc_job *job) {
    pc_file_rounds *rounds = PC_CONTAINER_OF(job, pc_file_rounds, job);
    pc_buf bytes = {0};
    pc_memory_begin_request(0, false);
    pc_status status =
        read_match(&rounds->matches.at[rounds->next++], rounds->max_bytes, &bytes, &rounds->content, &rounds->error);
    pc_memory_end_request(status, &rounds->error);
    pc_buf_free(&bytes);
}

/* On the loop. */

static void on_read(pc_job *job);

static void go_to_disk(pc_file_rounds *rounds, pc_job job) {
    rounds->job = job;
    rounds->is_on_disk = true;
    pc_pool_submit(rounds->errand.stage->disk, &rounds->job);
}

static void read_next(pc_errand *errand) {
    pc_file_rounds *rounds = PC_CONTAINER_OF(errand, pc_file_rounds, errand);
    if (rounds->next < rounds->matches.count && !errand->is_stopping) {
        go_to_disk(rounds, (pc_job){.work = read_file, .done = on_read});
        return;
    }
    PC_TABLE_RELEASE(&rounds->matches);
    pc_arena_free(&rounds->paths);
    rounds->next = 0;
    pc_errand_repeat(errand);
}

/* A profile without a time gets its file's, so that reading it again makes no new point. */
static void on_read(pc_job *job) {
    pc_file_rounds *rounds = PC_CONTAINER_OF(job, pc_file_rounds, job);
    const pc_matched_file *match = &rounds->matches.at[rounds->next - 1];
    pc_offer offer = {rounds->content, match->path, {.time_ns = match->modified_ns}};
    rounds->content = NULL;
    rounds->is_on_disk = false;
    if (offer.bytes) {
        pc_errand_offer(&rounds->errand, offer);
        return;
    }
    pc_errand_note_failure(&rounds->errand, match->path, rounds->error.text);
    read_next(&rounds->errand);
}

static void on_listed(pc_job *job) {
    pc_file_rounds *rounds = PC_CONTAINER_OF(job, pc_file_rounds, job);
    const char *pattern = rounds->config->include;
    rounds->is_on_disk = false;
    if (*rounds->error.text)
        pc_errand_note_failure(&rounds->errand, pattern, rounds->error.text);
    else if (rounds->matches.count == 0 && !rounds->had_no_match)
        pc_log(PC_LOG_WARN, rounds->errand.stage->id, "No file matches %s yet", pattern);
    rounds->had_no_match |= rounds->matches.count == 0;
    read_next(&rounds->errand);
}

static void begin_round(pc_errand *errand) {
    go_to_disk(PC_CONTAINER_OF(errand, pc_file_rounds, errand), (pc_job){.work = list_files, .done = on_listed});
}

pc_status pc_file_rounds_start(pc_file_rounds *rounds, const pc_stage *stage, const pc_pprof_file_config *config,
                               pc_error *err) {
    *rounds = (pc_file_rounds){
        .errand = {stage, &config->schedule, PC_BY_OTHER_MEANS, &rounds->log, begin_round, .on_settled = read_next},
        .config = config,
        .max_bytes = pc_scrape_limit(stage)};
    return pc_errand_start(&rounds->errand, err);
}

bool pc_file_rounds_drain(pc_file_rounds *rounds) {
    pc_errand_hurry(&rounds->errand);
    return !rounds->is_on_disk && !rounds->errand.offer.bytes;
}

void pc_file_rounds_stop(pc_file_rounds *rounds) {
    pc_errand_close(&rounds->errand);
}
