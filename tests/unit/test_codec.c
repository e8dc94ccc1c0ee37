/* The tuned codec, with protobuf-c as its reference. */
#include "base/memory.h"
#include "tests/unit/messages.h"

/* Neither side leans on the other: protobuf-c's reading of what we write is held against our model. */
static pc_batch *check_both_directions(const request_message *message, pc_str bytes) {
    pc_batch *batch = decoded(bytes);
    assert_agree(message, batch);
    assert_agree(unpacked(encoded(batch)), batch);
    return batch;
}

static quirks random_quirks(void) {
    quirks some = {.huge_values = true, .string_references = one_in(2)};
    some.missing_tables = one_in(3);
    some.data_at_zero = one_in(2);
    return some;
}

static liberties random_liberties(void) {
    uint64_t bits = random_bits();
    return (liberties){bits & 1, bits & 2, bits & 4, bits & 8, .groups = (bits & 48) == 48, .in_parts = bits & 64};
}

static void check_plain_message(void) {
    request_message *message = random_request((quirks){.huge_values = true});
    assert_false(check_both_directions(message, packed(message))->edited);
}

static void agrees_on_generated_messages(void **state UNUSED) {
    for_each_seed(600, check_plain_message);
}

static void check_freely_written_message(void) {
    request_message *message = random_request(random_quirks());
    liberties taken = random_liberties();
    pc_str bytes = written_freely(message, taken);
    pc_batch *batch = check_both_directions(message, bytes);
    if (!taken.groups && !taken.in_parts) assert_agree(unpacked(bytes), batch);
    pc_str ours = encoded(batch);
    assert_same_bytes(ours, encoded(decoded(packed(message))));
    assert_false(decoded(ours)->edited);
}

static void agrees_however_a_message_is_written(void **state UNUSED) {
    for_each_seed(1500, check_freely_written_message);
}

static void check_no_repair(void) {
    liberties taken = random_liberties();
    taken.in_parts = false;
    assert_false(decoded(written_freely(random_request((quirks){0}), taken))->edited);
}

static void odd_but_valid_writing_needs_no_repair(void **state UNUSED) {
    for_each_seed(50, check_no_repair);
}

static void agrees_on_real_requests(void **state UNUSED) {
    for (size_t i = 0; i < PC_COUNT(real_requests); i++) {
        pc_str bytes = load_bytes(real_requests[i])->bytes;
        assert_false(check_both_directions(unpacked(bytes), bytes)->edited);
        pc_arena_free(&scratch);
    }
}

static void string_references_leave_as_inline_text(void **state UNUSED) {
    pc_batch *batch = load_batch("revisions/tour-1.10-strindex.otlp");
    assert_true(batch->edited);
    const Pb__KeyValue *first = unpacked(encoded(batch))->resource_profiles[0]->resource->attributes[0];
    assert_true(first->has_key && !first->has_key_strindex);
    assert_int_equal(first->value->value_case, PB__ANY_VALUE__VALUE_STRING_VALUE);
}

static void multiply_samples(Pb__R10__Profile *profile, size_t times) {
    Pb__R10__Sample **samples = allocate(profile->n_samples * times, sizeof(void *));
    for (size_t i = 0; i < profile->n_samples * times; i++) samples[i] = profile->samples[i % profile->n_samples];
    profile->samples = samples;
    profile->n_samples *= times;
}

static pc_str with_samples_multiplied(pc_str request, size_t times) {
    request_message *message = unpacked(request);
    Pb__R10__ScopeProfiles *scope = message->resource_profiles[0]->scope_profiles[0];
    Pb__R10__ScopeProfiles larger = *scope;
    larger.profiles = allocate(scope->n_profiles, sizeof(void *));
    for (size_t i = 0; i < scope->n_profiles; i++) {
        larger.profiles[i] =
            memcpy(allocate(1, sizeof(Pb__R10__Profile)), scope->profiles[i], sizeof(Pb__R10__Profile));
        multiply_samples(larger.profiles[i], times);
    }
    message->resource_profiles[0]->scope_profiles[0] = &larger;
    pc_str bytes = packed(message);
    message->resource_profiles[0]->scope_profiles[0] = scope; /* for protobuf-c to free */
    return bytes;
}

static size_t allocations_to_relay(pc_str bytes) {
    pc_blob *request = pc_blob_copy(bytes);
    pc_batch *batch = NULL;
    pc_buf out = {0};
    size_t before = pc_memory_allocations();
    assert_ok(pc_otlp_read(request, CURRENT, MAX_DEPTH, &batch, NULL, &last_error));
    assert_ok(encode_rows(batch, &out));
    size_t allocations = pc_memory_allocations() - before;
    pc_buf_free(&out);
    pc_batch_release(&batch);
    pc_blob_release(&request);
    return allocations;
}

static void allocations_do_not_grow_with_samples(void **state UNUSED) {
    const char *const names[] = {"workloads/service.otlp", "workloads/heap.otlp", "producers/ap45-javac-cpu.otlp"};
    for (size_t i = 0; i < PC_COUNT(names); i++) {
        pc_str request = load_bytes(names[i])->bytes;
        size_t at_first = allocations_to_relay(request);
        assert_in_range(at_first, 1, 40);
        assert_in_range(allocations_to_relay(with_samples_multiplied(request, 5)), 1, at_first);
        assert_in_range(allocations_to_relay(with_samples_multiplied(request, 50)), 1, at_first);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(agrees_on_generated_messages),           TEST(agrees_however_a_message_is_written),
        TEST(odd_but_valid_writing_needs_no_repair),  TEST(agrees_on_real_requests),
        TEST(string_references_leave_as_inline_text), TEST(allocations_do_not_grow_with_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
