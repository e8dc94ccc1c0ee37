/* Nothing in a request names its revision, and a wrong guess often parses. So each revision is tried from the newest,
 * and the first under which the whole request is valid wins. A current request is decoded once, as it would be anyway.
 */
#include "proto/detect.h"

#include "proto/decoder.h"
#include "proto/fit.h"
#include "proto/old/old.h"

typedef struct {
    pc_blob *request;
    uint32_t max_depth;
    pc_batch **out;
    pc_findings *findings;
} reading;

typedef struct {
    pc_error error;
    size_t samples_read;
} failure;

static size_t count_fitting(pc_str request, pc_revision revision) {
    return pc_count_fitting_fields(pc_revision_schema(revision), request);
}

/* An older revision may read a broken request as one without samples, by skipping all that it does not know. */
static pc_status check_empty_guess(pc_str request, pc_revision guess, pc_error *err) {
    size_t fitting = count_fitting(request, guess);
    for (pc_revision other = PC_REVISION_1_3; other <= PC_CURRENT_REVISION; other++)
        if (count_fitting(request, other) > fitting)
            return pc_fail(err, PC_INVALID, "has fields of revision %s", pc_revision_names[other]);
    return PC_OK;
}

static pc_status read_as(reading r, pc_revision revision, bool is_guess, failure *failed) {
    pc_decoder d;
    PC_TRY(pc_decoder_start(&d, r.request, revision, r.max_depth, &failed->error));
    d.is_guess = is_guess;
    pc_reader in = pc_reader_of(r.request->bytes, &d.fault);
    pc_status status = revision >= PC_REVISION_1_8 ? pc_decode_tuned(&d, in) : pc_decode_old(&d, in);
    if (status == PC_OK && is_guess && revision != PC_CURRENT_REVISION && d.samples_read == 0)
        status = check_empty_guess(r.request->bytes, revision, &failed->error);
    if (status == PC_OK) {
        *r.out = pc_batch_retain(d.batch);
        *r.findings = d.findings;
    }
    failed->samples_read = d.samples_read;
    pc_decoder_free(&d);
    return status;
}

/* The one whose schema knows the most fields; of those the one that got furthest, and then the newest. */
static pc_revision find_closest(pc_str request, const failure *failures) {
    pc_revision closest = PC_CURRENT_REVISION;
    size_t most = 0;
    for (pc_revision revision = PC_CURRENT_REVISION; revision >= PC_REVISION_1_3; revision--) {
        size_t fitting = count_fitting(request, revision);
        if (fitting < most || (fitting == most && failures[revision].samples_read <= failures[closest].samples_read))
            continue;
        closest = revision;
        most = fitting;
    }
    return closest;
}

/* Limits and memory are the same in every revision, so only a request that is invalid is worth another try. */
static pc_status detect(reading r, pc_error *err) {
    failure failures[PC_CURRENT_REVISION + 1], *last = NULL;
    pc_status status = PC_INVALID;
    for (pc_revision revision = PC_CURRENT_REVISION; revision >= PC_REVISION_1_3 && status == PC_INVALID; revision--)
        status = read_as(r, revision, true, last = &failures[revision]);
    /* What was taken for fields of 1.8 may be those of a revision to come. */
    if (status == PC_INVALID) status = read_as(r, PC_CURRENT_REVISION, false, last = &failures[PC_CURRENT_REVISION]);
    if (status == PC_OK) return PC_OK;
    if (status != PC_INVALID) return pc_fail(err, status, "%s", last->error.text);

    pc_revision closest = find_closest(r.request->bytes, failures);
    return pc_fail(err, status, "not valid in any revision of OTLP; as %s, the closest: %s", pc_revision_names[closest],
                   failures[closest].error.text);
}

pc_status pc_read_protobuf(pc_blob *request, pc_revision revision, uint32_t max_depth, pc_batch **out,
                           pc_findings *findings, pc_error *err) {
    size_t size = request->bytes.size;
    if (size > INT32_MAX) return pc_fail(err, PC_TOO_LARGE, "%zu bytes are too many for protobuf", size);
    reading r = {request, max_depth, out, findings};
    if (revision == PC_ANY_REVISION) return detect(r, err);

    failure failed;
    pc_status status = read_as(r, revision, false, &failed);
    if (status == PC_INVALID)
        return pc_fail(err, status, "not valid in OTLP %s: %s", pc_revision_names[revision], failed.error.text);
    return status == PC_OK ? status : pc_fail(err, status, "%s", failed.error.text);
}
