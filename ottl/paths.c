#include "ottl/paths.h"

#include "ottl/advice.h"
#include "ottl/lexer.h"

static const char *const prefixes[] = {"otelcol", "resource", "scope", "profile", "profilesample"};

static bool find_context(pc_str prefix, pc_ottl_context *out) {
    if (pc_str_equal(prefix, PC_STR("instrumentation_scope"))) prefix = PC_STR("scope");
    for (*out = 0; *out < PC_COUNT(prefixes); ++*out)
        if (pc_str_equal(prefix, pc_str_of(prefixes[*out]))) return true;
    return false;
}

pc_ottl_context pc_ottl_infer_context(pc_str text) {
    pc_ottl_context lowest = PC_OTTL_REQUEST, named;
    pc_token before = {0}, word = {0}, after;
    for (; text.size; before = word, word = after) {
        after = pc_token_take(&text);
        bool starts_path = pc_token_is(after, ".") && !pc_token_is(before, ".");
        if (starts_path && find_context(word.text, &named) && named > lowest) lowest = named;
    }
    return lowest;
}

static pc_status get_cache(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    *out = run->cache;
    return PC_OK;
}

static pc_status set_cache(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value) {
    (void)path;
    run->cache = *value;
    return PC_OK;
}

static const pc_ottl_path cache = {"cache", PC_VALUE_MAP, get_cache, set_cache, .uses = PC_USES_CACHE};

static pc_status find_in(pc_ottl_context context, pc_str name, const pc_ottl_path **out, pc_error *err) {
    const pc_ottl_path *table = context == PC_OTTL_REQUEST  ? pc_ottl_request_paths
                                : context == PC_OTTL_SAMPLE ? pc_ottl_sample_paths
                                                            : pc_ottl_batch_paths;
    pc_advice advice = {.wrong = name};
    for (*out = table; (*out)->name; ++*out)
        if ((*out)->context == context && pc_advice_compare(&advice, (*out)->name)) return PC_OK;
    pc_advice_compare(&advice, cache.name);
    return pc_fail(err, PC_INVALID, "unknown path \"%s.%.*s\"; did you mean \"%s.%s\"?", prefixes[context],
                   PC_STR_ARG(name), prefixes[context], advice.nearest);
}

static pc_status fail_without_prefix(pc_str name, pc_str first_word, pc_error *err) {
    pc_advice advice = {.wrong = first_word};
    for (size_t i = 0; i < PC_COUNT(prefixes); i++) pc_advice_compare(&advice, prefixes[i]);
    if (first_word.size < name.size && pc_str_edit_distance(first_word, pc_str_of(advice.nearest)) <= 2)
        return pc_fail(err, PC_INVALID, "unknown context \"%.*s\"; did you mean \"%s\"?", PC_STR_ARG(first_word),
                       advice.nearest);
    return pc_fail(err, PC_INVALID, "the path \"%.*s\" must start with resource, scope, profile or profilesample",
                   PC_STR_ARG(name));
}

pc_status pc_ottl_find_path(const pc_ottl_source *source, pc_str name, const pc_ottl_path **out, pc_error *err) {
    pc_str rest = name, first_word = pc_str_cut(&rest, '.');
    pc_ottl_context context;
    if (!rest.size || !find_context(first_word, &context)) {
        if (source->needs_prefixes) return fail_without_prefix(name, first_word, err);
        context = source->context;
        rest = name;
    }
    if (context > source->context)
        return pc_fail(err, PC_INVALID, "the %s context cannot see \"%.*s\"", prefixes[source->context],
                       PC_STR_ARG(name));
    if (!pc_str_equal(rest, pc_str_of(cache.name))) return find_in(context, rest, out, err);
    *out = &cache;
    if (context == source->context) return PC_OK;
    return pc_fail(err, PC_INVALID, "this runs in the %s context, so its cache is \"%s.cache\"",
                   prefixes[source->context], prefixes[source->context]);
}

const void *pc_ottl_field(const pc_ottl_run *run, const pc_ottl_path *path) {
    const pc_batch *batch = run->out.batch;
    switch (path->context) {
    case PC_OTTL_RESOURCE: return (const char *)&batch->resources.at[run->resource] + path->offset;
    case PC_OTTL_SCOPE: return (const char *)&batch->scopes.at[run->scope] + path->offset;
    case PC_OTTL_PROFILE: return (const char *)&batch->profiles.at[run->profile] + path->offset;
    default: return (const char *)&run->sample + path->offset;
    }
}

/* Only resources and scopes can be shared. */
void *pc_ottl_edit_field(pc_ottl_run *run, const pc_ottl_path *path) {
    pc_batch *batch = run->out.batch;
    if (path->context == PC_OTTL_RESOURCE && !PC_TABLE_RESERVE(&batch->resources, 0)) return NULL;
    if (path->context == PC_OTTL_SCOPE && !PC_TABLE_RESERVE(&batch->scopes, 0)) return NULL;
    return (void *)pc_ottl_field(run, path);
}
