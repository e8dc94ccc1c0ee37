/* libpprofile, used as it is meant to be. */
#include "base/version.h"
#include "tests/unit/library_model.h"

static pc_str protobuf_of(const pprofile_data *data) {
    return marshalled(data, PPROFILE_PROTOBUF, PPROFILE_ANY_REVISION);
}

static bool mentions(const pprofile_data *data, const char *text) {
    pc_str bytes = protobuf_of(data);
    return memmem(bytes.at, bytes.size, text, strlen(text));
}

static void new_data_has_only_the_zero_entries(void **state UNUSED) {
    pprofile_data *data = keep_data(pprofile_new());
    assert_int_equal(pprofile_count(data, pprofile_root()), 0);
    for (unsigned table = 0; table < TABLE_COUNT; table++) assert_int_equal(pprofile_entry_count(data, table), 1);
    pprofile_id id = 9;
    assert_done(pprofile_intern_location(data, &(pprofile_location){0}, &id));
    assert_int_equal(id, 0);
    assert_int_equal(decoded(protobuf_of(data))->resources.count, 0);
    assert_string_equal(pprofile_version(), PC_VERSION);
}

static void every_field_of_a_row_reaches_the_wire(void **state UNUSED) {
    const pc_batch *batch = decoded(protobuf_of(every_field()));
    const pc_resource *resource = batch->resources.at;
    const pc_entity *entity = resource->entities.at;
    assert_text(resource->schema_url, "resource/url");
    assert_text(pc_pairs_find(resource->attributes, PC_STR("service.name"))->text, "shop");
    assert_text(entity->schema_url, "entity/url");
    assert_text(entity->type, "service");
    assert_text(entity->id_keys.at->key, "service.name");
    assert_text(entity->description_keys.at->key, "zone");
    const pc_scope *scope = batch->scopes.at;
    assert_text(scope->name, "agent");
    assert_text(scope->version, "1.2");
    assert_text(scope->schema_url, "scope/url");
    assert_text(scope->attributes.at->key, "zone");
    const pc_profile *profile = batch->profiles.at;
    assert_text(batch->strings.at[profile->sample_type.type], "samples");
    assert_text(batch->strings.at[profile->period_type.unit], "nanoseconds");
    assert_text(profile->original_format, "pprof");
    assert_same_bytes(profile->original_payload, PC_STR("\xff\0unfiltered"));
    require(profile->period == 10 && profile->time_ns == 20 && profile->duration_ns == 30 && profile->id[0] == 0xab);
    require(resource->dropped_attributes == 2 && scope->dropped_attributes == 3 && profile->dropped_attributes == 4);
    require(profile->samples.count == 3 && pc_profile_total(batch, profile) == 7 - 8 + 2 + 1 + 2);
}

static void every_field_of_an_entry_reaches_the_wire(void **state UNUSED) {
    const pc_batch *batch = decoded(protobuf_of(every_field()));
    const pc_function *function = &batch->functions.at[1];
    const pc_mapping *mapping = &batch->mappings.at[1];
    const pc_location *location = &batch->locations.at[1];
    const pc_line *lines = pc_location_lines(batch, location).at;
    assert_text(batch->strings.at[function->name], "parse");
    assert_text(batch->strings.at[function->system_name], "_Z5parsev");
    assert_text(batch->strings.at[function->filename], "parse.cc");
    assert_text(batch->strings.at[mapping->filename], "libshop.so");
    assert_text(batch->strings.at[batch->attributes.at[1].unit], "bytes");
    require(mapping->memory_start == 0x1000 && mapping->memory_limit == 0x2000 && mapping->file_offset == 0x30);
    require(function->start_line == 10 && location->address == 0x1234 && location->mapping == 1);
    require(lines && lines[0].line == 12 && lines[0].column == 5 && lines[1].line == 40);
    require(pc_attributes_find(batch, location->attributes, PC_STR("size"))->integer == 64);
    require(batch->links.at[1].trace_id[1] == 2 && batch->links.at[1].span_id[1] == 4);
}

