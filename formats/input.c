#include "formats/input.h"

#include "base/memory.h"
#include "formats/collapsed/collapsed.h"
#include "formats/collapsed/syntax.h"
#include "formats/stranger.h"

enum { HEAD_BYTES = 256 }; /* enough to tell binary formats apart, and too few to hold up a slow pipe */

/* Text shows its format only at the end of its first line that is neither blank nor a comment. */
static pc_status fill_head(pc_input *input, pc_error *err) {
    pc_stream *stream = &input->stream;
    PC_TRY(pc_stream_fill(stream, HEAD_BYTES, err));
    for (size_t start = 0, end = 0; end < stream->pending.size && end <= input->options.max_bytes; end++) {
        const char *head = stream->pending.at;
        if (head[end] == '\0') break;
        if (pc_is_line_end(head[end])) {
            if (pc_stack_lines_next(&(pc_stack_lines){.rest = {head + start, end - start}})) break;
            start = end + 1;
        }
        if (end + 1 == stream->pending.size) PC_TRY(pc_stream_fill(stream, end + 2, err));
    }
    return PC_OK;
}

static pc_status find_format(pc_input *input, pc_str head, pc_error *err) {
    input->format = input->options.format;
    if (!input->format && !pc_is_go_debug_text(head)) input->format = pc_format_of_content(head);
    if (input->format) return PC_OK;
    const char *mistake = pc_explain_stranger(head);
    if (mistake) return pc_fail(err, PC_INVALID, "%s", mistake);
    if (!pc_resembles_collapsed(head)) return pc_fail(err, PC_INVALID, "it is not a profile in any known format");
    input->format = pc_format_named("collapsed");
    return PC_OK;
}

pc_status pc_input_start(pc_input *input, int fd, pc_input_options options, pc_error *err) {
    *input = (pc_input){.options = options};
    PC_TRY(pc_stream_start(&input->stream, fd, err));
    PC_TRY(fill_head(input, err));
    return input->stream.pending.size ? find_format(input, input->stream.pending, err) : PC_OK;
}

void pc_input_free(pc_input *input) {
    pc_stream_free(&input->stream);
    if (input->state && input->clear_state) input->clear_state(input->state);
    pc_free(input->state);
    input->state = NULL;
}

pc_status pc_input_next(pc_input *input, pc_record *record, pc_error *err) {
    pc_record_clear(record);
    if (input->format) PC_TRY(input->format->read(input, record, err));
    input->record_count += record->batch != NULL;
    return PC_OK;
}

pc_status pc_input_too_large(const pc_input *input, pc_error *err) {
    return pc_fail(err, PC_TOO_LARGE, "it holds more than %zu bytes; --max-bytes raises that limit",
                   input->options.max_bytes);
}

pc_status pc_input_take_rest(pc_input *input, pc_str *bytes, pc_error *err) {
    pc_stream *stream = &input->stream;
    PC_TRY(pc_stream_fill(stream, input->options.max_bytes + 1, err));
    *bytes = stream->pending;
    if (bytes->size > input->options.max_bytes) return pc_input_too_large(input, err);
    pc_stream_skip(stream, bytes->size);
    return PC_OK;
}
