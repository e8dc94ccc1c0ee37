#include "pipeline/parcel.h"

#include "pprofile/compact.h"
#include "proto/otlp.h"

/* Takes over the payload. With more forms than places, which no sane config has, the last is replaced. */
static pc_payload remember(pc_parcel *parcel, struct pc_encoding encoding) {
    if (parcel->encoding_count == PC_COUNT(parcel->encodings))
        pc_blob_release(&parcel->encodings[--parcel->encoding_count].payload.bytes);
    parcel->encodings[parcel->encoding_count++] = encoding;
    return encoding.payload;
}

static void forget_encodings(pc_parcel *parcel) {
    while (parcel->encoding_count) pc_blob_release(&parcel->encodings[--parcel->encoding_count].payload.bytes);
}

/* Turns the result of writing into `bytes` into a blob, and frees the buffer in any case. */
static pc_status seal(pc_status written, pc_buf *bytes, pc_blob **out, pc_error *err) {
    bytes->failed |= written != PC_OK;
    *out = pc_blob_take(bytes);
    return written != PC_OK || *out ? written : pc_fail_nomem(err);
}

static pc_status decode(pc_parcel *parcel, pc_payload *received, pc_limits limits, pc_error *err) {
    pc_payload plain = {0};
    bool can_pass_on_packed = false;
    if (received->compression == PC_UNCOMPRESSED) {
        plain.bytes = pc_blob_retain(received->bytes);
    } else {
        pc_buf bytes = {0};
        pc_status status = pc_decompress(received->compression, received->bytes->bytes, limits.max_bytes, &bytes,
                                         &can_pass_on_packed, err);
        PC_TRY(seal(status, &bytes, &plain.bytes, err));
    }
    received->plain_bytes = plain.plain_bytes = plain.bytes->bytes.size;
    remember(parcel, (struct pc_encoding){plain, .as_received = true});
    if (can_pass_on_packed)
        pc_blob_retain(remember(parcel, (struct pc_encoding){*received, .as_received = true}).bytes);
    PC_TRY(pc_otlp_decode(plain.bytes, limits.max_depth, &parcel->envelope.batch, err));
    if (parcel->envelope.batch->edited) forget_encodings(parcel);
    return PC_OK;
}

pc_status pc_parcel_open(pc_parcel *parcel, pc_envelope *envelope, pc_error *err) {
    *parcel = (pc_parcel){.envelope = pc_envelope_like(envelope)};
    parcel->envelope.batch = pc_batch_retain(envelope->batch);
    pc_status status = envelope->batch ? PC_OK : decode(parcel, &envelope->payload, envelope->limits, err);
    pc_envelope_clear(envelope);
    if (status == PC_OK) parcel->envelope.samples = pc_batch_sample_count(parcel->envelope.batch);
    return status;
}

void pc_parcel_free(pc_parcel *parcel) {
    forget_encodings(parcel);
    pc_batch_release(&parcel->compact);
    pc_envelope_clear(&parcel->envelope);
}

pc_status pc_parcel_batch(pc_parcel *parcel, const pc_batch **out, pc_error *err) {
    if (parcel->envelope.batch->edited && !parcel->compact)
        PC_TRY(pc_batch_compact(parcel->envelope.batch, &parcel->compact, err));
    *out = parcel->compact ? parcel->compact : parcel->envelope.batch;
    return PC_OK;
}

/* `out` is the parcel's. */
static pc_status find_or_make(pc_parcel *parcel, const pc_batch *batch, pc_form form, pc_payload *out, pc_error *err) {
    for (const struct pc_encoding *each = parcel->encodings; each < parcel->encodings + parcel->encoding_count;
         each++) {
        *out = each->payload;
        if (out->compression == form.compression && (each->as_received || each->level == form.level)) return PC_OK;
    }
    pc_payload made = {.compression = form.compression}, plain;
    pc_buf bytes = {0};
    if (form.compression == PC_UNCOMPRESSED) {
        PC_TRY(seal(pc_otlp_encode(batch, &bytes, err), &bytes, &made.bytes, err));
        plain = made;
    } else {
        PC_TRY(find_or_make(parcel, batch, (pc_form){0}, &plain, err));
        PC_TRY(
            seal(pc_compress(form.compression, form.level, plain.bytes->bytes, &bytes, err), &bytes, &made.bytes, err));
    }
    made.plain_bytes = plain.bytes->bytes.size;
    *out = remember(parcel, (struct pc_encoding){made, .level = form.level});
    return PC_OK;
}

pc_status pc_parcel_encode(pc_parcel *parcel, pc_form form, pc_envelope *out, pc_error *err) {
    const pc_batch *batch;
    pc_payload payload;
    PC_TRY(pc_parcel_batch(parcel, &batch, err));
    PC_TRY(find_or_make(parcel, batch, form, &payload, err));
    out->payload = payload;
    out->samples = pc_batch_sample_count(batch);
    pc_blob_retain(payload.bytes);
    return PC_OK;
}
