/* Many batches as one. */
#include "pprofile/merge.h"
#include "tests/unit/messages.h"
#include "tests/unit/sketch.h"

static pc_batch *merged(const pc_batch *first, const pc_batch *second, pc_sample_grouping grouping) {
    pc_batch *out = NULL;
    assert_ok(pc_batches_merge((const pc_batch *[]){first, second}, 2, grouping, &out, &last_error));
    return keep_batch(out);
}

static void assert_merges(const char *first, const char *second, const char *result) {
    assert_sketch(merged(sketched(first), sketched(second), PC_BY_IDENTITY), result);
}

static void a_stream_adds_up_and_spans_its_profiles(void **state UNUSED) {
    assert_merges("s cpu 120+10: b 1, a#t 2, a @125", "s cpu 100+5: a#t 4, a @101, c 0",
                  "s cpu 100+30: a#t 6, a @101 @125, c 0, b 1");
    assert_merges("s cpu 1+100: a 9223372036854775807", "s cpu 2+1: a 1", "s cpu 1+100: a 9223372036854775807");
    assert_merges("s cpu 0+7: a 1", "s cpu 100+5: a 2", "s cpu 100+5: a 3");
}

static void streams_stay_apart_under_one_resource_each(void **state UNUSED) {
    pc_batch *out = merged(sketched("shop cpu 0+0: a 1\nbank cpu 0+0: a 2"),
                           sketched("shop wall 0+0: a 4\nbank cpu 0+0: a 8"), PC_BY_IDENTITY);
    assert_sketch(out, "shop cpu 0+0: a 1\nshop wall 0+0: a 4\nbank cpu 0+0: a 10");
    assert_int_equal(out->resources.count, 2);
    assert_int_equal(out->scopes.count, 2);
}

static void of_heap_and_threads_the_latest_counts(void **state UNUSED) {
    assert_merges("s inuse_space 20+1: a 1", "s inuse_space 10+1: a 100, b 5", "s inuse_space 20+1: a 1");
    assert_merges("s goroutine 10+0: a 100", "s goroutine 20+0: b 1", "s goroutine 20+0: b 1");
    assert_merges("s alloc_space 20+1: a 1", "s alloc_space 10+1: a 100", "s alloc_space 10+11: a 101");
    assert_merges("s goroutine 10+0: a 1", "t goroutine 20+0: a 2", "s goroutine 10+0: a 1\nt goroutine 20+0: a 2");
}

static void of_peak_heap_the_largest_counts(void **state UNUSED) {
    assert_merges("s peak_heap 10+0: a 5, b 5", "s peak_heap 20+0: a 9", "s peak_heap 10+0: a 5, b 5");
    assert_merges("s peak_heap 10+0: a -5", "s peak_heap 20+0: a -9", "s peak_heap 10+0: a -5");
}

static void pieces_of_one_snapshot_add(void **state UNUSED) {
    assert_merges("s inuse_space 20+0: a 1\ns inuse_space 10+0: a 50", "s inuse_space 20+0: a 2, b 4",
                  "s inuse_space 20+0: a 3, b 4");
    assert_merges("s peak_heap 10+0: a 5\ns peak_heap 20+0: a 9", "s peak_heap 10+0: b 5",
                  "s peak_heap 10+0: a 5, b 5");
}

static void by_stack_leaves_one_total_for_each(void **state UNUSED) {
    assert_sketch(merged(sketched("s cpu 0+0: a#t 1, a^1 @5 @6"), sketched("s cpu 0+0: a 4@7, b 0"), PC_BY_STACK),
                  "s cpu 0+0: a 7, b 0");
}

static void by_labels_the_sum_of_durations_is_kept_beside_the_span(void **state UNUSED) {
    pc_batch *out =
        merged(sketched("s cpu 500+10: a#t 1\ns cpu 100+5: a 2"), sketched("s cpu 600+7: a#t @601"), PC_BY_LABELS);
    assert_sketch(out, "s cpu 100+507: a 2, a#t 2");
    assert_int_equal(pc_profile_recorded_ns(out, out->profiles.at), 22);
    out = merged(out, sketched("s cpu 200+3: a 1"), PC_BY_LABELS);
    assert_int_equal(pc_profile_recorded_ns(out, out->profiles.at), 25);
}

static void equal_indices_of_different_batches_do_not_mix(void **state UNUSED) {
    pc_batch *out =
        merged(load_batch("cases/same-index-a.otlp"), load_batch("cases/same-index-b.otlp"), PC_BY_IDENTITY);
    require(out->resources.count == 2);
    assert_non_null(pc_pairs_find(out->resources.at[0].attributes, PC_STR("service.name")));
    assert_non_null(pc_pairs_find(out->resources.at[1].attributes, PC_STR("host.name")));
    assert_int_not_equal(out->profiles.at[0].samples.at->stack, out->profiles.at[1].samples.at->stack);
}

static void resources_are_equal_in_any_order_of_attributes(void **state UNUSED) {
    pc_pair a = {PC_STR("a"), pc_string_value(PC_STR("1"))}, b = {PC_STR("b"), pc_string_value(PC_STR("2"))};
    pc_batch *first = sketched("s cpu 0+0: a 1"), *second = sketched("s cpu 0+0: a 2");
    first->resources.writable->attributes = (pc_pairs){(pc_pair[]){a, b}, 2};
    second->resources.writable->attributes = (pc_pairs){(pc_pair[]){b, a}, 2};
    assert_int_equal(merged(first, second, PC_BY_IDENTITY)->profiles.count, 1);
}

static void no_inputs_give_an_empty_batch(void **state UNUSED) {
    pc_batch *out = NULL;
    assert_ok(pc_batches_merge(NULL, 0, PC_BY_IDENTITY, &out, &last_error));
    assert_sketch(keep_batch(out), "");
}

static int64_t total_of(const pc_batch *batch) {
    int64_t total = 0;
    PC_EACH (profile, batch->profiles) total += pc_profile_total(batch, profile);
    return total;
}

/* Generated types are no snapshots. The inputs are freed before the result is read, which ASan watches. */
static void check_generated(void) {
    pc_batch *first = decoded(packed(random_request((quirks){.string_references = true})));
    pc_batch *second = one_in(3) ? first : decoded(packed(random_request((quirks){0})));
    int64_t total = total_of(first) + total_of(second);
    pc_batch *out = pc_batch_retain(merged(first, second, one_in(2) ? PC_BY_IDENTITY : PC_BY_STACK));
    pc_arena_free(&scratch);
    assert_int_equal(total_of(decoded(encoded(keep_batch(out)))), total);
    assert_int_equal(compacted(out)->strings.count, out->strings.count);
    assert_int_equal(pc_batch_sample_count(compacted(out)), pc_batch_sample_count(out));
    assert_int_equal(merged(out, out, PC_BY_IDENTITY)->profiles.count, out->profiles.count);
}

static void the_result_is_compact_and_stands_alone(void **state UNUSED) {
    for_each_seed(100, check_generated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_stream_adds_up_and_spans_its_profiles),
        TEST(streams_stay_apart_under_one_resource_each),
        TEST(of_heap_and_threads_the_latest_counts),
        TEST(of_peak_heap_the_largest_counts),
        TEST(pieces_of_one_snapshot_add),
        TEST(by_stack_leaves_one_total_for_each),
        TEST(by_labels_the_sum_of_durations_is_kept_beside_the_span),
        TEST(equal_indices_of_different_batches_do_not_mix),
        TEST(resources_are_equal_in_any_order_of_attributes),
        TEST(no_inputs_give_an_empty_batch),
        TEST(the_result_is_compact_and_stands_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
