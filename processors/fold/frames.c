/* What becomes of one frame, wherever it is. Nothing here looks at other frames. */
#include "processors/fold/fold.h"

#include "base/hints.h"
#include "pprofile/keys.h"

static pc_status test_any(pc_patterns patterns, pc_str name, bool *matched, pc_error *err) {
    for (size_t i = 0; i < patterns.count && !*matched; i++) PC_TRY(pc_regex_test(patterns.at[i], name, matched, err));
    return PC_OK;
}

/* Each rule sees what the one before it left. */
static pc_status apply_renames(pc_folding *f, pc_str *name, bool *is_renamed, pc_error *err) {
    PC_EACH (rule, f->config->rename) {
        bool matched = false;
        f->renamed.size = 0;
        PC_TRY(pc_regex_replace(rule->pattern, *name, rule->replacement, &f->renamed, &matched, err));
        if (!matched) continue;
        pc_buf spare = f->name;
        f->name = f->renamed;
        f->renamed = spare;
        *name = pc_buf_str(&f->name);
        *is_renamed = true;
    }
    return PC_OK;
}

static pc_status judge(pc_folding *f, uint32_t string, pc_name_verdict *verdict, pc_error *err) {
    pc_str name = f->in->strings.at[string];
    if (name.size == 0) return PC_OK;
    PC_TRY(apply_renames(f, &name, &verdict->is_renamed, err));
    verdict->name = verdict->is_renamed ? pc_intern_string(&f->out, name) : pc_import_string(&f->importer, string);
    PC_TRY(test_any(f->config->prune, name, &verdict->prunes, err));
    PC_TRY(test_any(f->config->hide, name, &verdict->is_hidden, err));
    for (uint32_t i = 0; i < f->config->collapse.count && !verdict->collapses; i++) {
        bool matched = false;
        PC_TRY(pc_regex_test(f->config->collapse.at[i].pattern, name, &matched, err));
        if (matched) verdict->collapses = i + 1;
    }
    f->changed |= verdict->is_renamed || verdict->prunes || verdict->is_hidden || verdict->collapses;
    return PC_OK;
}

pc_status pc_fold_judge_name(pc_folding *f, uint32_t string, pc_error *err) {
    pc_name_verdict *verdict = &f->verdicts.writable[string];
    if (verdict->known) return PC_OK;
    verdict->known = true;
    return judge(f, string, verdict, err);
}

static pc_span mark_as_folded(pc_folding *f, pc_span attributes) {
    pc_pair mark = {PC_STR(PC_KEY_IS_FOLDED), {.type = PC_VALUE_BOOL, .boolean = true}};
    f->indices.count = 0;
    pc_builder_check(&f->out, PC_TABLE_PUSH(&f->indices, pc_intern_pair(&f->out, mark)));
    pc_index_list others = pc_attributes_in(f->out.batch, attributes);
    PC_EACH (other, others)
        if (!pc_str_equal(pc_attribute_key(f->out.batch, *other), mark.key))
            pc_builder_check(&f->out, PC_TABLE_PUSH(&f->indices, *other));
    return pc_intern_attribute_set(&f->out, PC_ALL_ROWS(pc_index_list, f->indices));
}

static uint32_t without_addresses(pc_folding *f, uint32_t original) {
    uint32_t *bare = &f->bare_mappings.writable[original];
    if (*bare || original == 0) return *bare;
    uint32_t mapping = pc_import_mapping(&f->importer, original);
    const pc_mapping *whole = &f->out.batch->mappings.at[mapping];
    *bare = pc_intern_mapping(&f->out, (pc_mapping){.filename = whole->filename, .attributes = whole->attributes});
    return *bare;
}

/* A frame that may stand for several symbols keeps only what they share. A named run may span several files too. */
static pc_function folded_function(pc_folding *f, pc_function function, pc_name_verdict verdict) {
    const char *run_name = verdict.collapses ? f->config->collapse.at[verdict.collapses - 1].name : NULL;
    if (run_name) return (pc_function){.name = pc_intern_string(&f->out, pc_str_of(run_name))};
    return (pc_function){.name = verdict.name, .filename = function.filename};
}

/* A frame as the input has it. */
typedef struct {
    const pc_location *location;
    pc_span attributes; /* the location's, in the output */
    const pc_line *line;
    const pc_name_verdict *verdict;
} original_frame;

