/* formats/jfr/resolver.h: brings a chunk's stacks, threads and classes into a builder, each constant once.
 * Failure shows in the builder or the chunk.
 * Ownership: the chunk and the builder outlive the resolver. Threads: one at a time. */
#pragma once

#include "formats/jfr/object.h"
#include "pprofile/builder.h"

typedef struct {
    pc_jfr_chunk *chunk;
    pc_builder *builder;
    struct pc_jfr_memo *memos; /* one for each constant */
    pc_span frame_attributes[PC_JFR_FRAME_TYPE_COUNT];
    pc_indices locations;
    PC_TABLE(pc_line) lines;
    pc_buf text, name;
} pc_jfr_resolver;

/* Call pc_jfr_resolver_free whether or not this succeeds. */
pc_status pc_jfr_resolver_start(pc_jfr_resolver *resolver, pc_jfr_chunk *chunk, pc_builder *builder, pc_error *err);
void pc_jfr_resolver_free(pc_jfr_resolver *resolver);

uint32_t pc_jfr_resolve_stack(pc_jfr_resolver *resolver, pc_jfr_value stack_trace);

/* The rest give attributes, or 0 where there is nothing to say. */

typedef struct {
    uint32_t name, id;
} pc_jfr_thread;

pc_jfr_thread pc_jfr_resolve_thread(pc_jfr_resolver *resolver, pc_jfr_value thread);
uint32_t pc_jfr_resolve_state(pc_jfr_resolver *resolver, pc_jfr_value thread_state);
uint32_t pc_jfr_resolve_class(pc_jfr_resolver *resolver, pc_jfr_value class);
uint32_t pc_jfr_text_attribute(pc_jfr_resolver *resolver, const char *key, pc_str text);
