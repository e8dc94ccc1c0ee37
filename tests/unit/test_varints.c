/* The quick ways to read and write numbers, portable and not, with the plain loops as their reference. */
#include "proto/index_lists.h"
#include "proto/writer.h"
#include "tests/unit/support.h"

enum { MOST_INDICES = 70, LONGEST_INDEX_BYTES = 5 };

/* Often next to a power of two, as sizes change there. */
static uint64_t random_number(unsigned most_bits) {
    uint64_t largest = UINT64_MAX >> (63 - random_below(most_bits));
    return one_in(2) ? random_bits() & largest : largest / 2 + random_below(2);
}

static void check_number(void) {
    uint64_t number = random_number(64), read = 0;
    uint8_t plain[PC_QUICK_SLACK], varying[PC_FIELD_BYTES];
    memset(plain, (int)random_below(256), sizeof plain);
    size_t size = (size_t)(pc_put_varint(plain, number) - plain);
    assert_int_equal(pc_put_varying(varying, number) - varying, size);
    assert_memory_equal(varying, plain, size);

    pc_quick in = {plain, plain + size}, again = in;
    require(pc_quick_number(&in, &read) && read == number && pc_quick_is_done(&in));
    require(pc_quick_small_number(&again, random_number(31), &read) && read == number && pc_quick_is_done(&again));
}

static void numbers_of_every_size_agree(void **state UNUSED) {
    for_each_seed(5000, check_number);
}

static pc_index_list random_indices(unsigned most_bits) {
    uint32_t count = 1 + random_below(MOST_INDICES), *indices = allocate(count, sizeof *indices);
    for (uint32_t i = 0; i < count; i++) indices[i] = (uint32_t)random_number(most_bits);
    return (pc_index_list){indices, count};
}

/* After a byte for its length, and before the slack, which holds anything. */
static pc_str written_plainly(pc_index_list indices) {
    uint8_t *list = (uint8_t *)allocate(1 + (size_t)indices.count * LONGEST_INDEX_BYTES + PC_QUICK_SLACK, 1) + 1,
            *end = list;
    PC_EACH (index, indices) end = pc_put_varint(end, *index);
    for (size_t i = 0; i < PC_QUICK_SLACK; i++) end[i] = (uint8_t)random_bits();
    return (pc_str){(const char *)list, (size_t)(end - list)};
}

/* Returns 0 for a list that is not valid. */
static size_t read_plainly(pc_str list, uint32_t bound, uint32_t *out) {
    pc_fault fault = {.err = &last_error};
    size_t count = 0;
    for (pc_reader in = pc_reader_of(list, &fault); pc_reader_has_more(&in);)
        if ((out[count++] = (uint32_t)pc_read_varint(&in)) >= bound) return 0;
    return fault.status == PC_OK ? count : 0;
}

static void check_reading(pc_list_reader *read_list) {
    pc_index_list indices = random_indices(1 + random_below(28));
    pc_str list = written_plainly(indices);
    uint32_t largest = 0;
    PC_EACH (index, indices) largest = *index > largest ? *index : largest;
    uint32_t bound = one_in(3) ? INT32_MAX : largest + !one_in(3);
    uint8_t *bytes = (uint8_t *)list.at;
    bool is_spoilt = one_in(3);
    if (is_spoilt) bytes[one_in(3) ? list.size - 1 : random_below(list.size)] ^= 0x80;

    uint32_t *expected = allocate(list.size, sizeof *expected);
    uint32_t *found = allocate(list.size + PC_SPARE_INDICES, sizeof *found);
    size_t count = read_list((pc_quick){bytes, bytes + list.size}, bound, found);
    if (count == 0 && is_spoilt) return; /* an index of five bytes is a reason to give up */
    assert_int_equal(count, read_plainly(list, bound, expected));
    assert_memory_equal(found, expected, count * sizeof *found);
}

static void check_lists(void) {
    check_reading(pc_read_list_portably);
    check_reading(pc_best_list_reader());
}

static void lists_agree_with_and_without_vector_instructions(void **state UNUSED) {
    for_each_seed(5000, check_lists);
}

static void check_long_message(void) {
    size_t size = random_number(16);
    char *content = allocate(size, 1);
    for (size_t i = 0; i < size; i++) content[i] = (char)i;
    pc_buf guessed = {0}, known = {0};
    pc_long_message message = pc_write_long_start(&guessed, 1, random_number(32));
    pc_buf_add(&guessed, (pc_str){content, size});
    pc_write_long_end(&guessed, message);
    pc_write_bytes_always(&known, 1, (pc_str){content, size});
    assert_same_bytes(keep_bytes(&guessed)->bytes, keep_bytes(&known)->bytes);
}

static void a_wrong_guess_of_a_length_changes_no_byte(void **state UNUSED) {
    for_each_seed(300, check_long_message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(numbers_of_every_size_agree),
        TEST(lists_agree_with_and_without_vector_instructions),
        TEST(a_wrong_guess_of_a_length_changes_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
