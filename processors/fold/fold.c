#include "processors/fold/fold.h"

#include <math.h>

#include "pipeline/component.h"

/* Text that may be empty. */
static pc_status read_replacement(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    return pc_read_text(reading, node, field);
}

static const pc_option_type replacement_option = {"text", read_replacement};

static const pc_option rename_options[] = {
    {PC_FIELD(pc_rename_rule, pattern), .required = true, .doc = "Each match in a function's name is replaced."},
    {PC_FIELD_AS(pc_rename_rule, replacement, &replacement_option), .required = true,
     .doc = "Groups are `$$1` or `$${name}`, as `$$` is a config's way to write `$`."},
    {0},
};

static pc_status check_rename(void *settings, const pc_check *check) {
    const pc_rename_rule *rule = settings;
    pc_error err;
    if (strstr(rule->replacement, "\\1"))
        pc_warn(check->reading, check->node, "\\1 is plain text here; a group is $$1");
    pc_status status = pc_regex_check_replacement(rule->pattern, rule->replacement, &err);
    if (status == PC_OK) return PC_OK;
    if (status == PC_NOMEM) return pc_reject_nomem(check->reading);
    return pc_check_fail(check, "replacement", "%s; for a literal $, write $$$$", err.text);
}

static const pc_option collapse_options[] = {
    {PC_FIELD(pc_collapse_rule, pattern), .required = true, .doc = "A run of matching frames becomes one."},
    {PC_FIELD(pc_collapse_rule, name), .doc = "Its name; by default that of its outermost frame."},
    {0},
};

static const pc_schema rename_schema = {.options = rename_options, .check = check_rename};
static const pc_schema collapse_schema = {.options = collapse_options};

static const pc_option options[] = {
    {PC_SECTION_LIST(pc_fold_config, rename, rename_schema)},
    {PC_LIST(pc_fold_config, prune), .doc = "Cuts off what the outermost matching frame calls."},
    {PC_LIST(pc_fold_config, hide), .doc = "Removes matching frames."},
    {PC_SECTION_LIST(pc_fold_config, collapse, collapse_schema)},
    {PC_CHOICE(pc_fold_config, granularity, PC_NAMES("address", "line", "function", "file")), .preset = "address",
     .doc = "What tells frames apart."},
    {PC_CHOICE(pc_fold_config, recursion, PC_NAMES("keep", "fold")), .preset = "keep",
     .doc = "Keeps once a run of up to 8 functions that repeats at once."},
    {PC_FIELD(pc_fold_config, max_depth), .preset = "0", .doc = "Frames kept, from the root; 0 is all."},
    {PC_FIELD(pc_fold_config, min_share), .preset = "0", .max = "1",
     .doc = "A subtree below this share of its profile goes to its parent."},
    {PC_CHOICE(pc_fold_config, timestamps, PC_NAMES("keep", "drop")), .preset = "keep",
     .doc = "Leaves one total for each sample."},
    {0},
};

static pc_status know_stack(pc_folding *f, uint32_t stack, pc_error *err) {
    return f->stacks.at[stack].known ? PC_OK : pc_fold_stack(f, stack, err);
}

/* For min_share: the weights in the profile at hand. Negative values count by their size. */
typedef struct {
    PC_TABLE(double) of_stacks;
    PC_TABLE(double) of_nodes;
    pc_indices stacks; /* those that the profile uses, */
    pc_indices cut;    /* and by stack, one more than what becomes of it */
} shares;

static pc_status weigh_stacks(pc_folding *f, shares *s, const pc_profile *profile, double *total, pc_error *err) {
    PC_EACH (stack, s->stacks) s->cut.writable[*stack] = 0;
    s->stacks.count = 0;
    PC_EACH (sample, profile->samples) {
        if (!s->cut.at[sample->stack]) {
            PC_TRY(pc_fold_count_walk(f, f->stacks.at[sample->stack].steps.count, err));
            if (!PC_TABLE_PUSH(&s->stacks, sample->stack)) return pc_fail_nomem(err);
            s->cut.writable[sample->stack] = 1 + f->stacks.at[sample->stack].stack;
            s->of_stacks.writable[sample->stack] = 0;
        }
        double weight = fabs((double)pc_sample_total(f->in, sample));
        s->of_stacks.writable[sample->stack] += weight;
        *total += weight;
    }
    return PC_OK;
}

static double *node_weight(const pc_folding *f, shares *s, uint32_t stack, uint32_t depth) {
    return &s->of_nodes.writable[f->steps.at[f->stacks.at[stack].steps.start + depth].node];
}

static pc_status cut_small_subtrees(pc_folding *f, shares *s, const pc_profile *profile, pc_error *err) {
    PC_EACH (sample, profile->samples) PC_TRY(know_stack(f, sample->stack, err));
    if (!PC_TABLE_APPEND(&s->of_stacks, NULL, f->stacks.count - s->of_stacks.count) ||
        !PC_TABLE_APPEND(&s->cut, NULL, f->stacks.count - s->cut.count) ||
        !PC_TABLE_APPEND(&s->of_nodes, NULL, pc_tuples_count(&f->nodes) - s->of_nodes.count))
        return pc_fail_nomem(err);
    double total = 0;
    PC_TRY(weigh_stacks(f, s, profile, &total, err));
    PC_EACH (stack, s->stacks)
        for (uint32_t i = 0; i < f->stacks.at[*stack].steps.count; i++) *node_weight(f, s, *stack, i) = 0;
    PC_EACH (stack, s->stacks)
        for (uint32_t i = 0; i < f->stacks.at[*stack].steps.count; i++)
            *node_weight(f, s, *stack, i) += s->of_stacks.at[*stack];
    PC_EACH (stack, s->stacks) {
        pc_span steps = f->stacks.at[*stack].steps;
        uint32_t depth = steps.count; /* a root has no parent to go to, and stays */
        while (depth > 1 && total > 0 && *node_weight(f, s, *stack, depth - 1) / total < f->config->min_share) depth--;
        if (depth < steps.count) s->cut.writable[*stack] = 1 + pc_fold_emit(f, (pc_span){steps.start, depth});
    }
    return PC_OK;
}

