/* What libpprofile shares, what it costs, and what it does when memory runs out. */
#include <pthread.h>

#include "base/memory.h"
#include "tests/unit/library_model.h"

static const pprofile_sample plain = {.values = {&(const int64_t){5}, 1}};

static void a_copy_allocates_only_its_handle(void **state UNUSED) {
    pprofile_data *data = load_data("workloads/service.otlp");
    size_t used = pc_memory_used(), allocations = pc_memory_allocations();
    pprofile_data *copy = pprofile_copy(data);
    assert_int_equal(pc_memory_allocations(), allocations + 1);
    assert_true(pc_memory_used() - used < 128);
    pprofile_free(copy);
}

static void a_write_copies_only_what_it_touches(void **state UNUSED) {
    pprofile_data *data = load_data("workloads/service.otlp"), *copy = keep_data(pprofile_copy(data));
    size_t used = pc_memory_used();
    assert_done(pprofile_set_scope(copy, PATH(0, 0), &(pprofile_scope){.name = TEXT("other")}));
    assert_true(pc_memory_used() - used < 8192);

    pprofile_sample ours, theirs;
    assert_done(pprofile_get_sample(copy, PATH(0, 0, 0, 0), &ours));
    assert_done(pprofile_get_sample(data, PATH(0, 0, 0, 0), &theirs));
    assert_ptr_equal(ours.values.at, theirs.values.at);
}

static void appending_is_amortised_under_any_parent(void **state UNUSED) {
    enum { ROUNDS = 20000 };
    pprofile_data *data = every_field();
    assert_done(pprofile_append_scope(data, PATH(0), &(pprofile_scope){0}, NULL));
    size_t allocations = pc_memory_allocations();
    for (uint32_t i = 0; i < ROUNDS; i++) {
        pprofile_path added;
        assert_done(pprofile_append_profile(data, PATH(0, i % 2), &(pprofile_profile){0}, NULL));
        assert_done(pprofile_append_sample(data, PATH(0, 0, 0), &plain, &added));
        assert_int_equal(first_value(data, added), 5);
    }
    assert_true(pc_memory_allocations() - allocations < 120);
    assert_int_equal(pprofile_count(data, PATH(0, 1)), ROUNDS / 2);
}

static void reserved_rows_need_no_allocation(void **state UNUSED) {
    pprofile_data *data = every_field();
    assert_done(pprofile_reserve(data, PATH(0), 1000));
    size_t allocations = pc_memory_allocations();
    for (int i = 1; i < 1000; i++) assert_done(pprofile_append_scope(data, PATH(0), &(pprofile_scope){0}, NULL));
    assert_int_equal(pc_memory_allocations(), allocations);
}

static void change_text_and_numbers(pprofile_data *data, int64_t round) {
    pprofile_function function = {.name = {(char[]){(char)('a' + round % 26), (char)('a' + round / 26 % 26)}, 2}};
    assert_done(pprofile_set_function(data, 1, &function));
    assert_done(pprofile_set_scope(data, PATH(0, 0), &(pprofile_scope){.name = function.name}));
    assert_done(pprofile_set_stack(data, 1, &(pprofile_stack){LIST(pprofile_id, 1, 1)}));
    assert_done(pprofile_set_sample(data, PATH(0, 0, 0, 0), &(pprofile_sample){1, .values = {&round, 1}}));
}

static void copying_and_editing_forever_takes_bounded_memory(void **state UNUSED) {
    pprofile_data *data = pprofile_copy(every_field());
    size_t used = pc_memory_used();
    for (int round = 0; round < 3000; round++) {
        pprofile_data *next = pprofile_copy(data);
        change_text_and_numbers(next, round);
        pprofile_free(data);
        data = next;
        assert_true(pc_memory_used() - used < 65536);
    }
    assert_int_equal(first_value(data, PATH(0, 0, 0, 0)), 2999);
    pprofile_free(data);
}

static void reclaiming_frees_what_was_overwritten(void **state UNUSED) {
    pprofile_data *data = every_field();
    size_t used = pc_memory_used();
    for (int round = 0; round < 5000; round++) change_text_and_numbers(data, round);
    assert_true(pc_memory_used() > used + 100000);
    assert_done(pprofile_reclaim(data));
    assert_true(pc_memory_used() < used + 4096);
    assert_int_equal(first_value(data, PATH(0, 0, 0, 0)), 4999);
}

static void fields_that_are_set_as_they_were_got_cost_nothing(void **state UNUSED) {
    pprofile_data *data = every_field();
    pprofile_resource resource;
    pprofile_profile profile;
    size_t used = 0;
    for (uint32_t round = 0; round < 1000; round++) {
        assert_done(pprofile_get_resource(data, PATH(0), &resource));
        assert_done(pprofile_get_profile(data, PATH(0, 0, 0), &profile));
        profile.dropped_attributes_count = resource.dropped_attributes_count = round;
        assert_done(pprofile_set_resource(data, PATH(0), &resource));
        assert_done(pprofile_set_profile(data, PATH(0, 0, 0), &profile));
        if (round == 0) used = pc_memory_used();
    }
    assert_int_equal(pc_memory_used(), used);
}

