/* Each allocation fails in turn. The result is PC_NOMEM, or else entirely right, and nothing is left behind. */
#include "cli/components.h"
#include "config/source.h"
#include "formats/collapsed/collapsed.h"
#include "formats/pyroscope/pyroscope.h"
#include "pprofile/concat.h"
#include "pprofile/merge.h"
#include "tests/unit/messages.h"
#include "tests/unit/stages.h"

/* What the operations work on. */
static pc_blob *request;
static pc_batch *input;
static const pc_stage *stage;

typedef pc_status operation(pc_batch **out);

/* Runs the operation and encodes its result; without a change, that is the input. */
static pc_status run(operation *operate, pc_buf *bytes) {
    pc_batch *out = NULL;
    pc_status status = operate(&out);
    require(status == PC_OK || !out);
    if (status == PC_OK) status = encode_rows(out ? out : input, bytes);
    pc_batch_release(&out);
    return status;
}

static void fail_each_allocation(operation *operate) {
    pc_str input_before = encoded(input);
    pc_buf right = {0};
    size_t first = pc_memory_allocations();
    assert_ok(run(operate, &right));
    size_t allocations = pc_memory_allocations() - first, refusals = 0;
    pc_str expected = keep_bytes(&right)->bytes;

    for (size_t nth = 1; nth <= allocations; nth++) {
        size_t used = pc_memory_used();
        pc_buf bytes = {0};
        last_error = (pc_error){0};
        pc_memory_fail_nth(nth);
        pc_status status = run(operate, &bytes);
        bool is_right = status == PC_OK ? pc_str_equal(pc_buf_str(&bytes), expected)
                                        : status == PC_NOMEM && strstr(last_error.text, "memory");
        pc_buf_free(&bytes);
        if (!is_right) fail_msg("allocation %zu failed, and gave status %d: %s", nth, status, last_error.text);
        if (pc_memory_used() != used) fail_msg("allocation %zu failed, and memory leaked", nth);
        refusals += status != PC_OK;
    }
    assert_true(refusals > 0);
    assert_same_bytes(encoded(input), input_before);
}

static pc_status decode(pc_batch **out) {
    return pc_otlp_read(request, CURRENT, MAX_DEPTH, out, NULL, &last_error);
}

static pc_status apply(pc_batch **out) {
    return try_apply(stage, input, out);
}

static pc_status compact(pc_batch **out) {
    return pc_batch_compact(input, out, &last_error);
}

static pc_status concat(pc_batch **out) {
    pc_builder builder;
    pc_status status = pc_builder_start(&builder, &last_error);
    for (int i = 0; i < 2 && status == PC_OK; i++) status = pc_builder_concat(&builder, input, &last_error);
    return pc_builder_finish_edit(&builder, status, true, out, &last_error);
}

static pc_status merge(pc_batch **out) {
    return pc_batches_merge((const pc_batch *[]){input, input}, 2, PC_BY_IDENTITY, out, &last_error);
}

static const struct {
    const char *name, *yaml;
} processors[] = {
    {"attributes", "actions:\n"
                   "- {action: extract, key: thread.name, pattern: '(?<pool>.)-(?<number>.*)'}\n"
                   "- {action: insert, key: added, value: [1, {a: b}]}\n"
                   "- {action: upsert, key: copy, from_attribute: thread.name}\n"
                   "- {action: convert, key: number, converted_type: int}\n"
                   "- {action: convert, key: tags, converted_type: string}\n"
                   "- {action: hash, pattern: 'peer|build_id|user'}\n"
                   "- {action: delete, key: profile.frame.type}"},
    {"attributes", "include: {match_type: regexp, services: [check], attributes: [{key: thread.name, value: '-1'}]}\n"
                   "exclude: {match_type: strict, resources: [{key: host.name, value: other}]}\n"
                   "actions: [{action: keep, keys: [thread.id]}, {action: hash, pattern: 'frame|build_id'}]"},
    {"resource", "attributes: [{action: upsert, key: zone, value: a}, {action: hash, key: host.name}]"},
    {"sample_type", "include: [cpu_time]"},
    {"fold", "{rename: [{pattern: 'scan', replacement: 'a much longer name'}], collapse: [{pattern: main, name: m}],"
             " prune: [memmove], granularity: function, recursion: fold, min_share: 0.2, timestamps: drop}"},
    {"fold", "granularity: function"},
    {"fold", "{hide: [parse], max_depth: 3}"},
    {"filter", "error_mode: silent\nprofile_conditions:\n"
               "- profile.kind == \"heap\" or scope.name + 1 > 0\n"
               "- Any(profilesample.frames, (_, name) => IsMatch(name, \"scan|0x\"))"},
    {"filter", "profile_conditions: ['profilesample.attributes[\"none\"] != nil']"},
    {"transform", "error_mode: silent\nprofile_statements:\n"
                  "- shared_cache: true\n"
                  "  statements:\n"
                  "  - append(resource.cache[\"seen\"], ParseJSON(String(resource.attributes)))\n"
                  "  - merge_maps(resource.attributes, resource.cache, \"upsert\")\n"
                  "  - flatten(resource.attributes, resolve_conflicts = true)\n"
                  "- set(profile.sample_type.unit, Format(\"%5s %v\", [scope.name, Split(scope.version, \".\")]))\n"
                  "- replace_all_patterns(profilesample.attributes, \"key\", \"[.]\", \"$0\", Hex)\n"
                  "- set(profilesample.attributes[\"leaf\"], ToUpperCase(profilesample.frames[0]))\n"
                  "- set(profilesample.values, MapEach(profilesample.values, (_, value) => value / 2))"},
};

