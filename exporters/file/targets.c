#include "exporters/file/targets.h"

#include <sys/file.h>
#include <unistd.h>

static size_t bucket_of(const pc_targets *targets, const char *path) {
    return pc_hash(0, path, strlen(path)) % PC_COUNT(targets->buckets);
}

pc_target *pc_targets_find(const pc_targets *targets, const char *path) {
    if (!path) return targets->only;
    pc_target *target;
    LIST_FOREACH (target, &targets->buckets[bucket_of(targets, path)], in_bucket)
        if (strcmp(target->path, path) == 0) break;
    return target;
}

static void enlist(pc_targets *targets, pc_target *target) {
    target->report.format = targets->config->format;
    target->report.selector = targets->config->selector;
    LIST_INSERT_HEAD(&targets->buckets[bucket_of(targets, target->path)], target, in_bucket);
    TAILQ_INSERT_TAIL(&targets->all, target, in_all);
    targets->count++;
}

static void delist(pc_targets *targets, pc_target *target) {
    LIST_REMOVE(target, in_bucket);
    TAILQ_REMOVE(&targets->all, target, in_all);
    targets->count--;
}

static pc_status add(pc_targets *targets, const char *path, pc_target **out, pc_error *err) {
    size_t size = strlen(path) + 1;
    pc_target *target = *out = pc_alloc_zeroed(1, sizeof *target + size);
    if (!target) return pc_fail_nomem(err);
    target->fd = -1;
    target->label = memcpy(target->path, path, size);
    const char *slash = strrchr(target->path, '/');
    target->name = slash ? slash + 1 : target->path;
    enlist(targets, target);
    return PC_OK;
}

pc_status pc_targets_find_or_add(pc_targets *targets, const char *path, pc_target **out, pc_error *err) {
    *out = pc_targets_find(targets, path);
    return *out || !path ? PC_OK : add(targets, path, out, err);
}

void pc_target_close(pc_targets *targets, pc_target *target) {
    if (target->fd < 0) return;
    close(target->fd);
    target->fd = -1;
    TAILQ_REMOVE(&targets->open, target, in_open);
    targets->open_count--;
}

void pc_targets_remove(pc_targets *targets, pc_target *target) {
    if (target == targets->only) return;
    pc_target_close(targets, target);
    delist(targets, target);
    pc_report_free(&target->report);
    pc_free(target);
}

static void remove_all(pc_targets *targets) {
    targets->only = NULL;
    for (pc_target *target = TAILQ_FIRST(&targets->all), *next; target; target = next) {
        next = TAILQ_NEXT(target, in_all);
        pc_targets_remove(targets, target);
    }
}

void pc_targets_let_go(pc_targets *targets) {
    if (targets->only && targets->only->is_nameless)
        flock(targets->only->fd, LOCK_UN);
    else
        while (targets->open_count) pc_target_close(targets, TAILQ_FIRST(&targets->open));
}

void pc_targets_take_all(pc_targets *targets, pc_targets *from) {
    remove_all(targets);
    for (pc_target *target; (target = TAILQ_FIRST(&from->all));) {
        delist(from, target);
        enlist(targets, target);
    }
    targets->only = from->only;
    from->only = NULL;
    if (targets->only) targets->only->label = targets->config->path;
}

void pc_targets_init(pc_targets *targets, const pc_file_config *config, const char *id) {
    *targets = (pc_targets){.config = config, .id = id, .folder = -1};
    TAILQ_INIT(&targets->all);
    TAILQ_INIT(&targets->open);
}

void pc_targets_free(pc_targets *targets) {
    pc_listing_clear(&targets->listing);
    pc_history_free(&targets->history);
    remove_all(targets);
    if (targets->folder >= 0) close(targets->folder);
}
