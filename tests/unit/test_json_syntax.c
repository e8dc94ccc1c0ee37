/* The JSON scanner, with yajl as its reference, and its shortcuts, with the rest of it as theirs. */
#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "proto/json/parser.h"
#include "tests/unit/support.h"

enum { MOST_LEVELS = 64 };

static void add_one_of(pc_buf *text, const char *const *pieces, size_t count) {
    pc_buf_add(text, pc_str_of(pieces[random_below(count)]));
}

#define ADD_ONE_OF(text, ...) add_one_of(text, (const char *[]){__VA_ARGS__}, PC_COUNT(((const char *[]){__VA_ARGS__})))

static void add_spaces(pc_buf *text) {
    while (one_in(6)) ADD_ONE_OF(text, " ", "\t", "\n", "\r", "\v", "\f");
}

static void add_string(pc_buf *text) {
    pc_buf_add_char(text, '"');
    while (!one_in(4))
        ADD_ONE_OF(text, "a", "12", "net/http.Serve", " !#[]", "\u00e9", "\U0001F600", "\x7f", "\xa2\xdc\x80\xff",
                   "\\\"", "\\\\", "\\/", "\\b\\f\\n\\r\\t", "\\u0000", "\\u00E9", "\\u20ac", "\\ud83d\\uDE00");
    pc_buf_add_char(text, '"');
}

static void add_number(pc_buf *text) {
    ADD_ONE_OF(text, "", "", "-");
    ADD_ONE_OF(text, "0", "7", "1234567890");
    ADD_ONE_OF(text, "", "", ".0", ".25");
    ADD_ONE_OF(text, "", "", "e3", "E+03", "e-1");
}

static void add_value(pc_buf *text, size_t depth);

static void add_members(pc_buf *text, size_t depth, bool has_keys) {
    pc_buf_add_char(text, has_keys ? '{' : '[');
    add_spaces(text);
    for (uint32_t left = random_below(5); left; left--) {
        if (has_keys) {
            add_string(text);
            add_spaces(text);
            pc_buf_add_char(text, ':');
        }
        add_value(text, depth + 1);
        if (left > 1) pc_buf_add_char(text, ',');
        add_spaces(text);
    }
    pc_buf_add_char(text, has_keys ? '}' : ']');
}

static void add_value(pc_buf *text, size_t depth) {
    add_spaces(text);
    switch (random_below(depth < 3 ? 5 : 3)) {
    case 0: add_string(text); break;
    case 1: add_number(text); break;
    case 2: ADD_ONE_OF(text, "true", "false", "null"); break;
    default: add_members(text, depth, one_in(2));
    }
    add_spaces(text);
}

static void damage(pc_buf *text) {
    char *at = text->at + random_below(text->size);
    switch (random_below(6)) {
    case 0: text->size = (size_t)(at - text->at); break;
    case 1: memmove(at, at + 1, --text->size - (size_t)(at - text->at)); break;
    case 2: *at = (char)random_bits(); break;
    default: *at = ONE_OF("{}[]\",:\\01eE+-.u \x1f");
    }
}

/* For ASan to guard. */
static pc_str exact_copy(pc_str text, pc_blob **holder) {
    *holder = pc_blob_copy(text);
    require(*holder);
    return (*holder)->bytes;
}

/* Both parsers write their events to a log. */

static pc_status log_value(void *log, pc_json_token token, pc_str text) {
    pc_buf_printf(log, "value %d of %zu bytes: ", token, text.size);
    pc_buf_add(log, text);
    return PC_OK;
}

static pc_status log_key(void *log, pc_str key) {
    pc_buf_add(log, PC_STR("key "));
    return log_value(log, PC_JSON_STRING, key);
}

static pc_status log_end(void *log) {
    pc_buf_add(log, PC_STR("end "));
    return PC_OK;
}

static int on_null(void *log) {
    return log_value(log, PC_JSON_NULL, PC_STR("null")) == PC_OK;
}

static int on_bool(void *log, int truth) {
    return log_value(log, PC_JSON_BOOL, truth ? PC_STR("true") : PC_STR("false")) == PC_OK;
}

static int on_number(void *log, const char *text, size_t size) {
    return log_value(log, PC_JSON_NUMBER, (pc_str){text, size}) == PC_OK;
}

static int on_string(void *log, const unsigned char *text, size_t size) {
    return log_value(log, PC_JSON_STRING, (pc_str){(const char *)text, size}) == PC_OK;
}

static int on_object(void *log) {
    return log_value(log, PC_JSON_OBJECT, PC_STR("{")) == PC_OK;
}

static int on_list(void *log) {
    return log_value(log, PC_JSON_LIST, PC_STR("[")) == PC_OK;
}

static int on_key(void *log, const unsigned char *text, size_t size) {
    return log_key(log, (pc_str){(const char *)text, size}) == PC_OK;
}

static int on_end(void *log) {
    return log_end(log) == PC_OK;
}

/* yajl lets the start of a string pass after the end, so what follows is checked here. */
static bool yajl_takes(pc_str text, pc_buf *log) {
    static const yajl_callbacks callbacks = {on_null,   on_bool, NULL,   NULL,    on_number, on_string,
                                             on_object, on_key,  on_end, on_list, on_end};
    yajl_handle yajl = yajl_alloc(&callbacks, NULL, log);
    require(yajl);
    yajl_config(yajl, yajl_dont_validate_strings, true);
    yajl_config(yajl, yajl_allow_trailing_garbage, true);
    bool is_sound = yajl_parse(yajl, (const unsigned char *)text.at, text.size) == yajl_status_ok;
    pc_str extra = pc_str_trim(pc_str_after(text, yajl_get_bytes_consumed(yajl)));
    yajl_config(yajl, yajl_allow_trailing_garbage, false);
    is_sound = is_sound && yajl_complete_parse(yajl) == yajl_status_ok;
    yajl_free(yajl);
    return is_sound && extra.size == 0 && pc_str_starts_with(pc_str_trim(text), PC_STR("{"));
}

