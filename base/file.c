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

pc_status pc_file_replace(const char *path, pc_produce_fn *produce, void *context, pc_error *err) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.tmp", path, getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, exists ? 0600 : 0644);
    if (fd < 0) return pc_fail_errno(err, "cannot create a file beside %s", path);
    if (exists) fchmod(fd, old.st_mode & 0777);
    pc_status status = produce(context, pc_file_sink(&fd), err);
    if (close(fd) != 0 && status == PC_OK) status = pc_fail_errno(err, "cannot write");
    if (status == PC_OK && rename(draft, path) != 0) status = pc_fail_errno(err, "cannot replace");
    if (status == PC_OK) return PC_OK;
    unlink(draft);
    return pc_wrap(err, status, "%s", path);
}

pc_status pc_file_make_parents(const char *path, mode_t mode, pc_error *err) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s/", (int)(slash - path), path);
        if (mkdir(folder, mode) != 0 && errno != EEXIST) return pc_fail_errno(err, "cannot create %s", folder);
    }
    return PC_OK;
}
