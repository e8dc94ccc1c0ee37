/* formats/stream.h: the bytes of a file or a pipe as they are needed, decompressed if it is gzip or zstd as a whole.
 * It holds only what has been asked for and not yet skipped, so a file may be far larger than memory.
 * Ownership: a zeroed stream is safe to free. The descriptor stays the caller's. Threads: one at a time; it blocks. */
#pragma once

#include <stdint.h>

#include "base/compress.h"

typedef struct {
    int fd;
    pc_compression compression;
    pc_str pending;    /* read, and not yet skipped; it moves with each pc_stream_fill */
    uint64_t position; /* of `pending` in the decompressed bytes */
    bool has_ended;
    pc_buf buffer;
    struct pc_unpacker *unpacker;
} pc_stream;

/* Free the stream whether or not this succeeds. */
pc_status pc_stream_start(pc_stream *stream, int fd, pc_error *err);
void pc_stream_free(pc_stream *stream);

/* Reads until so many bytes are pending, or there are no more. */
pc_status pc_stream_fill(pc_stream *stream, size_t wanted_bytes, pc_error *err);
void pc_stream_skip(pc_stream *stream, size_t bytes);