static void check_everything(pc_str bytes) {
    pc_buf copy = {0};
    pc_buf_add(&copy, bytes);
    request = keep_bytes(&copy);
    input = decoded(bytes);
    fail_each_allocation(decode);
    fail_each_allocation(compact);
    fail_each_allocation(concat);
    fail_each_allocation(merge);
    for (size_t i = 0; i < PC_COUNT(processors); i++) {
        stage = processor(processors[i].name, processors[i].yaml);
        fail_each_allocation(apply);
    }
}

static void in_the_tour(void **state UNUSED) {
    check_everything(load_bytes("revisions/tour-1.10-strindex.otlp")->bytes);
}

static void in_the_repair_of_text(void **state UNUSED) {
    check_everything(load_bytes("cases/bad-utf8.otlp")->bytes);
}

static void check_generated(void) {
    request_message *message = random_request((quirks){.string_references = true, .data_at_zero = true});
    check_everything(written_freely(message, (liberties){.unpacked = true, .in_parts = true}));
}

static void in_generated_requests(void **state UNUSED) {
    for_each_seed(25, check_generated);
}

static pc_status decode_collapsed(pc_batch **out) {
    return pc_collapsed_decode(PC_STR("thread 1;caf\xe9 1.5 2\nthread 1;;work 3 4\n 5 6\n"), out, &last_error);
}

static void in_collapsed_text(void **state UNUSED) {
    input = decoded(load_bytes("cases/markup.otlp")->bytes);
    fail_each_allocation(decode_collapsed);
}

static pc_status decode_form(pc_batch **out) {
    pc_ingest_head head = {.name = PC_STR("caf\xe9{region=eu,__session_id__=7,otel.scope.name=sdk}"),
                           .content_type = PC_STR("multipart/form-data; boundary=9f3c"),
                           .arrival_ns = 1};
    return pc_ingest_decode(&head, request->bytes, PC_MIB, out, &last_error);
}

static pc_status decode_push(pc_batch **out) {
    return pc_push_decode(request->bytes, PC_JSON, 1, PC_MIB, out, &last_error);
}

#define PART(name) "\r\n--9f3c\r\nContent-Disposition: form-data; name=" name "\r\n\r\n"

/* pprof in base64: one sample, with the label span_id. */
#define SAMPLE "{\"rawProfile\": \"CgIIARIIEAcaBAgCEAMyADIDY3B1MgdzcGFuX2lkMhAwMGYwNjdhYTBiYTkwMmI3\"}"
#define SERIES "{\"labels\": [{\"name\": \"service_name\", \"value\": \"shop\"}], \"samples\": [" SAMPLE "]}"

static void in_requests_of_pyroscope(void **state UNUSED) {
    input = load_batch("cases/markup.otlp");
    pc_buf form = {0}, push = {0};
    pc_buf_add(&form, PC_STR(PART("sample_type_config") "{\"delay\": {\"display-name\": \"mutex_duration\"}}"));
    pc_buf_add(&form, PC_STR(PART("profile")));
    pc_buf_add(&form, load_bytes("pprof/go-http-mutex.pb.gz")->bytes);
    pc_buf_add(&form, PC_STR("\r\n--9f3c--"));
    request = keep_bytes(&form);
    fail_each_allocation(decode_form);
    pc_buf_add(&push, PC_STR("{\"series\": [" SERIES "," SERIES "]}"));
    request = keep_bytes(&push);
    fail_each_allocation(decode_push);
}

/* A config has only mistakes to report, so the one must name the real cause. */
static pc_status read_config(pc_batch **out UNUSED) {
    pc_reading reading = {0};
    pc_node *root = NULL;
    pc_status status = pc_config_add_text(&reading, &root, "test", request->bytes);
    if (status == PC_OK) status = pc_config_expand(&reading, root);
    if (status == PC_OK) status = pc_plan_read(&(pc_plan){0}, &reading, root, pc_components);
    pc_error_set(&last_error, "%s", pc_buf_c_str(&reading.mistakes));
    pc_reading_free(&reading);
    return status == PC_OK ? PC_OK : PC_NOMEM;
}

static void in_a_config(void **state UNUSED) {
    input = load_batch("cases/markup.otlp");
    request = load_bytes("../../examples/sidecar.yaml");
    fail_each_allocation(read_config);
    request = load_bytes("../../examples/kafka-sidecar.yaml");
    fail_each_allocation(read_config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(in_the_tour),       TEST(in_the_repair_of_text),    TEST(in_generated_requests),
        TEST(in_collapsed_text), TEST(in_requests_of_pyroscope), TEST(in_a_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
