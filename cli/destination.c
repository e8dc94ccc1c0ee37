#include "cli/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Closes the descriptor, which is -1 if it could not be had. */
static pc_status write_through(pc_packing *content, bool is_binary, int fd, pc_error *err) {
    if (fd < 0) return pc_fail_errno(err, "cannot open");
    pc_status status =
        isatty(fd) && is_binary
            ? pc_fail(err, PC_INVALID, "a terminal cannot show binary data; redirect it, or use --to json")
            : pc_packing_write(content, pc_file_sink(&fd), err);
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
    pc_packing content = {.produce = produce, .context = context, .compression = destination.compression};
    bool is_binary = destination.is_binary || destination.compression;
    const char *path = destination.path;
    struct stat status;
    char real_path[PATH_MAX];
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        PC_TRY_AT(write_through(&content, is_binary, dup(STDOUT_FILENO), err), err, "standard output");
    else if (names_descriptor(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        PC_TRY_AT(write_through(&content, is_binary, open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC), err), err,
                  "%s", path);
    else
        return pc_file_replace(realpath(path, real_path) ? real_path : path, pc_packing_write, &content, err);
    return PC_OK;
}
