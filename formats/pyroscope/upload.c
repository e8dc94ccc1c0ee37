#include "formats/pyroscope/upload.h"

#include "base/compress.h"
#include "pprofile/concat.h"

static pc_status fail_too_large(const pc_upload *upload, pc_error *err) {
    return pc_fail(err, PC_TOO_LARGE, "the request unpacks to more than the limit of %zu bytes", upload->max_bytes);
}

pc_status pc_upload_unpack(pc_upload *upload, pc_str bytes, pc_blob **out, pc_error *err) {
    if (!pc_str_starts_with(bytes, PC_STR(PC_GZIP_MAGIC))) {
        *out = pc_blob_copy(bytes);
        return *out ? PC_OK : pc_fail_nomem(err);
    }
    pc_buf plain = {0};
    pc_status status = pc_decompress(PC_GZIP, bytes, upload->max_bytes - upload->unpacked_bytes, &plain, NULL, err);
    if (status == PC_OK) upload->unpacked_bytes += plain.size;
    *out = status == PC_OK ? pc_blob_take(&plain) : NULL;
    pc_buf_free(&plain);
    if (status == PC_TOO_LARGE) return fail_too_large(upload, err);
    return status != PC_OK || *out ? status : pc_fail_nomem(err);
}

/* Most requests have one recording, which then needs no copy. */
static pc_status join(pc_upload *upload, const pc_batch *recording, pc_error *err) {
    if (!upload->only && !upload->joined.batch) {
        upload->only = pc_batch_retain(recording);
        return PC_OK;
    }
    if (upload->only) {
        PC_TRY(pc_builder_start(&upload->joined, err));
        PC_TRY(pc_builder_concat(&upload->joined, upload->only, err));
        pc_batch_release(&upload->only);
    }
    return pc_builder_concat(&upload->joined, recording, err);
}

/* Each recording gets a copy of its series' labels, and without a bound that is quadratic. */
static pc_status count_labels(pc_upload *upload, const pc_stamp *stamp, pc_error *err) {
    size_t bytes = stamp->scope_name.size + stamp->scope_version.size;
    PC_EACH (pair, stamp->resource) bytes += sizeof *pair + pair->key.size + pc_value_text(&pair->value).size;
    if (bytes > upload->max_bytes - upload->unpacked_bytes) return fail_too_large(upload, err);
    upload->unpacked_bytes += bytes;
    return PC_OK;
}

static pc_status add(pc_upload *upload, pc_batch **recording, const pc_stamp *stamp, pc_error *err) {
    PC_TRY(count_labels(upload, stamp, err));
    PC_TRY(pc_link_labelled_spans(recording, err));
    PC_TRY(pc_batch_stamp(recording, stamp, err));
    return join(upload, *recording, err);
}

pc_status pc_upload_add(pc_upload *upload, pc_batch *recording, const pc_stamp *stamp, pc_error *err) {
    pc_status status = recording && recording->profiles.count ? add(upload, &recording, stamp, err) : PC_OK;
    pc_batch_release(&recording);
    return status;
}

pc_status pc_upload_finish(pc_upload *upload, pc_status status, pc_batch **out, pc_error *err) {
    if (status == PC_OK && upload->only) *out = pc_batch_retain(upload->only);
    pc_batch_release(&upload->only);
    return pc_builder_finish_edit(&upload->joined, status, upload->joined.batch != NULL, out, err);
}
