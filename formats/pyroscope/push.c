/* A PushRequest: any number of series, each with its labels and its pprof files. */
#include "formats/pprof/pprof.h"
#include "formats/pyroscope/upload.h"
#include "proto/json/json.h"
#include "proto/pyroscope.pb-c.h"
#include "proto/reader.h"

enum { SERIES = 1, LABELS = 1, SAMPLES = 2, LABEL_NAME = 1, LABEL_VALUE = 2, RAW_PROFILE = 1 };

/* The last field of bytes with that tag, or "". */
static pc_str field_of(pc_reader message, uint64_t tag) {
    pc_str found = PC_STR("");
    for (pc_reader body; pc_read_next_body(&message, tag, &body);) found = pc_reader_str(body);
    return found;
}

static pc_status read_labels(pc_upload_series *series, pc_reader in, pc_error *err) {
    for (pc_reader label; pc_read_next_body(&in, BYTES(LABELS), &label);) {
        pc_str name = field_of(label, BYTES(LABEL_NAME)), value = field_of(label, BYTES(LABEL_VALUE));
        PC_TRY(in.fault->status);
        PC_TRY(pc_upload_series_add_label(series, name, value, err));
    }
    PC_TRY(in.fault->status);
    return pc_upload_series_finish(series, PC_STR(""), err);
}

static pc_status read_pprof(pc_upload *upload, pc_str bytes, pc_batch **out, pc_error *err) {
    pc_blob *plain;
    PC_TRY(pc_upload_unpack(upload, bytes, &plain, err));
    pc_status status = pc_pprof_decode(plain, 0, out, err); /* with no room for a second layer of gzip */
    pc_blob_release(&plain);
    return status;
}

/* Where no label says it, only a duration shows a delta: Go's ever-growing profiles have none, and an SDK's have. */
static pc_status read_sample(pc_upload *upload, pc_upload_series *series, pc_reader sample, pc_error *err) {
    pc_str bytes = field_of(sample, BYTES(RAW_PROFILE));
    PC_TRY(sample.fault->status);
    pc_batch *recording = NULL;
    PC_TRY(read_pprof(upload, bytes, &recording, err));
    bool has_duration = recording->profiles.count && recording->profiles.at[0].duration_ns;
    series->stamp.is_delta =
        series->temporality == PC_DELTA_UNSTATED ? has_duration : series->temporality == PC_IS_DELTA;
    return pc_upload_add(upload, recording, &series->stamp, err);
}

static pc_status read_series(pc_upload *upload, pc_upload_series *series, pc_reader in, pc_error *err) {
    PC_TRY(read_labels(series, in, err));
    pc_reader sample;
    for (size_t i = 0; pc_read_next_body(&in, BYTES(SAMPLES), &sample); i++)
        PC_TRY_AT(read_sample(upload, series, sample, err), err, "sample %zu", i);
    return PC_OK;
}

static pc_status read_request(pc_upload *upload, pc_str message, uint64_t arrival_ns, pc_error *err) {
    pc_fault fault = {.err = err};
    pc_reader in = pc_reader_of(message, &fault), each;
    for (size_t i = 0; pc_read_next_body(&in, BYTES(SERIES), &each); i++) {
        pc_upload_series series = {.stamp.time_ns = arrival_ns};
        pc_status status = read_series(upload, &series, each, err);
        pc_upload_series_free(&series);
        PC_TRY_AT(status, err, "series %zu", i);
    }
    return fault.status;
}

pc_status pc_push_decode(pc_str message, pc_encoding encoding, uint64_t arrival_ns, size_t max_bytes, pc_batch **out,
                         pc_error *err) {
    pc_upload upload = {.max_bytes = max_bytes};
    pc_buf transcoded = {0};
    pc_status status = PC_OK;
    if (encoding == PC_JSON) {
        status = pc_json_message_to_protobuf(message, &pb__pyroscope__push_request__descriptor, &transcoded, err);
        message = pc_buf_str(&transcoded);
    }
    if (status == PC_OK) status = read_request(&upload, message, arrival_ns, err);
    pc_buf_free(&transcoded);
    return pc_upload_finish(&upload, status, out, err);
}
