#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 65536 };

static pc_status read_to_end(int fd, size_t max_bytes, pc_buf *out, pc_error *err) {
    size_t start = out->size;
    while (out->size - start <= max_bytes) {
        if (!pc_buf_reserve(out, 4096)) return pc_fail_nomem(err);
        ssize_t size = read(fd, out->at + out->size, out->capacity - out->size);
        if (size == 0) return PC_OK;
        if (size > 0) out->size += (size_t)size;
        if (size < 0 && errno != EINTR) return pc_fail_errno(err, "cannot read");
    }
    return pc_fail(err, PC_TOO_LARGE, "longer than %zu bytes", max_bytes);
}

pc_status pc_file_read(const char *path, size_t max_bytes, pc_buf *out, pc_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return pc_fail_errno(err, "cannot open %s", path);
    pc_status status = read_to_end(fd, max_bytes, out, err);
    close(fd);
    return status == PC_OK ? status : pc_wrap(err, status, "%s", path);
}

pc_status pc_file_write_all(int fd, pc_str bytes, pc_error *err) {
    while (bytes.size) {
        ssize_t size = write(fd, bytes.at, bytes.size);
        if (size > 0) bytes = pc_str_after(bytes, (size_t)size);
        if (size < 0 && errno != EINTR) return pc_fail_errno(err, "cannot write");
    }
    return PC_OK;
}

static pc_status write_piece(void *fd, pc_str piece, pc_error *err) {
    return pc_file_write_all(*(int *)fd, piece, err);
}

pc_sink pc_file_sink(int *fd) {
    return (pc_sink){write_piece, fd};
}

pc_status pc_sink_spill(pc_sink sink, pc_buf *gathered, pc_error *err) {
    return gathered->size < PIECE_BYTES ? pc_buf_status(gathered, err) : pc_sink_flush(sink, gathered, err);
}

pc_status pc_sink_flush(pc_sink sink, pc_buf *gathered, pc_error *err) {
    PC_TRY(pc_buf_status(gathered, err));
    pc_str piece = pc_buf_str(gathered);
    gathered->size = 0;
    return sink.write(sink.context, piece, err);
}

/* Closes the descriptor, as some file systems tell of a failed write only then. */
static pc_status fill(int fd, pc_produce_fn *produce, void *context, pc_error *err) {
    pc_status status = produce(context, pc_file_sink(&fd), err);
    return close(fd) != 0 && status == PC_OK ? pc_fail_errno(err, "cannot write") : status;
}

pc_status pc_draft_start(pc_draft *draft, pc_error *err) {
    struct stat old;
    bool replaces = fstatat(draft->folder, draft->final_name, &old, 0) == 0;
    unlinkat(draft->folder, draft->name, 0); /* what a kill has left */
    draft->fd = openat(draft->folder, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0644);
    if (draft->fd < 0) return pc_fail_errno(err, "cannot create a file beside %s", draft->final_name);
    if (replaces) fchmod(draft->fd, old.st_mode & 0777);
    return PC_OK;
}

pc_status pc_draft_finish(const pc_draft *draft, pc_produce_fn *produce, void *context, pc_error *err) {
    int copy = fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);
    pc_status status = copy < 0 ? pc_fail_errno(err, "cannot write") : fill(copy, produce, context, err);
    if (status == PC_OK && renameat(draft->folder, draft->name, draft->folder, draft->final_name) != 0)
        status = pc_fail_errno(err, "cannot replace");
    if (status != PC_OK) unlinkat(draft->folder, draft->name, 0);
    return status;
}

pc_status pc_file_replace(const char *path, pc_produce_fn *produce, void *context, pc_error *err) {
    char name[PATH_MAX + 32];
    snprintf(name, sizeof name, "%s.%d.tmp", path, getpid());
    pc_draft draft = {.folder = AT_FDCWD, .name = name, .final_name = path};
    PC_TRY(pc_draft_start(&draft, err));
    pc_status status = pc_draft_finish(&draft, produce, context, err);
    close(draft.fd);
    return status == PC_OK ? status : pc_wrap(err, status, "%s", path);
}

pc_status pc_file_make_parents(const char *path, mode_t mode, pc_error *err) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s/", (int)(slash - path), path);
        if (mkdir(folder, mode) != 0 && errno != EEXIST) return pc_fail_errno(err, "cannot create %s", folder);
    }
    return PC_OK;
}
