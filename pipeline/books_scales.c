#include "pipeline/books_scales.h"

#include <math.h>
#include <uv.h>

#include "base/number.h"

enum { BURST = 48, INTERVAL_MS = 1000, BATCH_BYTES_PER_INTERVAL = 65536, ROOM_PER_BATCH_BYTE = 4 };

/* Measuring can cost more than the processor's own work, so a larger batch is followed by a longer rest. */
static bool take_turn(pc_scales *scales, const pc_parcel *parcel) {
    if (scales->measures_all) return true;
    uint64_t rest_ms = INTERVAL_MS * (1 + pc_envelope_bytes(&parcel->envelope) / BATCH_BYTES_PER_INTERVAL);
    uint64_t now = uv_hrtime() / 1000000, rested_at = scales->rested_at_ms;
    do {
        if (rested_at >= now + (uint64_t)BURST * INTERVAL_MS) return false;
    } while (!atomic_compare_exchange_weak(&scales->rested_at_ms, &rested_at, PC_MAX(rested_at, now) + rest_ms));
    return true;
}

/* 0 unless the parcel has the bytes already. */
static uint64_t known_size(const pc_parcel *parcel) {
    if (parcel->envelope.signal != PC_PROFILES) return parcel->envelope.payload.plain_bytes;
    for (size_t i = 0; i < parcel->rendition_count; i++)
        if (parcel->renditions[i].payload.dialect.encoding == PC_PROTOBUF)
            return parcel->renditions[i].payload.plain_bytes;
    return 0;
}

/* 0 if memory is short: a request must not be refused for the sake of a metric. */
static uint64_t measured_size(pc_parcel *parcel) {
    size_t bytes = known_size(parcel);
    if (bytes || !pc_memory_can_take_in(ROOM_PER_BATCH_BYTE * pc_envelope_bytes(&parcel->envelope))) return bytes;
    pc_error ignored;
    return pc_parcel_size(parcel, (pc_dialect){.encoding = PC_PROTOBUF}, &bytes, &ignored) == PC_OK ? bytes : 0;
}

static void reckon(pc_parcel *parcel, uint64_t bytes) {
    if (!parcel->reckoned_bytes && !parcel->is_empty) parcel->reckoned_bytes = bytes;
}

static bool is_reckoned(const pc_parcel *parcel) {
    return parcel->reckoned_bytes || parcel->is_empty;
}

/* An estimate that `in` brings from the step before stays, so that the two steps agree. It has no part in the ratio. */
static void measure(pc_scales *scales, pc_parcel *in, pc_parcel *out) {
    uint64_t in_bytes = measured_size(in), out_bytes = out == in || out->is_empty ? 0 : measured_size(out);
    if (in_bytes && in->envelope.samples) scales->bytes_per_item = (double)in_bytes / (double)in->envelope.samples;
    if (in_bytes && out_bytes) scales->out_per_in = (double)out_bytes / (double)in_bytes;
    reckon(in, in_bytes);
    reckon(out, out_bytes);
}

static uint64_t scaled(uint64_t amount, double factor) {
    return factor > 0 ? (uint64_t)llround((double)amount * factor) : amount;
}

void pc_scales_weigh(pc_scales *scales, pc_parcel *in, pc_parcel *out) {
    reckon(in, known_size(in));
    reckon(out, known_size(out));
    if (is_reckoned(in) && is_reckoned(out)) return;
    if (take_turn(scales, in)) measure(scales, in, out);
    reckon(in, scaled(in->envelope.samples, scales->bytes_per_item));
    reckon(out, scaled(in->reckoned_bytes, scales->out_per_in));
}
