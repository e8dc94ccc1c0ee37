/* What becomes of one stack: it is spread out into frames, shortened pass by pass, and put together again. */
#include "processors/fold/fold.h"

#include "base/number.h"

enum { LONGEST_CYCLE = 8, MOST_FRAMES_WALKED = 1 << 28 };

/* The frames of one stack, root first. A pass returns how many it leaves, and never empties them. */
typedef struct {
    const pc_fold_frame *frames;
    pc_fold_step *steps;
    uint32_t count;
} path;

static const pc_fold_frame *frame_at(path p, uint32_t i) {
    return &p.frames[p.steps[i].frame];
}

static uint32_t prune(path p) {
    for (uint32_t i = 0; i < p.count; i++)
        if (frame_at(p, i)->verdict.prunes) return i + 1;
    return p.count;
}

static uint32_t hide(path p) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < p.count; i++)
        if (!frame_at(p, i)->verdict.is_hidden) p.steps[kept++] = p.steps[i];
    return PC_MAX(kept, 1); /* if none was kept, the root is still in its place */
}

static uint32_t collapse(path p) {
    uint32_t kept = 1;
    for (uint32_t i = 1; i < p.count; i++) {
        uint32_t rule = frame_at(p, i)->verdict.collapses;
        if (!rule || rule != frame_at(p, kept - 1)->verdict.collapses) p.steps[kept++] = p.steps[i];
    }
    return kept;
}

static bool ends_in_repeat(path p, uint32_t end, uint32_t length) {
    for (uint32_t i = end - length; i < end; i++)
        if (frame_at(p, i)->identity != frame_at(p, i - length)->identity) return false;
    return true;
}

/* Of two rounds the inner one stays, as it has the lines that lead on to the leaf. */
static uint32_t fold_recursion(path p) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < p.count; i++) {
        p.steps[kept++] = p.steps[i];
        for (uint32_t length = 1; length <= LONGEST_CYCLE && 2 * length <= kept; length++) {
            if (!ends_in_repeat(p, kept, length)) continue;
            kept -= length;
            memcpy(&p.steps[kept - length], &p.steps[kept], length * sizeof *p.steps);
            break;
        }
    }
    return kept;
}

bool pc_fold_shortens_stacks(const pc_fold_config *config) {
    return config->prune.count || config->hide.count || config->collapse.count ||
           config->recursion == PC_RECURSION_FOLD || config->max_depth || config->min_share > 0;
}

static uint32_t shorten(const pc_fold_config *config, path p) {
    if (config->prune.count) p.count = prune(p);
    if (config->hide.count) p.count = hide(p);
    if (config->collapse.count) p.count = collapse(p);
    if (config->recursion == PC_RECURSION_FOLD) p.count = fold_recursion(p);
    return config->max_depth ? PC_MIN(p.count, config->max_depth) : p.count;
}

pc_status pc_fold_count_walk(pc_folding *f, size_t frames, pc_error *err) {
    f->frames_walked += frames;
    if (f->frames_walked <= MOST_FRAMES_WALKED) return PC_OK;
    return pc_fail(err, PC_TOO_LARGE, "its stacks spread out to more than %d frames", MOST_FRAMES_WALKED);
}

static pc_status count_frames(pc_folding *f, pc_index_list locations, size_t *out, pc_error *err) {
    const pc_span *frames_of = f->frames_of.at;
    size_t count = 0;
    for (uint32_t i = 0; i < locations.count; i++) {
        uint32_t location = locations.at[i];
        if (frames_of[location].count == 0) PC_TRY(pc_fold_location(f, location, err));
        count += frames_of[location].count;
    }
    *out = count;
    return pc_fold_count_walk(f, count, err);
}

static void spread_out(pc_folding *f, pc_index_list locations) {
    for (uint32_t position = locations.count; position-- > 0;) {
        pc_span frames = f->frames_of.at[locations.at[position]];
        for (uint32_t i = frames.count; i-- > 0;)
            f->steps.writable[f->steps.count++] = (pc_fold_step){.frame = frames.start + i, .position = position};
    }
}

static void place_in_tree(pc_folding *f, path p) {
    for (uint32_t i = 0; i < p.count; i++)
        p.steps[i].node = PC_TUPLE_NUMBER(&f->nodes, i ? p.steps[i - 1].node : UINT64_MAX, frame_at(p, i)->identity);
    pc_builder_check(&f->out, !f->nodes.failed);
}