/* A location for the frame alone. It is flattened for the same reason as the importer's functions. */
PC_ONE_PIECE static uint32_t set_apart(pc_folding *f, const original_frame *frame) {
    pc_granularity granularity = f->config->granularity;
    pc_location location = {.address = frame->location->address, .attributes = frame->attributes};
    pc_line line = *frame->line;
    line.function = pc_import_function(&f->importer, line.function);
    pc_function function = f->out.batch->functions.at[line.function];

    bool is_folded = frame->verdict->is_renamed || frame->verdict->collapses;
    if (is_folded) {
        function = folded_function(f, function, *frame->verdict);
        location.attributes = mark_as_folded(f, location.attributes);
    }
    if (is_folded || granularity >= PC_BY_FUNCTION) line.line = 0;
    if (is_folded || granularity >= PC_BY_LINE) line.column = 0;
    if (function.name) { /* without a name, the address is all that tells frames apart */
        location.address = 0;
        if (granularity == PC_BY_FILE && function.filename)
            function = (pc_function){.name = function.filename, .filename = function.filename};
    }
    uint32_t mapping = frame->location->mapping;
    location.mapping = function.name && granularity >= PC_BY_LINE ? without_addresses(f, mapping)
                                                                  : pc_import_mapping(&f->importer, mapping);
    if (is_folded || granularity == PC_BY_FILE) line.function = pc_intern_function(&f->out, function);
    return pc_intern_location(&f->out, location, (pc_line_list){&line, frame->location->lines.count > 0});
}

/* Without its address and line, a named frame is nearly always the same as the last one of its function. */
static uint32_t location_alone(pc_folding *f, const original_frame *frame) {
    if (f->config->granularity < PC_BY_FUNCTION || !frame->verdict->name) return set_apart(f, frame);
    pc_fold_precedent *last = &f->precedents.writable[frame->line->function];
    uint32_t mapping = frame->location->mapping;
    if (!last->alone || last->mapping != mapping || !pc_spans_equal(last->attributes, frame->attributes))
        *last = (pc_fold_precedent){set_apart(f, frame), mapping, frame->attributes};
    return last->alone;
}

static uint64_t identity_of(const pc_batch *batch, uint32_t alone) {
    pc_line_list lines = pc_location_lines(batch, &batch->locations.at[alone]);
    uint32_t name = lines.count ? batch->functions.at[lines.at->function].name : 0;
    return name ? name : (uint64_t)1 << 32 | alone;
}

/* `alone` has room for it, and so has `frames` unless stacks are spliced. */
static void add_frame(pc_folding *f, const original_frame *original, uint32_t location, uint32_t line) {
    const pc_name_verdict *verdict = original->verdict;
    bool stays_inlined = f->config->granularity == PC_BY_ADDRESS && !verdict->is_renamed && !verdict->collapses;
    bool goes_by_name = stays_inlined && verdict->name;
    uint32_t alone = goes_by_name ? 0 : location_alone(f, original);
    f->alone.writable[f->alone.count++] = alone;
    if (f->splices) return;
    uint64_t identity = goes_by_name ? verdict->name : identity_of(f->out.batch, alone);
    f->frames.writable[f->frames.count++] = (pc_fold_frame){*verdict, location, line, stays_inlined, identity};
}

/* Inlined, it would take the registers of the loop over stacks, which mostly meets known locations. */
PC_OUT_OF_LINE pc_status pc_fold_location(pc_folding *f, uint32_t location, pc_error *err) {
    static const pc_line no_line;
    original_frame frame = {.location = &f->in->locations.at[location]};
    frame.attributes = pc_import_attribute_set(&f->importer, frame.location->attributes);
    pc_line_list lines = pc_location_lines(f->in, frame.location);
    if (lines.count == 0) lines = (pc_line_list){&no_line, 1};
    if (!PC_TABLE_RESERVE(&f->alone, lines.count) || (!f->splices && !PC_TABLE_RESERVE(&f->frames, lines.count)))
        return pc_fail_nomem(err);
    f->frames_of.writable[location] = (pc_span){f->alone.count, lines.count};
    for (uint32_t i = 0; i < lines.count; i++) {
        uint32_t name = f->in->functions.at[lines.at[i].function].name;
        PC_TRY(pc_fold_judge_name(f, name, err));
        frame.line = &lines.at[i];
        frame.verdict = &f->verdicts.at[name];
        add_frame(f, &frame, location, i);
    }
    return PC_OK;
}

static bool has_too_fine_a_leaf(const pc_folding *f, uint32_t stack) {
    const pc_batch *in = f->in;
    pc_index_list locations = pc_stack_locations(in, stack);
    const pc_location *leaf = &in->locations.at[locations.count ? locations.at[0] : 0];
    pc_line_list lines = pc_location_lines(in, leaf);
    if (lines.count == 0 || in->strings.at[in->functions.at[lines.at->function].name].size == 0) return false;
    return leaf->address || (f->config->granularity >= PC_BY_FUNCTION && lines.at->line);
}

bool pc_fold_is_sure_to_coarsen(const pc_folding *f) {
    if (f->config->granularity == PC_BY_ADDRESS) return false;
    PC_EACH (profile, f->in->profiles)
        PC_EACH (sample, profile->samples)
            if (has_too_fine_a_leaf(f, sample->stack)) return true;
    return false;
}
