/* The transcoder between OTLP/JSON and protobuf, with Go's files and protobuf-c as its references. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "proto/json/json.h"
#include "tests/unit/messages.h"

#define PROFILE(members) "{'resourceProfiles':[{'scopeProfiles':[{'profiles':[{" members "}]}]}]}"
#define SAMPLE(members) PROFILE("'samples':[{" members "}]")
#define DICTIONARY(members) "{'dictionary':{" members "}}"
#define STRING(text) DICTIONARY("'stringTable':['" text "']")
#define VALUE(members) DICTIONARY("'attributeTable':[{'value':{" members "}}]")
#define IN_PROFILE "resourceProfiles[0].scopeProfiles[0].profiles[0]"
#define ID_IN_HEX "'profileId':'fbff02030405060708090a0b0c0d0e0f'"

typedef struct {
    pc_status status;
    pc_revision revision;
    bool is_portable;
    pc_str protobuf;
} reading;

/* The tests write ' for ". */
static pc_str json(const char *text) {
    char *copy = pc_arena_copy(&scratch, pc_str_of(text));
    require(copy);
    for (char *quote = copy; (quote = strchr(quote, '\''));) *quote = '"';
    return pc_str_of(copy);
}

static reading try_read(pc_str text, pc_revision revision, uint32_t max_depth) {
    pc_blob *exact = pc_blob_copy(text); /* for ASan to guard */
    require(exact);
    pc_buf out = {0};
    reading got = {.revision = revision};
    pc_findings found;
    got.status = pc_json_to_protobuf(exact->bytes, got.revision, max_depth, &out, &found, &last_error);
    got.revision = found.revision;
    got.is_portable = found.can_pass_on;
    got.protobuf = keep_bytes(&out)->bytes;
    pc_blob_release(&exact);
    return got;
}

static reading read_as(pc_str text, pc_revision revision) {
    last_error = (pc_error){0};
    reading got = try_read(text, revision, MAX_DEPTH);
    assert_ok(got.status);
    assert_string_equal(last_error.text, "");
    return got;
}

static pc_str as_json(pc_str protobuf, pc_revision revision) {
    pc_buf out = {0};
    assert_ok(pc_json_from_protobuf(protobuf, revision, &out, &last_error));
    return keep_bytes(&out)->bytes;
}

static void assert_reads_as(const char *text, const char *expected, bool is_portable) {
    reading got = read_as(json(text), PC_ANY_REVISION);
    assert_text(as_json(got.protobuf, got.revision), json(expected).at);
    if (got.is_portable != is_portable) fail_msg("is_portable is wrong for %s", text);
}

static void assert_portable(const char *text) {
    assert_reads_as(text, text, true);
}

static void assert_refused(const char *text, const char *error) {
    reading got = try_read(json(text), PC_ANY_REVISION, MAX_DEPTH);
    if (got.status != PC_INVALID || got.is_portable) fail_msg("%s is not refused", text);
    assert_error_has(json(error).at);
}

static bool zero_differs_from_absent(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    return strcmp(message->descriptor->package_name, "pb.r4") == 0 &&
           (strcmp(field->name, "mapping_index") == 0 || strcmp(field->name, "link_index") == 0);
}

static void forget_defaults(ProtobufCMessage *message) {
    for (size_t i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *member = member_at(message, field->offset), *quantifier = member_at(message, field->quantifier_offset);
        bool is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t j = 0; is_message && j < *(size_t *)quantifier; j++)
                forget_defaults((*(ProtobufCMessage ***)member)[j]);
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            if (is_message && *(uint32_t *)quantifier == field->id) forget_defaults(*(ProtobufCMessage **)member);
        } else if (is_message) {
            forget_defaults(*(ProtobufCMessage **)member);
        } else if (!zero_differs_from_absent(message, field)) {
            bool is_narrow = field->type == PROTOBUF_C_TYPE_ENUM || item_bytes(field) == sizeof(uint32_t);
            *(protobuf_c_boolean *)quantifier = is_narrow ? *(uint32_t *)member != 0 : *(uint64_t *)member != 0;
        }
    }
}

/* The same bytes for the same meaning, by way of protobuf-c. */
static pc_str canonical(pc_str protobuf, pc_revision revision) {
    ProtobufCMessage *message =
        protobuf_c_message_unpack(pc_revision_schema(revision), NULL, protobuf.size, (const uint8_t *)protobuf.at);
    require(message);
    forget_defaults(message);
    uint8_t *bytes = allocate(protobuf_c_message_get_packed_size(message), 1);
    size_t size = protobuf_c_message_pack(message, bytes);
    protobuf_c_message_free_unpacked(message, NULL);
    return (pc_str){(const char *)bytes, size};
}

