/* Whatever libpprofile can tell to be wrong is refused with its cause, and changes nothing. */
#include "tests/unit/library_model.h"

static pprofile_data *data;
static pprofile_id id;

#define assert_harmless(call, status, part)                                                                            \
    do {                                                                                                               \
        data = every_field();                                                                                          \
        assert_refused(call, status, part);                                                                            \
        assert_string_equal(state_of(data), state_of(every_field()));                                                  \
    } while (0)

/* Both ways in refuse it. */
#define assert_bad_entry(kind, status, part, ...)                                                                      \
    do {                                                                                                               \
        pprofile_##kind entry = {__VA_ARGS__};                                                                         \
        assert_harmless(pprofile_intern_##kind(data, &entry, &id), status, part);                                      \
        assert_harmless(pprofile_set_##kind(data, 1, &entry), status, part);                                           \
    } while (0)

#define assert_bad_row(kind, path, status, part, ...)                                                                  \
    assert_harmless(pprofile_set_##kind(data, path, &(pprofile_##kind){__VA_ARGS__}), status, part)

static const pprofile_values five = {&(const int64_t){5}, 1};

static void text_that_is_not_utf8(void **state UNUSED) {
    pprofile_text bad = TEXT("caf\xe9");
    pprofile_pairs bad_key = LIST(pprofile_pair, {.key = bad});
    pprofile_pairs bad_value = LIST(pprofile_pair, {.value = {PPROFILE_STRING, {.text = bad}}});
    const pprofile_status invalid = PPROFILE_INVALID;
    assert_bad_entry(attribute, invalid, "key is not UTF-8", .key = bad);
    assert_bad_entry(attribute, invalid, "unit is not UTF-8", .unit = bad);
    assert_bad_entry(attribute, invalid, "key is not UTF-8", .value = {PPROFILE_MAP, {.items = bad_key}});
    assert_bad_entry(attribute, invalid, "value is not UTF-8", .value = {PPROFILE_ARRAY, {.items = bad_value}});
    assert_bad_entry(function, invalid, "name is not UTF-8", .name = bad);
    assert_bad_entry(function, invalid, "system_name", .system_name = bad);
    assert_bad_entry(function, invalid, "filename", .filename = bad);
    assert_bad_entry(mapping, invalid, "filename", .filename = bad);
    assert_bad_row(resource, PATH(0), invalid, "schema_url", .schema_url = bad);
    assert_bad_row(resource, PATH(0), invalid, "value", .attributes = bad_value);
    const pprofile_entity_ref entities[] = {
        {.schema_url = bad}, {.type = bad}, {.id_keys = bad_key}, {.description_keys = bad_key}};
    for (size_t i = 0; i < PC_COUNT(entities); i++)
        assert_bad_row(resource, PATH(0), invalid, "UTF-8", .entity_refs = {&entities[i], 1});
    assert_bad_row(scope, PATH(0, 0), invalid, "name", .name = bad);
    assert_bad_row(scope, PATH(0, 0), invalid, "version", .version = bad);
    assert_bad_row(scope, PATH(0, 0), invalid, "schema_url", .schema_url = bad);
    assert_bad_row(scope, PATH(0, 0), invalid, "key", .attributes = bad_key);
    assert_bad_row(profile, PATH(0, 0, 0), invalid, "sample_type.type", .sample_type.type = bad);
    assert_bad_row(profile, PATH(0, 0, 0), invalid, "sample_type.unit", .sample_type.unit = bad);
    assert_bad_row(profile, PATH(0, 0, 0), invalid, "period_type.type", .period_type.type = bad);
    assert_bad_row(profile, PATH(0, 0, 0), invalid, "period_type.unit", .period_type.unit = bad);
    assert_bad_row(profile, PATH(0, 0, 0), invalid, "original_payload_format", .original_payload_format = bad);
}

static void ids_that_name_nothing(void **state UNUSED) {
    pprofile_ids two = LIST(pprofile_id, 2);
    const pprofile_status outside = PPROFILE_OUT_OF_RANGE;
    assert_bad_entry(mapping, outside, "attribute 2 is outside a table of 2", .attributes = two);
    assert_bad_entry(location, outside, "attribute 2", .attributes = two);
    assert_bad_entry(location, outside, "mapping 2", .mapping = 2);
    assert_bad_entry(location, outside, "function 2", .lines = LIST(pprofile_line, {.function = 2}));
    assert_bad_entry(stack, outside, "location 2", two);
    assert_bad_row(profile, PATH(0, 0, 0), outside, "attribute 2", .attributes = two);
    assert_bad_row(sample, PATH(0, 0, 0, 0), outside, "attribute 2", .attributes = two, .values = five);
    assert_bad_row(sample, PATH(0, 0, 0, 0), outside, "stack 2", .stack = 2, .values = five);
    assert_bad_row(sample, PATH(0, 0, 0, 0), outside, "link 4294967295", .link = UINT32_MAX, .values = five);
    assert_int_equal(pprofile_find_attribute(data, two, TEXT("size")), 0);
}

#define assert_entry_guarded(kind)                                                                                     \
    do {                                                                                                               \
        pprofile_##kind entry = {0};                                                                                   \
        assert_harmless(pprofile_get_##kind(data, 2, &entry), PPROFILE_OUT_OF_RANGE, #kind " 2");                      \
        assert_harmless(pprofile_set_##kind(data, 2, &entry), PPROFILE_OUT_OF_RANGE, #kind " 2");                      \
        assert_harmless(pprofile_set_##kind(data, 0, &entry), PPROFILE_INVALID, "cannot be changed");                  \
        assert_harmless(pprofile_get_##kind(NULL, 1, &entry), PPROFILE_INVALID, "data is NULL");                       \
        assert_harmless(pprofile_get_##kind(data, 1, NULL), PPROFILE_INVALID, "out is NULL");                          \
        assert_harmless(pprofile_set_##kind(data, 1, NULL), PPROFILE_INVALID, #kind " is NULL");                       \
        assert_harmless(pprofile_intern_##kind(data, NULL, &id), PPROFILE_INVALID, #kind " is NULL");                  \
        assert_harmless(pprofile_intern_##kind(data, &entry, NULL), PPROFILE_INVALID, "id is NULL");                   \
    } while (0)

static void entries_that_are_not_there(void **state UNUSED) {
    assert_entry_guarded(attribute);
    assert_entry_guarded(function);
    assert_entry_guarded(mapping);
    assert_entry_guarded(location);
    assert_entry_guarded(stack);
    assert_entry_guarded(link);
    assert_int_equal(pprofile_entry_count(data, PPROFILE_LINKS + 1), 0);
}

#define assert_row_guarded(kind, path, beyond)                                                                         \
    do {                                                                                                               \
        pprofile_##kind row = {0};                                                                                     \
        assert_harmless(pprofile_get_##kind(data, beyond, &row), PPROFILE_OUT_OF_RANGE, #kind " 3 is outside");        \
        assert_harmless(pprofile_set_##kind(data, beyond, &row), PPROFILE_OUT_OF_RANGE, #kind " 3 is outside");        \
        assert_harmless(pprofile_get_##kind(data, pprofile_child(path, 0), &row), PPROFILE_INVALID, "depth");          \
        assert_harmless(pprofile_set_##kind(data, pprofile_root(), &row), PPROFILE_INVALID, "depth 0");                \
        assert_harmless(pprofile_get_##kind(NULL, path, &row), PPROFILE_INVALID, "data is NULL");                      \
        assert_harmless(pprofile_get_##kind(data, path, NULL), PPROFILE_INVALID, "out is NULL");                       \
        assert_harmless(pprofile_set_##kind(data, path, NULL), PPROFILE_INVALID, #kind " is NULL");                    \
    } while (0)

static void rows_that_are_not_there(void **state UNUSED) {
    assert_row_guarded(resource, PATH(0), PATH(3));
    assert_row_guarded(scope, PATH(0, 0), PATH(0, 3));
    assert_row_guarded(profile, PATH(0, 0, 0), PATH(0, 0, 3));
    assert_row_guarded(sample, PATH(0, 0, 0, 0), PATH(0, 0, 0, 3));
    assert_harmless(pprofile_append_resource(data, NULL, NULL), PPROFILE_INVALID, "resource is NULL");
    assert_harmless(pprofile_append_scope(data, PATH(1), &(pprofile_scope){0}, NULL), PPROFILE_OUT_OF_RANGE,
                    "resource 1");
    assert_harmless(pprofile_append_profile(data, PATH(0), &(pprofile_profile){0}, NULL), PPROFILE_INVALID, "depth 1");
    assert_harmless(pprofile_append_sample(data, PATH(0, 0, 0), NULL, NULL), PPROFILE_INVALID, "sample is NULL");
}

static void lists_that_are_not_there(void **state UNUSED) {
    pprofile_path root = pprofile_root(), sample = PATH(0, 0, 0, 0), wild = {.depth = UINT32_MAX};
    assert_harmless(pprofile_reserve(data, sample, 1), PPROFILE_INVALID, "no children");
    assert_harmless(pprofile_reserve(data, root, SIZE_MAX), PPROFILE_NO_MEMORY, "memory");
    assert_harmless(pprofile_sort(data, pprofile_child(wild, 0), backwards, NULL), PPROFILE_INVALID, "no children");
    assert_harmless(pprofile_sort(data, root, NULL, NULL), PPROFILE_INVALID, "compare is NULL");
    assert_harmless(pprofile_remove_if(data, PATH(0, 1), always, NULL), PPROFILE_OUT_OF_RANGE, "scope 1");
    assert_harmless(pprofile_remove_if(data, root, NULL, NULL), PPROFILE_INVALID, "predicate is NULL");
    assert_harmless(pprofile_move_and_append(data, PATH(0), data, PATH(0, 0)), PPROFILE_INVALID, "depth");
    assert_harmless(pprofile_move_and_append(data, PATH(1), data, PATH(0)), PPROFILE_OUT_OF_RANGE, "resource 1");
    assert_harmless(pprofile_move_and_append(NULL, root, data, root), PPROFILE_INVALID, "NULL");
    assert_int_equal(pprofile_count(data, PATH(7)) + pprofile_count(data, sample) + pprofile_count(data, wild), 0);
}

static void null_is_empty_where_there_is_no_status(void **state UNUSED) {
    pprofile_free(NULL);
    pprofile_buffer_free(NULL);
    pprofile_mark_read_only(NULL);
    assert_null(pprofile_copy(NULL));
    assert_null(pprofile_profile_id_to_string((pprofile_profile_id){{1}}, NULL));
    assert_false(pprofile_is_read_only(NULL));
    assert_int_equal(pprofile_text_of(NULL).size, 0);
    assert_int_equal(pprofile_sample_count(NULL) + pprofile_count(NULL, pprofile_root()), 0);
    assert_int_equal(pprofile_entry_count(NULL, PPROFILE_STACKS), 0);
    assert_int_equal(pprofile_find_attribute(NULL, (pprofile_ids)LIST(pprofile_id, 1), TEXT("size")), 0);
    assert_int_equal(pprofile_find_attribute(every_field(), (pprofile_ids){NULL, 1}, TEXT("size")), 0);
}

static void lists_that_point_nowhere(void **state UNUSED) {
    const char *null = "is NULL, but not empty";
    assert_bad_entry(function, PPROFILE_INVALID, null, .name.size = 1);
    assert_bad_entry(function, PPROFILE_INVALID, "more than OTLP can hold", .name = {"", SIZE_MAX});
    assert_bad_entry(attribute, PPROFILE_INVALID, null, .value = {PPROFILE_BYTES, {.text.size = 1}});
    assert_bad_entry(attribute, PPROFILE_INVALID, null, .value = {PPROFILE_MAP, {.items.count = 1}});
    assert_bad_entry(location, PPROFILE_INVALID, null, .lines.count = 1);
    assert_bad_entry(mapping, PPROFILE_INVALID, null, .attributes.count = 1);
    assert_bad_entry(stack, PPROFILE_INVALID, null, .locations.count = 1);
    assert_bad_row(resource, PATH(0), PPROFILE_INVALID, null, .entity_refs.count = 1);
    assert_bad_row(profile, PATH(0, 0, 0), PPROFILE_INVALID, null, .original_payload.size = 1);
    assert_bad_row(sample, PATH(0, 0, 0, 0), PPROFILE_INVALID, null, .values.count = 1);
    assert_bad_row(sample, PATH(0, 0, 0, 0), PPROFILE_INVALID, null, .timestamps_unix_nano.count = 1);
}

static void values_that_are_malformed(void **state UNUSED) {
    pprofile_pair endless = {.value = {PPROFILE_ARRAY, {.items = {&endless, 1}}}};
    pprofile_pairs keyed = LIST(pprofile_pair, {.key = TEXT("key")});
    assert_bad_entry(attribute, PPROFILE_INVALID, "nested more than 32 deep", .value = endless.value);
    assert_bad_entry(attribute, PPROFILE_INVALID, "8 is no type", .value.type = PPROFILE_BYTES + 1);
    assert_bad_entry(attribute, PPROFILE_INVALID, "has a key", .value = {PPROFILE_ARRAY, {.items = keyed}});
}

static void samples_that_are_malformed(void **state UNUSED) {
    pprofile_path path = PATH(0, 0, 0, 0);
    assert_bad_row(sample, path, PPROFILE_INVALID, "neither values nor timestamps", .stack = 1);
    assert_bad_row(sample, path, PPROFILE_INVALID, "1 values for 2 timestamps", .values = five,
                   .timestamps_unix_nano = LIST(uint64_t, 1, 2));
    assert_bad_row(sample, path, PPROFILE_INVALID, "\"size\" twice", .attributes = LIST(pprofile_id, 1, 1),
                   .values = five);

    assert_done(pprofile_intern_attribute(data, &(pprofile_attribute){.key = TEXT("size")}, &id));
    pprofile_sample both = {.attributes = LIST(pprofile_id, 1, id), .values = five};
    assert_refused(pprofile_append_sample(data, PATH(0, 0, 0), &both, NULL), PPROFILE_INVALID, "\"size\" twice");
    assert_done(pprofile_set_attribute(data, id, &(pprofile_attribute){.key = TEXT("other")}));
    assert_done(pprofile_append_sample(data, PATH(0, 0, 0), &both, NULL));
    assert_refused(pprofile_set_attribute(data, id, &(pprofile_attribute){.key = TEXT("size")}), PPROFILE_INVALID,
                   "would have the key \"size\" twice");
}

static void assert_every_write_refused(const char *why) {
    pprofile_data *other = every_field();
    pprofile_status status;
    for (int which = 0; make_call(which, data, other, PC_STR(""), &status); which++)
        assert_refused(status, PPROFILE_READ_ONLY, why);
    assert_refused(pprofile_move(other, data), PPROFILE_READ_ONLY, why);
    assert_string_equal(state_of(data), state_of(every_field()));
    assert_string_equal(state_of(other), state_of(data));
}

static void writing_to_read_only_data(void **state UNUSED) {
    data = every_field();
    assert_false(pprofile_is_read_only(data));
    pprofile_mark_read_only(data);
    assert_true(pprofile_is_read_only(data));
    pprofile_data *copy = keep_data(pprofile_copy(data));
    assert_false(pprofile_is_read_only(copy));
    assert_done(pprofile_remove_if(copy, pprofile_root(), always, NULL));
    assert_every_write_refused("the data is read-only");
}

static bool writes_and_copies(const pprofile_data *seen, pprofile_path row UNUSED, void *copy) {
    assert_every_write_refused("callback");
    *(pprofile_data **)copy = keep_data(pprofile_copy(seen));
    return true;
}

static void a_callback_that_writes(void **state UNUSED) {
    pprofile_data *copy = NULL;
    data = every_field();
    assert_done(pprofile_remove_if(data, PATH(0, 0, 0), writes_and_copies, &copy));
    assert_int_equal(pprofile_sample_count(data), 0);
    assert_string_equal(state_of(copy), state_of(every_field()));
}

static int frees(const pprofile_data *seen, pprofile_path a, pprofile_path b, void *doomed) {
    pprofile_free(doomed);
    return (int)(first_value(seen, a) - first_value(seen, b));
}

static void a_callback_that_frees(void **state UNUSED) {
    pprofile_data *doomed = pprofile_copy(every_field());
    assert_done(pprofile_sort(doomed, PATH(0, 0, 0), frees, doomed));
}

static int at_random(const pprofile_data *seen UNUSED, pprofile_path a UNUSED, pprofile_path b UNUSED,
                     void *context UNUSED) {
    return (int)random_below(3) - 1;
}

static void a_comparison_that_contradicts_itself(void **state UNUSED) {
    data = every_field();
    assert_done(pprofile_remove_if(data, PATH(0, 0, 0), always, NULL));
    for (int bit = 0; bit < 62; bit++) {
        pprofile_sample sample = {.values = LIST(int64_t, (int64_t)1 << bit)};
        assert_done(pprofile_append_sample(data, PATH(0, 0, 0), &sample, NULL));
    }
    assert_done(pprofile_sort(data, PATH(0, 0, 0), at_random, NULL));
    int64_t bits = 0;
    for (uint32_t i = 0; i < 62; i++) bits |= first_value(data, PATH(0, 0, 0, i));
    assert_int_equal(bits, ((int64_t)1 << 62) - 1);
}

static void bad_input_and_bad_dialects(void **state UNUSED) {
    pc_str bad = load_bytes("cases/bad-stack-index.otlp")->bytes;
    pprofile_buffer buffer = {0};
    assert_harmless(pprofile_unmarshal(data, bad.at, bad.size, PPROFILE_PROTOBUF, 0, NULL), PPROFILE_INVALID,
                    "stack_index");
    assert_harmless(pprofile_unmarshal(data, "{", 1, PPROFILE_JSON, 0, NULL), PPROFILE_INVALID, "");
    assert_harmless(pprofile_unmarshal(data, NULL, 1, PPROFILE_PROTOBUF, 0, NULL), PPROFILE_INVALID, "bytes is NULL");
    assert_harmless(pprofile_unmarshal(data, "", 0, 2, 0, NULL), PPROFILE_INVALID, "2 is no encoding");
    assert_harmless(pprofile_marshal(data, PPROFILE_JSON, 8, &buffer), PPROFILE_INVALID, "8 is no revision");
    assert_harmless(pprofile_marshal(NULL, PPROFILE_JSON, 0, &buffer), PPROFILE_INVALID, "data is NULL");
    assert_harmless(pprofile_marshal(data, PPROFILE_JSON, 0, NULL), PPROFILE_INVALID, "out is NULL");
    assert_harmless(pprofile_marshalled_size(data, PPROFILE_JSON, 0, NULL), PPROFILE_INVALID, "out is NULL");
    assert_null(buffer.at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(text_that_is_not_utf8),
        TEST(ids_that_name_nothing),
        TEST(entries_that_are_not_there),
        TEST(rows_that_are_not_there),
        TEST(lists_that_are_not_there),
        TEST(null_is_empty_where_there_is_no_status),
        TEST(lists_that_point_nowhere),
        TEST(values_that_are_malformed),
        TEST(samples_that_are_malformed),
        TEST(writing_to_read_only_data),
        TEST(a_callback_that_writes),
        TEST(a_callback_that_frees),
        TEST(a_comparison_that_contradicts_itself),
        TEST(bad_input_and_bad_dialects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
