/* A processor copies what it changes, and no more. */
#include "tests/unit/sketch.h"
#include "tests/unit/stages.h"

#define assert_shared(a, b, table) require((a)->table.at == (b)->table.at && (a)->table.count == (b)->table.count)

static bool holds(pc_str bytes, const char *text) {
    return memmem(bytes.at, bytes.size, text, strlen(text)) != NULL;
}

static void assert_code_is_shared(const pc_batch *in, const pc_batch *out) {
    require(out && out != in);
    assert_shared(in, out, stacks);
    assert_shared(in, out, location_indices);
    assert_shared(in, out, locations);
    assert_shared(in, out, lines);
    assert_shared(in, out, functions);
    assert_shared(in, out, mappings);
    assert_shared(in, out, strings);
    assert_shared(in, out, values);
}

static void deleting_an_attribute_copies_no_stacks_locations_or_strings(void **state UNUSED) {
    pc_batch *in = load_batch("workloads/service.otlp");
    pc_str before = encoded(in);
    pc_batch *out = applied(processor("attributes", "actions: [{action: delete, key: user_id}]"), in);
    assert_code_is_shared(in, out);
    assert_true(holds(before, "user_id"));
    assert_false(holds(encoded(compacted(out)), "user_id"));
    assert_same_bytes(encoded(in), before);
    assert_false(in->edited);
}

static void untouched_profiles_keep_sharing_their_samples(void **state UNUSED) {
    const char *original = "shop cpu 0+0: main 1\nshop wall 0+0: main#worker 2";
    pc_batch *in = sketched(original);
    pc_batch *out = applied(processor("attributes", "actions: [{action: delete, key: thread.name}]"), in);
    assert_code_is_shared(in, out);
    assert_shared(&in->profiles.at[0], &out->profiles.at[0], samples);
    assert_sketch(out, "shop cpu 0+0: main 1\nshop wall 0+0: main 2");
    assert_sketch(in, original);
}

static void editing_resources_or_dropping_profiles_copies_no_samples(void **state UNUSED) {
    const char *original = "shop cpu 0+0: main 1\nbank wall 0+0: main 2";
    pc_batch *in = sketched(original);
    pc_batch *renamed =
        applied(processor("resource", "attributes: [{action: update, key: service.name, value: x}]"), in);
    assert_code_is_shared(in, renamed);
    assert_shared(&in->profiles.at[1], &renamed->profiles.at[1], samples);
    assert_sketch(renamed, "x cpu 0+0: main 1\nx wall 0+0: main 2");

    pc_batch *filtered = applied(processor("sample_type", "include: [wall]"), in);
    assert_code_is_shared(in, filtered);
    assert_shared(&in->profiles.at[1], &filtered->profiles.at[0], samples);
    assert_sketch(filtered, "bank wall 0+0: main 2");
    assert_int_equal(filtered->resources.count, 1);
    assert_sketch(in, original);
}

static void a_processor_that_changes_nothing_returns_no_batch(void **state UNUSED) {
    pc_batch *in = load_batch("workloads/service.otlp");
    assert_null(applied(processor("attributes", "actions: [{action: delete, key: absent}]"), in));
    assert_null(applied(processor("resource", "attributes: [{action: hash, key: absent}]"), in));
    assert_null(applied(processor("sample_type", "exclude: [contention]"), in));
    assert_null(applied(processor("fold", "{hide: ['^absent$'], max_depth: 10000}"), compacted(in)));
}

static void an_edit_outlives_its_original(void **state UNUSED) {
    pc_batch *in = load_batch("revisions/tour-1.10-strindex.otlp");
    pc_batch *folded = applied(processor("fold", "rename: [{pattern: json, replacement: yaml}]"), in);
    pc_batch *last = pc_batch_retain(compacted(folded));
    pc_blob *expected = pc_blob_copy(encoded(last));
    pc_arena_free(&scratch);
    assert_same_bytes(encoded(keep_batch(last)), expected->bytes);
    pc_blob_release(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(deleting_an_attribute_copies_no_stacks_locations_or_strings),
        TEST(untouched_profiles_keep_sharing_their_samples),
        TEST(editing_resources_or_dropping_profiles_copies_no_samples),
        TEST(a_processor_that_changes_nothing_returns_no_batch),
        TEST(an_edit_outlives_its_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
