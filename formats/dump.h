/* formats/dump.h: a batch as indented lines for a person, with every index resolved. The data's own text is escaped. */
#pragma once

#include "pprofile/batch.h"

/* Each line starts with a newline. Once `out` holds `max_bytes`, a last line says that the rest is left out. */
pc_status pc_dump_write(const pc_batch *batch, bool with_samples, size_t max_bytes, pc_buf *out, pc_error *err);

/* The same for resources alone, each after `Resource` and `signal`, as in "ResourceTraces #0". */
pc_status pc_dump_resources(const pc_batch *batch, const char *signal, size_t max_bytes, pc_buf *out, pc_error *err);
