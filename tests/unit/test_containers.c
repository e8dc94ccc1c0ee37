/* Arenas, buffers, tables and hash indices. */
#include "base/memory.h"
#include "base/tuples.h"
#include "tests/unit/support.h"

static void check_arena(void) {
    for (int i = 0; i < 50; i++) {
        size_t size = random_below(one_in(10) ? 20000 : 40);
        void *block = pc_arena_alloc(&scratch, size, 1);
        require(block && (uintptr_t)block % 8 == 0 && pc_is_all_zero(block, size));
        memset(block, 0xff, size);
    }
}

static void arena_blocks_are_zeroed_aligned_and_apart(void **state UNUSED) {
    for_each_seed(20, check_arena);
    assert_null(pc_arena_alloc(&scratch, SIZE_MAX / 2, 4));
    assert_null(pc_arena_alloc(&scratch, SIZE_MAX - 3, 1));
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

static void what_an_arena_adopts_is_destroyed_once(void **state UNUSED) {
    pc_arena arena = {0};
    int refused = 0, adopted = 0;
    pc_memory_fail_nth(1);
    assert_false(pc_arena_adopt(&arena, &refused, count_call));
    assert_true(pc_arena_adopt(&arena, &adopted, count_call));
    assert_true(refused == 1 && adopted == 0);
    pc_arena_free(&arena);
    pc_arena_free(&arena);
    assert_true(refused == 1 && adopted == 1);
}

static void formatted_text_fits_at_every_length(void **state UNUSED) {
    for (int width = 1; width < 600; width++) {
        pc_buf buf = {0};
        pc_buf_printf(&buf, "%*s", width, "x");
        assert_int_equal(strlen(pc_buf_c_str(&buf)), width);
        assert_int_equal(buf.at[buf.size - 1], 'x');
        pc_buf_free(&buf);
    }
}

static void a_buffer_that_failed_stays_failed(void **state UNUSED) {
    pc_buf buf = {0};
    pc_buf_add(&buf, PC_STR("kept"));
    assert_false(pc_buf_reserve(&buf, SIZE_MAX));
    pc_buf_add_char(&buf, '!');
    pc_buf_printf(&buf, "%d", 1);
    assert_text(pc_buf_str(&buf), "kept");
    assert_int_equal(pc_buf_status(&buf, &last_error), PC_NOMEM);
    assert_null(pc_blob_take(&buf));
}

static void a_shared_table_is_copied_by_the_first_to_write(void **state UNUSED) {
    pc_indices first = {0};
    require(PC_TABLE_RESERVE(&first, 10) && PC_TABLE_PUSH(&first, 1));
    pc_indices second = {.untyped = pc_table_share(first.untyped)};
    const uint32_t *shared = first.at;

    pc_memory_fail_nth(1);
    assert_false(PC_TABLE_PUSH(&second, 2));
    assert_true(second.at == shared && second.count == 1);

    require(PC_TABLE_PUSH(&second, 2) && PC_TABLE_PUSH(&first, 3));
    assert_ptr_equal(first.at, shared);
    assert_true(first.at[1] == 3 && second.at[0] == 1 && second.at[1] == 2);
    assert_false(PC_TABLE_RESERVE(&first, INT32_MAX));
    PC_TABLE_RELEASE(&first);
    PC_TABLE_RELEASE(&second);
}

static void trimming_gives_back_only_unshared_room_far_beyond_need(void **state UNUSED) {
    pc_indices table = {0};
    require(PC_TABLE_RESERVE(&table, 1000) && PC_TABLE_APPEND(&table, NULL, 700));
    pc_table_trim(&table.untyped, sizeof(uint32_t));
    assert_int_equal(pc_table_header_of(table.untyped)->capacity, 1000);

    table.count = 10;
    pc_table sharer = pc_table_share(table.untyped);
    pc_table_trim(&table.untyped, sizeof(uint32_t));
    assert_ptr_equal(table.at, sharer.at);
    pc_table_release(&sharer);
    pc_table_trim(&table.untyped, sizeof(uint32_t));
    assert_int_equal(pc_table_header_of(table.untyped)->capacity, 10);
    PC_TABLE_RELEASE(&table);
}

/* Random hashes would fill 63% of the slots, give or take 0.5. */
static void pairs_that_differ_in_any_few_bits_spread_over_an_index(void **state UNUSED) {
    enum { BITS = 12, SLOTS = 1 << BITS };
    for (unsigned word = 0; word < 2; word++) {
        for (unsigned shift = 0; shift + BITS <= 64; shift++) {
            bool is_taken[SLOTS] = {0};
            unsigned taken = 0;
            for (uint64_t i = 0; i < SLOTS; i++) {
                uint64_t words[2] = {0};
                words[word] = i << shift;
                bool *slot = &is_taken[pc_hash_pair(0, words[0], words[1]) % SLOTS];
                taken += !*slot;
                *slot = true;
            }
            require(taken > SLOTS / 2);
        }
    }
}

static void an_index_offers_every_row_whose_hash_collides(void **state UNUSED) {
    pc_index index = {0};
    for (uint32_t row = 0; row < 100; row++) require(pc_index_add(&index, UINT32_MAX - row % 2, row));
    uint32_t found = 0;
    for (pc_probe probe = pc_index_probe(&index, UINT32_MAX); pc_probe_next(&probe); found++)
        assert_int_equal(probe.row % 2, 0);
    assert_int_equal(found, 50);
    pc_index_free(&index);
}

static void check_tuples(void) {
    uint32_t numbers_plus_one[30][30] = {0}, seen = 0;
    pc_tuples tuples = {0};
    for (int i = 0; i < 1000; i++) {
        uint32_t a = random_below(30), b = random_below(30);
        if (!numbers_plus_one[a][b]) numbers_plus_one[a][b] = ++seen;
        assert_int_equal(PC_TUPLE_NUMBER(&tuples, a, (uint64_t)b << 40) + 1, numbers_plus_one[a][b]);
    }
    assert_int_equal(pc_tuples_count(&tuples), seen);
    pc_tuples_free(&tuples);
}

static void tuples_are_numbered_in_order_of_first_sight(void **state UNUSED) {
    for_each_seed(10, check_tuples);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(arena_blocks_are_zeroed_aligned_and_apart),
        TEST(what_an_arena_adopts_is_destroyed_once),
        TEST(formatted_text_fits_at_every_length),
        TEST(a_buffer_that_failed_stays_failed),
        TEST(a_shared_table_is_copied_by_the_first_to_write),
        TEST(trimming_gives_back_only_unshared_room_far_beyond_need),
        TEST(pairs_that_differ_in_any_few_bits_spread_over_an_index),
        TEST(an_index_offers_every_row_whose_hash_collides),
        TEST(tuples_are_numbered_in_order_of_first_sight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
