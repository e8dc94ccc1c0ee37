/* Nothing in a request names its revision, and a wrong guess often parses. So each revision is tried from the newest,
 * and the first under which the whole request is valid wins. A current request is decoded once, as it would be anyway.
 */
#include "proto/detect.h"

#include "base/number.h"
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
    bool is_final; /* no other revision would fare better */
} failure;

static size_t count_fitting(pc_str request, pc_revision revision) {
    return pc_count_fitting_fields(pc_revision_schema(revision), request);
}

/* The newest of those that fit best, or `revision` itself if it is among them. */
static pc_revision find_better_fit(pc_str request, pc_revision revision) {
    size_t most = count_fitting(request, revision);
    for (pc_revision other = PC_CURRENT_REVISION; other >= PC_REVISION_1_3; other--) {
        size_t fitting = count_fitting(request, other);
        if (fitting > most) revision = other;
        most = PC_MAX(most, fitting);
    }
    return revision;
}

/* An older revision may read a broken request as one without samples, by skipping all that it does not know. */
static pc_status check_empty_guess(pc_str request, pc_revision guess, pc_error *err) {
    pc_revision better = find_better_fit(request, guess);
    return better == guess ? PC_OK : pc_fail(err, PC_INVALID, "has fields of revision %s", pc_revision_names[better]);
}

static pc_status read_as(reading r, pc_revision revision, bool is_guess, failure *failed) {
    pc_decoder d;
    failed->is_final = true;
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
    failed->is_final = status != PC_INVALID || d.fails_in_all; /* limits and memory are the same in all */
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

static pc_status pass_on(pc_status status, const failure *failed, pc_error *err) {
    return status == PC_OK ? PC_OK : pc_fail(err, status, "%s", failed->error.text);
}

static pc_status detect(reading r, pc_error *err) {
    failure failures[PC_CURRENT_REVISION + 1];
    for (pc_revision revision = PC_CURRENT_REVISION; revision >= PC_REVISION_1_3; revision--) {
        pc_status status = read_as(r, revision, true, &failures[revision]);
        if (failures[revision].is_final) return pass_on(status, &failures[revision], err);
    }
    pc_revision closest = find_closest(r.request->bytes, failures);
    return pc_fail(err, PC_INVALID, "not valid in any revision of OTLP; as %s, the closest: %s",
                   pc_revision_names[closest], failures[closest].error.text);
}

static pc_status read_as_told(reading r, pc_revision revision, pc_error *err) {
    failure failed;
    pc_status status = read_as(r, revision, false, &failed);
    if (failed.is_final) return pass_on(status, &failed, err);
    pc_revision better = find_better_fit(r.request->bytes, revision);
    return pc_fail(err, status, "not valid in OTLP %s%s%s: %s", pc_revision_names[revision],
                   better == revision ? "" : ", and shaped more like ",
                   better == revision ? "" : pc_revision_names[better], failed.error.text);
}

pc_status pc_read_protobuf(pc_blob *request, pc_revision revision, uint32_t max_depth, pc_batch **out,
                           pc_findings *findings, pc_error *err) {
    size_t size = request->bytes.size;
    if (size > INT32_MAX) return pc_fail(err, PC_TOO_LARGE, "%zu bytes are too many for protobuf", size);
    reading r = {request, max_depth, out, findings};
    return revision == PC_ANY_REVISION ? detect(r, err) : read_as_told(r, revision, err);
}
