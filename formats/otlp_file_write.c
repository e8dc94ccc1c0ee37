#include "formats/otlp_file.h"

#include "proto/otlp.h"

static bool can_pass_on(const pc_record *record, pc_dialect dialect) {
    return record->request && record->dialect.encoding == dialect.encoding &&
           record->dialect.revision == pc_revision_or_current(dialect.revision);
}

static pc_status write_request(const pc_record *all, pc_dialect dialect, pc_sink sink, pc_error *err) {
    if (can_pass_on(all, dialect)) return sink.write(sink.context, all->request->bytes, err);
    pc_buf bytes = {0};
    pc_status status = pc_otlp_write(all->batch, dialect, &bytes, err);
    if (status == PC_OK) status = sink.write(sink.context, pc_buf_str(&bytes), err);
    pc_buf_free(&bytes);
    return status;
}

pc_status pc_otlp_file_write(const pc_record *all, const pc_output_style *style, pc_sink sink, pc_error *err) {
    return write_request(all, (pc_dialect){PC_PROTOBUF, style->revision}, sink, err);
}

pc_status pc_json_file_write(const pc_record *all, const pc_output_style *style, pc_sink sink, pc_error *err) {
    PC_TRY(write_request(all, (pc_dialect){PC_JSON, style->revision}, sink, err));
    return sink.write(sink.context, PC_STR("\n"), err);
}
