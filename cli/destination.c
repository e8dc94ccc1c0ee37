#include "cli/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    pc_destination destination;
    pc_produce_fn *produce;
    void *context;
} writing;

typedef struct {
    pc_compression compression;
    pc_sink file;
} compressor;

/* Both gzip and zstd read a run of streams as one. */
static pc_status write_compressed(void *context, pc_str piece, pc_error *err) {
    const compressor *c = context;
    pc_buf packed = {0};
    pc_status status = pc_compress(c->compression, 0, piece, &packed, err);
    if (status == PC_OK) status = c->file.write(c->file.context, pc_buf_str(&packed), err);
    pc_buf_free(&packed);
    return status;
}

static pc_status produce_into(void *context, pc_sink file, pc_error *err) {
    const writing *w = context;
    compressor packing = {w->destination.compression, file};
    return w->produce(w->context, packing.compression ? (pc_sink){write_compressed, &packing} : file, err);
}

/* Closes the descriptor, which is -1 if it could not be had. */
static pc_status write_through(writing *w, int fd, pc_error *err) {
    if (fd < 0) return pc_fail_errno(err, "cannot open");
    pc_status status =
        isatty(fd) && (w->destination.is_binary || w->destination.compression)
            ? pc_fail(err, PC_INVALID, "a terminal cannot show binary data; redirect it, or use --to json")
            : produce_into(w, pc_file_sink(&fd), err);
    close(fd);
    return status;
}

/* Such a name may stand for a regular file, but one that the shell has opened, and that must stay the same file. */
static bool names_descriptor(const char *path) {
    pc_str text = pc_str_of(path);
    return pc_str_equal(text, PC_STR("/dev/stderr")) || pc_str_starts_with(text, PC_STR("/dev/fd/")) ||
           pc_str_starts_with(text, PC_STR("/proc/self/fd/"));
}

pc_status pc_destination_write(pc_destination destination, pc_produce_fn *produce, void *context, pc_error *err) {
    signal(SIGPIPE, SIG_DFL); /* `| head` ends it without a word */
    signal(SIGXFSZ, SIG_IGN); /* a file at its size limit is an error, after which the draft is removed */
    writing w = {.destination = destination, .produce = produce, .context = context};
    const char *path = destination.path;
    struct stat status;
    char real_path[PATH_MAX];
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        PC_TRY_AT(write_through(&w, dup(STDOUT_FILENO), err), err, "standard output");
    else if (names_descriptor(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        PC_TRY_AT(write_through(&w, open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC), err), err, "%s", path);
    else
        return pc_file_replace(realpath(path, real_path) ? real_path : path, produce_into, &w, err);
    return PC_OK;
}
