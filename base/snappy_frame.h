/* base/snappy_frame.h: the framing format of Snappy, which its library does not implement.
 * A chunk is a type byte, a 24-bit length, and for data a masked CRC-32C of the plain bytes. All is little-endian. */
#pragma once

#include <isa-l/crc.h>
#include <stdint.h>

#include "base/str.h"

enum {
    PC_SNAPPY_COMPRESSED = 0x00,
    PC_SNAPPY_STORED = 0x01,
    PC_SNAPPY_FIRST_SKIPPABLE = 0x80,
    PC_SNAPPY_CHUNK_BYTES = 65536,
};

static inline uint32_t pc_snappy_checksum(pc_str plain) {
    uint32_t crc = ~crc32_iscsi((unsigned char *)plain.at, (int)plain.size, ~0U);
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}
