/* proto/json/json.c: finds the revision that a JSON request is in. One that is as expected is read once. */
#include "proto/json/json.h"

#include "proto/json/read.h"
#include "proto/json/score.h"

/* Under an attribute's value, each map is four levels of JSON: {"kvlistValue": {"values": [{"value": ... */
enum { LEVELS_ABOVE_VALUES = 16, LEVELS_PER_VALUE = 4 };

size_t pc_json_levels_for(uint32_t max_depth) {
    return LEVELS_ABOVE_VALUES + LEVELS_PER_VALUE * (size_t)max_depth;
}

static const pc_json_message *request_of(pc_revision revision) {
    return pc_json_message_of(pc_revision_schema(revision));
}

static pc_status choose_revision(const pc_json_document *document, pc_revision *revision, bool is_fixed,
                                 pc_error *err) {
    pc_json_scores scores;
    PC_TRY(pc_json_score(document, &scores, err));
    pc_revision best = *revision;
    for (pc_revision each = PC_CURRENT_REVISION; each > PC_ANY_REVISION; each--)
        if (scores.of[each] > scores.of[best]) best = each;
    if (is_fixed && best != *revision)
        return pc_fail(err, PC_INVALID, "the keys are those of OTLP %s, but the revision is set to %s",
                       pc_revision_names[best], pc_revision_names[*revision]);
    *revision = best;
    return PC_OK;
}

static pc_status read_request(const pc_json_document *document, pc_buf *out, pc_findings *findings, pc_error *err) {
    pc_revision *revision = &findings->revision;
    bool is_fixed = *revision != PC_ANY_REVISION;
    *revision = pc_revision_or_current(*revision);
    size_t start = out->size;
    pc_error ignored; /* a fault of the request's own comes up again below */
    pc_status status =
        pc_json_read(document, request_of(*revision), PC_JSON_REFUSE_FOREIGN_KEYS, out, findings, &ignored);
    if (status != PC_INVALID) return status == PC_OK ? PC_OK : pc_fail_nomem(err);

    out->size = start;
    PC_TRY(choose_revision(document, revision, is_fixed, err));
    status = pc_json_read(document, request_of(*revision), PC_JSON_REFUSE_FOREIGN_DATA, out, findings, err);
    if (status != PC_INVALID || is_fixed || *revision == PC_CURRENT_REVISION) return status;
    return pc_wrap(err, status, "as OTLP %s", pc_revision_names[*revision]);
}

pc_status pc_json_to_protobuf(pc_str text, pc_revision revision, uint32_t max_depth, pc_buf *out, pc_findings *findings,
                              pc_error *err) {
    *findings = (pc_findings){.revision = revision};
    pc_status status = read_request(&(pc_json_document){text, pc_json_levels_for(max_depth)}, out, findings, err);
    findings->can_pass_on &= status == PC_OK;
    return status;
}

pc_status pc_json_message_to_protobuf(pc_str text, const ProtobufCMessageDescriptor *type, pc_buf *out, pc_error *err) {
    pc_json_document document = {text, LEVELS_ABOVE_VALUES};
    return pc_json_read(&document, pc_json_message_of(type), PC_JSON_REFUSE_FOREIGN_DATA, out, &(pc_findings){0}, err);
}
