#include "formats/jfr/reader.h"

#include <inttypes.h>

#include "pprofile/compact.h"

pc_status pc_jfr_reader_measure(const pc_jfr_reader *reader, pc_str bytes, uint64_t *size, pc_error *err) {
    if (reader->ends_in_growing_chunk && !pc_str_starts_with(bytes, PC_STR(PC_JFR_MAGIC)))
        return pc_fail(err, PC_INVALID,
                       "byte %" PRIu64 ": the chunk before is unfinished, and this came after its last flush: its "
                       "process died, or is still recording",
                       reader->position);
    pc_jfr_header header;
    PC_TRY(pc_jfr_header_read(&header, bytes, reader->position, err));
    *size = header.size;
    return PC_OK;
}

static bool continues_snapshot(const pc_jfr_reader *reader, pc_jfr_snapshot found, const pc_jfr_run *run) {
    if (!reader->live_objects.batch || found.is_old_objects != reader->snapshot.is_old_objects) return false;
    return found.is_old_objects ? found.time_ns == reader->snapshot.time_ns : run->number == reader->snapshot_run;
}

static pc_status keep_live_objects(pc_jfr_reader *reader, pc_jfr_chunk *chunk, const pc_jfr_run *run, pc_error *err) {
    pc_jfr_snapshot found;
    if (!pc_jfr_find_snapshot(chunk, &found)) return PC_OK;
    if (!continues_snapshot(reader, found, run)) {
        if (found.time_ns < reader->snapshot.time_ns) return PC_OK;
        reader->snapshot = found;
        reader->snapshot_run = run->number;
        pc_builder_free(&reader->live_objects);
        PC_TRY(pc_builder_start(&reader->live_objects, err));
    }
    return pc_jfr_add_snapshot(&reader->live_objects, chunk, &reader->contexts, reader->snapshot, err);
}

/* Events of equal stack and attributes become one sample. */
static pc_status read_chunk(pc_jfr_reader *reader, pc_jfr_chunk *chunk, pc_builder *builder, pc_batch **out,
                            pc_error *err) {
    pc_jfr_run *run = chunk->is_by_async_profiler ? &reader->async_profiler : &reader->jdk;
    PC_TRY(pc_jfr_run_advance(run, chunk, err));
    PC_TRY(keep_live_objects(reader, chunk, run, err));
    PC_TRY(pc_builder_start(builder, err));
    PC_TRY(pc_jfr_add_activity(builder, chunk, &reader->contexts, run, err));
    PC_TRY(pc_batch_compact(builder->batch, out, err));
    reader->position += chunk->header.size;
    reader->chunk_count++;
    reader->ends_in_growing_chunk = chunk->header.is_growing;
    return PC_OK;
}

pc_status pc_jfr_reader_next(pc_jfr_reader *reader, pc_str bytes, pc_batch **out, pc_error *err) {
    pc_jfr_chunk chunk;
    pc_builder builder = {0};
    pc_status status = pc_jfr_chunk_open(&chunk, bytes, reader->position, err);
    if (status == PC_OK) status = read_chunk(reader, &chunk, &builder, out, err);
    pc_builder_free(&builder);
    pc_jfr_chunk_free(&chunk);
    return status;
}

pc_status pc_jfr_reader_finish(pc_jfr_reader *reader, pc_batch **out, pc_error *err) {
    pc_status status = reader->live_objects.batch ? pc_batch_compact(reader->live_objects.batch, out, err) : PC_OK;
    pc_builder_free(&reader->live_objects);
    return status;
}

void pc_jfr_reader_free(pc_jfr_reader *reader) {
    pc_jfr_contexts_free(&reader->contexts);
    pc_jfr_run_free(&reader->jdk);
    pc_jfr_run_free(&reader->async_profiler);
    pc_builder_free(&reader->live_objects);
}
