/* Runs a program's passes over a request. */
#include "ottl/evaluate.h"
#include "ottl/memo.h"
#include "ottl/program.h"
#include "pprofile/orphans.h"

typedef struct {
    pc_value content;
    pc_arena arena;
} shared_cache;

typedef struct {
    const char *processor;
    pc_log_limit *log_limit;
    const pc_batch *in;
    pc_ottl_run run;
    const pc_ottl_pass *pass;
    pc_ottl_memo memo;
    shared_cache caches[PC_OTTL_SAMPLE + 1];
} applying;

/* What becomes of the result of a step, by the error mode. */
static pc_status settle(applying *a, const pc_ottl_step *step, pc_status status) {
    if (status == PC_OK) return PC_OK;
    pc_error *err = a->run.err;
    a->run.text.size = 0;
    if (status == PC_NOMEM || a->run.out.failed) return pc_fail_nomem(err);
    if (status == PC_INVALID && a->pass->error_mode == PC_ERRORS_SILENT) return PC_OK;
    pc_error_prepend(err, "%s %zu (line %zu)", step->statement.editor ? "statement" : "condition", step->number,
                     step->line);
    if (status != PC_INVALID) return status;
    if (a->pass->error_mode == PC_ERRORS_PROPAGATE) return PC_FAILED;
    pc_log_limited(a->log_limit, PC_LOG_WARN, a->processor, "Ignoring an error in %s", err->text);
    return PC_OK;
}

/* Moves the cache out of the scratch, if it has changed. */
static pc_status keep_cache(pc_ottl_run *run, shared_cache *shared) {
    if (run->cache.items.at == shared->content.items.at) return PC_OK;
    pc_arena older = shared->arena;
    *shared = (shared_cache){.content = run->cache};
    bool is_kept = pc_value_move(&shared->content, &shared->arena);
    pc_arena_free(&older);
    return is_kept ? PC_OK : pc_fail_nomem(run->err);
}

/* Runs the pass on the object at hand. */
static pc_status visit(applying *a, bool *is_met) {
    const pc_ottl_pass *pass = a->pass;
    shared_cache *shared = pass->shares_cache ? &a->caches[pass->context] : NULL;
    pc_arena_clear(&a->run.scratch);
    a->run.cache = (pc_value){.type = PC_VALUE_MAP, .items = shared ? shared->content.items : (pc_pairs){0}};
    *is_met = !pass->conditions;
    for (const pc_ottl_step *step = pass->conditions; step && !*is_met; step = step->next) {
        bool holds = false;
        pc_status status = pc_ottl_holds(&a->run, step->statement.condition, &holds);
        *is_met = status == PC_OK && holds;
        PC_TRY(settle(a, step, status));
    }
    for (const pc_ottl_step *step = pass->statements; step && *is_met; step = step->next)
        PC_TRY(settle(a, step, pc_ottl_execute(&a->run, &step->statement)));
    return shared ? keep_cache(&a->run, shared) : PC_OK;
}

/* Whether samples that are alike fare alike. Those with timestamps are too seldom alike to be worth remembering. */
static bool is_repeatable(const pc_ottl_pass *pass) {
    return !(pass->uses & (PC_USES_CHANCE | PC_USES_TIMESTAMPS)) &&
           !(pass->writes & (PC_USES_RESOURCE | PC_USES_SCOPE | PC_USES_PROFILE)) &&
           !(pass->shares_cache && (pass->writes & PC_USES_CACHE));
}

static pc_status visit_sample(applying *a, bool *is_met) {
    if (!is_repeatable(a->pass)) return visit(a, is_met);
    if (pc_ottl_memo_recall(&a->memo, &a->run, is_met)) return PC_OK;
    PC_TRY(visit(a, is_met));
    return pc_ottl_memo_note(&a->memo, &a->run, *is_met);
}

/* The samples stay shared until one of them changes or moves. */
static pc_status visit_samples(applying *a, bool *are_all_dropped) {
    pc_ottl_run *run = &a->run;
    pc_samples *samples = &pc_builder_edit_profile(&run->out, run->profile)->samples;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < samples->count; i++) {
        bool is_met;
        run->sample = samples->at[i];
        PC_TRY(visit_sample(a, &is_met));
        if (is_met && a->pass->drops) continue;
        if (memcmp(&samples->at[kept], &run->sample, sizeof run->sample) != 0) {
            if (!pc_builder_edit_samples(&run->out, run->profile)) return pc_fail_nomem(run->err);
            samples->writable[kept] = run->sample;
        }
        kept++;
    }
    *are_all_dropped = kept == 0 && samples->count > 0;
    run->changed |= kept < samples->count;
    samples->count = kept;
    return PC_OK;
}

static uint32_t object_count(const pc_batch *batch, pc_ottl_context context) {
    return context == PC_OTTL_RESOURCE ? batch->resources.count
           : context == PC_OTTL_SCOPE  ? batch->scopes.count
                                       : batch->profiles.count;
}

