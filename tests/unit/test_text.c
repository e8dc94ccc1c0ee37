/* Strings, UTF-8, error messages and regular expressions. */
#include <errno.h>
#include <iconv.h>

#include "base/regex.h"
#include "base/text.h"
#include "tests/unit/support.h"

static const char *written(void (*add)(pc_buf *, pc_str), pc_str text) {
    pc_buf out = {0};
    add(&out, text);
    return c_string(keep_bytes(&out)->bytes);
}

static void each_ill_formed_sequence_becomes_one_replacement(void **state UNUSED) {
    static const char *const cases[][2] = {
        {"aé火🔥\xf4\x8f\xbf\xbf", "aé火🔥\xf4\x8f\xbf\xbf"},
        {"\xc0\xaf", "\ufffd\ufffd"},                     /* overlong */
        {"\xe0\x9f\xbf", "\ufffd\ufffd\ufffd"},           /* overlong */
        {"\xed\xa0\x80", "\ufffd\ufffd\ufffd"},           /* a surrogate */
        {"\xf4\x90\x80\x80", "\ufffd\ufffd\ufffd\ufffd"}, /* past U+10FFFF */
        {"\xf0\x9f\x94x\xe2\x82", "\ufffdx\ufffd"},       /* cut short */
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++)
        assert_string_equal(written(pc_buf_add_utf8, pc_str_of(cases[i][0])), cases[i][1]);
}

static iconv_t to_utf16;

static bool is_valid_to_iconv(pc_str text) {
    char units[256], *from = (char *)text.at, *to = units;
    size_t room = sizeof units;
    return iconv(to_utf16, &from, &text.size, &to, &room) == 0;
}

static void check_random_text(void) {
    static const char telling[] = "\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
    size_t size = random_below(24);
    char *bytes = memset(allocate(size, 1), 'a', size);
    for (size_t at = random_below(size), left = random_below(5); left && at < size; left--)
        bytes[at++] = ONE_OF(telling);
    pc_str text = {bytes, size};
    pc_buf repaired = {0};
    pc_buf_add_utf8(&repaired, text);
    pc_str result = keep_bytes(&repaired)->bytes;
    assert_int_equal(pc_utf8_is_valid(text), is_valid_to_iconv(text));
    assert_int_equal(pc_utf8_is_valid(text), pc_str_equal(result, text));
    assert_true(is_valid_to_iconv(result));
}

static void validity_agrees_with_the_c_library(void **state UNUSED) {
    to_utf16 = iconv_open("UTF-16LE", "UTF-8");
    require((intptr_t)to_utf16 != -1);
    for_each_seed(10000, check_random_text);
    iconv_close(to_utf16);
}

static void ascii_ends_at_the_first_other_byte(void **state UNUSED) {
    for (size_t size = 0; size <= 80; size++) {
        for (size_t ascii = 0; ascii <= size; ascii++) {
            char *text = memset(allocate(size, 1), 0x7f, size);
            if (ascii < size) text[ascii] = (char)0x80;
            assert_int_equal(pc_ascii_size((pc_str){text, size}), ascii);
        }
    }
}

static void escaped_text_stays_on_one_line(void **state UNUSED) {
    assert_string_equal(written(pc_buf_add_printable, PC_STR("a\n\0\x1b\xc2\x85\u2028\"\xff")),
                        "a\\n\\u0000\\u001b\\u0085\\u2028\"\ufffd");
    assert_string_equal(written(pc_buf_add_quoted, PC_STR("\"\\\t")), "\"\\\"\\\\\\t\"");
}

static void doubles_are_short_and_read_back(void **state UNUSED) {
    pc_buf out = {0};
    pc_buf_add_double(&out, 0.1);
    pc_buf_add_char(&out, ' ');
    pc_buf_add_double(&out, 0.1 + 0.2);
    assert_text(keep_bytes(&out)->bytes, "0.1 0.30000000000000004");
}

static void strings_are_cut_compared_and_matched(void **state UNUSED) {
    pc_str rest = PC_STR(" a ,,b");
    assert_text(pc_str_trim(pc_str_cut(&rest, ',')), "a");
    assert_text(pc_str_cut(&rest, ','), "");
    assert_text(pc_str_cut(&rest, ','), "b");
    assert_int_equal(rest.size, 0);
    assert_true(pc_str_compare(PC_STR("a"), PC_STR("a\0")) < 0 && pc_str_compare(PC_STR("\xff"), PC_STR("ab")) > 0);
    assert_true(pc_str_fits_wildcard(PC_STR("Alloc_in_in_tlab"), PC_STR("alloc*_in_t*")));
    assert_true(pc_str_fits_wildcard((pc_str){0}, PC_STR("**")));
    assert_false(pc_str_fits_wildcard(PC_STR("cpus"), PC_STR("*cpu")));
    assert_int_equal(pc_str_edit_distance(PC_STR("recieverS"), PC_STR("receivers")), 1);
    assert_int_equal(pc_str_edit_distance(PC_STR("kitten"), PC_STR("sitting")), 3);
}

static void an_error_keeps_its_cause(void **state UNUSED) {
    errno = ENOENT;
    assert_int_equal(pc_fail_errno(&last_error, "reading %s", "a"), PC_IO);
    pc_error_prepend(&last_error, "%500s", "a place that leaves no room");
    pc_error_prepend(&last_error, "step %d", 2);
    assert_string_equal(last_error.text, "step 2: reading a: No such file or directory");
}

