/* proto/reader.h: reads the protobuf wire format from bytes that nobody has checked.
 * The first fault is recorded and ends the reader that met it; every read after that gives 0 or nothing. So a message
 * is read by a plain loop, and checked once:
 *
 *     while (pc_reader_has_more(&in)) {
 *         uint64_t tag = pc_read_varint(&in);
 *         switch (tag) {
 *         case VARINT(1): ... pc_read_varint(&in) ...; break;
 *         default: pc_read_unknown(&in, tag, 1);
 *         }
 *     }
 *
 * Readers are passed by value to anything that is not inlined, which lets them live in registers. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/hints.h"
#include "base/status.h"
#include "base/str.h"
#include "proto/fields.h"

typedef struct {
    pc_status status;
    pc_error *err;
} pc_fault;

typedef struct {
    const uint8_t *at, *end;
    pc_fault *fault;
} pc_reader;

__attribute__((cold)) void pc_fault_set(pc_fault *fault, pc_status status, const char *format, ...) PC_PRINTF(3, 4);

#define PC_READER_FAIL(in, ...) (pc_fault_set((in)->fault, PC_INVALID, __VA_ARGS__), (in)->at = (in)->end)

typedef struct {
    uint64_t value;
    const uint8_t *next;
} pc_varint;

pc_varint pc_parse_long_varint(const uint8_t *at, const uint8_t *end, pc_fault *fault);
const uint8_t *pc_parse_past_field(pc_reader in, uint64_t tag, unsigned known_fields);

static inline pc_reader pc_reader_of(pc_str bytes, pc_fault *fault) {
    const uint8_t *start = (const uint8_t *)(bytes.size ? bytes.at : "");
    return (pc_reader){start, start + bytes.size, fault};
}

PC_HOT bool pc_reader_has_more(const pc_reader *in) {
    return in->at < in->end;
}

PC_HOT size_t pc_reader_size(const pc_reader *in) {
    return (size_t)(in->end - in->at);
}

PC_HOT uint64_t pc_read_varint(pc_reader *in) {
    const uint8_t *at = in->at;
    if (PC_LIKELY(at < in->end && at[0] < 0x80)) {
        in->at += 1;
        return at[0];
    }
    if (PC_LIKELY(in->end - at >= 2 && at[1] < 0x80)) {
        in->at += 2;
        return (at[0] & 0x7fU) | (uint64_t)at[1] << 7;
    }
    pc_varint parsed = pc_parse_long_varint(at, in->end, in->fault);
    in->at = parsed.next;
    return parsed.value;
}

PC_HOT pc_reader pc_read_bytes(pc_reader *in, uint64_t size) {
    if (!PC_LIKELY(size <= pc_reader_size(in))) {
        PC_READER_FAIL(in, "a field of %llu bytes is cut off after %zu", (unsigned long long)size, pc_reader_size(in));
        size = 0;
    }
    in->at += size;
    return (pc_reader){in->at - size, in->at, in->fault};
}

/* The content of a length-delimited field. */
PC_HOT pc_reader pc_read_body(pc_reader *in) {
    uint64_t size = pc_read_varint(in);
    return pc_read_bytes(in, size);
}

PC_HOT pc_str pc_reader_str(pc_reader in) {
    return (pc_str){(const char *)in.at, pc_reader_size(&in)};
}

PC_HOT pc_str pc_read_str(pc_reader *in) {
    return pc_reader_str(pc_read_body(in));
}

PC_HOT uint64_t pc_read_fixed64(pc_reader *in) {
    uint64_t value = 0;
    pc_reader bytes = pc_read_bytes(in, sizeof value);
    if (pc_reader_has_more(&bytes)) memcpy(&value, bytes.at, sizeof value);
    return le64toh(value);
}

/* One value of a repeated number that was sent unpacked, as the content of a packed field. */
PC_HOT pc_reader pc_read_unpacked_varint(pc_reader *in) {
    const uint8_t *start = in->at;
    pc_read_varint(in);
    return (pc_reader){start, in->at, in->fault};
}

/* Passes over a field that the caller did not expect. One of the first `known_fields` has the wrong wire type. */
PC_HOT void pc_read_unknown(pc_reader *in, uint64_t tag, unsigned known_fields) {
    in->at = pc_parse_past_field(*in, tag, known_fields);
}

/* Finds the next length-delimited field with `wanted` as its tag. */
PC_HOT bool pc_read_next_body(pc_reader *in, uint64_t wanted, pc_reader *body) {
    while (pc_reader_has_more(in)) {
        uint64_t tag = pc_read_varint(in);
        if (PC_LIKELY(tag == wanted)) {
            *body = pc_read_body(in);
            return true;
        }
        pc_read_unknown(in, tag, 0);
    }
    return false;
}

typedef struct {
    size_t count, empties;
} pc_tally;

/* Passes over the length-delimited field whose tag of one byte was just read, and over those like it that follow:
 * senders write the rows of a table together. */
pc_tally pc_read_run(pc_reader *in, uint8_t tag);

pc_tally pc_reader_tally(pc_reader in, uint64_t tag); /* of the length-delimited fields with that tag */
