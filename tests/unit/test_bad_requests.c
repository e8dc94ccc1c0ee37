/* What the decoder refuses, what it repairs, and that nothing it accepts is unsound. */
#include "proto/fields.h"
#include "proto/writer.h"
#include "tests/unit/messages.h"

/* Requests by hand: IN(field, ...) is a message, and NUMBER and TEXT are its fields. */
#define JOINED(...) joined((pc_str[]){__VA_ARGS__}, PC_COUNT(((pc_str[]){__VA_ARGS__})))
#define IN(field, ...) delimited(field, JOINED(__VA_ARGS__))
#define TEXT(field, literal) delimited(field, PC_STR(literal))
#define NUMBER(field, value) number(field, value)
#define PROFILE(...) IN(DATA_RESOURCES, IN(GROUP_MEMBERS, IN(GROUP_MEMBERS, __VA_ARGS__)))
#define SAMPLE(...) PROFILE(IN(PROFILE_SAMPLES, __VA_ARGS__))
#define DICTIONARY(...) IN(DATA_DICTIONARY, __VA_ARGS__)
#define ONE NUMBER(SAMPLE_VALUES, 1)

static pc_str joined(const pc_str *parts, size_t count) {
    pc_buf bytes = {0};
    for (size_t i = 0; i < count; i++) pc_buf_add(&bytes, parts[i]);
    return keep_bytes(&bytes)->bytes;
}

static pc_str delimited(unsigned field, pc_str content) {
    pc_buf bytes = {0};
    pc_write_bytes_always(&bytes, field, content);
    return keep_bytes(&bytes)->bytes;
}

static pc_str number(unsigned field, uint64_t value) {
    pc_buf bytes = {0};
    pc_write_number(&bytes, field, value);
    return keep_bytes(&bytes)->bytes;
}

static void assert_refused(pc_str request, const char *message) {
    pc_batch *batch = NULL;
    assert_int_equal(try_decode(request, &batch), PC_INVALID);
    assert_null(batch);
    assert_error_has(message);
}

static void an_index_outside_its_table_is_named(void **state UNUSED) {
    assert_refused(
        SAMPLE(ONE, NUMBER(SAMPLE_STACK, 1)),
        "resource_profiles[0]: scope_profiles[0]: profiles[0]: samples[0]: stack_index 1 is outside a table");
    assert_refused(SAMPLE(ONE, NUMBER(SAMPLE_LINK, 1)), "link_index 1");
    assert_refused(SAMPLE(ONE, NUMBER(SAMPLE_ATTRIBUTES, UINT64_MAX)), "attribute_indices -1");
    assert_refused(PROFILE(NUMBER(PROFILE_ATTRIBUTES, 1)), "attribute_indices 1");
    assert_refused(PROFILE(IN(PROFILE_PERIOD_TYPE, NUMBER(TYPE_UNIT, 1))), "unit_strindex 1");
    assert_refused(DICTIONARY(IN(TABLE_STACKS, NUMBER(STACK_LOCATIONS, 1))), "stack_table[0]: location_indices 1");
    assert_refused(DICTIONARY(IN(TABLE_LOCATIONS, NUMBER(LOCATION_MAPPING, 1))), "mapping_index 1");
    assert_refused(DICTIONARY(IN(TABLE_LOCATIONS, IN(LOCATION_LINES, NUMBER(LINE_FUNCTION, 1)))), "function_index 1");
    assert_refused(DICTIONARY(IN(TABLE_MAPPINGS, NUMBER(MAPPING_FILENAME, 1))), "filename_strindex 1");
    assert_refused(DICTIONARY(IN(TABLE_ATTRIBUTES, IN(ATTRIBUTE_VALUE, NUMBER(ANY_STRING_REFERENCE, 1)))),
                   "string_value_strindex 1");
}

static void a_sample_needs_one_of_three_shapes(void **state UNUSED) {
    assert_refused(SAMPLE(PC_STR("")), "neither values nor timestamps");
    assert_refused(SAMPLE(ONE, ONE, TEXT(SAMPLE_TIMESTAMPS, "12345678")), "2 values for 1 timestamps");
    assert_refused(SAMPLE(TEXT(SAMPLE_TIMESTAMPS, "123456789")), "cut off");
}

static void broken_wire_format_is_explained(void **state UNUSED) {
    assert_refused(PC_STR("\x0a\x05xy"), "5 bytes is cut off after 2");
    assert_refused(PC_STR("\x18\x80"), "a number is cut off");
    assert_refused(PC_STR("\x18\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"), "longer than 10 bytes");
    assert_refused(PC_STR("\x00"), "not protobuf");
    assert_refused(PC_STR("\x1e"), "not protobuf");
    assert_refused(PC_STR("\x1b"), "has no end");
    assert_refused(PC_STR("\x08\x01"), "field 1 has the wrong wire type");
    assert_refused(PROFILE(TEXT(PROFILE_ID, "short")), "profile_id has 5 bytes instead of 16");
}