static const pc_regex *compiled(const char *pattern) {
    const pc_regex *regex = NULL;
    assert_ok(pc_regex_compile(&scratch, pattern, &regex, &last_error));
    return regex;
}

static bool matches(const char *pattern, pc_str text) {
    bool matched = false;
    assert_ok(pc_regex_test(compiled(pattern), text, &matched, &last_error));
    return matched;
}

static pc_str replaced(const char *pattern, pc_str text, const char *replacement) {
    pc_buf out = {0};
    bool matched;
    assert_ok(pc_regex_replace(compiled(pattern), text, replacement, &out, &matched, &last_error));
    return keep_bytes(&out)->bytes;
}

static pc_str many(char letter, size_t count) {
    return (pc_str){memset(allocate(count, 1), letter, count), count};
}

static void patterns_see_characters_and_all_of_the_text(void **state UNUSED) {
    assert_true(matches("^.$", PC_STR("火")));
    assert_true(matches("secret", PC_STR("a\0secret")));
    assert_true(matches("^$", (pc_str){0}));
    assert_false(matches("a$", PC_STR("a\n")));
    assert_true(matches("^(a|b)*$", many('a', 10000))); /* too long for the JIT's stack */
    assert_int_equal(pc_regex_compile(&scratch, "a(", &(const pc_regex *){0}, &last_error), PC_INVALID);
    assert_error_has("at character 2");
}

static void a_match_that_takes_too_long_is_an_error(void **state UNUSED) {
    bool matched;
    assert_int_equal(pc_regex_test(compiled("^(a|aa)+\\d"), many('a', 60), &matched, &last_error), PC_INVALID);
    assert_error_has("limit");
}

static void the_work_from_all_starting_points_counts_together(void **state UNUSED) {
    bool matched;
    pc_str text = many('a', 100000);
    memcpy((char *)text.at + text.size - 3, " @x", 3);
    assert_int_equal(pc_regex_test(compiled("a[a-z]*@x"), text, &matched, &last_error), PC_INVALID);
    assert_int_equal(pc_regex_test(compiled("(\\w|-)+@x"), pc_str_after(text, 95000), &matched, &last_error),
                     PC_INVALID);
    assert_true(matches(".*a.*@x", text));
    assert_false(matches(".*@a.*", text));
    assert_int_equal(replaced("a", text, "bc").size, 2 * text.size - 3);
}

static void every_match_is_replaced(void **state UNUSED) {
    assert_text(replaced("(?<digit>\\d)(x)?", PC_STR("a1b2x"), "<${digit}$2$$>"), "a<1$>b<2x$>");
    assert_text(replaced("", PC_STR("é火"), "-"), "-é-火-");
    assert_same_bytes(replaced("a", many('a', 1000), "bbb"), many('b', 3000));
    assert_text(replaced("^(a|b)*$", many('a', 10000), "$1"), "a");
}

static void a_replacement_is_checked_against_the_groups(void **state UNUSED) {
    const char *const patterns[] = {"(?<one>a)b", "(*UCP)(?i)(?<one>\\w)", "(?x) (?<one>a) # why"};
    for (size_t i = 0; i < PC_COUNT(patterns); i++) {
        assert_ok(pc_regex_check_replacement(compiled(patterns[i]), "$0 $1 ${one} $$", &last_error));
        assert_int_equal(pc_regex_check_replacement(compiled(patterns[i]), "$2", &last_error), PC_INVALID);
        assert_int_equal(pc_regex_check_replacement(compiled(patterns[i]), "${two}", &last_error), PC_INVALID);
        assert_int_equal(pc_regex_check_replacement(compiled(patterns[i]), "a$", &last_error), PC_INVALID);
    }
}

static void note_group(void *out, pc_str name, pc_str text) {
    pc_buf_printf(out, "%.*s=%.*s;", PC_STR_ARG(name), PC_STR_ARG(text));
}

static void named_groups_are_extracted(void **state UNUSED) {
    const pc_regex *regex = compiled("(?<a>\\w+)-(x)?(?<b>\\d)(?<c>z)?");
    pc_buf out = {0};
    assert_ok(pc_regex_extract(regex, PC_STR("no match"), note_group, &out, &last_error));
    assert_ok(pc_regex_extract(regex, PC_STR("worker-1"), note_group, &out, &last_error));
    assert_text(keep_bytes(&out)->bytes, "a=worker;b=1;c=;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_ill_formed_sequence_becomes_one_replacement),
        TEST(validity_agrees_with_the_c_library),
        TEST(ascii_ends_at_the_first_other_byte),
        TEST(escaped_text_stays_on_one_line),
        TEST(doubles_are_short_and_read_back),
        TEST(strings_are_cut_compared_and_matched),
        TEST(an_error_keeps_its_cause),
        TEST(patterns_see_characters_and_all_of_the_text),
        TEST(a_match_that_takes_too_long_is_an_error),
        TEST(the_work_from_all_starting_points_counts_together),
        TEST(every_match_is_replaced),
        TEST(a_replacement_is_checked_against_the_groups),
        TEST(named_groups_are_extracted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
