#include "pipeline/parcel.h"

#include "pprofile/compact.h"
#include "proto/relay.h"

/* Takes over the payload. With more forms than places, which no sane config has, the last is replaced. */
static void remember(pc_parcel *parcel, struct pc_rendition rendition) {
    if (parcel->rendition_count == PC_COUNT(parcel->renditions))
        pc_blob_release(&parcel->renditions[--parcel->rendition_count].payload.bytes);
    parcel->renditions[parcel->rendition_count++] = rendition;
}

/* Turns the result of writing into `bytes` into a blob, and frees the buffer in any case. */
static pc_status seal(pc_status written, pc_buf *bytes, pc_blob **out, pc_error *err) {
    bytes->failed |= written != PC_OK;
    *out = pc_blob_take(bytes);
    return written != PC_OK || *out ? written : pc_fail_nomem(err);
}

static pc_status unpack(const pc_payload *received, size_t max_bytes, pc_blob **out, bool *is_portable, pc_error *err) {
    if (received->compression == PC_UNCOMPRESSED) {
        *out = pc_blob_retain(received->bytes);
        return PC_OK;
    }
    pc_buf bytes = {0};
    pc_status status =
        pc_decompress(received->compression, received->bytes->bytes, max_bytes, &bytes, is_portable, err);
    return seal(status, &bytes, out, err);
}

static void remember_received(pc_parcel *parcel, pc_payload payload) {
    pc_blob_retain(payload.bytes);
    remember(parcel, (struct pc_rendition){payload, parcel->envelope.samples, .as_received = true});
}

static void count_samples(pc_parcel *parcel) {
    parcel->envelope.samples = pc_batch_sample_count(parcel->envelope.batch);
    parcel->is_empty = parcel->envelope.samples == 0;
}

static pc_status decode(pc_parcel *parcel, pc_payload plain, uint32_t max_depth, pc_error *err) {
    PC_TRY(pc_otlp_read(plain.bytes, plain.dialect, max_depth, &parcel->envelope.batch, &parcel->findings, err));
    count_samples(parcel);
    return PC_OK;
}

static pc_status skim(pc_parcel *parcel, pc_payload plain, pc_error *err) {
    pc_relay_counts counts = {0};
    PC_TRY(pc_relay_skim(parcel->envelope.signal, plain.dialect.encoding, plain.bytes->bytes, &counts, err));
    parcel->envelope.payload = plain;
    pc_blob_retain(plain.bytes);
    parcel->envelope.samples = counts.items;
    parcel->is_empty = counts.resources == 0;
    parcel->findings.can_pass_on = true;
    return PC_OK;
}

static pc_status read_bytes(pc_parcel *parcel, pc_payload received, pc_limits limits, pc_error *err) {
    pc_payload plain = {.dialect = received.dialect};
    bool can_pass_on_packed = false;
    PC_TRY(unpack(&received, limits.max_bytes, &plain.bytes, &can_pass_on_packed, err));
    received.plain_bytes = plain.plain_bytes = plain.bytes->bytes.size;
    pc_status status = parcel->envelope.signal == PC_PROFILES ? decode(parcel, plain, limits.max_depth, err)
                                                              : skim(parcel, plain, err);
    if (status == PC_OK && parcel->findings.can_pass_on) {
        received.dialect.revision = plain.dialect.revision = parcel->findings.revision;
        remember_received(parcel, plain);
        if (can_pass_on_packed) remember_received(parcel, received);
    }
    pc_blob_release(&plain.bytes);
    return status;
}

static pc_status translate(pc_parcel *parcel, const pc_envelope *foreign, pc_error *err) {
    pc_translator translator = foreign->translator;
    pc_blob *plain = NULL;
    PC_TRY(unpack(&foreign->payload, foreign->limits.max_bytes, &plain, NULL, err));
    pc_status status =
        translator.read(translator.context, plain, foreign->limits.max_bytes, &parcel->envelope.batch, err);
    pc_blob_release(&plain);
    parcel->is_empty = true;
    if (parcel->envelope.batch) count_samples(parcel);
    return status;
}

static pc_status fill(pc_parcel *parcel, const pc_envelope *envelope, pc_error *err) {
    if (envelope->translator.read) return translate(parcel, envelope, err);
    if (!envelope->batch) return read_bytes(parcel, envelope->payload, envelope->limits, err);
    parcel->envelope.batch = pc_batch_retain(envelope->batch);
    count_samples(parcel);
    if (envelope->payload.bytes) remember_received(parcel, envelope->payload);
    return PC_OK;
}

pc_status pc_parcel_open(pc_parcel *parcel, pc_envelope *envelope, pc_error *err) {
    *parcel = (pc_parcel){.envelope = pc_envelope_like(envelope)};
    pc_status status = fill(parcel, envelope, err);
    pc_envelope_clear(envelope);
    return status;
}

