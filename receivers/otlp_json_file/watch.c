/* Polls: which files there are, and which have changed. For one that has not, that costs one stat. */
#include "receivers/otlp_json_file/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "base/memory.h"
#include "base/number.h"

enum { LINGER_MS = 5000, MOST_TROUBLES = 4096 };

/* Troubles come up again at every poll. */
void pc_watch_warn_once(pc_watch *watch, const char *path, const char *why) {
    uint64_t hash = pc_hash(pc_hash(0, path, strlen(path)), why, strlen(why));
    pc_probe probe = pc_index_probe(&watch->troubles, hash);
    if (pc_probe_next(&probe)) return;
    if (watch->troubles.count < MOST_TROUBLES) pc_index_add(&watch->troubles, hash, 0);
    pc_log_limited(&watch->trouble_log, PC_LOG_WARN, watch->id, "Not reading %s: %s", path, why);
}

static uint64_t hash_inode(uint64_t device, uint64_t inode) {
    return pc_hash(device, &inode, sizeof inode);
}

static pc_tail *find(const pc_watch *watch, const struct stat *status) {
    pc_probe probe = pc_index_probe(&watch->by_inode, hash_inode(status->st_dev, status->st_ino));
    while (pc_probe_next(&probe)) {
        pc_tail *tail = watch->tails.at[probe.row];
        if (tail->device == status->st_dev && tail->inode == status->st_ino) return tail;
    }
    return NULL;
}

/* There must be room. */
static void index_row(pc_watch *watch, uint32_t row) {
    const pc_tail *tail = watch->tails.at[row];
    if (tail->presence != PC_TAIL_GHOST) pc_index_add(&watch->by_inode, hash_inode(tail->device, tail->inode), row);
}

/* In the slots that it has, so that this cannot fail. */
static void reindex(pc_watch *watch) {
    pc_index_clear(&watch->by_inode);
    for (uint32_t row = 0; row < watch->tails.count; row++) index_row(watch, row);
}

static bool is_too_old(const pc_watch *watch, const struct stat *status) {
    uint64_t limit_ns = watch->config->exclude_older_than.ns;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_ns =
        difftime(now.tv_sec, status->st_mtim.tv_sec) * 1e9 + (double)(now.tv_nsec - status->st_mtim.tv_nsec);
    return limit_ns && age_ns > (double)limit_ns;
}

static bool selects(pc_patterns patterns, const char *path) {
    return pc_glob_matches(patterns.included, path) && !pc_glob_matches(patterns.excluded, path);
}

/* A file whose content start_at leaves out is followed at any age, or its next line would bring all the others. */
static pc_tail *adopt(pc_watch *watch, const char *path, const struct stat *status) {
    bool was_there = watch->earlier && !selects(*watch->earlier, path);
    bool skips = was_there && watch->config->start_at == PC_START_AT_END;
    if (!skips && is_too_old(watch, status)) return NULL;
    bool has_room = pc_index_reserve(&watch->by_inode, watch->by_inode.count + 1);
    pc_tail *tail = has_room ? pc_tail_add(watch, path, status->st_dev, status->st_ino) : NULL;
    if (!tail) {
        pc_watch_warn_once(watch, path, "the memory budget has no room for another file");
        return NULL;
    }
    index_row(watch, watch->tails.count - 1);
    tail->found_in_poll = watch->polls;
    if (skips) tail->old_bytes = (uint64_t)status->st_size;
    if (!was_there || status->st_size == 0) tail->fresh_ms = pc_cursor_clock_ms();
    return tail;
}

static void rename_tail(pc_tail *tail, const char *path) {
    size_t bytes = strlen(path) + 1;
    char *room = strcmp(tail->path, path) != 0 ? pc_realloc(tail->path, bytes) : NULL;
    if (room) tail->path = memcpy(room, path, bytes);
}

static void wake(pc_tail *tail) {
    if (tail->state == PC_TAIL_IDLE) tail->state = PC_TAIL_WAITING;
}

static void visit(void *context, const char *path, const struct stat *status) {
    pc_watch *watch = context;
    int failure = errno;
    if ((status && S_ISDIR(status->st_mode)) || pc_glob_matches(watch->config->excluded, path)) return;
    if (!status || !S_ISREG(status->st_mode)) {
        pc_watch_warn_once(watch, path, status ? "it is not a regular file" : strerror(failure));
        return;
    }
    pc_tail *tail = find(watch, status);
    if (!tail) tail = adopt(watch, path, status);
    if (!tail || tail->matched_in_poll == watch->polls) return;
    tail->matched_in_poll = watch->polls;
    pc_tail_expect_copies(watch, tail);
    if (tail->presence != PC_TAIL_MATCHED) wake(tail);
    tail->presence = PC_TAIL_MATCHED;
    rename_tail(tail, path);
    if (pc_cursor_notice(&tail->cursor, status)) wake(tail);
}

/* Since when some file that has appeared is not known to be a copy or not; UINT64_MAX if there is none. */
static uint64_t undecided_since_ms(const pc_watch *watch) {
    uint64_t since_ms = UINT64_MAX;
    PC_EACH (each, watch->tails) {
        const pc_tail *tail = *each;
        if (pc_tail_may_be_copy(tail) && tail->state != PC_TAIL_IDLE && tail->cursor.fd >= 0)
            since_ms = PC_MIN(since_ms, tail->fresh_ms);
    }
    return since_ms;
}

