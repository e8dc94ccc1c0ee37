#include "proto/otlp.h"

#include "pprofile/compact.h"
#include "proto/tuned.h"

static pc_status check_built(pc_dialect dialect, pc_error *err) {
    if (dialect.encoding == PC_PROTOBUF && pc_revision_or_current(dialect.revision) == PC_CURRENT_REVISION)
        return PC_OK;
    return pc_fail(err, PC_INVALID, "only protobuf of OTLP 1.10 is built so far");
}

pc_status pc_otlp_read(pc_blob *request, pc_dialect dialect, uint32_t max_depth, pc_batch **out, pc_findings *findings,
                       pc_error *err) {
    PC_TRY(check_built(dialect, err));
    PC_TRY(pc_otlp_decode(request, max_depth, out, err));
    if (findings) *findings = (pc_findings){PC_CURRENT_REVISION, .can_pass_on = !(*out)->edited};
    return PC_OK;
}

pc_status pc_otlp_write(const pc_batch *batch, pc_dialect dialect, pc_buf *out, pc_error *err) {
    PC_TRY(check_built(dialect, err));
    pc_batch *compact = NULL;
    if (batch->edited) PC_TRY(pc_batch_compact(batch, &compact, err));
    pc_status status = pc_otlp_encode(compact ? compact : batch, out, err);
    pc_batch_release(&compact);
    return status;
}
