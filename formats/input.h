/* formats/input.h: a file of any readable format, record by record.
 * Ownership: the descriptor stays the caller's. Threads: one at a time; it blocks. */
#pragma once

#include "formats/format.h"
#include "formats/stream.h"

typedef struct {
    const char *name;        /* for whoever reports on the file */
    const pc_format *format; /* NULL: by content */
    pc_revision revision;
    size_t max_bytes; /* of one record, after decompression */
} pc_input_options;

typedef struct pc_input {
    pc_input_options options;
    pc_stream stream;
    const pc_format *format; /* of the last record; NULL if the file is empty */
    uint64_t record_count;

    /* For a format's reader to keep. */
    bool is_framed; /* each record comes after its length */
    uint64_t line_ends;
    char place[40]; /* of the last record, such as "record 3"; empty where there can be only one */
    void *state;    /* of the reader's own type: one block from pc_alloc, which is freed with the input */
    void (*clear_state)(void *state); /* first frees what that refers to; or NULL */
} pc_input;

/* Finds the format. Free the input whether or not this succeeds. */
pc_status pc_input_start(pc_input *input, int fd, pc_input_options options, pc_error *err);
void pc_input_free(pc_input *input);

/* Replaces what `record` holds with the next one. At the end it is left without a batch. */
pc_status pc_input_next(pc_input *input, pc_record *record, pc_error *err);

/* For readers. The bytes are all that are left, within `max_bytes`, and last until the stream is filled again. */
pc_status pc_input_take_rest(pc_input *input, pc_str *bytes, pc_error *err);
pc_status pc_input_too_large(const pc_input *input, pc_error *err); /* is worth PC_TOO_LARGE */