static pc_str two_attributes(pc_str first_key, pc_str second_key, uint32_t second_index) {
    return JOINED(
        SAMPLE(ONE, TEXT(SAMPLE_ATTRIBUTES, "\x01\x02")),
        DICTIONARY(TEXT(TABLE_STRINGS, ""), IN(TABLE_STRINGS, first_key), IN(TABLE_STRINGS, second_key),
                   TEXT(TABLE_ATTRIBUTES, ""), IN(TABLE_ATTRIBUTES, NUMBER(ATTRIBUTE_KEY, 1)),
                   IN(TABLE_ATTRIBUTES, NUMBER(ATTRIBUTE_KEY, second_index), IN(ATTRIBUTE_VALUE, NUMBER(ANY_INT, 7)))));
}

static void a_key_may_not_repeat_in_a_sample_under_any_index(void **state UNUSED) {
    decoded(two_attributes(PC_STR("a"), PC_STR("b"), 2));
    assert_refused(two_attributes(PC_STR("a"), PC_STR("b"), 1), "the key \"a\" twice");
    assert_refused(two_attributes(PC_STR("a"), PC_STR("a"), 2), "the key \"a\" twice");
    assert_refused(two_attributes(PC_STR(""), PC_STR("b"), 0), "the key \"\" twice");
    assert_refused(two_attributes(PC_STR("\xfe"), PC_STR("\xff"), 2), "the key \"\ufffd\" twice");
}

static pc_str nested_value(unsigned depth) {
    pc_str value = NUMBER(ANY_INT, 1);
    for (unsigned i = 0; i < depth; i++)
        value = i % 2 ? IN(ANY_ARRAY, IN(LIST_ITEMS, value)) : IN(ANY_MAP, IN(LIST_ITEMS, IN(PAIR_VALUE, value)));
    return DICTIONARY(IN(TABLE_ATTRIBUTES, IN(ATTRIBUTE_VALUE, value)));
}

static void nesting_is_bounded(void **state UNUSED) {
    decoded(nested_value(MAX_DEPTH));
    assert_refused(nested_value(MAX_DEPTH + 1), "nested more than 32 deep");
    assert_refused((pc_str){memset(allocate(5000, 1), 3 << 3 | WIRE_GROUP_START, 5000), 5000}, "too deep");
}

static void bad_utf8_is_repaired_in_text_and_left_in_bytes(void **state UNUSED) {
    pc_str pair = IN(RESOURCE_ATTRIBUTES, TEXT(PAIR_KEY, "k\xff"), IN(PAIR_VALUE, TEXT(ANY_BYTES, "\xff")));
    pc_batch *batch = decoded(JOINED(IN(DATA_RESOURCES, IN(GROUP_HEAD, pair), TEXT(GROUP_SCHEMA_URL, "\xe2\x82")),
                                     DICTIONARY(TEXT(TABLE_STRINGS, ""), TEXT(TABLE_STRINGS, "caf\xe9!"))));
    assert_text(batch->strings.at[1], "caf\ufffd!");
    assert_text(batch->resources.at->schema_url, "\ufffd");
    assert_text(batch->resources.at->attributes.at->key, "k\ufffd");
    assert_text(batch->resources.at->attributes.at->value.text, "\xff");
    assert_true(load_batch("cases/bad-utf8.otlp")->edited);
}

static void an_empty_request_is_an_empty_batch(void **state UNUSED) {
    assert_int_equal(decoded(PC_STR(""))->resources.count, 0);
}

static size_t accepted, refused;

static void check_refused_or_sound(pc_str request) {
    pc_batch *batch = NULL;
    pc_status status = try_decode(request, &batch);
    if (status != PC_OK) {
        assert_int_equal(status, PC_INVALID);
        refused++;
        return;
    }
    accepted++;
    pc_batch *compact = compacted(batch), *again = decoded(encoded(compact));
    assert_false(again->edited);
    assert_agree(unpacked(encoded(compact)), again);
    assert_same_bytes(encoded(again), encoded(compact));
}

static void check_mutations(void) {
    liberties all = {true, true, true, true, true, true, .descending = false};
    request_message *message = random_request((quirks){true, true, .data_at_zero = one_in(2)});
    pc_str request = one_in(4)   ? load_bytes("revisions/tour-1.10-strindex.otlp")->bytes
                     : one_in(2) ? written_freely(message, all)
                                 : packed(message);
    for (int i = 0; i < 20; i++) check_refused_or_sound(mutated(request));
}

static void mutated_requests_are_refused_or_sound(void **state UNUSED) {
    accepted = refused = 0;
    for_each_seed(600, check_mutations);
    assert_true(accepted > refused / 10 && refused > accepted / 10);
}

static void truncated_requests_are_refused_or_sound(void **state UNUSED) {
    pc_str request = load_bytes("revisions/tour-1.10.otlp")->bytes;
    for (; request.size; request.size--) check_refused_or_sound(request);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_index_outside_its_table_is_named),
        TEST(a_sample_needs_one_of_three_shapes),
        TEST(broken_wire_format_is_explained),
        TEST(a_key_may_not_repeat_in_a_sample_under_any_index),
        TEST(nesting_is_bounded),
        TEST(bad_utf8_is_repaired_in_text_and_left_in_bytes),
        TEST(an_empty_request_is_an_empty_batch),
        TEST(mutated_requests_are_refused_or_sound),
        TEST(truncated_requests_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
