/* The attributes processor skips and remembers work, and yet does to each list what the actions do to it alone. */
#include "pprofile/actions.h"
#include "tests/unit/meaning.h"
#include "tests/unit/messages.h"
#include "tests/unit/stages.h"

static const pc_value constant = {PC_VALUE_INT, .integer = 7};

static const struct {
    const char *yaml;
    pc_action action;
} cases[] = {
    {"{action: delete, key: user_id}", {PC_ACTION_DELETE, .key = "user_id"}},
    {"{action: delete, key: absent}", {PC_ACTION_DELETE, .key = "absent"}},
    {"{action: hash, key: thread.name}", {PC_ACTION_HASH, .key = "thread.name"}},
    {"{action: insert, key: user_id, value: 7}", {PC_ACTION_INSERT, .key = "user_id", .value = &constant}},
    {"{action: update, key: user_id, from_attribute: thread.name}",
     {PC_ACTION_UPDATE, .key = "user_id", .from_attribute = "thread.name"}},
};

static void edit_each_sample(pc_attribute_editor *editor, const pc_batch *in, uint32_t profile) {
    pc_sample *samples = pc_builder_edit_samples(editor->builder, profile);
    require(samples);
    for (uint32_t i = 0; i < in->profiles.at[profile].samples.count; i++) {
        assert_ok(pc_attribute_editor_apply(editor, pc_attributes_in(in, samples[i].attributes), true, &last_error));
        samples[i].attributes = pc_intern_attribute_set(editor->builder, PC_ALL_ROWS(pc_index_list, editor->list));
    }
}

static pc_batch *edited_list_by_list(const pc_batch *in, pc_action action) {
    pc_builder builder;
    pc_attribute_editor editor;
    assert_ok(pc_builder_start_edit(&builder, in, &last_error));
    assert_ok(pc_attribute_editor_start(&editor, &builder, (pc_actions){&action, 1}, &last_error));
    for (uint32_t i = 0; i < in->profiles.count; i++) edit_each_sample(&editor, in, i);
    pc_attribute_editor_free(&editor);
    return finished_batch(&builder);
}

static void check_each_action(const pc_batch *in) {
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        pc_buf yaml = {0};
        pc_buf_printf(&yaml, "{contexts: [sample], actions: [%s]}", cases[i].yaml);
        const pc_batch *out = applied(processor("attributes", c_string(keep_bytes(&yaml)->bytes)), in);
        assert_same_samples(out ? out : in, edited_list_by_list(in, cases[i].action));
    }
}

static void check_generated(void) {
    check_each_action(decoded(packed(random_request((quirks){.data_at_zero = one_in(4)}))));
}

static void in_generated_requests(void **state UNUSED) {
    for_each_seed(300, check_generated);
}

/* The host has more distinct lists than a memo has notes. */
static void in_real_workloads(void **state UNUSED) {
    check_each_action(load_batch("workloads/service.otlp"));
    check_each_action(load_batch("workloads/host.otlp"));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(in_generated_requests), TEST(in_real_workloads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
