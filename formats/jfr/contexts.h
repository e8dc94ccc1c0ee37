/* formats/jfr/contexts.h: the labels that events refer to by number. Pyroscope's build of async-profiler writes the
 * numbers, and its Java SDK sends their meaning beside the recording, as the JfrLabels of proto/pyroscope.proto.
 * Ownership: zeroed contexts know no number. They borrow the message. Threads: one at a time. */
#pragma once

#include "base/tuples.h"
#include "pprofile/builder.h"

typedef struct {
    pc_tuples ids;
    PC_TABLE(pc_str) contents; /* as the ids are numbered */
} pc_jfr_id_map;

typedef struct {
    pc_jfr_id_map contexts, strings;
    pc_arena repaired;
    uint64_t spelled_bytes;
} pc_jfr_contexts;

/* Free the contexts whether or not this succeeds. */
pc_status pc_jfr_contexts_read(pc_jfr_contexts *contexts, pc_str message, pc_error *err);
void pc_jfr_contexts_free(pc_jfr_contexts *contexts);

/* Adds the labels of an event's context, and the name of its span, to `attributes`. Numbers that are not known add
 * nothing. Failure shows in the builder or in the status. */
void pc_jfr_add_context(pc_jfr_contexts *contexts, uint64_t context_id, uint64_t span_name_id, pc_builder *builder,
                        pc_indices *attributes);
pc_status pc_jfr_contexts_status(const pc_jfr_contexts *contexts, pc_error *err);
