/* Compaction says the same in fewer rows. */
#include "pprofile/concat.h"
#include "pprofile/import.h"
#include "tests/unit/meaning.h"
#include "tests/unit/messages.h"
#include "tests/unit/sketch.h"

static void assert_compacts(const char *from, const char *to) {
    assert_sketch(compacted(sketched(from)), to);
}

static void identity_is_stack_attributes_and_link(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a;b 1, a 2, a;b#t 4, a;b^1 8, a;b 16 32, a;b#t 64, a;b#u 1, a;b^2 1, a;b^1 1",
                    "s cpu 0+0: a;b 49, a 2, a;b#t 68, a;b^1 9, a;b#u 1, a;b^2 1");
}

static void shapes_stay_apart_and_events_line_up(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a @1, a 5@2, a 7, b 1@9, a @3 @1, a 6@4 -1@5, a 1",
                    "s cpu 0+0: a @1 @3 @1, a 5@2 6@4 -1@5, a 8, b 1@9");
}

static void rows_of_zero_and_empty_profiles_stay(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a 0, b 3, b -3\ns cpu 0+0:\ns cpu 0+0: a 1",
                    "s cpu 0+0: a 0, b 0\ns cpu 0+0:\ns cpu 0+0: a 1");
}

static void sums_saturate(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a 9223372036854775807, a 1, b -9223372036854775807 -5",
                    "s cpu 0+0: a 9223372036854775807, b -9223372036854775808");
    pc_batch *batch = sketched("s cpu 0+0: a 9223372036854775807, b @1");
    assert_int_equal(pc_profile_total(batch, batch->profiles.at), INT64_MAX);
}

static void check_generated(void) {
    pc_batch *batch = decoded(packed(random_request((quirks){.missing_tables = one_in(4), .data_at_zero = one_in(4)})));
    pc_batch *compact = compacted(batch);
    reader before = reader_of(batch), after = reader_of(compact);
    require(compact->profiles.count == batch->profiles.count && !compact->edited);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_profile *original = &batch->profiles.at[i], *result = &compact->profiles.at[i];
        hashes identities = room_for(result->samples.count);
        assert_int_equal(result->scope, original->scope);
        assert_int_equal(read_head(&after, result), read_head(&before, original));
        assert_int_equal(read_samples(&after, result, identities),
                         read_samples(&before, original, room_for(original->samples.count)));
        assert_all_read_and_distinct(identities);
    }
    assert_dictionary_is_minimal(&after);
}

static void meaning_stays_and_orphans_and_duplicates_go(void **state UNUSED) {
    for_each_seed(1000, check_generated);
}

/* Sample by sample, and with a memo that is never written. */
static pc_batch *imported_on_demand(const pc_batch *batch) {
    pc_builder builder;
    pc_importer importer;
    assert_ok(pc_builder_start(&builder, &last_error));
    assert_ok(pc_importer_start(&importer, NULL, batch, &last_error));
    pc_importer_turn_to(&importer, &builder);
    pc_builder_add_resource(&builder, (pc_resource){0});
    pc_builder_add_scope(&builder, (pc_scope){0});
    PC_EACH (original, batch->profiles) {
        pc_profile profile = pc_import_profile_head(&importer, original);
        profile.samples = pc_import_each_sample(&importer, original->samples);
        pc_builder_add_profile(&builder, profile);
    }
    pc_importer_free(&importer);
    return finished_batch(&builder);
}

static void check_import_by_table(const pc_batch *batch) {
    pc_builder builder;
    assert_ok(pc_builder_start(&builder, &last_error));
    assert_ok(pc_builder_concat(&builder, batch, &last_error));
    pc_batch *by_table = finished_batch(&builder), *on_demand = imported_on_demand(batch);
    assert_same_samples(by_table, on_demand);
    require(by_table->strings.count == on_demand->strings.count &&
            by_table->attributes.count == on_demand->attributes.count);
    require(by_table->functions.count == on_demand->functions.count &&
            by_table->mappings.count == on_demand->mappings.count);
    require(by_table->locations.count == on_demand->locations.count &&
            by_table->stacks.count == on_demand->stacks.count);
}

static void check_import_of_generated(void) {
    check_import_by_table(decoded(packed(random_request((quirks){.missing_tables = one_in(4)}))));
}

static void importing_table_by_table_brings_what_the_samples_use(void **state UNUSED) {
    for_each_seed(300, check_import_of_generated);
    for (size_t i = 0; i < PC_COUNT(real_requests); i++) check_import_by_table(load_batch(real_requests[i]));
}

static void room_for_what_was_removed_is_given_back(void **state UNUSED) {
    pc_batch *batch = load_batch("workloads/compiler.otlp");
    for (uint32_t i = 0; i < batch->profiles.count; i++) batch->profiles.writable[i].samples.count = 1;
    require(pc_batch_bytes(compacted(batch)) < load_bytes("workloads/compiler.otlp")->bytes.size + 20000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(identity_is_stack_attributes_and_link),       TEST(shapes_stay_apart_and_events_line_up),
        TEST(rows_of_zero_and_empty_profiles_stay),        TEST(sums_saturate),
        TEST(meaning_stays_and_orphans_and_duplicates_go), TEST(importing_table_by_table_brings_what_the_samples_use),
        TEST(room_for_what_was_removed_is_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
