/* formats/jfr/jfr.h: JDK Flight Recorder files, as the JDK and async-profiler write them. These are the functions of
 * the format's row; formats/jfr/reader.h reads chunks that are in no file. */
#pragma once

#include "formats/input.h"

bool pc_is_jfr(pc_str head);

/* A record for each chunk, and then one for the live objects, if there are any. */
pc_status pc_jfr_read(pc_input *input, pc_record *out, pc_error *err);

pc_status pc_jfr_write(const pc_batch *merged, const pc_selector *selector, pc_sink sink, pc_error *omission,
                       pc_error *err);