static const struct {
    const char *name;
    pc_revision revision, detected;
} fixtures[] = {
    {"every-field-1.3", PC_REVISION_1_3, PC_REVISION_1_3},
    {"tour-1.3", PC_REVISION_1_3, PC_REVISION_1_3},
    {"tour-1.4", PC_REVISION_1_4, PC_REVISION_1_4},
    {"tour-1.5", PC_REVISION_1_5, PC_REVISION_1_5},
    {"tour-1.7", PC_REVISION_1_7, PC_REVISION_1_7},
    {"tour-1.8", PC_REVISION_1_8, PC_REVISION_1_8},
    {"tour-1.9", PC_REVISION_1_9, PC_REVISION_1_10},
    {"tour-1.10", PC_REVISION_1_10, PC_REVISION_1_10},
    {"tour-1.10-strindex", PC_REVISION_1_10, PC_REVISION_1_10},
};

static pc_str load_fixture(const char *name, const char *extension) {
    char path[64];
    snprintf(path, sizeof path, "revisions/%s.%s", name, extension);
    return load_bytes(path)->bytes;
}

static void fixtures_match_their_twins(void **state UNUSED) {
    for (size_t i = 0; i < PC_COUNT(fixtures); i++) {
        pc_revision revision = fixtures[i].revision;
        pc_str twin = load_fixture(fixtures[i].name, "otlp"), expected = canonical(twin, revision);
        pc_str texts[] = {pc_str_trim(load_fixture(fixtures[i].name, "json")), as_json(twin, revision)};
        for (size_t j = 0; j < PC_COUNT(texts); j++) {
            reading got = read_as(texts[j], revision);
            assert_same_bytes(canonical(got.protobuf, revision), expected);
            assert_true(got.is_portable && got.revision == revision);
            got = read_as(texts[j], PC_ANY_REVISION);
            assert_true(got.is_portable);
            assert_int_equal(got.revision, fixtures[i].detected);
        }
    }
}

static void a_fixed_revision_refuses_the_keys_of_another(void **state UNUSED) {
    for (size_t i = 0; i < PC_COUNT(fixtures); i++) {
        pc_str text = load_fixture(fixtures[i].name, "json");
        for (pc_revision fixed = PC_REVISION_1_3; fixed <= PC_CURRENT_REVISION; fixed++) {
            bool fits = fixtures[i].detected == (fixed == PC_REVISION_1_9 ? PC_REVISION_1_10 : fixed);
            assert_int_equal(try_read(text, fixed, MAX_DEPTH).status, fits ? PC_OK : PC_INVALID);
            char expected[80];
            snprintf(expected, sizeof expected, "the keys are those of OTLP %s, but the revision is set to %s",
                     pc_revision_names[fixtures[i].detected], pc_revision_names[fixed]);
            if (!fits) assert_string_equal(last_error.text, expected);
        }
    }
}

static void check_round_trip(void) {
    request_message *message = random_request((quirks){true, one_in(2), one_in(2), one_in(2)});
    pc_str protobuf = written_freely(message, (liberties){.any_order = one_in(2), .unpacked = one_in(2)});
    reading got = read_as(as_json(protobuf, PC_CURRENT_REVISION), PC_ANY_REVISION);
    assert_true(got.is_portable && got.revision == PC_CURRENT_REVISION);
    assert_same_bytes(canonical(got.protobuf, got.revision), canonical(packed(message), got.revision));
    assert_agree(message, decoded(got.protobuf));
}

static void generated_requests_survive_a_round_trip(void **state UNUSED) {
    for_each_seed(400, check_round_trip);
}

static void check_damaged_fixture(void) {
    pc_str whole = load_fixture(ONE_OF(fixtures).name, "json");
    char *text = pc_arena_copy(&scratch, whole);
    require(text);
    for (uint32_t i = random_below(3); i < 3; i++) text[random_below(whole.size)] = ONE_OF("{}[]\",:\\09e-.u\xff");
    reading got = try_read((pc_str){text, one_in(8) ? random_below(whole.size) : whole.size}, PC_ANY_REVISION, 2);
    if (got.status == PC_OK)
        read_as(as_json(canonical(got.protobuf, got.revision), got.revision), got.revision);
    else
        assert_int_equal(got.status, PC_INVALID);
}

