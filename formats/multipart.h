/* formats/multipart.h: the parts of a multipart/form-data body (RFC 7578).
 * Ownership: all text is borrowed from the arguments. Threads: any. */
#pragma once

#include "base/status.h"
#include "base/str.h"

bool pc_is_multipart(pc_str content_type);

typedef struct {
    const char *name;
    pc_str content; /* `at` stays NULL if there is no such part */
} pc_form_part;

/* Finds the content of each of the `wanted` parts, and passes over the others. One that comes twice is an error. */
pc_status pc_multipart_read(pc_str content_type, pc_str body, pc_form_part *wanted, size_t count, pc_error *err);
