#include "tests/unit/library_support.h"

static void free_data(void *data) {
    pprofile_free(data);
}

pprofile_data *keep_data(pprofile_data *data) {
    require(data && pc_arena_adopt(&scratch, data, free_data));
    return data;
}

pprofile_data *unmarshalled(pc_str bytes, pprofile_encoding encoding, pprofile_revision revision) {
    pprofile_data *data = keep_data(pprofile_new());
    assert_done(pprofile_unmarshal(data, bytes.at, bytes.size, encoding, revision, NULL));
    return data;
}

pprofile_data *load_data(const char *name) {
    pprofile_encoding encoding = strstr(name, ".json") ? PPROFILE_JSON : PPROFILE_PROTOBUF;
    return unmarshalled(load_bytes(name)->bytes, encoding, PPROFILE_ANY_REVISION);
}

pc_str marshalled(const pprofile_data *data, pprofile_encoding encoding, pprofile_revision revision) {
    pprofile_buffer buffer;
    assert_done(pprofile_marshal(data, encoding, revision, &buffer));
    require(buffer.at[buffer.size] == '\0');
    pc_str bytes = {c_string((pc_str){buffer.at, buffer.size}), buffer.size};
    pprofile_buffer_free(&buffer);
    return bytes;
}

static void add_every_entry(pprofile_data *data) {
    pprofile_ids one = LIST(pprofile_id, 1);
    pprofile_attribute attribute = {TEXT("size"), {PPROFILE_INT, {.integer = 64}}, TEXT("bytes")};
    pprofile_function function = {TEXT("parse"), TEXT("_Z5parsev"), TEXT("parse.cc"), 10};
    pprofile_mapping mapping = {0x1000, 0x2000, 0x30, TEXT("libshop.so"), one};
    pprofile_location location = {1, 0x1234, LIST(pprofile_line, {1, 12, 5}, {1, 40, 2}), one};
    pprofile_id id;
    assert_done(pprofile_intern_attribute(data, &attribute, &id));
    assert_done(pprofile_intern_function(data, &function, &id));
    assert_done(pprofile_intern_mapping(data, &mapping, &id));
    assert_done(pprofile_intern_location(data, &location, &id));
    assert_done(pprofile_intern_stack(data, &(pprofile_stack){one}, &id));
    assert_done(pprofile_intern_link(data, &(pprofile_link){{1, 2}, {3, 4}}, &id));
}

pprofile_data *every_field(void) {
    pprofile_data *data = keep_data(pprofile_new());
    add_every_entry(data);
    pprofile_ids one = LIST(pprofile_id, 1);
    pprofile_pairs pairs = LIST(pprofile_pair, {TEXT("service.name"), STRING("shop")}, {TEXT("zone"), STRING("a")});
    pprofile_entity_ref entity = {TEXT("entity/url"), TEXT("service"), {pairs.at, 1}, {pairs.at + 1, 1}};
    pprofile_resource resource = {TEXT("resource/url"), pairs, 2, {&entity, 1}};
    pprofile_scope scope = {TEXT("agent"), TEXT("1.2"), TEXT("scope/url"), {pairs.at + 1, 1}, 3};
    pprofile_profile profile = {.sample_type = {TEXT("samples"), TEXT("count")},
                                .period_type = {TEXT("cpu"), TEXT("nanoseconds")},
                                .period = 10,
                                .time_unix_nano = 20,
                                .duration_nano = 30,
                                .profile_id = {{0xab, [15] = 1}},
                                .attributes = one,
                                .dropped_attributes_count = 4,
                                .original_payload_format = TEXT("pprof"),
                                .original_payload = TEXT("\xff\0unfiltered")};
    const pprofile_sample samples[] = {{1, 1, one, .values = LIST(int64_t, 7, -8)},
                                       {1, .timestamps_unix_nano = LIST(uint64_t, 21, 22)},
                                       {0, 0, one, LIST(int64_t, 1, 2), LIST(uint64_t, 23, 24)}};
    pprofile_path path;
    assert_done(pprofile_append_resource(data, &resource, &path));
    assert_done(pprofile_append_scope(data, path, &scope, &path));
    assert_done(pprofile_append_profile(data, path, &profile, &path));
    for (size_t i = 0; i < PC_COUNT(samples); i++) assert_done(pprofile_append_sample(data, path, &samples[i], NULL));
    return data;
}

int64_t first_value(const pprofile_data *data, pprofile_path sample) {
    pprofile_sample got;
    assert_done(pprofile_get_sample(data, sample, &got));
    return got.values.count ? got.values.at[0] : 0;
}

