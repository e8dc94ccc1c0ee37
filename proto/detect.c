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
    bool is_final; /* no other revision would fare better */
} failure;

typedef struct {
    size_t of[PC_CURRENT_REVISION + 1];
} precedence;

/* The revision whose schema knows the most fields; of those the one with most precedence, and then the newest. */
static pc_revision find_best_fit(pc_str request, const precedence *ties) {
    pc_revision best = PC_CURRENT_REVISION;
    size_t most = 0;
    for (pc_revision revision = PC_CURRENT_REVISION; revision >= PC_REVISION_1_3; revision--) {
        size_t fitting = pc_count_fitting_fields(pc_revision_schema(revision), request);
        if (fitting < most || (fitting == most && ties->of[revision] <= ties->of[best])) continue;
        best = revision;
        most = fitting;
    }
    return best;
}

/* `revision` itself, unless another fits better. */
static pc_revision find_better_fit(pc_str request, pc_revision revision) {
    precedence ties = {0};
    ties.of[revision] = 1;
    return find_best_fit(request, &ties);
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

static pc_status pass_on(pc_status status, const failure *failed, pc_error *err) {
    return status == PC_OK ? PC_OK : pc_fail(err, status, "%s", failed->error.text);
}

static pc_status detect(reading r, pc_error *err) {
    failure failures[PC_CURRENT_REVISION + 1];
    precedence progress = {0};
    for (pc_revision revision = PC_CURRENT_REVISION; revision >= PC_REVISION_1_3; revision--) {
        pc_status status = read_as(r, revision, true, &failures[revision]);
        if (failures[revision].is_final) return pass_on(status, &failures[revision], err);
        progress.of[revision] = failures[revision].samples_read;
    }
    pc_revision closest = find_best_fit(r.request->bytes, &progress);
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
