#include "formats/jfr/chunk.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/jfr/object.h"

enum { STATE_OFFSET = 64, FLAGS_OFFSET = 67, STATE_FINISHED = 0, STATE_REWRITING = 255 };

/* Real recordings take an effort of less than 3 for each byte. */
enum { EFFORT_PER_BYTE = 64 };
#define LEAST_EFFORT PC_MIB
#define MOST_EFFORT (4096 * PC_MIB)

static uint64_t big_endian(pc_str bytes, size_t offset, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) number = number << 8 | (uint8_t)bytes.at[offset + i];
    return number;
}

static pc_status reject(uint64_t position, const char *cause, pc_error *err) {
    return pc_fail(err, PC_INVALID, "byte %" PRIu64 ": %s", position, cause);
}

static bool is_among_events(const pc_jfr_header *header, uint64_t offset) {
    return offset >= PC_JFR_HEADER_BYTES && offset < header->size;
}

/* Or NULL if all is well. */
static const char *flaw_in(const pc_jfr_header *header, uint8_t state, uint8_t flags) {
    if (state == STATE_REWRITING || header->checkpoint_offset == 0 || header->metadata_offset == 0)
        return "the chunk is unfinished: its process died, or is still recording";
    if (!is_among_events(header, header->checkpoint_offset) || !is_among_events(header, header->metadata_offset))
        return "the header points outside its chunk";
    if (header->ticks_per_second == 0 || header->ticks_per_second > INT64_MAX)
        return "the header has no valid number of ticks a second";
    return flags & PC_JFR_COMPRESSED_FLAG ? NULL : "integers that are not compressed are not supported";
}

pc_status pc_jfr_header_read(pc_jfr_header *header, pc_str bytes, uint64_t position, pc_error *err) {
    pc_str magic = PC_STR(PC_JFR_MAGIC);
    if (!pc_str_starts_with(bytes, magic) && !pc_str_starts_with(magic, bytes))
        return reject(position, "no chunk starts here", err);
    if (bytes.size < PC_JFR_HEADER_BYTES) return reject(position + bytes.size, "the header is cut off", err);
    uint64_t major = big_endian(bytes, 4, 2), minor = big_endian(bytes, 6, 2);
    if (major != PC_JFR_MAJOR_VERSION)
        return pc_fail(err, PC_INVALID,
                       "byte %" PRIu64 ": JFR version %" PRIu64 ".%" PRIu64 " is not supported, only 2 (since JDK 11)",
                       position, major, minor);
    uint8_t state = (uint8_t)bytes.at[STATE_OFFSET], flags = (uint8_t)bytes.at[FLAGS_OFFSET];
    *header = (pc_jfr_header){
        .size = big_endian(bytes, 8, 8),
        .checkpoint_offset = big_endian(bytes, 16, 8),
        .metadata_offset = big_endian(bytes, 24, 8),
        .start_ns = big_endian(bytes, 32, 8),
        .duration_ns = big_endian(bytes, 40, 8),
        .start_ticks = big_endian(bytes, 48, 8),
        .ticks_per_second = big_endian(bytes, 56, 8),
        .is_growing = state != STATE_FINISHED,
        .is_last = flags & PC_JFR_LAST_CHUNK_FLAG,
    };
    const char *flaw = flaw_in(header, state, flags);
    return flaw ? reject(position, flaw, err) : PC_OK;
}

pc_jfr_cursor pc_jfr_cursor_at(pc_jfr_chunk *chunk, const char *at) {
    return (pc_jfr_cursor){at, chunk->bytes.at + chunk->bytes.size, &chunk->guard};
}

static pc_jfr_events events_from(pc_jfr_chunk *chunk, uint64_t offset) {
    return (pc_jfr_events){.schema = &chunk->schema, .rest = pc_jfr_cursor_at(chunk, chunk->bytes.at + offset)};
}

pc_jfr_events pc_jfr_events_of(pc_jfr_chunk *chunk) {
    return events_from(chunk, PC_JFR_HEADER_BYTES);
}

bool pc_jfr_events_next(pc_jfr_events *events) {
    pc_jfr_cursor *rest = &events->rest, *body = &events->body;
    if (rest->at == rest->end) return false;
    events->start = rest->at;
    *body = *rest;
    uint64_t size = pc_jfr_read_varint(body);
    if (size <= (size_t)(body->at - rest->at)) pc_jfr_fault(rest, "an event is too small to have a type");
    if (size > (size_t)(rest->end - rest->at)) pc_jfr_fault(rest, "an event runs past the end of its chunk");
    if (!pc_jfr_ok(rest)) return false;
    body->end = rest->at += size;
    events->type_id = pc_jfr_read_varint(body);
    bool is_data = events->type_id > PC_JFR_CHECKPOINT_ID;
    events->type = is_data ? pc_jfr_type_with_id(events->schema, events->type_id) : NULL;
    events->event = events->type ? events->type->event : PC_JFR_OTHER_EVENT;
    return pc_jfr_ok(rest);
}

static uint64_t hash_of(const pc_jfr_type *type, uint64_t key) {
    return pc_hash(type->id, &key, sizeof key);
}

uint32_t pc_jfr_find_constant(const pc_jfr_chunk *chunk, const pc_jfr_type *type, uint64_t key) {
    pc_probe probe = pc_index_probe(&chunk->constants_by_key, hash_of(type, key));
    while (pc_probe_next(&probe)) {
        const pc_jfr_constant *constant = &chunk->constants.at[probe.row];
        if (constant->key == key && constant->place.type == type) return probe.row;
    }
    return 0;
}