static void damage_gives_an_error_or_sound_protobuf(void **state UNUSED) {
    for_each_seed(1500, check_damaged_fixture);
}

static void integers_are_exact(void **state UNUSED) {
    assert_portable(SAMPLE("'values':['-9223372036854775808','9223372036854775807','0','-1']"));
    assert_portable(SAMPLE("'timestampsUnixNano':['18446744073709551615','10000000000000000000']"));
    assert_portable(SAMPLE("'attributeIndices':[-2147483648,2147483647],'linkIndex':0"));
    assert_portable(PROFILE("'droppedAttributesCount':4294967295"));
    assert_reads_as(SAMPLE("'stackIndex':'7','values':[9007199254740993]"),
                    SAMPLE("'stackIndex':7,'values':['9007199254740993']"), true);
    assert_reads_as(
        SAMPLE("'values':[1e3,1.0,'1.5E+1',1200e-2,-0,0e99999999999999999999,'007',9.223372036854775807e18]"),
        SAMPLE("'values':['1000','1','15','12','0','0','7','9223372036854775807']"), false);

    assert_refused(SAMPLE("'values':[1,'abc']"), IN_PROFILE ".samples[0].values[1]: 'abc' is not an integer");
    const char *const not_integers[] = {
        SAMPLE("'values':[1.5]"),    SAMPLE("'values':['']"),   SAMPLE("'values':[' 1']"),
        SAMPLE("'values':['0x10']"), SAMPLE("'values':[true]"), SAMPLE("'values':[null]"),
        SAMPLE("'values':[[1]]"),    SAMPLE("'values':['1e']"), SAMPLE("'values':[1e-99999999999999999999]"),
    };
    for (size_t i = 0; i < PC_COUNT(not_integers); i++) assert_refused(not_integers[i], "is not an integer");
    const char *const out_of_range[] = {
        SAMPLE("'values':[9223372036854775808]"),    SAMPLE("'values':['-9223372036854775809']"),
        SAMPLE("'values':[1e99999999999999999999]"), SAMPLE("'timestampsUnixNano':[18446744073709551616]"),
        SAMPLE("'timestampsUnixNano':[-1]"),         SAMPLE("'stackIndex':2147483648"),
        SAMPLE("'stackIndex':-2147483649"),          PROFILE("'droppedAttributesCount':4294967296"),
    };
    for (size_t i = 0; i < PC_COUNT(out_of_range); i++) assert_refused(out_of_range[i], "is out of range");
}

static void check_doubles(void) {
    assert_portable(VALUE("'doubleValue':-0.1"));
    assert_portable(VALUE("'doubleValue':-0"));
    assert_portable(VALUE("'doubleValue':1.7976931348623157e+308"));
    assert_portable(VALUE("'doubleValue':'NaN'"));
    assert_portable(VALUE("'doubleValue':'Infinity'"));
    assert_portable(VALUE("'doubleValue':'-Infinity'"));
    assert_reads_as(VALUE("'doubleValue':'25.0e-1'"), VALUE("'doubleValue':2.5"), true);
    assert_refused(VALUE("'doubleValue':1e309"), "1e309 is out of range");
    assert_refused(VALUE("'doubleValue':'inf'"), "'inf' is not a number");
    assert_refused(VALUE("'doubleValue':'1,5'"), "'1,5' is not a number");
}

static void doubles_are_exact(void **state UNUSED) {
    check_doubles();
}

