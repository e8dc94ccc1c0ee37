/* The decoder's shortcuts, with its general way as the reference. */
#include "proto/decoder.h"
#include "tests/unit/messages.h"

typedef struct {
    pc_status status;
    pc_error error;
    pc_batch *batch;
    pc_signs seen;
    size_t samples_read, referenced_bytes;
} outcome;

/* From a copy of the exact size, for ASan to guard. Without `read_list` it goes the general way. */
static outcome decode_with(pc_list_reader *read_list, pc_str bytes, pc_revision revision) {
    outcome result = {0};
    pc_blob *request = pc_blob_copy(bytes);
    require(request);
    pc_decoder d;
    assert_ok(pc_decoder_start(&d, request, revision, MAX_DEPTH, &result.error));
    d.read_list = read_list;
    d.takes_shortcuts = read_list != NULL;
    result.status = pc_decode_tuned(&d, pc_reader_of(request->bytes, &d.fault));
    if (result.status == PC_OK) result.batch = keep_batch(pc_batch_retain(d.batch));
    result.seen = d.seen;
    result.samples_read = d.samples_read;
    result.referenced_bytes = d.referenced_bytes;
    pc_decoder_free(&d);
    pc_blob_release(&request);
    return result;
}

static void assert_same_outcome(pc_str bytes, pc_revision revision) {
    outcome general = decode_with(NULL, bytes, revision);
    outcome quick = decode_with(one_in(2) ? pc_best_list_reader() : pc_read_list_portably, bytes, revision);
    assert_int_equal(quick.status, general.status);
    assert_string_equal(quick.error.text, general.error.text);
    assert_int_equal(quick.samples_read, general.samples_read);
    assert_int_equal(quick.referenced_bytes, general.referenced_bytes);
    if (general.status != PC_OK) return;
    assert_memory_equal(&quick.seen, &general.seen, sizeof general.seen);
    assert_int_equal(quick.batch->edited, general.batch->edited);
    assert_same_bytes(encoded(quick.batch), encoded(general.batch));
}

static void check_with_mutations(pc_str bytes, pc_revision revision) {
    assert_same_outcome(bytes, revision);
    for (int i = 0; i < 12; i++) assert_same_outcome(mutated(bytes), revision);
}

static liberties usual_liberties(void) {
    uint64_t bits = random_bits();
    return (liberties){.descending = bits & 1, .padded = bits & 2, .unknown_fields = (bits & 12) == 12};
}

static void check_generated_request(void) {
    request_message *message = random_request((quirks){.huge_values = true, .data_at_zero = one_in(2)});
    pc_str bytes = written_freely(message, usual_liberties());
    check_with_mutations(bytes, PC_CURRENT_REVISION);
    assert_same_outcome(bytes, PC_REVISION_1_9);

    pc_buf earlier = {0};
    assert_ok(pc_otlp_write(decoded(bytes), (pc_dialect){PC_PROTOBUF, PC_REVISION_1_9}, &earlier, &last_error));
    check_with_mutations(keep_bytes(&earlier)->bytes, PC_REVISION_1_9);
}

static void change_nothing_in_generated_requests(void **state UNUSED) {
    for_each_seed(250, check_generated_request);
}

static void check_real_request(void) {
    pc_str bytes = load_bytes(one_in(4) ? "workloads/service.otlp" : "workloads/heap.otlp")->bytes;
    check_with_mutations(written_freely(unpacked(bytes), usual_liberties()), PC_CURRENT_REVISION);
}

static void change_nothing_in_real_requests(void **state UNUSED) {
    for_each_seed(40, check_real_request);
}

/* Only a shortcut lets samples share their lists of attributes. */
static void are_taken_in_either_order_of_fields(void **state UNUSED) {
    const request_message *message = unpacked(load_bytes("workloads/service.otlp")->bytes);
    for (int descending = 0; descending <= 1; descending++) {
        pc_str bytes = written_freely(message, (liberties){.descending = descending});
        uint32_t unshared = decode_with(NULL, bytes, PC_CURRENT_REVISION).batch->attribute_indices.count;
        assert_in_range(decoded(bytes)->attribute_indices.count, 1, unshared / 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(change_nothing_in_generated_requests),
        TEST(change_nothing_in_real_requests),
        TEST(are_taken_in_either_order_of_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
