/* base/file.h: whole files. These block, so once the loop runs they belong on the disk thread. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* Adds the content of `path` to `out`, unless it is longer than `max_bytes`. */
pc_status pc_file_read(const char *path, size_t max_bytes, pc_buf *out, pc_error *err);

pc_status pc_file_write_all(int fd, pc_str bytes, pc_error *err);

/* A reader of `path` sees the old content or the new, never a part. */
pc_status pc_file_replace(const char *path, pc_str content, pc_error *err);

/* Makes the folders that `path` lies in. */
pc_status pc_file_make_parents(const char *path, mode_t mode, pc_error *err);
