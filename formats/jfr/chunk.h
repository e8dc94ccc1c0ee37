/* formats/jfr/chunk.h: one chunk, opened: its header, its types, where its constants are, and its events.
 * A fault in the bytes shows in the guard, and pc_jfr_chunk_status reports it.
 * Ownership: a chunk borrows its bytes, and must not move. Threads: one at a time. */
#pragma once

#include "formats/jfr/schema.h"

typedef struct {
    uint64_t size, checkpoint_offset, metadata_offset;
    uint64_t start_ns, duration_ns, start_ticks, ticks_per_second;
    bool is_growing; /* the JDK was still writing it; it is good up to `size` */
    bool is_last;    /* of its recording, though many a last one does not say so */
} pc_jfr_header;

/* Of the chunk that `bytes` start with. `position` is theirs in the file, for messages. */
pc_status pc_jfr_header_read(pc_jfr_header *header, pc_str bytes, uint64_t position, pc_error *err);

/* A value that is yet to be decoded. Null has no type. */
typedef struct {
    const pc_jfr_type *type;
    const char *at;
} pc_jfr_place;

typedef struct {
    uint64_t key;
    pc_jfr_place place;
} pc_jfr_constant;

typedef struct {
    pc_jfr_header header;
    pc_str bytes;
    uint64_t position;
    pc_jfr_guard guard;
    pc_jfr_schema schema;
    PC_TABLE(pc_jfr_constant) constants; /* of all pools; row 0 is null */
    pc_index constants_by_key;
    uint64_t event_counts[PC_JFR_EVENT_COUNT];
    bool is_by_async_profiler; /* or by profcol, which writes as it does */
} pc_jfr_chunk;

/* Opens the chunk that `bytes` start with. Free it whether or not this succeeds. */
pc_status pc_jfr_chunk_open(pc_jfr_chunk *chunk, pc_str bytes, uint64_t position, pc_error *err);
pc_status pc_jfr_chunk_status(const pc_jfr_chunk *chunk, pc_error *err);
void pc_jfr_chunk_free(pc_jfr_chunk *chunk);

pc_jfr_cursor pc_jfr_cursor_at(pc_jfr_chunk *chunk, const char *at);

/* Its row in `constants`, or 0. */
uint32_t pc_jfr_find_constant(const pc_jfr_chunk *chunk, const pc_jfr_type *type, uint64_t key);

/* for (pc_jfr_events each = pc_jfr_events_of(chunk); pc_jfr_events_next(&each);) use(each.event, &each.body); */
typedef struct {
    const pc_jfr_schema *schema;
    pc_jfr_cursor rest, body;
    const char *start;
    uint64_t type_id;
    const pc_jfr_type *type; /* NULL for metadata, checkpoints, and types that are not declared */
    pc_jfr_event event;
} pc_jfr_events;

pc_jfr_events pc_jfr_events_of(pc_jfr_chunk *chunk);
bool pc_jfr_events_next(pc_jfr_events *events);
