/* Feeds the reader from a file, one chunk at a time. */
#include "formats/jfr/jfr.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/jfr/reader.h"

bool pc_is_jfr(pc_str head) {
    return pc_str_starts_with(head, PC_STR(PC_JFR_MAGIC));
}

static pc_status read_next(pc_input *input, pc_jfr_reader *reader, pc_record *out, pc_error *err) {
    pc_stream *stream = &input->stream;
    PC_TRY(pc_stream_fill(stream, PC_JFR_HEADER_BYTES, err));
    if (stream->pending.size == 0) {
        *input->place = '\0';
        return pc_jfr_reader_finish(reader, &out->batch, err);
    }
    uint64_t size;
    size_t max_bytes = input->options.max_bytes;
    PC_TRY(pc_jfr_reader_measure(reader, stream->pending, &size, err));
    PC_TRY(pc_stream_fill(stream, PC_MIN(size, max_bytes), err));
    if (size > max_bytes && stream->pending.size >= max_bytes) return pc_input_too_large(input, err);
    PC_TRY(pc_jfr_reader_next(reader, stream->pending, &out->batch, err));
    pc_stream_skip(stream, size);
    return PC_OK;
}

static void clear_reader(void *reader) {
    pc_jfr_reader_free(reader);
}

pc_status pc_jfr_read(pc_input *input, pc_record *out, pc_error *err) {
    if (!input->state) input->state = PC_NEW(pc_jfr_reader);
    pc_jfr_reader *reader = input->state;
    if (!reader) return pc_fail_nomem(err);
    input->clear_state = clear_reader;

    snprintf(input->place, sizeof input->place, "chunk %" PRIu64, reader->chunk_count + 1);
    pc_status status = read_next(input, reader, out, err);
    if (status != PC_INVALID || reader->chunk_count == 0) return status;
    pc_error cause = *err;
    return pc_fail(err, status, "%s; the first %" PRIu64 " bytes are whole, and hold %" PRIu64 " chunk%s", cause.text,
                   reader->position, reader->chunk_count, pc_plural(reader->chunk_count));
}
