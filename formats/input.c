#include "formats/input.h"

#include "base/memory.h"

enum { HEAD_BYTES = 256 }; /* enough to tell formats apart, and too few to hold up a slow pipe */

static pc_status reject_content(pc_str head, pc_error *err) {
    if (pc_str_starts_with(head, PC_STR("\xff\xfe")) || pc_str_starts_with(head, PC_STR("\xfe\xff")))
        return pc_fail(err, PC_INVALID, "it is UTF-16 text; save it as UTF-8");
    if (pc_str_starts_with(pc_str_trim(head), PC_STR("[")))
        return pc_fail(err, PC_INVALID,
                       "it looks like a JSON array; give its requests one after another, as jq '.[]' does");
    return pc_fail(err, PC_INVALID, "it is not a profile in any known format");
}

pc_status pc_input_start(pc_input *input, int fd, pc_input_options options, pc_error *err) {
    *input = (pc_input){.options = options};
    PC_TRY(pc_stream_start(&input->stream, fd, err));
    PC_TRY(pc_stream_fill(&input->stream, HEAD_BYTES, err));
    pc_str head = input->stream.pending;
    if (head.size == 0) return PC_OK;
    input->format = options.format ? options.format : pc_format_of_content(head);
    if (!input->format) return reject_content(head, err);
    if (input->format->read) return PC_OK;
    return pc_fail(err, PC_INVALID, "not supported: reading %s is not built yet", input->format->name);
}

void pc_input_free(pc_input *input) {
    pc_stream_free(&input->stream);
    pc_free(input->state);
    input->state = NULL;
}

pc_status pc_input_next(pc_input *input, pc_record *record, pc_error *err) {
    pc_record_clear(record);
    if (input->format) PC_TRY(input->format->read(input, record, err));
    input->record_count += record->batch != NULL;
    return PC_OK;
}