static void what_is_passed_in_is_copied(void **state UNUSED) {
    pprofile_data *data = every_field();
    char name[] = "before";
    pprofile_text text = pprofile_text_of(name);
    pprofile_pair pair = {text, {PPROFILE_STRING, {.text = text}}};
    pprofile_pairs pairs = {&pair, 1};
    pprofile_resource resource = {text, pairs, 0, LIST(pprofile_entity_ref, {text, text, pairs, pairs})};
    assert_done(pprofile_set_resource(data, PATH(0), &resource));
    assert_done(pprofile_set_scope(data, PATH(0, 0), &(pprofile_scope){text, text, text, pairs, 0}));
    assert_done(pprofile_set_attribute(data, 1, &(pprofile_attribute){text, {PPROFILE_MAP, {.items = pairs}}, text}));
    assert_done(pprofile_set_profile(data, PATH(0, 0, 0), &(pprofile_profile){.original_payload = text}));
    const char *before = state_of(data);
    name[0] = '!';
    pair = (pprofile_pair){0};
    assert_string_equal(state_of(data), before);
}

static void interning_ignores_the_order_of_attributes_and_padding(void **state UNUSED) {
    pprofile_data *data = every_field();
    pprofile_id other, ids[2];
    assert_done(pprofile_intern_attribute(data, &(pprofile_attribute){.key = TEXT("other")}, &other));
    for (int i = 0; i < 2; i++) {
        pprofile_line line;
        memset(&line, i, sizeof line);
        line.line = line.column = line.function = 1;
        pprofile_location location = {0, 0, {&line, 1}, LIST(pprofile_id, i ? 1 : other, i ? other : 1)};
        assert_done(pprofile_intern_location(data, &location, &ids[i]));
    }
    require(ids[0] == 2 && ids[1] == 2);
    assert_int_equal(pprofile_find_attribute(data, (pprofile_ids)LIST(pprofile_id, 1, other), TEXT("other")), other);
    assert_int_equal(pprofile_find_attribute(data, (pprofile_ids)LIST(pprofile_id, 1), TEXT("other")), 0);
}

static void interning_finds_an_entry_by_its_new_content(void **state UNUSED) {
    pprofile_data *data = every_field();
    pprofile_id id;
    for (int64_t line = 1; line < 100; line++) {
        assert_done(pprofile_set_function(data, 1, &(pprofile_function){.start_line = line}));
        assert_done(pprofile_intern_function(data, &(pprofile_function){.start_line = line}, &id));
        assert_int_equal(id, 1);
    }
    assert_done(pprofile_intern_function(data, &(pprofile_function){.start_line = 98}, &id));
    assert_int_equal(id, 2);
}

static void renamed_functions_are_joined_and_the_old_names_gone(void **state UNUSED) {
    pprofile_data *data = load_data("revisions/tour-1.10.otlp");
    pprofile_function first;
    assert_done(pprofile_get_function(data, 1, &first));
    for (pprofile_id id = 1; id < pprofile_entry_count(data, PPROFILE_FUNCTIONS); id++)
        assert_done(pprofile_set_function(data, id, &(pprofile_function){.name = TEXT("hidden")}));
    assert_int_equal(decoded(protobuf_of(data))->functions.count, 2);
    assert_false(mentions(data, c_string((pc_str){first.name.at, first.name.size})));
}

static void what_was_got_can_be_put_back_after_the_tables_have_grown(void **state UNUSED) {
    pprofile_data *data = every_field();
    pprofile_sample sample;
    pprofile_location location;
    pprofile_stack stack;
    assert_done(pprofile_get_sample(data, PATH(0, 0, 0, 2), &sample));
    assert_done(pprofile_get_location(data, 1, &location));
    assert_done(pprofile_get_stack(data, 1, &stack));
    for (uint32_t i = 0; i < 200; i++) {
        pprofile_id id;
        location.address = i;
        assert_done(
            pprofile_intern_attribute(data, &(pprofile_attribute){.value = {PPROFILE_INT, {.integer = i}}}, &id));
        assert_done(pprofile_intern_mapping(data, &(pprofile_mapping){.attributes = {&id, 1}}, &location.mapping));
        assert_done(pprofile_intern_location(data, &location, &id));
        assert_done(pprofile_intern_stack(data, &(pprofile_stack){{&id, 1}}, &sample.stack));
        assert_done(pprofile_set_stack(data, 1, &stack));
        assert_done(pprofile_append_sample(data, PATH(0, 0, 0), &sample, NULL));
    }
    assert_done(pprofile_get_sample(data, PATH(0, 0, 0, 202), &sample));
    require(sample.values.at[1] == 2 && sample.timestamps_unix_nano.at[1] == 24 && sample.attributes.at[0] == 1);
    require(location.lines.at[1].line == 40 && stack.locations.at[0] == 1);
}