static void turn_to(pc_ottl_run *run, pc_ottl_context context, uint32_t object) {
    run->profile = object;
    run->scope = context >= PC_OTTL_PROFILE ? run->out.batch->profiles.at[object].scope : object;
    run->resource = context >= PC_OTTL_SCOPE ? run->out.batch->scopes.at[run->scope].resource : object;
}

static bool is_kept(const void *flags, uint32_t profile) {
    return ((const bool *)flags)[profile];
}

/* `is_dropped` has a flag for each object of the context, and for samples one for each profile. */
static pc_status walk(applying *a, bool *is_dropped, bool *keeps_profile) {
    pc_ottl_run *run = &a->run;
    const pc_batch *batch = run->out.batch;
    pc_ottl_context context = a->pass->context;
    bool drops_any = false;
    for (uint32_t i = 0; i < object_count(batch, context); i++) {
        turn_to(run, context, i);
        PC_TRY((context == PC_OTTL_SAMPLE ? visit_samples : visit)(a, &is_dropped[i]));
        drops_any |= is_dropped[i] && a->pass->drops;
    }
    if (!drops_any) return PC_OK;
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        turn_to(run, PC_OTTL_PROFILE, i);
        keeps_profile[i] = !is_dropped[context == PC_OTTL_RESOURCE ? run->resource
                                       : context == PC_OTTL_SCOPE  ? run->scope
                                                                   : i];
    }
    pc_builder_filter_profiles(&run->out, is_kept, keeps_profile);
    run->changed = true;
    return pc_builder_status(&run->out, run->err);
}

static pc_status run_pass(applying *a) {
    pc_ottl_run *run = &a->run;
    const pc_batch *batch = run->out.batch;
    pc_ottl_set_bounds(run, a->pass->step_count, pc_batch_bytes(a->in));
    pc_ottl_memo_free(&a->memo);
    a->memo.uses = a->pass->uses;
    if (a->pass->uses & PC_USES_KIND) {
        pc_columns_free(&run->columns);
        PC_TRY(pc_columns_classify(&run->columns, batch, (pc_kind_rules){0}, run->err));
    }
    size_t objects = object_count(batch, a->pass->context);
    bool *flags = pc_alloc_zeroed(objects + batch->profiles.count, sizeof *flags);
    if (!flags) return pc_fail_nomem(run->err);
    pc_status status = walk(a, flags, flags + objects);
    pc_free(flags);
    return status;
}

/* One that a statement wrote is meant to be there. Only a filter moves profiles, and it writes none. */
static void drop_original_payloads(applying *a, bool has_filtered) {
    if (has_filtered) {
        a->run.changed |= pc_builder_drop_original_payloads(&a->run.out);
        return;
    }
    for (uint32_t i = 0; i < a->in->profiles.count; i++) {
        pc_profile *profile = pc_builder_edit_profile(&a->run.out, i);
        pc_str received = a->in->profiles.at[i].original_payload;
        if (received.size == 0 || profile->original_payload.at != received.at) continue;
        profile->original_payload = profile->original_format = (pc_str){0};
        a->run.changed = true;
    }
}

static pc_status run_passes(applying *a, const pc_ottl_program *program) {
    enum { IN_DICTIONARY = PC_USES_PROFILE_ATTRIBUTES | PC_USES_SAMPLE_ATTRIBUTES | PC_USES_STACK };
    pc_ottl_run *run = &a->run;
    unsigned concerns = 0;
    PC_TRY(pc_builder_start_edit(&run->out, a->in, run->err));
    for (a->pass = program->first; a->pass; a->pass = a->pass->next) {
        PC_TRY(run_pass(a));
        concerns |= a->pass->drops ? a->pass->uses : a->pass->writes;
    }
    if (program->first->drops || (concerns & ~(unsigned)PC_USES_CACHE))
        drop_original_payloads(a, program->first->drops);

    /* No statement sees what nothing refers to, and that would leave with the bytes of an unchanged request. */
    if (run->changed || a->in->edited || !(concerns & IN_DICTIONARY)) return PC_OK;
    return pc_batch_find_orphans(a->in, &run->changed, run->err);
}

pc_status pc_ottl_apply(const pc_ottl_program *program, const char *processor, pc_log_limit *log_limit,
                        const pc_envelope *in, pc_envelope *out, pc_error *err) {
    if (!program->first) return PC_OK;
    applying a = {.processor = processor, .log_limit = log_limit, .in = in->batch};
    a.run.err = err;
    a.run.came_by_grpc = in->transport == PC_BY_GRPC;
    if (in->metadata) a.run.metadata = in->metadata->bytes;
    pc_status status = run_passes(&a, program);
    for (size_t i = 0; i < PC_COUNT(a.caches); i++) pc_arena_free(&a.caches[i].arena);
    pc_ottl_memo_free(&a.memo);
    pc_ottl_run_free(&a.run);
    return pc_builder_finish_edit(&a.run.out, status, a.run.changed, &out->batch, err);
}
