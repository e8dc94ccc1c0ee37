/* Counting in protobuf. All three signals nest as profiles do: resources, scopes, and what a scope holds. */
#include "proto/relay.h"

#include "proto/reader.h"
#include "proto/relay_json.h"

enum { METRIC_GAUGE = 5, METRIC_SUM = 7, METRIC_HISTOGRAM = 9, METRIC_EXPONENTIAL_HISTOGRAM, METRIC_SUMMARY };
enum { DATA_POINTS = 1 }; /* in each of those */

static uint64_t count_data_points(pc_reader metric) {
    uint64_t count = 0;
    while (pc_reader_has_more(&metric)) {
        uint64_t tag = pc_read_varint(&metric);
        switch (tag) {
        case BYTES(METRIC_GAUGE):
        case BYTES(METRIC_SUM):
        case BYTES(METRIC_HISTOGRAM):
        case BYTES(METRIC_EXPONENTIAL_HISTOGRAM):
        case BYTES(METRIC_SUMMARY): count += pc_reader_tally(pc_read_body(&metric), BYTES(DATA_POINTS)).count; break;
        default: pc_read_unknown(&metric, tag, 0);
        }
    }
    return count;
}

static void count_in_scope(pc_signal signal, pc_reader scope, pc_relay_counts *counts) {
    for (pc_reader member; pc_read_next_body(&scope, BYTES(GROUP_MEMBERS), &member);) {
        counts->metrics += signal == PC_METRICS;
        counts->items += signal == PC_METRICS ? count_data_points(member) : 1;
    }
}

static pc_status skim_protobuf(pc_signal signal, pc_str request, pc_relay_counts *counts, pc_error *err) {
    pc_fault fault = {.err = err};
    pc_fault overlooked = {.status = PC_INVALID}; /* as only the first fault is recorded, this one takes none */
    for (pc_reader in = pc_reader_of(request, &fault); pc_reader_has_more(&in);) {
        uint64_t tag = pc_read_varint(&in);
        if (tag != BYTES(DATA_RESOURCES)) {
            pc_read_unknown(&in, tag, DATA_RESOURCES);
            continue;
        }
        counts->resources++;
        pc_reader resource = pc_reader_of(pc_read_str(&in), &overlooked);
        for (pc_reader scope; pc_read_next_body(&resource, BYTES(GROUP_MEMBERS), &scope);)
            count_in_scope(signal, scope, counts);
    }
    return fault.status;
}

pc_status pc_relay_skim(pc_signal signal, pc_encoding encoding, pc_str request, pc_relay_counts *out, pc_error *err) {
    *out = (pc_relay_counts){0};
    return encoding == PC_JSON ? pc_relay_skim_json(signal, request, out, err)
                               : skim_protobuf(signal, request, out, err);
}
