/* How a target's file is opened, locked and replaced. */
#include "exporters/file/targets.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporters/file/names.h"

enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC, FILE_FLAGS = O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC };

static void make_room(pc_targets *targets) {
    if (targets->open_count < targets->config->group_by.max_open_files) return;
    (targets->config->is_report ? pc_target_close : pc_targets_remove)(targets, TAILQ_FIRST(&targets->open));
}

static pc_status enter_root(pc_targets *targets, const char *path, pc_error *err) {
    char root[PATH_MAX + 2];
    snprintf(root, sizeof root, "%.*s.", (int)targets->root_bytes, path);
    if (targets->folder >= 0) close(targets->folder);
    targets->folder = open(root, FOLDER_FLAGS);
    if (targets->folder < 0 && targets->config->group_by.enabled) {
        PC_TRY(pc_file_make_parents(root, targets->config->directory_mode, err));
        targets->folder = open(root, FOLDER_FLAGS);
    }
    return targets->folder < 0 ? pc_fail_errno(err, "cannot open the folder of %s", path) : PC_OK;
}

static pc_status fail_to_open(const pc_targets *targets, const pc_target *target, const char *name, pc_error *err) {
    pc_error_set_errno(err, "cannot open %s", target->label);
    struct stat status;
    if (fstatat(targets->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
        pc_error_set(err, "cannot open %s: %s is a symbolic link, which is not followed", target->label, name);
    return PC_IO;
}

/* Goes down name by name, so that no link is followed, not even one that appears meanwhile. */
static pc_status enter_folder(pc_targets *targets, const pc_target *target, pc_error *err) {
    PC_TRY(enter_root(targets, target->path, err));
    for (const char *next = target->path + targets->root_bytes; next < target->name;) {
        pc_file_name name;
        int size = (int)strcspn(next, "/");
        snprintf(name.text, sizeof name.text, "%.*s", size, next);
        next += size + 1;
        if (mkdirat(targets->folder, name.text, targets->config->directory_mode) != 0 && errno != EEXIST)
            return pc_fail_errno(err, "cannot create a folder for %s", target->label);
        int inner = openat(targets->folder, name.text, FOLDER_FLAGS | O_NOFOLLOW);
        if (inner < 0) return fail_to_open(targets, target, name.text, err);
        close(targets->folder);
        targets->folder = inner;
    }
    return PC_OK;
}

static bool is_in_place(const pc_targets *targets, const pc_target *target) {
    struct stat held, named;
    return target->fd >= 0 && fstat(target->fd, &held) == 0 &&
           fstatat(targets->folder, target->name, &named, AT_SYMLINK_NOFOLLOW) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

static pc_status fail_as_special(const char *path, pc_error *err) {
    return pc_fail(err, PC_IO, "this output needs a regular file, which %s is not", path);
}

static pc_status fail_as_taken(const pc_target *target, pc_error *err) {
    return pc_fail(err, PC_IO, "another exporter is writing to %s", target->label);
}

/* Takes over the descriptor. */
static pc_status claim(pc_targets *targets, pc_target *target, int fd, pc_error *err) {
    target->fd = fd;
    TAILQ_INSERT_TAIL(&targets->open, target, in_open);
    targets->open_count++;
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_regular) return target->is_stream ? PC_OK : fail_as_special(target->label, err);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return fail_as_taken(target, err);
    /* A lock is worth nothing on a file that its last holder has just replaced. */
    return target->is_stream || is_in_place(targets, target) ? PC_OK : fail_as_taken(target, err);
}

static pc_status reopen(pc_targets *targets, pc_target *target, pc_error *err) {
    pc_target_close(targets, target);
    make_room(targets);
    int fd = openat(targets->folder, target->name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | FILE_FLAGS, 0644);
    if (fd < 0) return fail_to_open(targets, target, target->name, err);
    pc_status status = claim(targets, target, fd, err);
    if (status != PC_OK) pc_target_close(targets, target);
    return status;
}

pc_status pc_target_hold(pc_targets *targets, pc_target *target, pc_error *err) {
    if (target->is_stream && target->fd >= 0) return PC_OK;
    PC_TRY(enter_folder(targets, target, err));
    if (!is_in_place(targets, target)) return reopen(targets, target, err);
    TAILQ_REMOVE(&targets->open, target, in_open);
    TAILQ_INSERT_TAIL(&targets->open, target, in_open);
    return PC_OK;
}

uint64_t pc_target_size(const pc_target *target) {
    struct stat status;
    return fstat(target->fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

pc_status pc_target_replace(const pc_targets *targets, pc_target *target, pc_produce_fn *produce, void *context,
                            pc_error *err) {
    pc_file_name name = pc_draft_name(target->name);
    pc_draft draft = {.folder = targets->folder, .name = name.text, .final_name = target->name};
    PC_TRY_AT(pc_draft_start(&draft, err), err, "%s", target->label);
    flock(draft.fd, LOCK_EX | LOCK_NB);
    pc_status status = pc_draft_finish(&draft, produce, context, err);
    close(status == PC_OK ? target->fd : draft.fd);
    if (status != PC_OK) return pc_wrap(err, status, "%s", target->label);
    target->fd = draft.fd;
    return PC_OK;
}

/* The user's own path may lead through links. What is renamed must be the file itself, and not a link to it. */
static pc_status add_only(pc_targets *targets, const char *real_path, pc_error *err) {
    PC_TRY(pc_targets_find_or_add(targets, real_path, &targets->only, err));
    targets->only->label = targets->config->path;
    targets->root_bytes = targets->only->name - targets->only->path;
    return PC_OK;
}

/* Such a path stays with its file, whatever that is renamed to. */
static bool names_a_descriptor(const char *path) {
    return fnmatch("@(/dev/std*|/dev/fd/*|/proc/*/fd/*)", path, FNM_EXTMATCH) == 0;
}

static pc_status start_stream(pc_targets *targets, bool is_special, pc_error *err) {
    const char *path = targets->config->path;
    int fd = open(path, (targets->config->append && !is_special ? O_RDWR : O_WRONLY) | FILE_FLAGS, 0644);
    if (fd < 0) return pc_fail_errno(err, "cannot open %s", path);
    char real_path[PATH_MAX];
    bool is_nameless = is_special || names_a_descriptor(path) || !realpath(path, real_path);
    pc_status status = add_only(targets, is_nameless ? path : real_path, err);
    if (status != PC_OK) {
        close(fd);
        return status;
    }
    targets->only->is_stream = true;
    targets->only->is_nameless = is_nameless;
    return claim(targets, targets->only, fd, err);
}

static pc_status start_renamable(pc_targets *targets, pc_error *err) {
    const char *path = targets->config->path;
    int fd = open(path, O_WRONLY | FILE_FLAGS, 0644);
    if (fd < 0) return pc_fail_errno(err, "cannot open %s", path);
    close(fd);
    char real_path[PATH_MAX];
    if (!realpath(path, real_path)) return pc_fail_errno(err, "cannot resolve %s", path);
    PC_TRY(add_only(targets, real_path, err));
    return pc_target_hold(targets, targets->only, err);
}

static pc_status start_only(pc_targets *targets, pc_error *err) {
    const pc_file_config *config = targets->config;
    if (config->create_directory) PC_TRY(pc_file_make_parents(config->path, config->directory_mode, err));
    struct stat status;
    bool is_special = stat(config->path, &status) == 0 && !S_ISREG(status.st_mode);
    if (!config->is_report && !config->rotation.enabled) return start_stream(targets, is_special, err);
    return is_special ? fail_as_special(config->path, err) : start_renamable(targets, err);
}

pc_status pc_targets_start(pc_targets *targets, pc_error *err) {
    const pc_file_config *config = targets->config;
    if (!config->group_by.enabled) return start_only(targets, err);
    targets->root_bytes = config->pattern.folder.size;
    return enter_root(targets, config->path, err);
}
