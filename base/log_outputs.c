#include "base/log_outputs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/table.h"

typedef struct {
    int fd;
    bool is_for_errors, is_failing;
    char name[128]; /* the start of its path */
} output;

struct pc_log_outputs {
    size_t count;
    output at[];
};

/* Opening a pipe that nobody reads must fail and not wait. Writes do wait, so that no entry is cut short. */
static int open_path(const char *path) {
    if (strcmp(path, "stdout") == 0) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (strcmp(path, "stderr") == 0) return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd >= 0) fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

static pc_status add_all(pc_log_outputs *outputs, pc_log_paths paths, bool is_for_errors, pc_error *err) {
    PC_EACH (path, paths) {
        output added = {.fd = open_path(*path), .is_for_errors = is_for_errors};
        if (added.fd < 0) return pc_fail_errno(err, "cannot open the log output %s", *path);
        snprintf(added.name, sizeof added.name, "%s", *path);
        outputs->at[outputs->count++] = added;
    }
    return PC_OK;
}

pc_status pc_log_outputs_open(pc_log_paths paths, pc_log_paths error_paths, pc_log_outputs **out, pc_error *err) {
    *out = pc_alloc_zeroed(1, sizeof **out + (paths.count + error_paths.count) * sizeof(output));
    if (!*out) return pc_fail_nomem(err);
    PC_TRY(add_all(*out, paths, false, err));
    return add_all(*out, error_paths, true, err);
}

void pc_log_outputs_close(pc_log_outputs **closing) {
    if (!*closing) return;
    PC_EACH (each, **closing) close(each->fd);
    pc_free(*closing);
    *closing = NULL;
}

void pc_log_outputs_complain(const pc_log_outputs *outputs, const char *complaint) {
    if (!outputs) {
        fprintf(stderr, "%s\n", complaint);
        return;
    }
    PC_EACH (each, *outputs)
        if (each->is_for_errors) dprintf(each->fd, "%s\n", complaint);
}

void pc_log_outputs_write(pc_log_outputs *outputs, pc_str entry) {
    if (!outputs) {
        fwrite(entry.at, 1, entry.size, stderr);
        return;
    }
    PC_EACH (each, *outputs) {
        if (each->is_for_errors) continue;
        pc_error why;
        bool was_failing = each->is_failing;
        each->is_failing = pc_file_write_all(each->fd, entry, &why) != PC_OK;
        if (was_failing || !each->is_failing) continue;
        pc_error_prepend(&why, "log entries for %s are being lost", each->name);
        pc_log_outputs_complain(outputs, why.text);
    }
}
