#include "proto/otlp.h"

#include "pprofile/compact.h"
#include "proto/detect.h"
#include "proto/encoder.h"
#include "proto/json/json.h"
#include "proto/old/old.h"

/* JSON's keys tell the revision, so the protobuf made from it needs no detection. */
static pc_status read_json(pc_str text, pc_revision revision, uint32_t max_depth, pc_batch **out, pc_findings *findings,
                           pc_error *err) {
    pc_buf bytes = {0};
    pc_findings in_protobuf;
    pc_status status = pc_json_to_protobuf(text, revision, max_depth, &bytes, findings, err);
    pc_blob *request = status == PC_OK ? pc_blob_take(&bytes) : NULL;
    if (status == PC_OK)
        status = request ? pc_read_protobuf(request, findings->revision, max_depth, out, &in_protobuf, err)
                         : pc_fail_nomem(err);
    if (status == PC_OK) findings->can_pass_on &= in_protobuf.can_pass_on;
    pc_blob_release(&request);
    pc_buf_free(&bytes);
    return status;
}

pc_status pc_otlp_read(pc_blob *request, pc_dialect dialect, uint32_t max_depth, pc_batch **out, pc_findings *findings,
                       pc_error *err) {
    pc_findings unwanted;
    if (!findings) findings = &unwanted;
    if (dialect.encoding == PC_JSON) return read_json(request->bytes, dialect.revision, max_depth, out, findings, err);
    return pc_read_protobuf(request, dialect.revision, max_depth, out, findings, err);
}

static pc_status write_tuned(const pc_batch *batch, pc_revision revision, pc_buf *out, pc_error *err) {
    pc_extras extras = {0};
    pc_batch *compact = NULL;
    pc_status status = PC_OK;
    if (revision == PC_REVISION_1_8 && pc_extras_are_in(batch))
        status = pc_extras_detach(&extras, batch, &compact, err);
    else if (batch->edited)
        status = pc_batch_compact(batch, &compact, err);
    if (status == PC_OK) status = pc_encode_tuned(compact ? compact : batch, revision, &extras, out, err);
    pc_batch_release(&compact);
    pc_extras_free(&extras);
    return status;
}

static pc_status write_protobuf(const pc_batch *batch, pc_revision revision, pc_buf *out, pc_error *err) {
    return revision >= PC_REVISION_1_8 ? write_tuned(batch, revision, out, err)
                                       : pc_encode_old(batch, revision, out, err);
}

pc_status pc_otlp_write(const pc_batch *batch, pc_dialect dialect, pc_buf *out, pc_error *err) {
    pc_revision revision = pc_revision_or_current(dialect.revision);
    if (dialect.encoding == PC_PROTOBUF) return write_protobuf(batch, revision, out, err);
    pc_buf bytes = {0};
    pc_status status = write_protobuf(batch, revision, &bytes, err);
    if (status == PC_OK) status = pc_json_from_protobuf(pc_buf_str(&bytes), revision, out, err);
    pc_buf_free(&bytes);
    return status;
}
