#include "proto/reader.h"

#include <stdarg.h>
#include <stdio.h>

enum { LARGEST_FIELD = (1 << 29) - 1, DEEPEST_GROUP = 32 };

void pc_fault_set(pc_fault *fault, pc_status status, const char *format, ...) {
    if (fault->status != PC_OK) return;
    fault->status = status;
    va_list args;
    va_start(args, format);
    vsnprintf(fault->err->text, sizeof fault->err->text, format, args);
    va_end(args);
}

pc_varint pc_parse_long_varint(const uint8_t *at, const uint8_t *end, pc_fault *fault) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at < end; shift += 7) {
        value |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) return (pc_varint){value, at};
    }
    pc_fault_set(fault, PC_INVALID, "a number is %s", at < end ? "longer than 10 bytes" : "cut off");
    return (pc_varint){0, end};
}

static void skip_field(pc_reader *in, uint64_t tag, unsigned depth);

static void skip_group(pc_reader *in, uint64_t field, unsigned depth) {
    while (depth < DEEPEST_GROUP && pc_reader_has_more(in)) {
        uint64_t tag = pc_read_varint(in);
        if (tag == (field << 3 | WIRE_GROUP_END)) return;
        skip_field(in, tag, depth + 1);
    }
    PC_READER_FAIL(in, "a group in field %u %s", (unsigned)field, depth < DEEPEST_GROUP ? "has no end" : "is too deep");
}

static void skip_field(pc_reader *in, uint64_t tag, unsigned depth) {
    uint64_t field = tag >> 3;
    if (field == 0 || field > LARGEST_FIELD) {
        PC_READER_FAIL(in, "%llu is not a field number, so this is not protobuf", (unsigned long long)field);
        return;
    }
    switch (tag & 7) {
    case WIRE_VARINT: pc_read_varint(in); break;
    case WIRE_FIXED64: pc_read_bytes(in, 8); break;
    case WIRE_FIXED32: pc_read_bytes(in, 4); break;
    case WIRE_BYTES: pc_read_body(in); break;
    case WIRE_GROUP_START: skip_group(in, field, depth); break;
    default:
        PC_READER_FAIL(in, "field %u has wire type %u, so this is not protobuf", (unsigned)field, (unsigned)tag & 7);
    }
}

const uint8_t *pc_parse_past_field(pc_reader in, uint64_t tag, unsigned known_fields) {
    if (tag >> 3 >= 1 && tag >> 3 <= known_fields)
        PC_READER_FAIL(&in, "field %u has the wrong wire type, %u", (unsigned)(tag >> 3), (unsigned)tag & 7);
    else
        skip_field(&in, tag, 0);
    return in.at;
}

/* For as long as fields are neither empty nor long, and the end is too far off to cut one. */
static size_t pass_short_fields(pc_reader *in, uint8_t tag) {
    enum { MOST_BYTES = 2 + INT8_MAX };
    if (pc_reader_size(in) <= MOST_BYTES) return 0;
    size_t count = 0;
    const uint8_t *at = in->at, *last_start = in->end - MOST_BYTES;
    for (; at <= last_start && at[0] == tag && (int8_t)at[1] > 0; count++) at += 2 + (ptrdiff_t)at[1];
    in->at = at;
    return count;
}

pc_tally pc_read_run(pc_reader *in, uint8_t tag) {
    pc_reader rest = *in;
    pc_tally run = {0};
    for (;; rest.at++) {
        run.empties += pc_read_str(&rest).size == 0;
        run.count += 1 + pass_short_fields(&rest, tag);
        if (!pc_reader_has_more(&rest) || *rest.at != tag) break;
    }
    in->at = rest.at;
    return run;
}

pc_tally pc_reader_tally(pc_reader in, uint64_t tag) {
    pc_tally tally = {0};
    for (pc_reader body; pc_read_next_body(&in, tag, &body); tally.count++) tally.empties += !pc_reader_has_more(&body);
    return tally;
}