static void rebuild(pc_folding *f, pc_index_list locations, size_t frame_count, pc_folded_stack *out) {
    if (!pc_builder_check(&f->out, PC_TABLE_RESERVE(&f->steps, frame_count))) return;
    pc_span steps = {f->steps.count, 0};
    spread_out(f, locations);
    path p = {f->frames.at, f->steps.writable + steps.start, (uint32_t)frame_count};
    p.count = steps.count = shorten(f->config, p);
    if (f->config->min_share > 0) place_in_tree(f, p);
    out->steps = steps;
    out->stack = pc_fold_emit(f, steps);
    f->steps.count = steps.start + (f->config->min_share > 0 ? steps.count : 0); /* nothing else needs them again */
}

/* Where no pass has work, each location just gives way to those of its frames. How many it has is hard to predict, so
 * they are copied by the handful, and the next location writes over what was too much. */
static void splice(pc_folding *f, pc_index_list locations, size_t frame_count, pc_folded_stack *out) {
    enum { HANDFUL = 4 };
    f->indices.count = 0;
    bool has_room = PC_TABLE_RESERVE(&f->indices, frame_count + HANDFUL) && PC_TABLE_RESERVE(&f->alone, HANDFUL);
    if (!pc_builder_check(&f->out, has_room)) return;
    const pc_span *frames_of = f->frames_of.at;
    const uint32_t *alone = f->alone.at;
    uint32_t *next = f->indices.writable;
    for (uint32_t i = 0; i < locations.count; i++) {
        pc_span frames = frames_of[locations.at[i]];
        memcpy(next, alone + frames.start, HANDFUL * sizeof *next);
        if (frames.count > HANDFUL) memcpy(next, alone + frames.start, frames.count * sizeof *next);
        next += frames.count;
    }
    out->stack = pc_intern_stack(&f->out, (pc_index_list){f->indices.at, (uint32_t)frame_count});
}

pc_status pc_fold_stack(pc_folding *f, uint32_t stack, pc_error *err) {
    pc_index_list locations = pc_stack_locations(f->in, stack);
    size_t frame_count;
    PC_TRY(count_frames(f, locations, &frame_count, err));
    pc_folded_stack *folded = &f->stacks.writable[stack];
    folded->known = true;
    if (frame_count) (f->splices ? splice : rebuild)(f, locations, frame_count, folded);
    return pc_builder_status(&f->out, err);
}

/* The location of inlined frames that belong together, with the lines of those alone. */
static uint32_t join_inlined(pc_folding *f, path run) {
    uint32_t original = frame_at(run, 0)->location;
    pc_location location = f->in->locations.at[original];
    if (run.count >= location.lines.count) return pc_import_location(&f->importer, original);
    f->lines.count = 0;
    for (uint32_t i = run.count; i-- > 0;) {
        pc_line line = f->in->lines.at[location.lines.start + frame_at(run, i)->line];
        line.function = pc_import_function(&f->importer, line.function);
        pc_builder_check(&f->out, PC_TABLE_PUSH(&f->lines, line));
    }
    location.mapping = pc_import_mapping(&f->importer, location.mapping);
    location.attributes = pc_import_attribute_set(&f->importer, location.attributes);
    return pc_intern_location(&f->out, location, PC_ALL_ROWS(pc_line_list, f->lines));
}

static bool is_inlined_into_previous(path p, uint32_t i) {
    return i > 0 && p.steps[i].position == p.steps[i - 1].position && frame_at(p, i)->stays_inlined &&
           frame_at(p, i - 1)->stays_inlined;
}

uint32_t pc_fold_emit(pc_folding *f, pc_span steps) {
    if (steps.count == 0) return 0;
    path p = {f->frames.at, f->steps.writable + steps.start, steps.count};
    f->indices.count = 0;
    for (uint32_t end = p.count, start; end > 0; end = start) {
        for (start = end - 1; is_inlined_into_previous(p, start);) start--;
        const pc_fold_frame *frame = frame_at(p, start);
        uint32_t location = frame->stays_inlined ? join_inlined(f, (path){p.frames, p.steps + start, end - start})
                                                 : f->alone.at[p.steps[start].frame];
        pc_builder_check(&f->out, PC_TABLE_PUSH(&f->indices, location));
    }
    return pc_intern_stack(&f->out, PC_ALL_ROWS(pc_index_list, f->indices));
}
