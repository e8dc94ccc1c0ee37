/* formats/jfr/reader.h: the chunks of a JFR file, one after another, as batches. It does no I/O.
 *
 *     for (pc_str rest = file; rest.size; rest = pc_str_after(file, reader.position))
 *         PC_TRY(pc_jfr_reader_next(&reader, rest, &batch, err));
 *     PC_TRY(pc_jfr_reader_finish(&reader, &batch, err));
 *
 * Ownership: a zeroed reader is at the start of a file. It keeps nothing of the bytes, and neither does a batch. After
 *   a failure it can only be freed.
 * Threads: one at a time. */
#pragma once

#include "formats/jfr/samples.h"

typedef struct {
    pc_jfr_contexts contexts; /* may be read before the first chunk */

    uint64_t position, chunk_count; /* of what has been read, all of it whole */
    bool ends_in_growing_chunk;
    pc_jfr_run jdk, async_profiler; /* their chunks can take turns in a file */

    /* Each listing of live objects replaces the one before, so only the end of the file shows which one counts. */
    pc_builder live_objects;
    pc_jfr_snapshot snapshot;
    uint64_t snapshot_run;
} pc_jfr_reader;

/* The size of the chunk that `bytes` start with, from its first PC_JFR_HEADER_BYTES. */
pc_status pc_jfr_reader_measure(const pc_jfr_reader *reader, pc_str bytes, uint64_t *size, pc_error *err);

/* Reads the chunk that `bytes` start with. The batch may have no profiles. */
pc_status pc_jfr_reader_next(pc_jfr_reader *reader, pc_str bytes, pc_batch **out, pc_error *err);

/* Hands over the live objects, once. Leaves `*out` alone if there are none. */
pc_status pc_jfr_reader_finish(pc_jfr_reader *reader, pc_batch **out, pc_error *err);

void pc_jfr_reader_free(pc_jfr_reader *reader);
