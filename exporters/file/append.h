/* exporters/file/append.h: whether records can be added to a file that is already there. It blocks. */
#pragma once

#include "exporters/file/config.h"

/* What it takes for a file to be ready for the next record. */
typedef struct {
    uint64_t kept_bytes;
    bool lacks_line_end;
} pc_file_ending;

/* Fails with PC_INVALID if records that are added to the file could not be read. */
pc_status pc_file_examine_ending(const pc_file_config *config, int fd, uint64_t size, pc_file_ending *out,
                                 pc_error *err);