/* On each length of the chain of stores, so also when it is cut. */
static void what_is_borrowed_from_a_copy_outlives_the_original(void **state UNUSED) {
    pprofile_data *data = keep_data(pprofile_new());
    assert_done(pprofile_move(data, every_field()));
    for (int round = 0; round < 40; round++) {
        pprofile_data *copy = pprofile_copy(data);
        pprofile_sample sample;
        pprofile_scope scope;
        assert_done(pprofile_get_sample(copy, PATH(0, 0, 0, 0), &sample));
        assert_done(pprofile_get_scope(copy, PATH(0, 0), &scope));
        assert_done(pprofile_reserve(copy, pprofile_root(), 0));
        assert_done(pprofile_unmarshal(data, "", 0, PPROFILE_PROTOBUF, PPROFILE_REVISION_1_10, NULL));
        for (int i = 0; i < 50; i++) assert_done(pprofile_append_sample(copy, PATH(0, 0, 0), &sample, NULL));
        assert_int_equal(sample.values.at[1], -8);
        assert_says(scope.name, "agent");
        assert_done(pprofile_move(data, copy));
        pprofile_free(copy);
    }
}

/* Returns NULL if all went well. */
static void *edit_copies(void *original) {
    bool ok = true;
    for (int round = 0; round < 300; round++) {
        pprofile_data *copy = pprofile_copy(original);
        size_t size;
        ok &= pprofile_append_sample(copy, PATH(0, 0, 0), &plain, NULL) == PPROFILE_OK &&
              pprofile_set_function(copy, 1, &(pprofile_function){.name = TEXT("mine")}) == PPROFILE_OK &&
              pprofile_marshalled_size(original, PPROFILE_PROTOBUF, PPROFILE_ANY_REVISION, &size) == PPROFILE_OK &&
              pprofile_sample_count(copy) == 4 && pprofile_error_message()[0] == '\0';
        pprofile_free(copy);
    }
    return ok ? NULL : original;
}

static void threads_write_to_copies_of_one_value(void **state UNUSED) {
    pprofile_data *original = every_field();
    const char *before = state_of(original);
    assert_refused(pprofile_reclaim(NULL), PPROFILE_INVALID, "NULL"); /* which no other thread sees */
    pthread_t threads[4];
    for (size_t i = 0; i < PC_COUNT(threads); i++) require(!pthread_create(&threads[i], NULL, edit_copies, original));
    for (size_t i = 0; i < PC_COUNT(threads); i++) {
        void *failed;
        require(!pthread_join(threads[i], &failed) && !failed);
    }
    assert_string_equal(state_of(original), before);
}

/* `forks` is how often it was copied and written to. The last copy still shares with it. */
static pprofile_data *with_history(int forks) {
    pprofile_data *data = every_field();
    for (int i = 0; i < forks; i++) {
        assert_done(pprofile_reserve(data, pprofile_root(), 0));
        keep_data(pprofile_copy(data));
    }
    return data;
}

/* False once there is no such allocation, or no such call. */
static bool fail_allocation(int which, size_t nth, int forks, pc_str request) {
    pprofile_data *data = with_history(forks), *other = unmarshalled(request, PPROFILE_PROTOBUF, 0);
    pprofile_data *right = every_field(), *right_other = unmarshalled(request, PPROFILE_PROTOBUF, 0);
    pprofile_status status = PPROFILE_OK;
    size_t allocations = pc_memory_allocations();
    pc_memory_fail_nth(nth);
    bool failed_one = make_call(which, data, other, request, &status) && pc_memory_allocations() - allocations >= nth;
    pc_memory_fail_nth(0);
    if (status != PPROFILE_OK) {
        assert_refused(status, PPROFILE_NO_MEMORY, "out of memory");
        assert_string_equal(state_of(data), state_of(right));
        assert_string_equal(state_of(other), state_of(right_other));
        make_call(which, data, other, request, &status);
        assert_done(status);
    }
    make_call(which, right, right_other, request, &status);
    assert_string_equal(state_of(data), state_of(right));
    assert_string_equal(state_of(other), state_of(right_other));
    return failed_one;
}

static void a_call_that_runs_out_of_memory_changes_nothing(void **state UNUSED) {
    pc_str request = load_bytes("cases/attributes-and-timestamps-1.10.otlp")->bytes;
    pprofile_status status;
    for (int which = 0; make_call(which, NULL, NULL, request, &status); which++) {
        assert_refused(status, PPROFILE_INVALID, "data is NULL");
        size_t failures = 0;
        for (const int *forks = (const int[]){16, 1, 0, -1}; *forks >= 0; forks++)
            for (size_t nth = 1; fail_allocation(which, nth, *forks, request); nth++) failures++;
        assert_true(failures > 0);
    }
}

static void making_data_without_memory_gives_null(void **state UNUSED) {
    pprofile_data *data = NULL;
    size_t nth = 0;
    while (!data) {
        pc_memory_fail_nth(++nth);
        data = pprofile_new();
    }
    assert_true(nth > 1);
    pc_memory_fail_nth(1);
    assert_null(pprofile_copy(data));
    pprofile_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_copy_allocates_only_its_handle),
        TEST(a_write_copies_only_what_it_touches),
        TEST(appending_is_amortised_under_any_parent),
        TEST(reserved_rows_need_no_allocation),
        TEST(copying_and_editing_forever_takes_bounded_memory),
        TEST(reclaiming_frees_what_was_overwritten),
        TEST(fields_that_are_set_as_they_were_got_cost_nothing),
        TEST(what_is_borrowed_from_a_copy_outlives_the_original),
        TEST(threads_write_to_copies_of_one_value),
        TEST(a_call_that_runs_out_of_memory_changes_nothing),
        TEST(making_data_without_memory_gives_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
