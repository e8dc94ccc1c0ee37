/* pprof has no magic number, and its fields come in any order. Its first two are also the two of OTLP, so what is in
 * them has to decide. The head of a file may end anywhere. */
#include "base/number.h"
#include "formats/otlp_file.h"
#include "formats/pprof/fields.h"
#include "formats/pprof/pprof.h"
#include "proto/reader.h"

typedef enum { SAYS_NOTHING, SAYS_LIKELY, SAYS_YES, SAYS_NO } verdict;

/* As much of a field's content as the head has. A fault in there leaves the head's own reader well. */
static pc_reader read_visible_body(pc_reader *in, pc_fault *fault) {
    uint64_t size = pc_read_varint(in);
    pc_reader body = pc_read_bytes(in, PC_MIN(size, pc_reader_size(in)));
    body.fault = fault;
    return body;
}

/* Types, mappings, locations and functions have numbers as fields 1 and 2. A resource of OTLP has messages there. */
static verdict judge_entry(pc_reader in) {
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag >> 3 == 1 || tag >> 3 == 2) return (tag & 7) == WIRE_VARINT ? SAYS_YES : SAYS_NO;
        pc_read_unknown(&in, tag, 0);
    }
    return SAYS_NOTHING;
}

/* A sample's packed lists look like the first tables of OTLP's dictionary. But that has further tables, and more than
 * one entry in each, of which the first is empty since 1.8. */
static verdict judge_sample(pc_reader in) {
    unsigned lists[PPROF_SAMPLE_VALUES + 1] = {0};
    bool is_filled = false;
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in), field = tag >> 3;
        if (tag == VARINT(PPROF_SAMPLE_LOCATIONS) || tag == VARINT(PPROF_SAMPLE_VALUES)) return SAYS_YES;
        if ((tag & 7) != WIRE_BYTES || field == 0 || field > TABLE_STACKS) {
            pc_read_unknown(&in, tag, 0);
            continue;
        }
        if (field > PPROF_SAMPLE_LABELS) return SAYS_NO;
        pc_reader list = read_visible_body(&in, in.fault);
        if (field == PPROF_SAMPLE_LABELS) continue;
        if (++lists[field] > 1) return SAYS_NOTHING;
        is_filled = pc_reader_has_more(&list);
    }
    return is_filled ? SAYS_LIKELY : SAYS_NOTHING;
}

/* Any bytes can pass for a few numbers, so those say nothing. Nor does a tag that the head cuts in two. */
static verdict judge_field(pc_reader *in) {
    uint64_t tag = pc_read_varint(in), field = tag >> 3;
    if (tag == VARINT(field) && (pc_pprof_is_number(field) || field == PPROF_COMMENTS)) {
        pc_read_varint(in);
        return SAYS_NOTHING;
    }
    if (in->fault->status != PC_OK) return SAYS_NOTHING;
    if (tag != BYTES(field) || field == 0 || pc_pprof_is_number(field)) {
        pc_read_unknown(in, tag, PPROF_DOC_URL);
        return field > PPROF_DOC_URL ? SAYS_NOTHING : SAYS_NO;
    }
    pc_fault fault_inside = {.err = in->fault->err};
    pc_reader body = read_visible_body(in, &fault_inside);
    switch (field) {
    case PPROF_SAMPLES: return judge_sample(body);
    case PPROF_STRINGS: return pc_reader_has_more(&body) ? SAYS_NOTHING : SAYS_YES;
    case PPROF_COMMENTS: return SAYS_NOTHING;
    default: return field <= PPROF_DOC_URL ? judge_entry(body) : SAYS_NOTHING;
    }
}

bool pc_is_pprof(pc_str head) {
    if (pc_is_text(head)) return false;
    pc_error ignored;
    pc_fault fault = {.err = &ignored};
    bool is_likely = false;
    for (pc_reader in = pc_reader_of(head, &fault); pc_reader_has_more(&in);) {
        verdict said = judge_field(&in);
        if (said == SAYS_YES || said == SAYS_NO) return said == SAYS_YES;
        is_likely |= said == SAYS_LIKELY;
    }
    return is_likely;
}