static void doubles_ignore_the_locale(void **state UNUSED) {
    require(setenv("LOCPATH", TEST_LOCALES, true) == 0 && setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    check_doubles();
    setlocale(LC_NUMERIC, "C");
}

static void enums_and_truth_values(void **state UNUSED) {
    assert_portable(PROFILE("'periodType':{'aggregationTemporality':2}"));
    assert_reads_as(PROFILE("'periodType':{'aggregationTemporality':'AGGREGATION_TEMPORALITY_DELTA'}"),
                    PROFILE("'periodType':{'aggregationTemporality':1}"), false);
    assert_refused(PROFILE("'periodType':{'aggregationTemporality':'DELTA'}"), "'DELTA' is neither an integer nor");
    assert_portable(VALUE("'boolValue':false"));
    assert_portable(VALUE("'boolValue':true"));
    assert_refused(VALUE("'boolValue':'true'"), "'true' is not true or false");
}

static void ids_and_bytes(void **state UNUSED) {
    assert_reads_as(PROFILE("'profileId':'FBFF02030405060708090A0B0C0D0E0F'"), PROFILE(ID_IN_HEX), true);
    assert_reads_as(PROFILE("'profileId':'+/8CAwQFBgcICQoLDA0ODw=='"), PROFILE(ID_IN_HEX), false);
    assert_reads_as(PROFILE("'profileId':'-_8CAwQFBgcICQoLDA0ODw'"), PROFILE(ID_IN_HEX), false);
    assert_refused(PROFILE("'profileId':'gbff02030405060708090a0b0c0d0e0f'"), "is not an id of 16 bytes");
    assert_refused(DICTIONARY("'linkTable':[{'spanId':'AQIDBAUGBwg='}]"), "linkTable[0].spanId: 'AQIDBAUGBwg=' is not");
    assert_refused(DICTIONARY("'linkTable':[{'traceId':'012'}]"), "is not a string of bytes in hex");

    assert_portable(VALUE("'bytesValue':'+/8C'"));
    assert_portable(VALUE("'bytesValue':'+/8='"));
    assert_portable(PROFILE("'originalPayload':'AA=='"));
    assert_reads_as(VALUE("'bytesValue':'-_8C'"), VALUE("'bytesValue':'+/8C'"), false);
    assert_reads_as(VALUE("'bytesValue':'AA'"), VALUE("'bytesValue':'AA=='"), false);
    assert_refused(VALUE("'bytesValue':'A'"), "is not a string in base64");
    assert_refused(VALUE("'bytesValue':'A==='"), "is not a string in base64");
    assert_refused(VALUE("'bytesValue':'AA=A'"), "is not a string in base64");
    assert_refused(VALUE("'bytesValue':1234"), "1234 is not a string in base64");
}

static void text_is_kept_or_mended(void **state UNUSED) {
    assert_portable(STRING("a\\u0000b\\n\\'\\\\ud800 \u00e9\\u2028"));
    assert_reads_as(STRING("\\uD83D\\ude00\\/\\u00e9"), STRING("\U0001F600/\u00e9"), true);
    assert_reads_as(STRING("a\\ud800b"), STRING("a\ufffdb"), false);
    assert_reads_as(STRING("\\udc00\\ud800\\u0041\\ud800\\n\\ud800"), STRING("\ufffd\ufffdA\ufffd\\n\ufffd"), false);
    assert_reads_as(STRING("\\ud800\\ud83d\\ude00"), STRING("\ufffd\U0001F600"), false);
    assert_reads_as(STRING("x\xc3y\xc0\x80z\xe2"), STRING("x\ufffdy\ufffd\ufffdz\ufffd"), false);
    assert_refused(DICTIONARY("'stringTable':['',5]"), "dictionary.stringTable[1]: 5 is not a string");
}

static void defaults_and_presence(void **state UNUSED) {
    assert_portable("{}");
    assert_portable(VALUE("'stringValue':''"));
    assert_portable(VALUE("'intValue':'0'"));
    assert_portable(PROFILE("'sample':[{'value':['1'],'linkIndex':0},{'value':['1']}]"));
    assert_reads_as(PROFILE("'profileId':'','attributeIndices':[],'samples':[]"), PROFILE(""), true);
    assert_reads_as(PROFILE("'period':null,'samples':null,'sampleType':null"), PROFILE(""), false);
    assert_reads_as(VALUE("'intValue':null,'boolValue':true"), VALUE("'boolValue':true"), false);
    assert_text(as_json(PC_STR("\x12\x04\x3a\x02\x0a\x00"), PC_CURRENT_REVISION),
                json(DICTIONARY("'stackTable':[{}]")).at);
}

static void keys_and_layout(void **state UNUSED) {
    assert_reads_as(SAMPLE("'stack_index':1"), SAMPLE("'stackIndex':1"), false);
    assert_reads_as(SAMPLE("'next':{'values':[[{}],1]},'':0,'stackIndex':1"), SAMPLE("'stackIndex':1"), false);
    assert_reads_as(" { \t} ", "{}", true);
    assert_reads_as("\ufeff{}", "{}", false);
    assert_reads_as("{\r\n}", "{}", false);
    assert_reads_as("{}\n", "{}", false);
    assert_reads_as("{\f}", "{}", false);
    assert_reads_as(SAMPLE("'values':['2'],'st\\u0061ckIndex':1,'linkIndex' : 3"),
                    SAMPLE("'values':['2'],'stackIndex':1,'linkIndex':3"), true);
    assert_reads_as(PROFILE("'droppedAttributesCounts':1,'droppedAttributesCoun':2"), PROFILE(""), false);
    assert_refused(SAMPLE("'values':[1],'values':[2]"), "samples[0].values: the key is given twice");
    assert_refused(SAMPLE("'stackIndex':1,'stack_index':1"), "samples[0].stackIndex: the key is given twice");
    assert_refused(VALUE("'intValue':1,'boolValue':true"), "value.boolValue: the value already has another type");
    assert_refused("{'resourceProfiles':{}}", "resourceProfiles: an object is not a list");
    assert_refused("{'resourceProfiles':[{},null]}", "resourceProfiles[1]: null is not an object");
    assert_refused("{'dictionary':[]}", "dictionary: a list is not an object");
    assert_refused(PROFILE("'period':'\\n123456789012345678901234567890123456789012345'"),
                   "period: '\\n123456789012345678901234567890123456789'... is not an integer");
}

static void bad_syntax_is_placed(void **state UNUSED) {
    assert_refused("", "line 1, column 1: there is no JSON object");
    assert_refused("[]", "line 1, column 1: the JSON must be an object");
    assert_refused("{\n '\u00e9':1,}", "line 2, column 8: invalid object key");
    assert_refused("{'a':'\\ud8", "line 1, column 11: the JSON is cut off");
    assert_refused("{'a':'\\", "the JSON is cut off");
    assert_refused("{}\n{}", "line 2, column 1: more follows the JSON object");
    assert_refused("{} 'a", "line 1, column 4: more follows the JSON object");
}

static void keys_of_two_revisions_lose_nothing(void **state UNUSED) {
    assert_refused(PROFILE("'samples':[{'values':[1]}],'sample':[{}]"),
                   IN_PROFILE ".sample: this key belongs to OTLP 1.8");
    assert_refused(SAMPLE("'stackIndex':1,'value':[0]"), "samples[0].value: this key belongs to OTLP 1.7");
    assert_refused(PROFILE("'samples':[{'values':[1]}],'profile':{'period':5}"),
                   ".profile: this key belongs to OTLP 1.3");
    assert_refused(DICTIONARY("'stackTable':[{}],'attributeTable':[{'key':'a'}]"), "key: this key belongs to OTLP 1.7");
    assert_reads_as(PROFILE("'samples':[{'values':['1']}],'sample':[],'timeNanos':'0'"), SAMPLE("'values':['1']"),
                    false);
    assert_refused(PROFILE("'profileId':'x','timeNanos':1,'defaultSampleTypeIndex':1"),
                   "as OTLP 1.7: " IN_PROFILE ".profileId: 'x' is not");
    assert_int_equal(read_as(json(PROFILE("'stringTable':['']")), PC_ANY_REVISION).revision, PC_REVISION_1_5);
    assert_int_equal(read_as(json(PROFILE("'sampleType':[{}]")), PC_ANY_REVISION).revision, PC_REVISION_1_7);
    assert_int_equal(read_as(json(PROFILE("'next':{'sample':[1]}")), PC_ANY_REVISION).revision, PC_CURRENT_REVISION);
}

static pc_str nested(const char *head, const char *open, size_t depth, const char *core, const char *close,
                     const char *tail) {
    pc_buf text = {0};
    pc_buf_add(&text, pc_str_of(head));
    for (size_t i = 0; i < depth; i++) pc_buf_add(&text, pc_str_of(open));
    pc_buf_add(&text, pc_str_of(core));
    for (size_t i = 0; i < depth; i++) pc_buf_add(&text, pc_str_of(close));
    pc_buf_add(&text, pc_str_of(tail));
    return json(c_string(keep_bytes(&text)->bytes));
}

/* In the place that lies deepest in any revision. */
static pc_str nested_maps(size_t depth, const char *core) {
    return nested("{'resourceProfiles':[{'scopeProfiles':[{'profiles':[{'profile':{'attributeTable':[{'value':",
                  "{'kvlistValue':{'values':[{'value':", depth, core, "}]}}", "}]}}]}]}]}");
}

static void nesting_is_bounded(void **state UNUSED) {
    reading got = try_read(nested_maps(256, "{}"), PC_ANY_REVISION, 256);
    assert_ok(got.status);
    assert_same_bytes(as_json(got.protobuf, got.revision), nested_maps(256, "{}"));
    assert_int_equal(try_read(nested_maps(256, "5"), PC_ANY_REVISION, 256).status, PC_INVALID);
    assert_error_has(".value...kvlistValue.values[0].value.kvlistValue.values[0].value: 5 is not an object");

    pc_str too_deep[] = {nested_maps(10000, "{}"), nested("{'next':", "[", 100000, "", "]", "}")};
    for (size_t i = 0; i < PC_COUNT(too_deep); i++) {
        assert_int_equal(try_read(too_deep[i], PC_ANY_REVISION, 256).status, PC_INVALID);
        assert_error_has("values are nested too deep");
    }
}

static pc_status rewrite(pc_str text, pc_buf *out) {
    pc_findings found;
    pc_buf protobuf = {0};
    pc_status status = pc_json_to_protobuf(text, PC_ANY_REVISION, 256, &protobuf, &found, &last_error);
    if (status == PC_OK) status = pc_json_from_protobuf(pc_buf_str(&protobuf), found.revision, out, &last_error);
    if (status == PC_INVALID) pc_buf_add(out, pc_str_of(last_error.text));
    pc_buf_free(&protobuf);
    return out->failed ? PC_NOMEM : status;
}

static void fail_each_allocation(pc_str text) {
    pc_buf right = {0};
    size_t first = pc_memory_allocations();
    pc_status usual = rewrite(text, &right);
    size_t allocations = pc_memory_allocations() - first, refusals = 0;
    pc_str expected = keep_bytes(&right)->bytes;
    for (size_t nth = 1, used = pc_memory_used(); nth <= allocations; nth++) {
        pc_buf out = {0};
        pc_memory_fail_nth(nth);
        pc_status status = rewrite(text, &out);
        require(status == PC_NOMEM || (status == usual && pc_str_equal(pc_buf_str(&out), expected)));
        refusals += status == PC_NOMEM;
        pc_buf_free(&out);
        assert_int_equal(pc_memory_used(), used);
    }
    assert_true(refusals > 0);
}

static void every_allocation_may_fail(void **state UNUSED) {
    for (size_t i = 0; i < PC_COUNT(fixtures); i++) fail_each_allocation(load_fixture(fixtures[i].name, "json"));
    fail_each_allocation(nested("{'dictionary':{'stringTable':['", "\\ud800\\n", 5000, "", "", "']}}"));
    fail_each_allocation(nested_maps(100, "{'doubleValue':0.5}"));
    fail_each_allocation(json(SAMPLE("'values':['abc']")));
    fail_each_allocation(json("{'a':}"));
}

static size_t allocations_to_read(const char *text, pc_revision revision) {
    pc_str request = json(text);
    pc_buf out = {0};
    size_t before = pc_memory_allocations();
    assert_ok(pc_json_to_protobuf(request, revision, MAX_DEPTH, &out, &(pc_findings){0}, &last_error));
    pc_buf_free(&out);
    return pc_memory_allocations() - before;
}

/* The pass that scores the revisions allocates, and every second reading comes after it. */
static void a_current_request_is_read_once(void **state UNUSED) {
    size_t one_pass = allocations_to_read(PROFILE("'sample':[{'values':[1]}]"), PC_REVISION_1_8);
    assert_true(allocations_to_read(PROFILE("'sample':[{'values':[1]}]"), PC_ANY_REVISION) > one_pass);
    assert_int_equal(allocations_to_read(SAMPLE("'values':[1]"), PC_ANY_REVISION), one_pass);
    assert_int_equal(allocations_to_read(SAMPLE("'values':[1],'next':2"), PC_ANY_REVISION), one_pass);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fixtures_match_their_twins),
        TEST(a_fixed_revision_refuses_the_keys_of_another),
        TEST(generated_requests_survive_a_round_trip),
        TEST(damage_gives_an_error_or_sound_protobuf),
        TEST(integers_are_exact),
        TEST(doubles_are_exact),
        TEST(doubles_ignore_the_locale),
        TEST(enums_and_truth_values),
        TEST(ids_and_bytes),
        TEST(text_is_kept_or_mended),
        TEST(defaults_and_presence),
        TEST(keys_and_layout),
        TEST(bad_syntax_is_placed),
        TEST(keys_of_two_revisions_lose_nothing),
        TEST(nesting_is_bounded),
        TEST(every_allocation_may_fail),
        TEST(a_current_request_is_read_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
