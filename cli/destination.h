/* cli/destination.h: the file that a command writes. */
#pragma once

#include "base/compress.h"
#include "base/file.h"

typedef struct {
    const char *path; /* "-" is standard output */
    pc_compression compression;
    bool is_binary;
} pc_destination;

/* A regular file is replaced at once and as a whole, also behind a link. A pipe or a device is written to. */
pc_status pc_destination_write(pc_destination destination, pc_produce_fn *produce, void *context, pc_error *err);
