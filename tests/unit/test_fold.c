/* Whatever fold is told to do, totals stay and no stack is emptied. */
#include "pprofile/builder.h"
#include "tests/unit/meaning.h"
#include "tests/unit/messages.h"
#include "tests/unit/sketch.h"
#include "tests/unit/stages.h"

/* Ways to set each key. The patterns match nothing, something and everything, in generated and in real names. */
static const char *const settings[][3] = {
    {"rename: [{pattern: 'a(.)', replacement: '$1'}]", "rename: [{pattern: '.+', replacement: ''}]",
     "rename: [{pattern: '[./].*', replacement: ''}, {pattern: '^', replacement: 'é'}]"},
    {"prune: ['^runtime\\.']", "prune: ['.']", "prune: [absent, 'sc|java']"},
    {"hide: ['^runtime\\.']", "hide: ['.*']", "hide: [main, 'e']"},
    {"collapse: [{pattern: '^net/http\\.', name: net/http}]", "collapse: [{pattern: '.'}]",
     "collapse: [{pattern: 'a'}, {pattern: 'e', name: main}]"},
    {"granularity: line", "granularity: function", "granularity: file"},
    {"recursion: fold", "recursion: keep"},
    {"max_depth: 1", "max_depth: 3", "max_depth: 128"},
    {"min_share: 0.0005", "min_share: 0.2", "min_share: 1"},
    {"timestamps: drop", "timestamps: keep"},
};

static const char *random_combination(void) {
    pc_buf yaml = {0};
    pc_buf_add_char(&yaml, '{');
    for (size_t key = 0; key < PC_COUNT(settings); key++) {
        const char *setting = ONE_OF(settings[key]);
        if (setting && one_in(2)) pc_buf_printf(&yaml, "%s, ", setting);
    }
    pc_buf_add_char(&yaml, '}');
    return c_string(keep_bytes(&yaml)->bytes);
}

static size_t frames_in(const pc_batch *batch, uint32_t stack) {
    pc_index_list locations = pc_stack_locations(batch, stack);
    size_t frames = 0;
    PC_EACH (location, locations) {
        uint32_t lines = batch->locations.at[*location].lines.count;
        frames += lines ? lines : 1;
    }
    return frames;
}

static void check_samples(const pc_batch *in, const pc_batch *out, uint32_t profile, const char *yaml) {
    pc_samples before = in->profiles.at[profile].samples, after = out->profiles.at[profile].samples;
    size_t deepest = strstr(yaml, "max_depth: 3") ? 3 : SIZE_MAX;
    bool drops_timestamps = strstr(yaml, "timestamps: drop");
    require(before.count == after.count);
    for (uint32_t i = 0; i < before.count; i++) {
        size_t depth_before = frames_in(in, before.at[i].stack), depth = frames_in(out, after.at[i].stack);
        require(depth <= depth_before && depth <= deepest && (depth > 0 || depth_before == 0));
        require(pc_sample_total(out, &after.at[i]) == pc_sample_total(in, &before.at[i]));
        require(after.at[i].timestamps.count == (drops_timestamps ? 0 : before.at[i].timestamps.count));
    }
}

static void check_fold(const pc_batch *in, const char *yaml) {
    const pc_batch *changed = applied(processor("fold", yaml), in), *out = changed ? changed : in;
    const pc_batch *compact = compacted(out);
    require(out->profiles.count == in->profiles.count && compact->profiles.count == in->profiles.count);
    for (uint32_t i = 0; i < in->profiles.count; i++) {
        check_samples(in, out, i, yaml);
        assert_int_equal(pc_profile_total(compact, &compact->profiles.at[i]),
                         pc_profile_total(in, &in->profiles.at[i]));
    }
}

static void check_each_option_alone(const pc_batch *batch) {
    for (size_t key = 0; key < PC_COUNT(settings); key++)
        for (size_t i = 0; i < PC_COUNT(settings[key]) && settings[key][i]; i++) check_fold(batch, settings[key][i]);
}

static void check_generated(void) {
    pc_batch *batch = decoded(packed(random_request((quirks){.missing_tables = one_in(8), .data_at_zero = one_in(4)})));
    pc_str before = encoded(batch);
    if (one_in(4)) check_each_option_alone(batch);
    for (int i = 0; i < 4; i++) check_fold(batch, random_combination());
    assert_same_bytes(encoded(batch), before);
}

static void totals_stay_in_generated_batches(void **state UNUSED) {
    for_each_seed(400, check_generated);
}

static void totals_stay_in_a_real_workload_under_each_option(void **state UNUSED) {
    check_each_option_alone(load_batch("workloads/service.otlp"));
}

static void check_real(void) {
    for (size_t i = 0; i < PC_COUNT(real_requests); i++) check_fold(load_batch(real_requests[i]), random_combination());
}

