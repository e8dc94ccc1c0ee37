/* The two requests of Pyroscope's SDKs. */
#include "formats/pyroscope/pyroscope.h"

#include "tests/fuzz/target.h"

enum { ARRIVAL_NS = 1 };

/* The input is a line with the query, a line with the Content-Type, and then the body. */
pc_status parse_ingest(const fuzz_target *target UNUSED, pc_str input, fuzz_result *out, pc_error *err) {
    pc_ingest_head head = {.arrival_ns = ARRIVAL_NS};
    for (pc_str query = pc_str_cut(&input, '\n'); query.size;) {
        pc_str value = pc_str_cut(&query, '&'), *member = pc_ingest_parameter(&head, pc_str_cut(&value, '='));
        if (member) *member = value;
    }
    head.content_type = pc_str_cut(&input, '\n');
    return pc_ingest_decode(&head, input, MOST_UNPACKED_BYTES, &out->batches[0], err);
}

pc_status parse_push(const fuzz_target *target UNUSED, pc_str input, fuzz_result *out, pc_error *err) {
    pc_encoding encoding = pc_str_starts_with(input, PC_STR("{")) ? PC_JSON : PC_PROTOBUF;
    return pc_push_decode(input, encoding, ARRIVAL_NS, MOST_UNPACKED_BYTES, &out->batches[0], err);
}
