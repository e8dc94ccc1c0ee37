#include "exporters/file/backups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "exporters/file/names.h"

#define DAY_MS INT64_C(86400000)

typedef struct {
    int64_t time_ms;
    const char *name;
} backup;

typedef struct {
    pc_targets *targets;
    const pc_target *target;
    const char *spared; /* the one just made, which a clock that was set back could make seem the oldest; or "" */
    PC_TABLE(backup) found;
} pruning;

static int64_t to_ms(struct timespec time) {
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return to_ms(now);
}

static pc_status find(pruning *p, pc_error *err) {
    const pc_file_config *config = p->targets->config;
    pc_listing *listing = &p->targets->listing;
    PC_TRY(pc_listing_read(listing, p->targets->folder, err));
    pc_file_name prefix = pc_backup_prefix(config, p->target->name);
    pc_span candidates = pc_listing_find(listing, pc_str_of(prefix.text));
    for (uint32_t i = candidates.start; i < pc_span_end(candidates); i++) {
        backup each = {.name = listing->names.at[i]};
        if (!pc_backup_time(config, p->target->name, each.name, &each.time_ms)) continue;
        if (strcmp(each.name, p->spared) != 0 && !PC_TABLE_PUSH(&p->found, each)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static int newest_first(const void *left, const void *right) {
    const backup *a = left, *b = right;
    return (a->time_ms < b->time_ms) - (a->time_ms > b->time_ms);
}

static pc_status delete_surplus(pruning *p, pc_error *err) {
    const pc_file_rotation *limits = &p->targets->config->rotation;
    if (p->found.count) qsort(p->found.writable, p->found.count, sizeof(backup), newest_first);
    int64_t oldest_ms = limits->max_days ? now_ms() - limits->max_days * DAY_MS : INT64_MIN;
    uint32_t kept = *p->spared != '\0';
    pc_status status = PC_OK;
    PC_EACH (each, p->found) {
        if (each->time_ms >= oldest_ms && (!limits->max_backups || kept < limits->max_backups))
            kept++;
        else if (unlinkat(p->targets->folder, each->name, 0) != 0 && errno != ENOENT)
            status = pc_fail_errno(err, "cannot delete %s", each->name);
    }
    return status;
}

static void prune(pc_targets *targets, const pc_target *target, const char *spared) {
    static pc_log_limit failure_log;
    if (!targets->config->rotation.max_backups && !targets->config->rotation.max_days) return;
    pruning p = {.targets = targets, .target = target, .spared = spared};
    pc_error err;
    if (find(&p, &err) != PC_OK || delete_surplus(&p, &err) != PC_OK)
        pc_log_limited(&failure_log, PC_LOG_WARN, targets->id, "Pruning the backups of %s failed: %s", target->label,
                       err.text);
    PC_TABLE_RELEASE(&p.found);
}

void pc_backups_prune(pc_targets *targets, const pc_target *target) {
    prune(targets, target, "");
}

/* Some file systems, such as NFS, lack the flag. There the lock on `from` keeps other exporters away from `to`. */
static bool rename_to_new(int folder, const char *from, const char *to) {
    if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0) return true;
    if (errno != EINVAL && errno != ENOSYS) return false;
    struct stat status;
    if (fstatat(folder, to, &status, AT_SYMLINK_NOFOLLOW) != 0) return renameat(folder, from, folder, to) == 0;
    errno = EEXIST;
    return false;
}

/* Takes the first millisecond from `*time_ms` on whose name is free. */
static pc_status set_aside(pc_targets *targets, const pc_target *target, int64_t *time_ms, pc_error *err) {
    pc_file_name name = pc_backup_name(targets->config, target->name, *time_ms);
    while (!rename_to_new(targets->folder, target->name, name.text)) {
        if (errno != EEXIST) return pc_fail_errno(err, "cannot rename %s to %s", target->label, name.text);
        name = pc_backup_name(targets->config, target->name, ++*time_ms);
    }
    prune(targets, target, name.text);
    return PC_OK;
}

/* Times only go up, so that names sort in the order of their data. */
pc_status pc_backup_make(pc_targets *targets, const pc_target *target, pc_error *err) {
    int64_t time_ms = now_ms();
    targets->last_backup_ms = PC_MAX(time_ms, targets->last_backup_ms + 1);
    return set_aside(targets, target, &targets->last_backup_ms, err);
}

pc_status pc_backup_leftover(pc_targets *targets, const pc_target *target, pc_error *err) {
    struct stat status;
    int64_t time_ms = now_ms();
    if (fstat(target->fd, &status) == 0 && status.st_mtime > 0 && status.st_mtime <= time_ms / 1000)
        time_ms = to_ms(status.st_mtim);
    return set_aside(targets, target, &time_ms, err);
}

/* Closing has even a stream looked up by its name. */
static pc_status hold_anew(pc_targets *targets, pc_target *target, pc_error *err) {
    pc_target_close(targets, target);
    return pc_target_hold(targets, target, err);
}

pc_status pc_backup_outdated(pc_targets *targets, pc_target *target, pc_error *err) {
    if (target->is_nameless || pc_target_size(target) == 0) return PC_OK;
    PC_TRY(hold_anew(targets, target, err));
    PC_TRY(pc_backup_make(targets, target, err));
    pc_log(PC_LOG_INFO, targets->id, "Set %s aside as %s, as the new settings cannot continue it", target->label,
           pc_backup_name(targets->config, target->name, targets->last_backup_ms).text);
    return hold_anew(targets, target, err);
}