static void totals_stay_in_all_real_workloads(void **state UNUSED) {
    for_each_seed(5, check_real);
}

static const pc_batch *folded(const pc_batch *in, const char *yaml) {
    const pc_batch *out = applied(processor("fold", yaml), in);
    return out ? out : in;
}

/* Each stack ends in the empty location, so no look at the leaves can tell that there will be a change. */
static pc_batch *with_blank_leaves(const pc_batch *in) {
    pc_builder builder;
    assert_ok(pc_builder_start_edit(&builder, in, &last_error));
    pc_indices *pool = &builder.batch->location_indices;
    pc_span *stacks = PC_TABLE_EDIT(&builder.batch->stacks);
    require(stacks);
    for (uint32_t i = 0; i < in->stacks.count; i++) {
        pc_index_list locations = pc_stack_locations(in, i);
        if (locations.count == 0) continue;
        stacks[i] = (pc_span){pool->count, locations.count + 1};
        require(PC_TABLE_PUSH(pool, 0) && PC_TABLE_APPEND(pool, locations.at, locations.count));
    }
    return finished_batch(&builder);
}

static pc_batch *without_line_numbers(const pc_batch *in) {
    pc_builder builder;
    assert_ok(pc_builder_start_edit(&builder, in, &last_error));
    pc_line *lines = PC_TABLE_EDIT(&builder.batch->lines);
    require(lines);
    for (uint32_t i = 0; i < in->lines.count; i++) lines[i].line = 0;
    return finished_batch(&builder);
}

/* Blank leaves keep fold searching the input, a limit on depth keeps it from splicing, and by line it has no
 * precedents. */
static void check_shortcuts(const pc_batch *in) {
    const pc_batch *blank = with_blank_leaves(in);
    assert_same_samples(with_blank_leaves(folded(in, "granularity: function")),
                        folded(without_line_numbers(blank), "{granularity: line, max_depth: 1000000}"));
    assert_same_samples(with_blank_leaves(folded(in, "granularity: line")),
                        folded(blank, "{granularity: line, max_depth: 1000000}"));
    assert_same_samples(
        with_blank_leaves(folded(in, "{granularity: file, rename: [{pattern: ai, replacement: o}]}")),
        folded(blank, "{granularity: file, rename: [{pattern: ai, replacement: o}], max_depth: 1000000}"));
}

static void check_shortcuts_in_generated(void) {
    check_shortcuts(decoded(packed(random_request((quirks){.data_at_zero = one_in(4)}))));
}

static void shortcuts_give_what_the_general_way_gives(void **state UNUSED) {
    for_each_seed(400, check_shortcuts_in_generated);
    check_shortcuts(load_batch("workloads/service.otlp"));
}

static void folding_again_changes_nothing(void **state UNUSED) {
    const pc_batch *once = compacted(folded(load_batch("workloads/service.otlp"), "granularity: function"));
    assert_null(applied(processor("fold", "granularity: function"), once));
}

static void assert_folds(const char *yaml, const char *from, const char *to) {
    pc_batch *out = applied(processor("fold", yaml), sketched(from));
    require(out);
    assert_sketch(compacted(out), to);
}

static void each_option_does_what_it_says(void **state UNUSED) {
    assert_folds("rename: [{pattern: '\\d', replacement: ''}]", "s cpu 0+0: a;b1 1, a;b2 2", "s cpu 0+0: a;b 3");
    assert_folds("prune: [b]", "s cpu 0+0: a;b;c;b;d 1", "s cpu 0+0: a;b 1");
    assert_folds("hide: [x]", "s cpu 0+0: x1;a;x2;b 1, x1;x2 2", "s cpu 0+0: a;b 1, x1 2");
    assert_folds("collapse: [{pattern: x}]", "s cpu 0+0: a;x1;x2;b;x3 1", "s cpu 0+0: a;x1;b;x3 1");
    assert_folds("recursion: fold", "s cpu 0+0: a;b;b;b;c 1, a;b;c;b;c;d 2, a;b;c;b;d 3",
                 "s cpu 0+0: a;b;c 1, a;b;c;d 2, a;b;c;b;d 3");
    assert_folds("max_depth: 2", "s cpu 0+0: a;b;c 1", "s cpu 0+0: a;b 1");
    assert_folds("min_share: 0.1", "s cpu 0+0: a;b -90, a;c;d 4, a;c;e 5, f 1", "s cpu 0+0: a;b -90, a 9, f 1");
    assert_folds("timestamps: drop", "s cpu 0+0: a @1 @2, a 5@3", "s cpu 0+0: a 7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_option_does_what_it_says),
        TEST(totals_stay_in_generated_batches),
        TEST(totals_stay_in_a_real_workload_under_each_option),
        TEST(totals_stay_in_all_real_workloads),
        TEST(shortcuts_give_what_the_general_way_gives),
        TEST(folding_again_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