static pc_status parse(pc_str text, pc_buf *log) {
    pc_blob *holder;
    pc_json_document document = {exact_copy(text, &holder), MOST_LEVELS};
    pc_status status = pc_json_parse(&document, &(pc_json_handler){log_key, log_value, log_end}, log, &last_error);
    pc_blob_release(&holder);
    return status;
}

static void check_against_yajl(void) {
    pc_buf text = {0}, ours = {0}, theirs = {0};
    add_members(&text, 0, true);
    add_spaces(&text);
    while (text.size && one_in(2)) damage(&text);
    pc_status status = parse(pc_buf_str(&text), &ours);
    assert_int_equal(status, yajl_takes(pc_buf_str(&text), &theirs) ? PC_OK : PC_INVALID);
    bool has_lone_surrogate = ours.size && memmem(ours.at, ours.size, "\ufffd", strlen("\ufffd")); /* yajl garbles it */
    if (status == PC_OK && !has_lone_surrogate) assert_same_bytes(pc_buf_str(&ours), pc_buf_str(&theirs));
    pc_buf_free(&text);
    pc_buf_free(&ours);
    pc_buf_free(&theirs);
}

static void the_scanner_agrees_with_yajl(void **state UNUSED) {
    for_each_seed(30000, check_against_yajl);
}

static void assert_fault(const char *text, const char *error) {
    pc_buf log = {0};
    assert_int_equal(parse(pc_str_of(text), &log), PC_INVALID);
    assert_string_equal(last_error.text, error);
    pc_buf_free(&log);
}

static void each_fault_has_its_cause_and_place(void **state UNUSED) {
    assert_fault("{a:1}", "line 1, column 2: invalid object key (must be a string)");
    assert_fault("{\"a\" 1}", "line 1, column 6: a colon must follow a key");
    assert_fault("{\"a\":[1,]}", "line 1, column 9: a value must start here");
    assert_fault("{\"a\":[1}", "line 1, column 8: a comma or ] must follow an item of a list");
    assert_fault("{\"a\":01}", "line 1, column 7: a comma or } must follow a value in an object");
    assert_fault("{\"a\":1.}", "line 1, column 8: a digit is missing from a number");
    assert_fault("{\"a\":nil}", "line 1, column 7: a bare word must be true, false or null");
    assert_fault("{\"a\tb\":1}", "line 1, column 4: a control character in a string must be escaped");
    assert_fault("{\"\\x\":1}", "line 1, column 4: invalid escape in a string");
    assert_fault("{\"\\ud800\\u12g4\":1}", "line 1, column 13: four hex digits must follow \\u");
}

static void a_text_may_be_cut_off_anywhere(void **state UNUSED) {
    pc_str whole = PC_STR("{\"a\\n\": [-1.5e+3, true, null, \"\\ud83d\\ude00 and some more\"], \"b\": {}}");
    for (size_t size = 1; size < whole.size; size++) {
        pc_buf log = {0};
        assert_int_equal(parse((pc_str){whole.at, size}, &log), PC_INVALID);
        assert_error_has("the JSON is cut off");
        pc_buf_free(&log);
    }
}

static void add_integer_with_surroundings(pc_buf *text) {
    bool is_quoted = one_in(2);
    if (is_quoted) pc_buf_add_char(text, '"');
    for (uint32_t left = 1 + random_below(22); left; left--) pc_buf_add_char(text, (char)('0' + random_below(10)));
    if (is_quoted) pc_buf_add_char(text, '"');
    ADD_ONE_OF(text, ",", "]", "}", ".5,", "e1,", "/", ":", "\xf9");
    ADD_ONE_OF(text, "", "12,\"345\",6789,0,1,2,3,4,5,6]");
}

static void check_integer_shortcut(void) {
    pc_buf text = {0};
    add_integer_with_surroundings(&text);
    if (one_in(3)) damage(&text);
    pc_blob *holder;
    pc_json_document document = {exact_copy(pc_buf_str(&text), &holder), MOST_LEVELS};
    pc_json_scanner quick = pc_json_scanner_of(&document, &last_error), slow = quick;
    uint64_t largest = one_in(2) ? UINT64_MAX : INT32_MAX, integer;
    if (pc_json_take_integer(&quick, largest, &integer)) {
        pc_json_token token;
        pc_str digits;
        assert_ok(pc_json_scan_value(&slow, &token, &digits));
        text.size = 0;
        pc_buf_printf(&text, "%" PRIu64, integer);
        assert_same_bytes(pc_buf_str(&text), digits);
        assert_true(integer <= largest);
    }
    assert_ptr_equal(quick.at, slow.at);
    pc_blob_release(&holder);
    pc_buf_free(&text);
}

static void the_shortcut_takes_an_integer_whole_or_not_at_all(void **state UNUSED) {
    for_each_seed(30000, check_integer_shortcut);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_scanner_agrees_with_yajl),
        TEST(each_fault_has_its_cause_and_place),
        TEST(a_text_may_be_cut_off_anywhere),
        TEST(the_shortcut_takes_an_integer_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
