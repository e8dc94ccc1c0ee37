/* base/file.h: whole files. These block, so once the loop runs they belong on the disk thread. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* Adds the content of `path` to `out`, unless it is longer than `max_bytes`. */
pc_status pc_file_read(const char *path, size_t max_bytes, pc_buf *out, pc_error *err);

pc_status pc_file_write_all(int fd, pc_str bytes, pc_error *err);

/* Where output goes, piece by piece. */
typedef struct {
    pc_status (*write)(void *context, pc_str piece, pc_error *err);
    void *context;
} pc_sink;

pc_sink pc_file_sink(int *fd); /* which must outlive it */

/* These pass on what a writer has gathered, and empty its buffer: the first only once that is worth a write. */
pc_status pc_sink_spill(pc_sink sink, pc_buf *gathered, pc_error *err);
pc_status pc_sink_flush(pc_sink sink, pc_buf *gathered, pc_error *err);

/* Gives `path` the content that `produce` writes, and keeps its mode. A reader sees the old or the new, never a part.
 */
typedef pc_status pc_produce_fn(void *context, pc_sink sink, pc_error *err);
pc_status pc_file_replace(const char *path, pc_produce_fn *produce, void *context, pc_error *err);

/* The same in two steps, for one who needs the new file's descriptor. Once started, `fd` is the caller's to close. */
typedef struct {
    int folder, fd;
    const char *name, *final_name; /* in that folder */
} pc_draft;

pc_status pc_draft_start(pc_draft *draft, pc_error *err);
pc_status pc_draft_finish(const pc_draft *draft, pc_produce_fn *produce, void *context, pc_error *err);

/* Makes the folders that `path` lies in. */
pc_status pc_file_make_parents(const char *path, mode_t mode, pc_error *err);
