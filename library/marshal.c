/* To and from OTLP, through the daemon's codecs. */
#include "base/memory.h"
#include "library/data.h"

const char *pprofile_revision_name(pprofile_revision revision) {
    return (unsigned)revision <= PC_CURRENT_REVISION ? pc_revision_names[revision] : NULL;
}

static pprofile_status check_dialect(pprofile_encoding encoding, pprofile_revision revision, pc_dialect *out) {
    if ((unsigned)encoding > PPROFILE_JSON) return pc_refuse(PPROFILE_INVALID, "%d is no encoding", (int)encoding);
    if (!pprofile_revision_name(revision)) return pc_refuse(PPROFILE_INVALID, "%d is no revision", (int)revision);
    *out = (pc_dialect){(pc_encoding)encoding, (pc_revision)revision};
    return PPROFILE_OK;
}

/* Of a codec that has put its reason into the latest error. */
static pprofile_status public_status(pc_status status) {
    if (status == PC_NOMEM) return pc_refuse_nomem();
    return status == PC_OK ? PPROFILE_OK : PPROFILE_INVALID;
}

static pc_status read_batch(pc_str bytes, pc_dialect dialect, pc_batch **out, pc_findings *found) {
    pc_blob *request = pc_blob_copy(bytes);
    if (!request) return PC_NOMEM;
    pc_status status = pc_otlp_read(request, dialect, PPROFILE_MAX_DEPTH, out, found, pc_latest_error());
    pc_blob_release(&request);
    return status;
}

pprofile_status pprofile_unmarshal(pprofile_data *data, const void *bytes, size_t size, pprofile_encoding encoding,
                                   pprofile_revision revision, pprofile_findings *findings) {
    pc_dialect dialect;
    PC_ENSURE(pc_data_check_writable(data));
    PC_ENSURE(check_dialect(encoding, revision, &dialect));
    if (size) PC_ENSURE_GIVEN(bytes);

    pc_batch *batch = NULL;
    pc_findings found;
    PC_ENSURE(public_status(read_batch((pc_str){bytes, size}, dialect, &batch, &found)));
    pc_contents *contents = pc_contents_from_batch(batch);
    pc_batch_release(&batch);
    PC_ENSURE(pc_data_replace(data, contents));
    if (findings) *findings = (pprofile_findings){(pprofile_revision)found.revision, (pprofile_revision)found.rival};
    return PPROFILE_OK;
}

/* A batch of the tree, with only the entries that it uses. */
static pc_status make_batch(const pc_contents *contents, pc_batch **out, pc_error *err) {
    const pc_batch *dictionary = contents->builder.batch;
    pc_builder builder;
    pc_importer importer = {0};
    bool started = pc_builder_start_borrowing(&builder, dictionary, err) == PC_OK &&
                   pc_importer_start(&importer, &builder, dictionary, err) == PC_OK;
    if (pc_builder_check(&builder, started)) pc_branch_to_batch(&contents->root, &importer);
    pc_importer_free(&importer);
    return pc_builder_finish(&builder, out, err);
}

static pc_status write_contents(const pc_contents *contents, pc_dialect dialect, pc_buf *out) {
    pc_batch *batch = pc_batch_retain(contents->as_read);
    if (!batch) PC_TRY(make_batch(contents, &batch, pc_latest_error()));
    pc_status status = pc_otlp_write(batch, dialect, out, pc_latest_error());
    pc_batch_release(&batch);
    PC_TRY(status);
    pc_buf_c_str(out);
    return pc_buf_status(out, pc_latest_error());
}

pprofile_status pprofile_marshal(const pprofile_data *data, pprofile_encoding encoding, pprofile_revision revision,
                                 pprofile_buffer *out) {
    pc_dialect dialect;
    PC_ENSURE_GIVEN(data);
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(check_dialect(encoding, revision, &dialect));
    pc_buf bytes = {0};
    pc_status status = write_contents(data->contents, dialect, &bytes);
    if (status == PC_OK)
        *out = (pprofile_buffer){bytes.at, bytes.size};
    else
        pc_buf_free(&bytes);
    return public_status(status);
}

void pprofile_buffer_free(pprofile_buffer *buffer) {
    if (!buffer) return;
    pc_free(buffer->at);
    *buffer = (pprofile_buffer){0};
}

pprofile_status pprofile_marshalled_size(const pprofile_data *data, pprofile_encoding encoding,
                                         pprofile_revision revision, size_t *out) {
    pprofile_buffer buffer;
    PC_ENSURE_GIVEN(out);
    PC_ENSURE(pprofile_marshal(data, encoding, revision, &buffer));
    *out = buffer.size;
    pprofile_buffer_free(&buffer);
    return PPROFILE_OK;
}