/* Of two constants with one key the first counts, as in the JDK. */
static pc_status read_pool(pc_jfr_chunk *chunk, pc_jfr_cursor *in, pc_error *err) {
    const pc_jfr_type *type = pc_jfr_type_with_id(&chunk->schema, pc_jfr_read_varint(in));
    if (!type) {
        pc_jfr_fault(in, "a constant pool is of a type that the metadata does not declare");
        return PC_OK;
    }
    for (size_t left = pc_jfr_read_count(in); left && pc_jfr_ok(in); left--) {
        uint64_t key = pc_jfr_read_varint(in);
        pc_jfr_constant constant = {key, {type, in->at}};
        pc_jfr_skip(chunk, in, type);
        if (pc_jfr_find_constant(chunk, type, key)) continue;
        if (!PC_TABLE_PUSH(&chunk->constants, constant) ||
            !pc_index_add(&chunk->constants_by_key, hash_of(type, key), chunk->constants.count - 1))
            return pc_fail_nomem(err);
    }
    return PC_OK;
}

static pc_status read_checkpoint(pc_jfr_chunk *chunk, pc_jfr_cursor *in, pc_error *err) {
    for (int i = 0; i < 3; i++) pc_jfr_read_varint(in); /* its start, its duration, and the way to the one before */
    pc_jfr_read_byte(in);                               /* its kind */
    for (size_t left = pc_jfr_read_count(in); left && pc_jfr_ok(in); left--) PC_TRY(read_pool(chunk, in, err));
    if (in->at != in->end) pc_jfr_fault(in, "a checkpoint is longer than its constant pools");
    return PC_OK;
}

static pc_status read_metadata(pc_jfr_chunk *chunk, pc_error *err) {
    pc_jfr_events found = events_from(chunk, chunk->header.metadata_offset);
    if (!pc_jfr_events_next(&found) || found.type_id != PC_JFR_METADATA_ID)
        return reject(chunk->position + chunk->header.metadata_offset, "the header points to no metadata here", err);
    return pc_jfr_schema_read(&chunk->schema, &found.body) ? pc_jfr_chunk_status(chunk, err) : pc_fail_nomem(err);
}

static pc_status survey_events(pc_jfr_chunk *chunk, pc_error *err) {
    if (!PC_TABLE_APPEND(&chunk->constants, NULL, 1)) return pc_fail_nomem(err);
    bool has_met_last = false;
    for (pc_jfr_events each = pc_jfr_events_of(chunk); pc_jfr_events_next(&each);) {
        chunk->event_counts[each.event]++;
        if (each.type_id != PC_JFR_CHECKPOINT_ID) continue;
        PC_TRY(read_checkpoint(chunk, &each.body, err));
        has_met_last |= each.start == chunk->bytes.at + chunk->header.checkpoint_offset;
    }
    PC_TRY(pc_jfr_chunk_status(chunk, err));
    if (has_met_last) return PC_OK;
    return reject(chunk->position + chunk->header.checkpoint_offset, "the header points to no checkpoint here", err);
}

/* Only async-profiler knows of kernel frames. */
static pc_status identify_producer(pc_jfr_chunk *chunk, pc_error *err) {
    pc_str kernel = pc_str_of(pc_jfr_frame_types[PC_JFR_KERNEL].description);
    pc_buf text = {0};
    PC_EACH (constant, chunk->constants)
        if (constant->place.type && pc_str_equal(constant->place.type->name, PC_STR("jdk.types.FrameType")))
            chunk->is_by_async_profiler |= pc_str_equal(pc_jfr_text_at(chunk, constant->place, &text), kernel);
    pc_status status = pc_buf_status(&text, err);
    pc_buf_free(&text);
    return status == PC_OK ? pc_jfr_chunk_status(chunk, err) : status;
}

pc_status pc_jfr_chunk_open(pc_jfr_chunk *chunk, pc_str bytes, uint64_t position, pc_error *err) {
    *chunk = (pc_jfr_chunk){.position = position};
    PC_TRY(pc_jfr_header_read(&chunk->header, bytes, position, err));
    if (chunk->header.size > bytes.size)
        return pc_fail(err, PC_INVALID, "byte %" PRIu64 ": the chunk is cut off after %zu of its %" PRIu64 " bytes",
                       position + bytes.size, bytes.size, chunk->header.size);
    chunk->bytes = (pc_str){bytes.at, chunk->header.size};
    chunk->guard.effort_left = PC_MIN(LEAST_EFFORT + EFFORT_PER_BYTE * chunk->bytes.size, MOST_EFFORT);
    PC_TRY(read_metadata(chunk, err));
    PC_TRY(survey_events(chunk, err));
    return identify_producer(chunk, err);
}

pc_status pc_jfr_chunk_status(const pc_jfr_chunk *chunk, pc_error *err) {
    const pc_jfr_guard *guard = &chunk->guard;
    return guard->fault ? reject(chunk->position + (guard->fault_at - chunk->bytes.at), guard->fault, err) : PC_OK;
}

void pc_jfr_chunk_free(pc_jfr_chunk *chunk) {
    pc_jfr_schema_free(&chunk->schema);
    PC_TABLE_RELEASE(&chunk->constants);
    pc_index_free(&chunk->constants_by_key);
}