static pc_status fold_profile(pc_folding *f, shares *s, uint32_t index, pc_error *err) {
    const pc_profile *profile = &f->in->profiles.at[index];
    bool cuts = f->config->min_share > 0;
    if (cuts) PC_TRY(cut_small_subtrees(f, s, profile, err));

    pc_sample *samples = NULL;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const pc_sample *original = &profile->samples.at[i];
        PC_TRY(know_stack(f, original->stack, err));
        uint32_t stack = cuts ? s->cut.at[original->stack] - 1 : f->stacks.at[original->stack].stack;
        bool drops_times = f->config->timestamps == PC_TIMESTAMPS_DROP && original->timestamps.count;
        if (stack == original->stack && !drops_times) continue;
        if (!samples) samples = pc_builder_edit_samples(&f->out, index);
        if (!samples) return pc_fail_nomem(err);
        samples[i].stack = stack;
        if (drops_times) {
            samples[i].values = pc_builder_add_value(&f->out, pc_sample_total(f->in, original));
            samples[i].timestamps = (pc_span){0};
        }
        f->changed = true;
    }
    return PC_OK;
}

/* A name that no stack uses would leave with the bytes of an unchanged request, so a match anywhere is a change. */
static pc_status look_for_orphans(pc_folding *f, pc_error *err) {
    const pc_fold_config *c = f->config;
    if (c->rename.count + c->prune.count + c->hide.count + c->collapse.count == 0) return PC_OK;
    for (uint32_t i = 1; i < f->in->strings.count && !f->changed; i++) PC_TRY(pc_fold_judge_name(f, i, err));
    return PC_OK;
}

/* Frames tell a missing name or file by its index being 0. */
static bool repeats_empty_string(const pc_batch *batch) {
    for (uint32_t i = 1; i < batch->strings.count; i++)
        if (batch->strings.at[i].size == 0) return true;
    return false;
}

/* Results are looked up among the input's entries only to learn whether anything changes. If that is sure, all
 * locations and stacks are made anew. Unless frames are compared, equal names can then wait for compaction too. */
static void skip_the_search_for_change(pc_folding *f) {
    f->changed = true;
    pc_builder_drop_stacks(&f->out, f->in);
    bool compares_frames = f->config->recursion == PC_RECURSION_FOLD || f->config->min_share > 0;
    if (!compares_frames && !repeats_empty_string(f->in)) pc_importer_keep_symbols(&f->importer);
}

static bool make_tables(pc_folding *f) {
    const pc_batch *in = f->in;
    return PC_TABLE_APPEND(&f->verdicts, NULL, in->strings.count) &&
           PC_TABLE_APPEND(&f->precedents, NULL, in->functions.count) &&
           PC_TABLE_APPEND(&f->bare_mappings, NULL, in->mappings.count) &&
           PC_TABLE_APPEND(&f->frames_of, NULL, in->locations.count) &&
           PC_TABLE_APPEND(&f->stacks, NULL, in->stacks.count) && PC_TABLE_RESERVE(&f->alone, in->lines.count);
}

static pc_status fold(pc_folding *f, shares *s, pc_error *err) {
    const pc_batch *in = f->in;
    PC_TRY(pc_builder_start_edit(&f->out, in, err));
    PC_TRY(pc_importer_start(&f->importer, &f->out, in, err));
    if (!make_tables(f)) return pc_fail_nomem(err);
    f->splices = f->config->granularity != PC_BY_ADDRESS && !pc_fold_shortens_stacks(f->config);
    f->changed = pc_builder_drop_original_payloads(&f->out);
    if (pc_fold_is_sure_to_coarsen(f)) skip_the_search_for_change(f);
    for (uint32_t i = 0; i < in->profiles.count; i++) PC_TRY(fold_profile(f, s, i, err));
    return look_for_orphans(f, err);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    pc_folding f = {.config = stage->config, .in = in->batch};
    shares s = {0};
    pc_status status = fold(&f, &s, err);
    pc_table *tables[] = {&f.verdicts.untyped,      &f.frames_of.untyped, &f.frames.untyped, &f.stacks.untyped,
                          &f.steps.untyped,         &f.indices.untyped,   &f.lines.untyped,  &s.of_stacks.untyped,
                          &s.of_nodes.untyped,      &s.stacks.untyped,    &s.cut.untyped,    &f.alone.untyped,
                          &f.bare_mappings.untyped, &f.precedents.untyped};
    for (size_t i = 0; i < PC_COUNT(tables); i++) pc_table_release(tables[i]);
    pc_tuples_free(&f.nodes);
    pc_buf_free(&f.name);
    pc_buf_free(&f.renamed);
    pc_importer_free(&f.importer);
    return pc_builder_finish_edit(&f.out, status, f.changed, &out->batch, err);
}

const pc_component pc_fold_processor = {
    .role = PC_PROCESSOR,
    .name = "fold",
    .doc = "Makes stacks fewer and shorter, in the order of the keys below. Totals never change.",
    .schema = {.options = options, .size = sizeof(pc_fold_config)},
    .apply = apply,
};
