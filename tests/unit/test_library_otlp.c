/* libpprofile's marshalling, in every revision and encoding. */
#include <locale.h>
#include <stdio.h>

#include "base/memory.h"
#include "tests/unit/library_model.h"

#define EACH_DIALECT(encoding, revision)                                                                               \
    for (pprofile_encoding encoding = PPROFILE_PROTOBUF; encoding <= PPROFILE_JSON; encoding++)                        \
        for (pprofile_revision revision = PPROFILE_REVISION_1_3; revision <= PPROFILE_REVISION_1_10; revision++)

static int64_t total_of(const pprofile_data *data) {
    const pc_batch *batch = decoded(marshalled(data, PPROFILE_PROTOBUF, PPROFILE_ANY_REVISION));
    int64_t total = 0;
    PC_EACH (profile, batch->profiles) total += pc_profile_total(batch, profile);
    return total;
}

static void each_revision_is_detected_and_written(void **state UNUSED) {
    const int64_t total = 16 + 120000000 + 1000;
    pprofile_data *tour = load_data("revisions/tour-1.10.otlp"), *data = keep_data(pprofile_new());
    assert_done(pprofile_sort(tour, pprofile_root(), backwards, NULL));
    EACH_DIALECT (encoding, revision) {
        char name[64];
        snprintf(name, sizeof name, "revisions/tour-%s.%s", pprofile_revision_name(revision),
                 encoding ? "json" : "otlp");
        pc_str bytes = load_bytes(name)->bytes;
        pprofile_findings found;
        assert_done(pprofile_unmarshal(data, bytes.at, bytes.size, encoding, PPROFILE_ANY_REVISION, &found));
        bool same_as_next = encoding == PPROFILE_JSON && revision == PPROFILE_REVISION_1_9;
        assert_int_equal(found.revision, revision + same_as_next);
        assert_int_equal(found.rival, PPROFILE_ANY_REVISION);
        assert_int_equal(total_of(data), total);

        size_t size;
        bytes = marshalled(tour, encoding, revision);
        assert_done(pprofile_marshalled_size(tour, encoding, revision, &size));
        assert_int_equal(size, bytes.size);
        assert_int_equal(total_of(unmarshalled(bytes, encoding, revision)), total);
    }
    assert_string_equal(pprofile_revision_name(PPROFILE_ANY_REVISION), "auto");
    assert_null(pprofile_revision_name(PPROFILE_REVISION_1_10 + 1));
}

/* Field 2 of a sample is its values in 1.9, and its attributes in 1.10. profcol itself writes no such request. */
static void an_ambiguous_request_names_its_rival(void **state UNUSED) {
    pc_str bytes = PC_STR("\x0a\x13\x12\x11\x12\x0f\x12\x0d" /* a resource, a scope, a profile and a sample */
                          "\x12\x01\x01"                     /* field 2 is [1] */
                          "\x2a\x08\x09\0\0\0\0\0\0\0"       /* one timestamp */
                          "\x12\x0b\x2a\0\x2a\x01k\x32\0\x32\x02\x08\x01"); /* the dictionary, with an attribute 1 */
    pprofile_data *data = keep_data(pprofile_new());
    pprofile_findings found;
    assert_done(pprofile_unmarshal(data, bytes.at, bytes.size, PPROFILE_PROTOBUF, PPROFILE_ANY_REVISION, &found));
    require(found.revision == PPROFILE_REVISION_1_10 && found.rival == PPROFILE_REVISION_1_9);
    assert_done(pprofile_unmarshal(data, bytes.at, bytes.size, PPROFILE_PROTOBUF, PPROFILE_REVISION_1_9, &found));
    require(found.revision == PPROFILE_REVISION_1_9 && found.rival == PPROFILE_ANY_REVISION);
    assert_int_equal(first_value(data, PATH(0, 0, 0, 0)), 1);
}

static void the_fields_of_1_3_are_under_the_headers_keys(void **state UNUSED) {
    static const char *const keys[] = {
        PPROFILE_KEY_DEFAULT_SAMPLE_TYPE,
        PPROFILE_KEY_AGGREGATION_TEMPORALITY,
        PPROFILE_KEY_DROP_FRAMES,
        PPROFILE_KEY_KEEP_FRAMES,
        PPROFILE_KEY_COMMENT,
        PPROFILE_KEY_STACKTRACE_ID,
        PPROFILE_KEY_FRAME_TYPE,
        PPROFILE_KEY_IS_FOLDED,
        PPROFILE_KEY_BUILD_ID,
        PPROFILE_KEY_BUILD_ID_KIND,
        PPROFILE_KEY_HAS_FUNCTIONS,
        PPROFILE_KEY_HAS_FILENAMES,
        PPROFILE_KEY_HAS_LINE_NUMBERS,
        PPROFILE_KEY_HAS_INLINE_FRAMES,
    };
    pprofile_data *data = load_data("revisions/every-field-1.3.otlp");
    pc_str bytes = marshalled(data, PPROFILE_PROTOBUF, PPROFILE_REVISION_1_3);
    for (size_t i = 0; i < PC_COUNT(keys); i++) {
        char quoted[64];
        snprintf(quoted, sizeof quoted, "\"%s\"", keys[i]);
        if (!strstr(meaning(data), quoted)) fail_msg("no attribute has the key %s", quoted);
        if (memmem(bytes.at, bytes.size, keys[i], strlen(keys[i]))) fail_msg("%s did not return to its field", quoted);
    }
}