bool always(const pprofile_data *data UNUSED, pprofile_path row UNUSED, void *context UNUSED) {
    return true;
}

bool is_first(const pprofile_data *data UNUSED, pprofile_path row, void *context UNUSED) {
    return row.index[row.depth - 1] == 0;
}

int backwards(const pprofile_data *data UNUSED, pprofile_path a, pprofile_path b, void *context UNUSED) {
    return a.index[a.depth - 1] < b.index[b.depth - 1] ? 1 : -1;
}

bool make_call(int which, pprofile_data *data, pprofile_data *other, pc_str request, pprofile_status *status) {
    static char long_text[5000]; /* more than an arena has room for */
    pprofile_text text = {memset(long_text, 'x', sizeof long_text), sizeof long_text};
    pprofile_pairs pairs = LIST(pprofile_pair, {text, {PPROFILE_BYTES, {.text = text}}});
    pprofile_ids ids = LIST(pprofile_id, 1, 0);
    pprofile_attribute attribute = {text, {PPROFILE_MAP, {.items = pairs}}, TEXT("unit")};
    pprofile_function function = {.name = text};
    pprofile_mapping mapping = {.filename = text, .attributes = ids};
    pprofile_location location = {1, 2, LIST(pprofile_line, {.function = 1}, {0}, {0}), ids};
    pprofile_resource resource = {text, pairs, 0, LIST(pprofile_entity_ref, {text, text, pairs, pairs})};
    pprofile_scope scope = {.name = text, .attributes = pairs};
    pprofile_profile profile = {.sample_type.type = text, .attributes = ids, .original_payload = text};
    pprofile_sample sample = {1, 1, ids, LIST(int64_t, 1, 2, 3, 4), LIST(uint64_t, 5, 6, 7, 8)};
    pprofile_id id;
    switch (which) {
    case 0: *status = pprofile_intern_attribute(data, &attribute, &id); break;
    case 1: *status = pprofile_intern_function(data, &function, &id); break;
    case 2: *status = pprofile_intern_mapping(data, &mapping, &id); break;
    case 3: *status = pprofile_intern_location(data, &location, &id); break;
    case 4: *status = pprofile_intern_stack(data, &(pprofile_stack){ids}, &id); break;
    case 5: *status = pprofile_intern_link(data, &(pprofile_link){.span_id = {9}}, &id); break;
    case 6: *status = pprofile_set_attribute(data, 1, &attribute); break;
    case 7: *status = pprofile_set_function(data, 1, &function); break;
    case 8: *status = pprofile_set_mapping(data, 1, &mapping); break;
    case 9: *status = pprofile_set_location(data, 1, &location); break;
    case 10: *status = pprofile_set_stack(data, 1, &(pprofile_stack){ids}); break;
    case 11: *status = pprofile_set_link(data, 1, &(pprofile_link){.span_id = {9}}); break;
    case 12: *status = pprofile_append_resource(data, &resource, NULL); break;
    case 13: *status = pprofile_append_scope(data, PATH(0), &scope, NULL); break;
    case 14: *status = pprofile_append_profile(data, PATH(0, 0), &profile, NULL); break;
    case 15: *status = pprofile_append_sample(data, PATH(0, 0, 0), &sample, NULL); break;
    case 16: *status = pprofile_set_resource(data, PATH(0), &resource); break;
    case 17: *status = pprofile_set_scope(data, PATH(0, 0), &scope); break;
    case 18: *status = pprofile_set_profile(data, PATH(0, 0, 0), &profile); break;
    case 19: *status = pprofile_set_sample(data, PATH(0, 0, 0, 1), &sample); break;
    case 20: *status = pprofile_reserve(data, PATH(0, 0, 0), 100); break;
    case 21: *status = pprofile_remove_if(data, PATH(0, 0, 0), is_first, NULL); break;
    case 22: *status = pprofile_sort(data, PATH(0, 0, 0), backwards, NULL); break;
    case 23: *status = pprofile_move_and_append(data, pprofile_root(), other, pprofile_root()); break;
    case 24: *status = pprofile_move_and_append(other, PATH(0, 0, 0), data, PATH(0, 0, 0)); break;
    case 25: *status = pprofile_move(data, other); break;
    case 26: *status = pprofile_reclaim(data); break;
    case 27: *status = pprofile_unmarshal(data, request.at, request.size, PPROFILE_PROTOBUF, 0, NULL); break;
    default: return false;
    }
    return true;
}
