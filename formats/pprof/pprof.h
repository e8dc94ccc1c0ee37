/* formats/pprof/pprof.h: the format of Go's pprof, which is one protobuf message, as a rule gzipped. What the model has
 * no field for travels in the attributes of pprofile/keys.h. Threads: any. */
#pragma once

#include "formats/format.h"

/* One recording, gzipped or not, as one resource and one scope with a profile for each sample type. `max_bytes` bounds
 * what gzip may unpack to. The batch may keep `bytes` alive. */
pc_status pc_pprof_decode(pc_blob *bytes, size_t max_bytes, pc_batch **out, pc_error *err);

/* For the table of formats. What is written is a merge by PC_BY_LABELS. */
bool pc_is_pprof(pc_str head);
pc_status pc_pprof_read(struct pc_input *input, pc_record *out, pc_error *err);
pc_status pc_pprof_write(const pc_batch *merged, const pc_selector *selector, pc_sink sink, pc_error *omission,
                         pc_error *err);
