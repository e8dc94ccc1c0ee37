/* A request of profiles has the shape of one of traces, with profiles for spans and a dictionary that nobody knows. So
 * the generator of profiles makes relayed requests too, and their decoder can check what the relay does. */
#include "base/memory.h"
#include "pipeline/metadata.h"
#include "pipeline/request_actions.h"
#include "proto/relay.h"
#include "tests/unit/messages.h"

static const pc_value zone = {.type = PC_VALUE_STRING, .text = {"a", 1}};

static pc_action action_list[] = {
    {.action = PC_ACTION_DELETE, .key = "main"},
    {.action = PC_ACTION_HASH, .key = "cpu"},
    {.action = PC_ACTION_UPSERT, .key = "scan", .from_attribute = "parse"},
    {.action = PC_ACTION_INSERT, .key = "zone", .value = &zone},
};

static pc_actions some_actions(void) {
    return (pc_actions){action_list, 1 + random_below(PC_COUNT(action_list))};
}

static pc_str random_bytes_of_request(void) {
    liberties taken = {.any_order = true, .padded = true, .unknown_fields = true, .groups = true, .in_parts = true};
    return written_freely(random_request((quirks){0}), taken);
}

/* As a copy of the exact size, for ASan to guard. */
static pc_envelope traces_of(pc_str request) {
    pc_buf copy = {0};
    pc_buf_add(&copy, request);
    return (pc_envelope){.signal = PC_TRACES, .payload.bytes = keep_bytes(&copy)};
}

static pc_status try_edit(pc_actions actions, const pc_envelope *in, pc_str *result) {
    pc_envelope out = {0};
    pc_status status = pc_actions_edit_resources(actions, false, in, &out, &last_error);
    pc_memory_fail_nth(0);
    require(status == PC_OK || !out.payload.bytes);
    *result = (out.payload.bytes ? out.payload.bytes : in->payload.bytes)->bytes;
    require(pc_str_move(result, &scratch));
    pc_envelope_clear(&out);
    return status;
}

static void check_edit(void) {
    pc_actions actions = some_actions();
    pc_str request = random_bytes_of_request(), edited;
    pc_envelope traces = traces_of(request), profiles = {.batch = decoded(request)}, out = {0};
    pc_relay_counts counts;
    assert_ok(pc_relay_skim(PC_TRACES, PC_PROTOBUF, request, &counts, &last_error));
    require(counts.resources == profiles.batch->resources.count && counts.items == profiles.batch->profiles.count);

    assert_ok(try_edit(actions, &traces, &edited));
    assert_ok(pc_actions_edit_resources(actions, false, &profiles, &out, &last_error));
    assert_same_bytes(encoded(decoded(edited)), encoded(out.batch ? keep_batch(out.batch) : profiles.batch));
    require(out.batch || pc_str_equal(edited, request));
}

static void an_edit_of_the_bytes_means_what_an_edit_of_the_batch_does(void **state UNUSED) {
    for_each_seed(500, check_edit);
}

static void check_damaged(void) {
    pc_envelope in = traces_of(mutated(random_bytes_of_request()));
    pc_relay_counts before, after;
    pc_str edited;
    if (pc_relay_skim(PC_METRICS, PC_PROTOBUF, in.payload.bytes->bytes, &before, &last_error) != PC_OK) return;
    pc_status status = try_edit(some_actions(), &in, &edited);
    require(status == PC_OK || status == PC_INVALID);
    assert_ok(pc_relay_skim(PC_METRICS, PC_PROTOBUF, edited, &after, &last_error));
    assert_memory_equal(&before, &after, sizeof before);
}

static void a_damaged_request_is_refused_or_keeps_its_counts(void **state UNUSED) {
    for_each_seed(1500, check_damaged);
}

static void check_out_of_memory(void) {
    pc_actions actions = some_actions();
    pc_envelope in = traces_of(random_bytes_of_request());
    pc_str right, result;
    size_t first = pc_memory_allocations();
    assert_ok(try_edit(actions, &in, &right));
    for (size_t nth = pc_memory_allocations() - first; nth > 0; nth--) {
        pc_memory_fail_nth(nth);
        pc_status status = try_edit(actions, &in, &result);
        require(status == PC_OK ? pc_str_equal(result, right) : status == PC_NOMEM);
    }
}

static void an_edit_without_memory_is_refused_or_right(void **state UNUSED) {
    for_each_seed(30, check_out_of_memory);
}

static void assert_looks_up(const char *name, const char *value, const char *path, const char *expected) {
    pc_buf entries = {0}, found = {0};
    pc_metadata_add(&entries, pc_str_of(name), pc_str_of(value));
    require(pc_metadata_look_up(keep_bytes(&entries)->bytes, pc_str_of(path), &found) == (expected != NULL));
    assert_text(keep_bytes(&found)->bytes, expected ? expected : "");
}

static void an_address_has_no_port_and_a_header_is_no_auth_attribute(void **state UNUSED) {
    assert_looks_up(PC_METADATA_PEER, "10.0.0.7:4317", "client.address", "10.0.0.7");
    assert_looks_up(PC_METADATA_PEER, "[::ffff:10.0.0.7]:4317", "client.address", "10.0.0.7");
    assert_looks_up(PC_METADATA_PEER, "[fe80::1%eth0]:4317", "client.address", "fe80::1");
    assert_looks_up(PC_METADATA_AUTH "username", "ann", "auth.username", "ann");
    assert_looks_up("auth.username", "ann", "auth.username", NULL);
    assert_looks_up("client.address", "10.0.0.7", "client.address", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_edit_of_the_bytes_means_what_an_edit_of_the_batch_does),
        TEST(a_damaged_request_is_refused_or_keeps_its_counts),
        TEST(an_edit_without_memory_is_refused_or_right),
        TEST(an_address_has_no_port_and_a_header_is_no_auth_attribute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
