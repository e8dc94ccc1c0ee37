/* Interning, and the values that attributes hold. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "pprofile/builder.h"
#include "tests/unit/sketch.h"

#define INDICES(...) ((pc_index_list){(uint32_t[]){__VA_ARGS__}, PC_COUNT(((uint32_t[]){__VA_ARGS__}))})
#define ITEMS(...) ((pc_pairs){(pc_pair[]){__VA_ARGS__}, PC_COUNT(((pc_pair[]){__VA_ARGS__}))})

static void free_builder(void *builder) {
    pc_builder_free(builder);
}

static pc_builder *builder_of(const pc_batch *original) {
    pc_builder *builder = allocate(1, sizeof *builder);
    require(pc_arena_adopt(&scratch, builder, free_builder));
    assert_ok(original ? pc_builder_start_edit(builder, original, &last_error)
                       : pc_builder_start(builder, &last_error));
    return builder;
}

static void the_zero_value_is_row_zero(void **state UNUSED) {
    pc_builder *b = builder_of(NULL);
    assert_int_equal(pc_intern_string(b, PC_STR("")), 0);
    assert_int_equal(pc_intern_attribute(b, (pc_attribute){0}), 0);
    assert_int_equal(pc_intern_function(b, (pc_function){0}), 0);
    assert_int_equal(pc_intern_mapping(b, (pc_mapping){0}), 0);
    assert_int_equal(pc_intern_location(b, (pc_location){0}, (pc_line_list){0}), 0);
    assert_int_equal(pc_intern_stack(b, (pc_index_list){0}), 0);
    assert_int_equal(pc_intern_link(b, (pc_link){0}), 0);
    assert_int_equal(pc_intern_stack(b, INDICES(0)), 1);
    assert_int_equal(pc_intern_location(b, (pc_location){0}, (pc_line_list){&(pc_line){0}, 1}), 1);
}

static void text_is_copied_and_found_again(void **state UNUSED) {
    pc_builder *b = builder_of(NULL);
    for (int round = 0; round < 2; round++) {
        for (unsigned i = 1; i < 3000; i++) {
            char name[16];
            snprintf(name, sizeof name, "name %u", i);
            assert_int_equal(pc_intern_string(b, pc_str_of(name)), i);
        }
    }
    assert_text(b->batch->strings.at[7], "name 7");
    assert_int_equal(pc_intern_string(b, PC_STR("name 7\0")), 3000);
}

static void values_differ_by_type_and_by_bits(void **state UNUSED) {
    pc_pair one = {.value = {.type = PC_VALUE_INT, .integer = 1}}, keyed = {PC_STR("k"), one.value};
    const pc_value values[] = {
        {.type = PC_VALUE_EMPTY},
        {.type = PC_VALUE_STRING},
        {.type = PC_VALUE_BYTES},
        {.type = PC_VALUE_BOOL},
        {.type = PC_VALUE_INT},
        {.type = PC_VALUE_DOUBLE},
        {.type = PC_VALUE_DOUBLE, .real = -0.0},
        {.type = PC_VALUE_DOUBLE, .real = NAN},
        {.type = PC_VALUE_ARRAY},
        {.type = PC_VALUE_MAP},
        {.type = PC_VALUE_ARRAY, .items = ITEMS(one)},
        {.type = PC_VALUE_ARRAY, .items = ITEMS(one, one)},
        {.type = PC_VALUE_MAP, .items = ITEMS(one)},
        {.type = PC_VALUE_MAP, .items = ITEMS(keyed)},
    };
    pc_builder *b = builder_of(NULL);
    for (size_t i = 0; i < 2 * PC_COUNT(values); i++) {
        size_t row = i % PC_COUNT(values);
        assert_int_equal(pc_intern_pair(b, (pc_pair){PC_STR("key"), values[row]}), 1 + row);
        for (size_t j = 0; j < PC_COUNT(values); j++)
            assert_int_equal(pc_value_equal(&values[row], &values[j]), row == j);
    }
}

static void sets_are_equal_in_any_order_and_hold_a_member_once(void **state UNUSED) {
    pc_builder *b = builder_of(NULL);
    uint32_t rising[40], falling[40];
    for (uint32_t i = 0; i < 40; i++)
        rising[i] = falling[39 - i] = pc_intern_attribute(b, (pc_attribute){.value = {PC_VALUE_INT, .integer = i}});
    pc_span large = pc_intern_attribute_set(b, (pc_index_list){falling, 40});
    assert_memory_equal(b->batch->attribute_indices.at + large.start, rising, sizeof rising);

    pc_span set = pc_intern_attribute_set(b, INDICES(3, 1, 2));
    assert_int_equal(pc_intern_attribute_set(b, INDICES(2, 3, 1)).start, set.start);
    assert_int_equal(pc_intern_attribute_set(b, INDICES(2, 3, 1, 3, 2)).start, set.start);
    assert_int_not_equal(pc_intern_attribute_set(b, INDICES(1, 2)).start, set.start);
}

static void an_edit_finds_the_lowest_of_repeated_rows_and_copies_only_to_add(void **state UNUSED) {
    pc_batch *original = sketched("s cpu 0+0: main 1");
    require(PC_TABLE_PUSH(&original->strings, PC_STR("cpu")));
    pc_builder *b = builder_of(original);
    assert_int_equal(pc_intern_string(b, PC_STR("cpu")), original->profiles.at->sample_type.type);
    assert_ptr_equal(b->batch->strings.at, original->strings.at);
    assert_int_equal(pc_intern_string(b, PC_STR("new")), original->strings.count);
    assert_ptr_not_equal(b->batch->strings.at, original->strings.at);
}

static void a_builder_remembers_that_memory_ran_out(void **state UNUSED) {
    pc_builder *b = builder_of(NULL);
    pc_batch *out = NULL;
    pc_memory_fail_nth(1);
    assert_int_equal(pc_intern_string(b, PC_STR("a")), 0);
    assert_int_equal(pc_intern_stack(b, INDICES(0)), 0);
    assert_int_equal(pc_builder_finish(b, &out, &last_error), PC_NOMEM);
    assert_null(out);
}

static void assert_prints(pc_value value, const char *expected) {
    pc_buf text = {0};
    pc_buf_add_value(&text, &value);
    assert_text(keep_bytes(&text)->bytes, expected);
}

static void nested_values_print_as_json(void **state UNUSED) {
    pc_value quote = pc_string_value(PC_STR("\"\n")), bytes = {PC_VALUE_BYTES, .text = PC_STR("\x00\xfe")};
    pc_value endless = {PC_VALUE_DOUBLE, .real = -INFINITY}, half = {PC_VALUE_DOUBLE, .real = 0.5};
    pc_value list = {PC_VALUE_ARRAY,
                     .items = ITEMS({.value = quote}, {.value = bytes}, {.value.type = PC_VALUE_EMPTY})};
    assert_prints(quote, "\"\n");
    assert_prints(bytes, "00fe");
    assert_prints((pc_value){PC_VALUE_MAP, .items = ITEMS({PC_STR("k"), list})}, "{\"k\":[\"\\\"\\n\",\"00fe\",null]}");
    assert_prints((pc_value){PC_VALUE_ARRAY, .items = ITEMS({.value = half}, {.value = endless})}, "[0.5,\"-inf\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_zero_value_is_row_zero),
        TEST(text_is_copied_and_found_again),
        TEST(values_differ_by_type_and_by_bits),
        TEST(sets_are_equal_in_any_order_and_hold_a_member_once),
        TEST(an_edit_finds_the_lowest_of_repeated_rows_and_copies_only_to_add),
        TEST(a_builder_remembers_that_memory_ran_out),
        TEST(nested_values_print_as_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
