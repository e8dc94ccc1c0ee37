/* proto/quick_reader.h: reads a small message that is written the usual way, or gives up by returning false.
 * It is quick because it reports no faults, and because it may look at PC_QUICK_SLACK bytes after the message, which
 * the caller must know to be there. So only lengths are held against the end: any other field that overruns the message
 * leaves `at` past `end`, for the caller to see when it has asked for each field once. */
#pragma once

#include "proto/reader.h"

enum { PC_QUICK_SLACK = 64 }; /* more than five fields take, with a tag of one byte and a number of ten */

typedef struct {
    const uint8_t *at, *end;
} pc_quick;

PC_HOT bool pc_quick_has_more(const pc_quick *in) {
    return in->at < in->end;
}

PC_HOT bool pc_quick_is_done(const pc_quick *in) {
    return PC_LIKELY(in->at == in->end);
}

PC_HOT size_t pc_quick_size(const pc_quick *in) {
    return (size_t)(in->end - in->at);
}

/* Passes the tag, if it comes next. */
PC_HOT bool pc_quick_takes(pc_quick *in, unsigned tag) {
    if (*in->at != tag) return false;
    in->at++;
    return true;
}

/* The next eight bytes, which stay unread. */
PC_HOT uint64_t pc_quick_word(const pc_quick *in) {
    return pc_word_at(in->at);
}

PC_HOT uint64_t pc_quick_fixed64(pc_quick *in) {
    uint64_t number = pc_quick_word(in);
    in->at += sizeof number;
    return number;
}

PC_HOT bool pc_quick_long_number(pc_quick *in, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = *in->at++;
        *number |= (byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

/* A branch on the size of a number would often be mispredicted. This has none for up to four bytes. */
PC_HOT bool pc_quick_number(pc_quick *in, uint64_t *number) {
    uint32_t word = (uint32_t)pc_quick_word(in);
    uint32_t last_bytes = ~word & 0x80808080;
    if (!PC_LIKELY(last_bytes)) return pc_quick_long_number(in, number);
    uint32_t digits = word & (last_bytes ^ (last_bytes - 1)) & 0x7f7f7f7f;
    uint32_t pairs = digits - ((digits & 0x7f007f00) >> 1);
    *number = (pairs & 0xffff) | (pairs >> 16) << 14;
    in->at += (unsigned)__builtin_ctz(last_bytes) / 8 + 1;
    return true;
}

/* Takes fewer steps for a number of up to two bytes that is below `usual_bound`. */
PC_HOT bool pc_quick_small_number(pc_quick *in, uint64_t usual_bound, uint64_t *number) {
    uint64_t first = in->at[0], has_second = first >> 7;
    int8_t second = (int8_t)in->at[1]; /* negative if there is a third, which makes the number huge */
    *number = first + ((uint64_t)(second * INT64_C(0x80) - 0x80) & -has_second);
    if (!PC_LIKELY(*number < usual_bound)) return pc_quick_number(in, number);
    in->at += 1 + has_second;
    return true;
}

PC_HOT bool pc_quick_index(pc_quick *in, uint64_t bound, uint32_t *index) {
    uint64_t number;
    if (!pc_quick_small_number(in, bound, &number) || number >= bound) return false;
    *index = (uint32_t)number;
    return true;
}

/* A packed list. Returns how many indices there are, or 0 to give up. */
PC_HOT size_t pc_quick_indices(pc_quick list, uint32_t bound, uint32_t *out) {
    size_t count = 0;
    while (pc_quick_has_more(&list))
        if (!pc_quick_index(&list, bound, &out[count++])) return 0;
    return pc_quick_is_done(&list) ? count : 0;
}

/* The `size` bytes that come after `skip` others. */
PC_HOT bool pc_quick_bytes(pc_quick *in, size_t skip, size_t size, pc_quick *bytes) {
    if (!PC_LIKELY((uintptr_t)in->at + skip + size <= (uintptr_t)in->end)) return false;
    *bytes = (pc_quick){in->at + skip, in->at + skip + size};
    in->at = bytes->end;
    return true;
}

/* The content of a length-delimited field. */
PC_HOT bool pc_quick_body(pc_quick *in, pc_quick *body) {
    uint64_t size = *in->at;
    if (PC_LIKELY(size < 0x80)) return pc_quick_bytes(in, 1, size, body);
    return pc_quick_number(in, &size) && size <= INT32_MAX && pc_quick_bytes(in, 0, size, body);
}