void pc_parcel_free(pc_parcel *parcel) {
    while (parcel->rendition_count) pc_blob_release(&parcel->renditions[--parcel->rendition_count].payload.bytes);
    pc_batch_release(&parcel->compact);
    pc_envelope_clear(&parcel->envelope);
}

pc_status pc_parcel_batch(pc_parcel *parcel, const pc_batch **out, pc_error *err) {
    if (parcel->envelope.batch->edited && !parcel->compact)
        PC_TRY(pc_batch_compact(parcel->envelope.batch, &parcel->compact, err));
    *out = parcel->compact ? parcel->compact : parcel->envelope.batch;
    return PC_OK;
}

pc_status pc_parcel_hold(pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    const pc_batch *batch;
    PC_TRY(pc_parcel_batch(parcel, &batch, err));
    out->batch = pc_batch_retain(batch);
    out->samples = pc_batch_sample_count(batch);
    if (parcel->rendition_count) out->payload = parcel->renditions[0].payload; /* the first is never compressed */
    pc_blob_retain(out->payload.bytes);
    return PC_OK;
}

static const struct pc_rendition *find(const pc_parcel *parcel, pc_form form) {
    for (size_t i = 0; i < parcel->rendition_count; i++) {
        const struct pc_rendition *each = &parcel->renditions[i];
        pc_dialect dialect = each->payload.dialect;
        if (dialect.encoding != form.dialect.encoding || dialect.revision != form.dialect.revision) continue;
        if (each->payload.compression == form.compression && (each->as_received || each->level == form.level))
            return each;
    }
    return NULL;
}

static pc_status encode(pc_parcel *parcel, pc_dialect dialect, struct pc_rendition *out, pc_error *err) {
    const pc_batch *batch;
    PC_TRY(pc_parcel_batch(parcel, &batch, err));
    *out = (struct pc_rendition){.payload.dialect = dialect, .samples = pc_batch_sample_count(batch)};
    pc_buf bytes = {0};
    PC_TRY(seal(pc_otlp_write(batch, dialect, &bytes, err), &bytes, &out->payload.bytes, err));
    out->payload.plain_bytes = out->payload.bytes->bytes.size;
    return PC_OK;
}

/* Turns a copy of a plain rendition into a new one. */
static pc_status pack(struct pc_rendition *rendition, pc_form form, pc_error *err) {
    pc_buf bytes = {0};
    pc_status status = pc_compress(form.compression, form.level, rendition->payload.bytes->bytes, &bytes, err);
    rendition->payload.compression = form.compression;
    rendition->level = form.level;
    rendition->as_received = false;
    return seal(status, &bytes, &rendition->payload.bytes, err);
}

/* The bytes in `out` are the parcel's. */
static pc_status find_or_make(pc_parcel *parcel, pc_form form, struct pc_rendition *out, pc_error *err) {
    const struct pc_rendition *found = find(parcel, form);
    if (found) {
        *out = *found;
        return PC_OK;
    }
    if (form.compression == PC_UNCOMPRESSED) {
        PC_TRY(encode(parcel, form.dialect, out, err));
    } else {
        PC_TRY(find_or_make(parcel, (pc_form){.dialect = form.dialect}, out, err));
        PC_TRY(pack(out, form, err));
    }
    remember(parcel, *out);
    return PC_OK;
}

static pc_dialect dialect_for(const pc_parcel *parcel, pc_dialect asked) {
    if (parcel->envelope.signal != PC_PROFILES)
        return (pc_dialect){.encoding = parcel->envelope.payload.dialect.encoding};
    return (pc_dialect){asked.encoding, pc_revision_or_current(asked.revision)};
}

pc_status pc_parcel_size(pc_parcel *parcel, pc_dialect dialect, size_t *out, pc_error *err) {
    struct pc_rendition rendition;
    PC_TRY(find_or_make(parcel, (pc_form){.dialect = dialect_for(parcel, dialect)}, &rendition, err));
    *out = rendition.payload.plain_bytes;
    return PC_OK;
}

pc_status pc_parcel_encode(pc_parcel *parcel, pc_form form, pc_envelope *out, pc_error *err) {
    form.dialect = dialect_for(parcel, form.dialect);
    if (form.dialect.encoding == PC_JSON && !form.carries_json)
        return pc_fail(err, PC_UNSUITABLE,
                       "%s in JSON are relayed as they came, and gRPC cannot carry JSON; send them as protobuf",
                       pc_signals[parcel->envelope.signal].name);
    struct pc_rendition rendition;
    PC_TRY(find_or_make(parcel, form, &rendition, err));
    out->payload = rendition.payload;
    out->samples = rendition.samples;
    pc_blob_retain(out->payload.bytes);
    return PC_OK;
}
