/* All revisions under generated, mutated and starved conditions. tests/e2e/test_revisions.py checks what they mean. */
#include "base/memory.h"
#include "tests/unit/messages.h"

static pc_str written(const pc_batch *batch, pc_dialect dialect) {
    pc_buf bytes = {0};
    assert_ok(pc_otlp_write(batch, dialect, &bytes, &last_error));
    return keep_bytes(&bytes)->bytes;
}

static pc_status try_read(pc_str request, pc_dialect dialect, pc_batch **out, pc_findings *findings) {
    pc_blob *copy = pc_blob_copy(request);
    require(copy != NULL);
    pc_status status = pc_otlp_read(copy, dialect, MAX_DEPTH, out, findings, &last_error);
    pc_blob_release(&copy);
    if (status == PC_OK) keep_batch(*out);
    return status;
}

static pc_batch *read_as(pc_str request, pc_dialect dialect, pc_findings *findings) {
    pc_batch *batch = NULL;
    assert_ok(try_read(request, dialect, &batch, findings));
    return batch;
}

/* Joining columns keeps the order of profiles, so they can be held against each other one by one. */
static void assert_same_profiles(const pc_batch *a, const pc_batch *b) {
    assert_int_equal(a->profiles.count, b->profiles.count);
    for (uint32_t i = 0; i < a->profiles.count; i++) {
        const pc_profile *left = &a->profiles.at[i], *right = &b->profiles.at[i];
        assert_int_equal(pc_profile_total(a, left), pc_profile_total(b, right));
        assert_same_bytes(a->strings.at[left->sample_type.type], b->strings.at[right->sample_type.type]);
        assert_same_bytes(a->strings.at[left->period_type.unit], b->strings.at[right->period_type.unit]);
        assert_same_bytes(left->original_payload, right->original_payload);
        require(left->time_ns == right->time_ns && left->duration_ns == right->duration_ns);
        require(left->period == right->period && left->dropped_attributes == right->dropped_attributes);
    }
}

static void check_round_trips(void) {
    pc_batch *batch = decoded(packed(random_request((quirks){.missing_tables = one_in(4), .data_at_zero = one_in(2)})));
    if (pc_batch_sample_count(batch) == 0) return; /* then every revision means the same */
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++) {
        pc_dialect dialect = {one_in(3) ? PC_JSON : PC_PROTOBUF, revision};
        pc_str request = written(batch, dialect);
        pc_findings found;
        pc_batch *told = read_as(request, dialect, NULL);
        pc_batch *detected = read_as(request, (pc_dialect){.encoding = dialect.encoding}, &found);
        assert_true(found.can_pass_on && found.revision >= revision && found.rival == PC_ANY_REVISION);
        assert_same_bytes(written(detected, CURRENT), written(told, CURRENT));
        assert_same_profiles(batch, detected);
        if (revision >= PC_REVISION_1_8) assert_same_bytes(encoded(compacted(detected)), encoded(compacted(batch)));
    }
}

static void what_is_written_is_detected_and_read_back(void **state UNUSED) {
    for_each_seed(400, check_round_trips);
}

static const char *const fixtures[] = {
    "revisions/every-field-1.3.otlp", "revisions/tour-1.3.otlp", "revisions/tour-1.4.otlp", "revisions/tour-1.5.otlp",
    "revisions/tour-1.7.otlp",        "revisions/tour-1.8.otlp", "revisions/tour-1.9.otlp",
};

static pc_str every_field_in(pc_revision revision) {
    return written(read_as(load_bytes(fixtures[0])->bytes, (pc_dialect){0}, NULL), (pc_dialect){.revision = revision});
}

static size_t accepted, refused;

static void check_mutations(void) {
    pc_str request =
        one_in(3) ? every_field_in(PC_REVISION_1_3 + random_below(5)) : load_bytes(ONE_OF(fixtures))->bytes;
    for (int i = 0; i < 20; i++) {
        pc_batch *batch = NULL;
        pc_status status = try_read(mutated(request), (pc_dialect){0}, &batch, NULL);
        require(status == PC_OK || status == PC_INVALID);
        ++*(status == PC_OK ? &accepted : &refused);
        if (status != PC_OK) continue;
        pc_dialect dialect = {PC_PROTOBUF, PC_REVISION_1_3 + random_below(7)};
        assert_same_profiles(batch, read_as(written(batch, dialect), dialect, NULL));
    }
}

static void mutated_requests_are_refused_or_sound(void **state UNUSED) {
    for_each_seed(500, check_mutations);
    assert_true(accepted > refused / 10 && refused > accepted / 10);
}

static pc_status translate(pc_blob *request, pc_dialect dialect, pc_buf *out) {
    pc_batch *batch = NULL;
    pc_status status = pc_otlp_read(request, (pc_dialect){0}, MAX_DEPTH, &batch, NULL, &last_error);
    if (status == PC_OK) status = pc_otlp_write(batch, dialect, out, &last_error);
    pc_batch_release(&batch);
    return status;
}

static void fail_each_allocation(pc_str bytes, pc_dialect dialect) {
    pc_buf copy = {0}, right = {0};
    pc_buf_add(&copy, bytes);
    pc_blob *request = keep_bytes(&copy);
    size_t first = pc_memory_allocations();
    assert_ok(translate(request, dialect, &right));
    size_t allocations = pc_memory_allocations() - first;
    pc_str expected = keep_bytes(&right)->bytes;

    for (size_t nth = 1; nth <= allocations; nth++) {
        size_t used = pc_memory_used();
        pc_buf out = {0};
        pc_memory_fail_nth(nth);
        pc_status status = translate(request, dialect, &out);
        bool is_right = status == PC_OK ? pc_str_equal(pc_buf_str(&out), expected) : status == PC_NOMEM;
        pc_buf_free(&out);
        if (!is_right) fail_msg("allocation %zu failed, and gave status %d: %s", nth, status, last_error.text);
        if (pc_memory_used() != used) fail_msg("allocation %zu failed, and memory leaked", nth);
    }
}

static void each_allocation_may_fail(void **state UNUSED) {
    for (unsigned i = 0; i < PC_COUNT(fixtures); i++)
        fail_each_allocation(load_bytes(fixtures[i])->bytes, (pc_dialect){PC_PROTOBUF, PC_REVISION_1_3 + i});
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++)
        fail_each_allocation(every_field_in(revision), (pc_dialect){PC_PROTOBUF, revision});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(what_is_written_is_detected_and_read_back),
        TEST(mutated_requests_are_refused_or_sound),
        TEST(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