/* Looks at a file that no longer matches, and says whether it is worth keeping. */
static bool follow_unmatched(const pc_watch *watch, pc_tail *tail, uint64_t undecided_ms) {
    /* A copy that is still undecided may itself be copied, and it is from here that both would go on. */
    if (undecided_ms != UINT64_MAX && tail->copied_until_poll >= watch->polls) pc_tail_expect_copies(watch, tail);
    if (tail->presence == PC_TAIL_MATCHED) {
        tail->presence = PC_TAIL_LEAVING;
        tail->left_ms = pc_cursor_clock_ms();
    }
    struct stat status;
    bool is_open = tail->cursor.fd >= 0 && fstat(tail->cursor.fd, &status) == 0;
    if (is_open && pc_cursor_notice(&tail->cursor, &status)) wake(tail);
    if (!is_open && tail->state == PC_TAIL_WAITING) tail->state = PC_TAIL_IDLE;
    uint64_t decided_ms = PC_MIN(undecided_ms, pc_cursor_clock_ms());
    uint64_t linger_ms = LINGER_MS + pc_duration_ms(watch->config->poll_interval);
    if (tail->state != PC_TAIL_IDLE || PC_MAX(tail->left_ms, tail->cursor.changed_ms) + linger_ms > decided_ms)
        return true;
    tail->presence = PC_TAIL_ELSEWHERE;
    return is_open && status.st_nlink > 0;
}

/* By a reload, as opposed to a rename. */
static bool is_dismissed(const pc_watch *watch, const pc_tail *tail) {
    pc_patterns current = {watch->config->included, watch->config->excluded};
    return watch->earlier && selects(*watch->earlier, tail->path) && !selects(current, tail->path);
}

static void sweep(pc_watch *watch) {
    uint64_t undecided_ms = undecided_since_ms(watch);
    uint32_t kept = 0;
    PC_EACH (each, watch->tails) {
        bool is_matched = (*each)->matched_in_poll == watch->polls;
        if (is_matched || (!is_dismissed(watch, *each) && follow_unmatched(watch, *each, undecided_ms)))
            watch->tails.writable[kept++] = *each;
        else
            pc_tail_free(watch, *each);
    }
    if (kept == watch->tails.count) return;
    watch->tails.count = kept;
    reindex(watch);
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp((*(const pc_tail_ref *)a)->path, (*(const pc_tail_ref *)b)->path);
}

/* A file is opened long before its turn may come, while it still has its name. The turn reports any failure. */
static void schedule(pc_watch *watch, pc_tail *tail) {
    pc_error ignored;
    pc_tail_open(watch, tail, tail->old_bytes > 0, &ignored);
    pc_tail_enqueue(watch, tail);
}

void pc_watch_poll(pc_watch *watch) {
    uint32_t known = watch->tails.count;
    watch->polls++;
    pc_glob_walk(watch->config->included, visit, watch);
    if (watch->tails.count > known + 1) {
        qsort(watch->tails.writable + known, watch->tails.count - known, sizeof(pc_tail_ref), compare_paths);
        reindex(watch);
    }
    sweep(watch);
    PC_EACH (each, watch->tails)
        if ((*each)->state == PC_TAIL_WAITING) schedule(watch, *each);
}

/* Connections need descriptors too. */
static uint64_t choose_most_open(uint64_t wanted) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? PC_MIN(wanted, limit.rlim_cur / 2) : wanted;
}

static void announce(const pc_watch *watch) {
    const pc_json_file_config *config = watch->config;
    uint32_t count = watch->tails.count;
    if (count == 0)
        pc_log(PC_LOG_WARN, watch->id, "No file matches %s%s yet", config->include.at[0],
               config->include.count > 1 ? " or the other patterns" : "");
    else if (watch->polls > 1)
        pc_log(PC_LOG_INFO, watch->id, "Going on with %" PRIu32 " file%s", count, pc_plural(count));
    else
        pc_log(PC_LOG_INFO, watch->id, "Watching %" PRIu32 " file%s from the %s", count, pc_plural(count),
               config->start_at == PC_START_AT_END ? "end; `start_at: beginning` also reads what is there"
                                                   : "beginning");
}

void pc_watch_start(pc_watch *watch, const char *id, const pc_json_file_config *config, pc_line_rules rules,
                    pc_patterns earlier) {
    watch->id = id;
    watch->config = config;
    watch->rules = rules;
    watch->most_open = choose_most_open(config->max_concurrent_files);
    TAILQ_INIT(&watch->due);
    if (TAILQ_EMPTY(&watch->open)) TAILQ_INIT(&watch->open);
    watch->earlier = &earlier;
    pc_watch_poll(watch);
    watch->earlier = NULL;
    pc_watch_close_surplus(watch);
    announce(watch);
}

void pc_watch_move(pc_watch *to, pc_watch *from) {
    *to = *from;
    to->config = NULL;
    to->bytes_out = 0;
    TAILQ_INIT(&to->due);
    TAILQ_INIT(&to->open);
    TAILQ_CONCAT(&to->open, &from->open, open_link);
    PC_EACH (each, to->tails) (*each)->state = PC_TAIL_WAITING;
    *from = (pc_watch){0};
}

void pc_watch_close(pc_watch *watch) {
    PC_EACH (each, watch->tails) pc_tail_free(watch, *each);
    if (watch->skipped_lines) pc_log(PC_LOG_ERROR, watch->id, "Lines skipped in all: %" PRIu64, watch->skipped_lines);
    PC_TABLE_RELEASE(&watch->tails);
    pc_index_free(&watch->by_inode);
    pc_index_free(&watch->troubles);
}