static void data_that_is_only_read_keeps_its_ids(void **state UNUSED) {
    pprofile_data *data = load_data("workloads/service.otlp");
    assert_same_bytes(marshalled(data, PPROFILE_PROTOBUF, 0), encoded(load_batch("workloads/service.otlp")));
}

static void equal_samples_are_not_merged(void **state UNUSED) {
    pprofile_data *data = every_field();
    assert_done(pprofile_move_and_append(data, PATH(0, 0, 0), every_field(), PATH(0, 0, 0)));
    EACH_DIALECT (encoding, revision)
        if (revision >= PPROFILE_REVISION_1_8)
            assert_string_equal(meaning(unmarshalled(marshalled(data, encoding, revision), encoding, revision)),
                                meaning(data));
}

static void the_deepest_value_that_is_taken_can_be_read_back(void **state UNUSED) {
    pprofile_pair nest[PPROFILE_MAX_DEPTH + 2] = {{.value = {PPROFILE_DOUBLE, {.real = 0.5}}}};
    for (size_t i = 1; i < PC_COUNT(nest); i++)
        nest[i] = (pprofile_pair){TEXT("in"), {PPROFILE_MAP, {.items = {&nest[i - 1], 1}}}};
    pprofile_data *data = every_field();
    pprofile_scope scope = {.attributes = {&nest[PPROFILE_MAX_DEPTH + 1], 1}}, got;
    assert_refused(pprofile_set_scope(data, PATH(0, 0), &scope), PPROFILE_INVALID, "nested");
    scope.attributes.at--;
    assert_done(pprofile_set_scope(data, PATH(0, 0), &scope));
    assert_done(
        pprofile_set_attribute(data, 1, &(pprofile_attribute){TEXT("deep"), .value = scope.attributes.at->value}));
    EACH_DIALECT (encoding, revision) {
        pprofile_data *again = unmarshalled(marshalled(data, encoding, revision), encoding, revision);
        assert_done(pprofile_get_scope(again, PATH(0, 0), &got));
        assert_string_equal(item_of_scope(&got).fields, item_of_scope(&scope).fields);
    }
}

static void the_callers_locale_is_put_back(void **state UNUSED) {
    locale_t ours = newlocale(LC_ALL_MASK, "C.UTF-8", (locale_t)0), before = uselocale(ours);
    require(ours);
    unmarshalled(marshalled(every_field(), PPROFILE_JSON, 0), PPROFILE_JSON, 0);
    assert_ptr_equal(uselocale(before), ours);
    freelocale(ours);
}

static void each_allocation_may_fail(void **state UNUSED) {
    pprofile_data *data = every_field(), *into = every_field();
    EACH_DIALECT (encoding, revision) {
        pprofile_buffer bytes = {0};
        pprofile_status status = PPROFILE_NO_MEMORY;
        for (size_t nth = 1; status == PPROFILE_NO_MEMORY && !bytes.at; nth++) {
            pc_memory_fail_nth(nth);
            status = pprofile_marshal(data, encoding, revision, &bytes);
        }
        pc_memory_fail_nth(0);
        assert_done(status);
        assert_same_bytes(((pc_str){bytes.at, bytes.size}), marshalled(data, encoding, revision));

        const char *before = state_of(into);
        for (size_t nth = 1;; nth++) {
            pc_memory_fail_nth(nth);
            status = pprofile_unmarshal(into, bytes.at, bytes.size, encoding, PPROFILE_ANY_REVISION, NULL);
            pc_memory_fail_nth(0);
            if (status != PPROFILE_NO_MEMORY) break;
            assert_string_equal(state_of(into), before);
        }
        assert_done(status);
        assert_string_equal(state_of(into), state_of(unmarshalled((pc_str){bytes.at, bytes.size}, encoding, 0)));
        pprofile_buffer_free(&bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_revision_is_detected_and_written),
        TEST(an_ambiguous_request_names_its_rival),
        TEST(the_fields_of_1_3_are_under_the_headers_keys),
        TEST(data_that_is_only_read_keeps_its_ids),
        TEST(equal_samples_are_not_merged),
        TEST(the_deepest_value_that_is_taken_can_be_read_back),
        TEST(the_callers_locale_is_put_back),
        TEST(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
