/* pipeline/books_scales.h: the size of data on both sides of one processor, as uncompressed OTLP protobuf.
 * Bytes that arrived have a size for nothing. Any other takes a compaction and an encoding, so under load most are
 * estimated from the last that was measured.
 * Ownership: zeroed scales are ready for use. Threads: any, several at once. */
#pragma once

#include <stdatomic.h>

#include "pipeline/parcel.h"

typedef struct {
    bool measures_all;
    _Atomic uint64_t rested_at_ms; /* when its allowance of measurements will be whole again */
    _Atomic double bytes_per_item, out_per_in;
} pc_scales;

/* Gives both parcels their `reckoned_bytes`, unless they have them. They may be the same. */
void pc_scales_weigh(pc_scales *scales, pc_parcel *in, pc_parcel *out);