static void two_samples_can_change_places(void **state UNUSED) {
    pprofile_data *data = every_field();
    pprofile_sample a, b;
    assert_done(pprofile_get_sample(data, PATH(0, 0, 0, 0), &a));
    assert_done(pprofile_get_sample(data, PATH(0, 0, 0, 2), &b));
    assert_done(pprofile_set_sample(data, PATH(0, 0, 0, 0), &b));
    assert_done(pprofile_set_sample(data, PATH(0, 0, 0, 2), &a));
    require(first_value(data, PATH(0, 0, 0, 0)) == 1 && first_value(data, PATH(0, 0, 0, 2)) == 7);
}

static void what_is_removed_is_not_marshalled(void **state UNUSED) {
    pprofile_data *data = unmarshalled(protobuf_of(every_field()), PPROFILE_PROTOBUF, PPROFILE_ANY_REVISION);
    pprofile_profile profile;
    assert_done(pprofile_get_profile(data, PATH(0, 0, 0), &profile));
    assert_done(pprofile_sort(data, PATH(0, 0, 0), backwards, NULL));
    require(mentions(data, "parse.cc") && mentions(data, "unfiltered"));
    assert_done(pprofile_remove_if(data, PATH(0, 0, 0), always, NULL));
    require(!mentions(data, "parse.cc") && !mentions(data, "unfiltered") && mentions(data, "agent"));
    assert_done(pprofile_set_profile(data, PATH(0, 0, 0), &profile));
    require(mentions(data, "unfiltered"));
}

static void moving_leaves_the_source_as_new(void **state UNUSED) {
    pprofile_data *from = every_field(), *to = load_data("revisions/tour-1.10.otlp");
    assert_done(pprofile_move(to, from));
    assert_done(pprofile_move(to, to));
    assert_string_equal(state_of(to), state_of(every_field()));
    assert_string_equal(state_of(from), state_of(keep_data(pprofile_new())));
}

static void moved_rows_outlive_their_source(void **state UNUSED) {
    pprofile_data *to = load_data("revisions/tour-1.10.otlp"), *from = pprofile_new();
    uint64_t samples = pprofile_sample_count(to);
    assert_done(pprofile_move(from, every_field()));
    assert_done(pprofile_move_and_append(to, pprofile_root(), from, pprofile_root()));
    assert_int_equal(pprofile_count(from, pprofile_root()), 0);
    pprofile_free(from);
    assert_int_equal(pprofile_sample_count(to), samples + 3);
    model moved = model_of(to), original = model_of(every_field());
    assert_string_equal(item_meaning(&moved, &moved.root.children[moved.root.count - 1]),
                        item_meaning(&original, original.root.children));
}

static void a_profile_id_is_hex_or_empty(void **state UNUSED) {
    char text[PPROFILE_PROFILE_ID_STRING_SIZE];
    pprofile_profile_id id = {{0xab, [15] = 1}}, none = {{0}};
    require(!pprofile_profile_id_is_empty(id) && pprofile_profile_id_is_empty(none));
    assert_string_equal(pprofile_profile_id_to_string(id, text), "ab000000000000000000000000000001");
    assert_string_equal(pprofile_profile_id_to_string(none, text), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(new_data_has_only_the_zero_entries),
        TEST(every_field_of_a_row_reaches_the_wire),
        TEST(every_field_of_an_entry_reaches_the_wire),
        TEST(what_is_passed_in_is_copied),
        TEST(interning_ignores_the_order_of_attributes_and_padding),
        TEST(interning_finds_an_entry_by_its_new_content),
        TEST(renamed_functions_are_joined_and_the_old_names_gone),
        TEST(what_was_got_can_be_put_back_after_the_tables_have_grown),
        TEST(two_samples_can_change_places),
        TEST(what_is_removed_is_not_marshalled),
        TEST(moving_leaves_the_source_as_new),
        TEST(moved_rows_outlive_their_source),
        TEST(a_profile_id_is_hex_or_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
